#include "environment/rules/rules.h"

#include "check/diagnose/diagnosis.h"
#include "check/packages/installer.h"
#include "core/knowledge/tables.h"
#include "core/os/parallel.h"

/* A package that requires the interface of one row, and does not have a release that is sure to serve it. */
typedef struct user {
    const sc_value *row;
    const sc_requirement *requirement;
    const sc_package *provider; /* NULL if it is not installed */
    SC_VEC(struct use {
        const struct user *user;
        sc_native_file *extension;
        const sc_value *mark; /* NULL if it has none */
    }) uses;
} user;

static void find_mark(sc_arena *scratch, sc_bytes file, void *context)
{
    struct use *use = context;
    sc_elf elf;
    const sc_section *constants = sc_elf_read(scratch, file, &elf) ? NULL : sc_elf_section(&elf, ".rodata");
    sc_members marks = sc_get_members(use->user->row, "marks");
    SC_EACH (mark, marks) {
        sc_members texts = sc_get_members(mark->value, "holds");
        bool has_all = constants && !use->mark;
        SC_EACH (text, texts)
            has_all = has_all && sc_holds(constants->bytes, text->value->text);
        use->mark = has_all ? mark->value : use->mark;
    }
}

static void examine(sc_arena *arena, void *users, size_t index)
{
    user *each = ((user **)users)[index];
    SC_EACH (use, each->uses) {
        sc_place place = use->extension->item->place;
        sc_look_into(arena, use->extension->file, find_mark, use);
        /* An extension may leave the import to a library beside it. */
        SC_EACH (name, use->extension->file->is.dso->needed) {
            const sc_file *library =
                sc_open(arena, place.tree, sc_path(arena, sc_dirname(arena, place.path), *name));
            if (!use->mark && library->is.dso &&
                sc_contains(sc_strong_needs(arena, library->is.dso), "PyImport_ImportModule"))
                sc_look_into(arena, library, find_mark, use);
        }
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
            return (user){0};
        found.requirement = requirement;
    }
    return found;
}

static void report_use(sc_arena *arena, const struct use *use)
{
    const sc_native_file *file = use->extension;
    const sc_package *provider = use->user->provider;
    const char *name = use->user->requirement->name,
               *text = sc_requirement_text(arena, use->user->requirement);
    sc_strings wanted = sc_list_of(
        arena, provider ? sc_format(arena, "%s<%s", name, sc_get_text(use->user->row, "since")) : text);
    sc_finding *finding = sc_report_add(
        file->report, provider ? &sc_cause_built_for_numpy_1 : &sc_cause_interface_not_installed, SC_FAILS,
        file->item->name,
        SC_FACTS({"other_package", name}, {"other_version", provider ? provider->version : NULL},
                 {"requirement", provider ? NULL : text},
                 {"_built_for", sc_get_text(use->user->row, "built_for")}, {"_install", .list = wanted},
                 {"command", sc_install_command(arena, file->package, wanted)},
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
            user *known = sc_map_get(&by_package, file->package->directory);
            if (!known) {
                known = SC_NEW(arena, user);
                *known = user_of(arena, file, row->value);
                sc_map_set(arena, &by_package, file->package->directory, known);
                SC_PUSH(arena, users, known);
            }
            if (known->requirement)
                SC_PUSH(arena, known->uses, {known, file});
        }
    }
    sc_parallel(arena, users.count, examine, (void *)users.at);
    SC_EACH (each, users)
        SC_EACH (use, (*each)->uses)
            if (use->mark)
                report_use(arena, use);
}
