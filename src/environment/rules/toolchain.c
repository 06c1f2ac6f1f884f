#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "check/packages/installer.h"
#include "check/target/node.h"
#include "core/format/file_names.h"
#include "environment/rules/parts.h"

#include <stdlib.h>
#include <sys/statvfs.h>

/* A JIT makes its cache when it needs it, so the nearest directory that exists decides. An image's mounts and
 * its user are not known. */
static void check_cache(sc_part_check *job, const sc_tool *cache)
{
    sc_arena *arena = job->search.arena;
    const sc_target *target = job->search.target;
    const char *existing = sc_path(arena, target->working_directory, cache->path), *problem = NULL;
    while (existing[1] && !sc_exists(arena, target->tree, existing))
        existing = sc_dirname(arena, existing);
    struct statvfs mount;
    if (target->tree != target->local || statvfs(existing, &mount) != 0)
        return;
    if (!sc_is_directory(arena, target->tree, existing))
        problem = sc_format(arena, "%s is not a directory", existing);
    else if (access(existing, W_OK) != 0)
        problem = sc_format(arena, "this user cannot write to %s", existing);
    else if ((mount.f_flag & ST_NOEXEC) && sc_equal(sc_get_text(cache->row, "kind"), "library-cache"))
        problem = "its file system is mounted noexec";
    if (problem)
        sc_report_part(job, &sc_cause_cache_unusable, cache->row, cache->name,
                       SC_FACTS({"path", cache->path}, {"problem", problem}));
}

/* Whether the packages that a row's places belong to are all there, and of one release. */
static bool packages_agree(sc_part_check *job, const sc_value *row)
{
    sc_arena *arena = job->search.arena;
    sc_strings names = sc_get_strings(arena, row, "packages_agree"), states = {0}, requirements = {0};
    const sc_package *first = names.count ? sc_package_named(job->search.installed, names.at[0]) : NULL;
    if (!first)
        return !names.count;
    bool whole = true, even = true;
    SC_EACH (name, names) {
        const sc_package *package = sc_package_named(job->search.installed, *name);
        SC_PUSH(arena, states,
                sc_format(arena, "%s %s", *name, package ? package->version : "is not installed"));
        if (package != first)
            SC_PUSH(arena, requirements,
                    sc_format(arena, "%s==%s.*", *name, sc_cuda_name(arena, sc_cuda_parse(first->version))));
        whole &= package != NULL;
        even &= !package || sc_cuda_parse(package->version) == sc_cuda_parse(first->version);
    }
    if (!whole || !even)
        job->passed_over =
            sc_report_part(job, whole ? &sc_cause_toolkit_packages_differ : &sc_cause_toolkit_package_missing,
                           row, sc_get_text(row, "name"),
                           SC_FACTS({"installed", .list = states}, {"requirements", .list = requirements},
                                    {"command", sc_install_command(arena, first, requirements)}));
    return whole && even;
}

static sc_tool first_present(const sc_part_check *job, sc_tools places)
{
    SC_EACH (place, places) {
        sc_tool tool = sc_tool_at(&job->search, *place);
        if (tool.path)
            return tool;
    }
    return (sc_tool){0};
}

/* A place that is only an earlier part's name stands for where that was looked for. */
static sc_strings places_to_show(const sc_part_check *job, const sc_value *row)
{
    sc_arena *arena = job->search.arena;
    sc_strings paths = {0};
    SC_EACH (place, sc_get_members(row, "places"))
        sc_add_all_once(arena, &paths, SC_MAP_LIST(&job->looked_at, place->value->text, sc_strings));
    SC_EACH (place, sc_tool_places(&job->search, row, "places"))
        if (job->search.target->is_node_of_table && sc_equal(place->source, "PATH"))
            sc_add_once(arena, &paths, sc_path(arena, "$PATH", sc_basename(place->path)));
        else
            sc_add_once(arena, &paths,
                        sc_replace(arena, sc_replace(arena, place->path, "loader:", "the loader's path for "),
                                   "cache:", "ld.so.cache for "));
    return paths;
}

