#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "check/packages/installer.h"
#include "check/packages/releases.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"

static bool explain_by(sc_finding *finding, const sc_cause *cause, const sc_fact *facts)
{
    finding->cause.cause = cause->cause;
    finding->cause.fix = cause->fix;
    sc_add_facts(finding, facts);
    return true;
}

/* NVIDIA's wheels need each other, so one of their directories alone would only bring the next failure. */
static sc_strings directories_to_add(sc_arena *arena, sc_target *target, sc_place site, const char *own)
{
    sc_strings all = {0};
    SC_EACH (directory, sc_environment_of(arena, target, site)->package_directories)
        SC_PUSH(arena, all, directory->path);
    return sc_before_library_path(arena, target, sc_contains(all, own) ? all : sc_list_of(arena, own));
}

static bool name_package(sc_finding *finding, sc_target *target, const sc_package *package, const char *path,
                         const char *name)
{
    sc_arena *arena = finding->arena;
    const char *holder = sc_package_title(arena, package), *directory = sc_dirname(arena, path);
    finding->culprit = path;
    if (!sc_exists(arena, target->tree, path))
        return explain_by(finding, &sc_cause_holder_has_lost_it,
                          SC_FACTS({"holder", holder}, {"command", sc_restore_command(arena, package)}));
    sc_strings directories =
        directories_to_add(arena, target, (sc_place){target->tree, package->site}, directory);
    return sc_is_library_name(name) && !strchr(name, '/') && !sc_is_dll_name(name) &&
           explain_by(finding, &sc_cause_holder_is_not_searched,
                      SC_FACTS({"holder", holder}, {"other_copy", path}, {"fix_paths", .list = directories}));
}

bool sc_name_holder(sc_finding *finding, sc_target *target, const char *site, const char *name)
{
    sc_arena *arena = finding->arena;
    const char *ending = sc_format(arena, "/%s", name);
    sc_packages packages =
        site ? sc_catalog_at(arena, target->catalogs, (sc_place){target->tree, site}, SC_PIP)->packages
             : (sc_packages){0};
    SC_EACH (package, packages)
        SC_EACH (row, package->files)
            if ((sc_ends(row->path, ending) || sc_glob(name, row->path)) && !strstr(row->path, "/stubs/") &&
                name_package(finding, target, package, sc_place_of_row(arena, package, row).path, name))
                return true;
    sc_place prefix = {target->tree, site ? sc_prefix_of_site(arena, site) : NULL};
    SC_EACH (row, sc_known_outside_libraries.members)
        if (sc_matches(row->value, "names", name))
            return explain_by(finding, &sc_cause_holder_is_absent,
                              SC_FACTS({"project", sc_get_text(row->value, "project")},
                                       {"command", sc_library_command(arena, prefix, name, row->value)}));
    sc_strings wheels = sc_wheels_for(arena, sc_list_of(arena, name));
    return wheels.count &&
           explain_by(
               finding, &sc_cause_holder_is_absent,
               SC_FACTS({"project", wheels.at[0]},
                        {"command", sc_command_in(arena, (sc_installing){SC_BY_PIP, prefix}, SC_ADD, wheels)},
                        {"_then_search", ""}));
}
