#include "environment/rules/rules.h"

typedef struct copy {
    const sc_dependency *library;
    const sc_native_file *brought_by;
} copy;
typedef SC_VEC(copy) copies;

static sc_map copies_by_name(sc_arena *arena, sc_native_files files)
{
    sc_map by_name = {0}, seen = {0};
    SC_EACH (file, files)
        if (file->loads && !file->host.path && (file->is_extension || file->item->site.tree) &&
            file->file->is.kind == SC_SHARED)
            SC_EACH (library, file->closure) {
                const char *soname = library->file->is.dso->soname;
                if (!library->place.path || !soname ||
                    !sc_map_add(arena, &seen, sc_address_key(arena, library->file), file))
                    continue;
                copies *known = SC_MAP_ENTRY(arena, &by_name, soname, copies);
                SC_PUSH(arena, *known, {library, file});
            }
    return by_name;
}

static const char *version_lacking(const sc_dso *needer, const sc_dso *library)
{
    SC_EACH (version, needer->versions)
        if (!version->weak && sc_equal(version->file, library->soname) &&
            !sc_dso_defines_version(library, version->name))
            return version->name;
    return NULL;
}

static void check_against(symcheck_report *report, const sc_native_file *extension, const sc_dependency *own,
                          const copy *other)
{
    sc_arena *arena = report->arena;
    const sc_dso *older = other->library->file->is.dso;
    const char *version = version_lacking(extension->file->is.dso, older);
    SC_EACH (library, extension->closure)
        version = version ? version : version_lacking(library->file->is.dso, older);
    if (!version)
        return;
    const char *path = sc_tidy_path(arena, other->library->place);
    sc_report_add(report, &sc_cause_import_order_picks_older_copy, SC_MAY_FAIL, extension->item->name,
                  SC_FACTS({"first", other->brought_by->item->name}, {"library_name", older->soname},
                           {"version_needed", version}, {"library", path},
                           {"other_copy", sc_tidy_path(arena, own->place)},
                           {"files", .list = sc_list_of(arena, extension->item->name)}))
        ->origin = path;
}

void sc_check_import_order(symcheck_report *report, sc_native_files files)
{
    sc_map by_name = copies_by_name(report->arena, files);
    SC_EACH (file, files) {
        if (!file->loads || !file->is_extension)
            continue;
        SC_EACH (own, file->closure) {
            const char *soname = own->file->is.dso->soname;
            const copies *all = own->place.path && soname ? sc_map_get(&by_name, soname) : NULL;
            for (size_t i = 0; all && i < all->count; i++)
                if (all->at[i].library->file != own->file)
                    check_against(report, file, own, &all->at[i]);
        }
    }
}
