#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "core/knowledge/tables.h"
#include "core/os/parallel.h"

/* A package that requires the interface of one row, and does not have a release that is sure to serve it. */
typedef struct user {
    const sc_value *row;
    const sc_requirement *requirement;
    const sc_package *provider; /* NULL if it is not installed */
    SC_VEC(struct use {
        sc_native_file *extension;
        const sc_value *mark; /* NULL if it has none */
    }) uses;
} user;

static const sc_value *mark_in(sc_arena *scratch, const sc_file *file, const sc_value *row)
{
    sc_bytes constants = sc_section_of(scratch, file, ".rodata");
    SC_EACH (mark, sc_get_members(row, "marks")) {
        bool has_all = true;
        SC_EACH (text, sc_get_members(mark->value, "holds"))
            has_all = has_all && sc_holds(constants, text->value->text);
        if (has_all)
            return mark->value;
    }
    return NULL;
}

static void examine(sc_arena *arena, void *users, size_t index)
{
    user *each = ((user **)users)[index];
    SC_EACH (use, each->uses) {
        sc_place place = use->extension->item->place;
        sc_arena *scratch = sc_scratch(arena);
        use->mark = mark_in(scratch, use->extension->file, each->row);
        /* An extension may leave the import to a library beside it. */
        SC_EACH (name, use->extension->file->is.dso->needed) {
            const sc_file *library =
                sc_open(arena, place.tree, sc_path(arena, sc_dirname(arena, place.path), *name));
            if (!use->mark && library->is.dso &&
                sc_contains(sc_strong_needs(scratch, library->is.dso), "PyImport_ImportModule"))
                use->mark = mark_in(scratch, library, each->row);
        }
        sc_arena_release(scratch);
        /* One package's extensions are built alike. */
        if (each->provider && sc_get_number(use->mark, "fits")) {
            each->uses.count = 0;
            return;
        }
    }
}

static user user_of(sc_arena *arena, const sc_native_file *file, const sc_value *row)
{
    const char *name = sc_get_text(row, "package"), *since = sc_get_text(row, "since");
    user found = {row, .provider = sc_installed(file->package->catalog, name)};
    bool is_doubtful = found.provider ? since && sc_version_compare(found.provider->version, since) >= 0
                                      : file->environment && file->environment->is_virtual;
    SC_EACH (requirement, file->package->requirements) {
        if (!is_doubtful || !sc_equal(requirement->name, name) || !(found.provider || requirement->active))
            continue;
        /* One that refuses all earlier releases was built for this one. */
        if (found.provider && requirement->active &&
            sc_version_against(arena, sc_get_text(row, "last_before"), requirement->specifier) ==
                SC_VERSION_TOO_OLD)
            return (user){row};
        found.requirement = requirement;
    }
    return found;
}

static void report_use(sc_arena *arena, const user *by, const struct use *use)
{
    const sc_native_file *file = use->extension;
    const sc_package *provider = by->provider;
    const char *name = by->requirement->name, *text = sc_requirement_text(arena, by->requirement);
    sc_strings wanted =
        sc_list_of(arena, provider ? sc_format(arena, "%s<%s", name, sc_get_text(by->row, "since")) : text);
    sc_finding *finding = sc_report_add(
        file->report, provider ? &sc_cause_built_for_numpy_1 : &sc_cause_interface_not_installed, SC_FAILS,
        file->item->name,
        SC_FACTS({"other_package", name}, {"other_version", provider ? provider->version : NULL},
                 {"requirement", provider ? NULL : text}, {"_built_for", sc_get_text(by->row, "built_for")},
                 {"_install", .list = wanted}, {"command", sc_install_command(arena, file->package, wanted)},
                 {"files", .list = sc_list_of(arena, file->item->name)}));
    finding->fault = sc_get_number(use->mark, "when_used") ? SC_WHEN_USED : SC_PACKAGES_DISAGREE;
    finding->culprit = provider ? name : NULL;
    finding->origin = provider ? file->package->name : name;
}

void sc_check_c_interfaces(sc_model *model)
{
    sc_arena *arena = model->arena;
    SC_VEC(user *) users = {0};
    SC_EACH (row, sc_known_c_interfaces.members) {
        sc_map by_package = {0};
        SC_EACH (file, model->files) {
            if (!file->is_extension || !file->file || !file->package || !file->loads)
                continue;
            user *known = SC_MAP_ENTRY(arena, &by_package, file->package->directory, user);
            if (!known->row) {
                *known = user_of(arena, file, row->value);
                SC_PUSH(arena, users, known);
            }
            if (known->requirement)
                SC_PUSH(arena, known->uses, {file});
        }
    }
    sc_parallel(arena, users.count, examine, (void *)users.at);
    SC_EACH (each, users)
        SC_EACH (use, (*each)->uses)
            if (use->mark)
                report_use(arena, *each, use);
}