static void report_absence(sc_part_check *job, const sc_value *row)
{
    sc_arena *arena = job->search.arena;
    sc_strings paths = places_to_show(job, row);
    sc_finding *finding = sc_report_part(job, &sc_cause_toolchain_part_missing, row, sc_get_text(row, "name"),
                                         SC_FACTS({"places", .list = paths}));
    SC_EACH (path, paths)
        sc_mention_toolkit(finding, job->search.target, *path);
    sc_tool other = first_present(job, sc_tool_places(&job->search, row, "found_elsewhere"));
    /* All that one install would bring is one finding. */
    if (!other.path && sc_get(row, "install"))
        finding->origin = sc_format(arena, "%s %d %s", job->profile->name, finding->effect,
                                    sc_fact_of(finding, "_fix").text);
    if (!other.path)
        return;
    sc_offer_copy(job, finding, &other);
    sc_strings own = sc_list_of(arena, sc_dirname(arena, other.path));
    if (!sc_get(row, "fix_elsewhere") && sc_is_library_name(other.path))
        sc_add_facts(finding,
                     SC_FACTS({"fix_paths", .list = sc_before_library_path(arena, job->search.target, own)}));
}

static bool names_something(const sc_part_check *job, const char *variable)
{
    sc_arena *arena = job->search.arena;
    const sc_target *target = job->search.target;
    const char *value = sc_target_variable(target, variable);
    return strchr(value, '/') &&
           sc_exists(arena, target->tree, sc_path(arena, target->working_directory, value));
}

static void report_misnamed(sc_part_check *job, const sc_value *row, const char *variable)
{
    const char *value = sc_target_variable(job->search.target, variable);
    bool exists = names_something(job, variable);
    sc_report_part(job, &sc_cause_variable_names_nothing, row, sc_get_text(row, "name"),
                   SC_FACTS({"variable", variable}, {"value", value},
                            {"problem", exists ? "is not a program" : "does not exist"},
                            {"_passed_over", sc_get_number(row, "falls_back") ? "" : NULL}))
        ->origin = variable;
}

/* Returns what the JIT would take; its path is NULL for nothing. */
static sc_tool check_part(sc_part_check *job, const sc_value *row)
{
    sc_arena *arena = job->search.arena;
    const char *variable = sc_deciding_variable(&job->search, row), *need = sc_get_text(row, "need"),
               *name = sc_get_text(row, "name");
    if (sc_equal(sc_get_text(row, "kind"), "architectures")) {
        if (variable)
            sc_check_chosen_architectures(job, row, variable);
        return (sc_tool){0};
    }
    sc_tools places = sc_tool_places(&job->search, row, "places");
    if (sc_contains(SC_STRINGS("cache", "library-cache"), sc_get_text(row, "kind"))) {
        sc_tool cache = places.count ? places.at[0] : (sc_tool){0};
        if (variable)
            cache = (sc_tool){name, sc_target_variable(job->search.target, variable), variable, row};
        if (cache.path)
            check_cache(job, &cache);
        return cache;
    }
    sc_tool tool = variable ? sc_tool_from_variable(&job->search, row, variable) : (sc_tool){0};
    if (variable && !tool.path) {
        report_misnamed(job, row, variable);
        sc_map_add(arena, &job->missed, name, row);
    }
    if (!tool.path && (!variable || sc_get_number(row, "falls_back")) && packages_agree(job, row))
        tool = first_present(job, places);
    if (tool.path && sc_get(row, "release_after") && !sc_tool_release(&job->search, &tool))
        tool.path = NULL;
    bool is_missed =
        !tool.path && !variable && places.count && !sc_equal(need, "never") && !sc_equal(need, "optional");
    if (is_missed && !job->passed_over) {
        sc_map_add(arena, &job->missed, name, row);
        const char *ending = sc_ending_variable(places);
        if (ending && !names_something(job, ending))
            report_misnamed(job, row, ending);
        else
            report_absence(job, row);
    } else if (!tool.path) {
        sc_strings paths = places_to_show(job, row);
        sc_map_set(arena, &job->looked_at, sc_format(arena, "{%s}", name), SC_COPY(arena, paths));
    }
    /* What was passed over has told why there is none, and matters less where there is another. */
    if (job->passed_over && !sc_equal(need, "never")) {
        job->passed_over->effect = tool.path ? SC_MAY_FAIL : job->passed_over->effect;
        job->passed_over = NULL;
    }
    return tool;
}

static void describe(const sc_part_check *job, const sc_tool *tool, sc_value *picked)
{
    sc_arena *arena = job->search.arena;
    const char *release = sc_tool_release(&job->search, tool), *shown_as = sc_get_text(tool->row, "shown_as");
    sc_set_text(picked, shown_as ? shown_as : sc_format(arena, "%s: %s", job->profile->title, tool->name),
                sc_format(arena, "%s%s%s, from %s", release ? release : "", release ? " at " : "", tool->path,
                          tool->source));
}

typedef struct side {
    const char *name, *path, *release; /* the name is NULL if it is not there; a package has no path */
} side;

static side side_of(const sc_part_check *job, const char *name)
{
    const sc_tool *tool = sc_tool_named(&job->search, name);
    if (tool)
        return (side){name, tool->path, sc_tool_release(&job->search, tool)};
    if (sc_starts(name, "release:"))
        return (side){"release", NULL, sc_after(name, "release:")};
    const sc_package *package = sc_package_named(job->search.installed, sc_after(name, "package:"));
    /* A local version, such as +cu130, tells builds of one release apart. */
    return package ? (side){package->name, NULL, sc_until(job->search.arena, package->version, "+")}
                   : (side){0};
}

/* NULL if they fit; else the words between the two names. */
static const char *misfit(const char *relation, const char *release, const char *other)
{
    unsigned long major = strtoul(release, NULL, 10), other_major = strtoul(other, NULL, 10);
    if (sc_equal(relation, "no-older-than"))
        return sc_cuda_parse(release) < sc_cuda_parse(other) ? "is older than" : NULL;
    if (sc_equal(relation, "no-later-major-than"))
        return major > other_major ? "is newer than" : NULL;
    if (sc_equal(relation, "same-major-as"))
        return major != other_major ? "is of another major version than" : NULL;
    bool same = sc_equal(relation, "same-minor-as") ? sc_cuda_parse(release) == sc_cuda_parse(other)
                                                    : sc_equal(release, other);
    return same ? NULL : "is of another release than";
}

static void check_fit(sc_part_check *job, const sc_value *row)
{
    sc_arena *arena = job->search.arena;
    const char *bypass = sc_get_text(row, "unless_set");
    if (!sc_tool_row_applies(&job->search, row) || (bypass && sc_target_variable(job->search.target, bypass)))
        return;
    side part = side_of(job, sc_get_text(row, "part")),
         other = part.name ? side_of(job, sc_get_text(row, "other")) : (side){0};
    /* A part that is in one misfit is not blamed for a second. */
    const char *key = other.name ? sc_format(arena, "fit of %s", part.name) : NULL,
               *other_key = other.name && other.path ? sc_format(arena, "fit to %s", other.name) : key;
    if (!key || sc_map_get(&job->missed, key) || sc_map_get(&job->missed, other_key))
        return;
    if (!part.release || !other.release) {
        sc_map_add(arena, &job->missed, other_key, row);
        sc_report_part(job, &sc_cause_tool_release_unknown, row, part.name,
                       SC_FACTS({"other", other.name}, {"path", part.release ? other.path : part.path}))
            ->effect = SC_HARMLESS;
        return;
    }
    const char *words = misfit(sc_get_text(row, "must_be"), part.release, other.release);
    if (!words)
        return;
    sc_map_add(arena, &job->missed, key, row);
    sc_map_add(arena, &job->missed, other_key, row);
    sc_strings paths = sc_words(arena, part.path, "");
    if (other.path)
        SC_PUSH(arena, paths, other.path);
    sc_finding *finding = sc_report_part(
        job, part.path ? &sc_cause_toolchain_releases_differ : &sc_cause_jit_packages_differ, row, part.name,
        SC_FACTS({"release", part.release}, {"_misfit", words}, {"other", other.name},
                 {"other_release", other.release}, {"tools", .list = paths}));
    finding->origin = part.path;
    /* Packages that contradict each other do so whoever asked for them. */
    finding->fault = part.path ? finding->fault : SC_REGARDLESS;
}

sc_part_check sc_check_toolchain(symcheck_report *report, const sc_profile *profile, sc_target *target,
                                 sc_packages installed, sc_value *picked)
{
    sc_part_check job = {report, profile, {report->arena, target, installed}};
    SC_EACH (part, profile->toolchain) {
        const sc_value *row = part->value;
        const char *name = sc_get_text(row, "name");
        if (sc_tool_named(&job.search, name) || sc_map_get(&job.missed, name) ||
            !sc_tool_row_applies(&job.search, row))
            continue;
        sc_tool tool = check_part(&job, row);
        if (!tool.path)
            continue;
        SC_PUSH(report->arena, job.search.found, tool);
        sc_check_compiler(&job, &tool);
        if (picked && !sc_equal(sc_get_text(row, "need"), "never"))
            describe(&job, &tool, picked);
    }
    SC_EACH (fit, profile->fits)
        check_fit(&job, fit->value);
    sc_check_oldest_gpu(&job);
    return job;
}

void sc_check_toolchains(symcheck_report *report, sc_target *target, sc_packages installed, sc_value *picked)
{
    SC_EACH (profile, target->profiles)
        sc_check_toolchain(report, *profile, target, installed, picked);
}
