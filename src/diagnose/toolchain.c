#include "diagnose/toolchain.h"

#include "cuda/versions.h"
#include "diagnose/toolkit.h"
#include "format/cuda_names.h"
#include "loader/locate.h"
#include "target/sites.h"

#include <sys/statvfs.h>

#define FIX "{_fix}||install it"

static const sc_cause absent = {
    "toolchain-part-missing",
    SC_TOOLKIT_INCOMPLETE,
    "{jit} {package_version} does not find its {subject}",
    "{_why}",
    "export LD_LIBRARY_PATH={fix_paths:path}||" FIX,
    "it looks at: {places}\nthere is one at {other_copy}, where it does not look"};
static const sc_cause misnamed = {"variable-names-nothing", SC_TOOLKIT_INCOMPLETE,
                                  "{variable} names {value}, which does not exist",
                                  "{jit} takes its {subject} from there, and looks nowhere else",
                                  "unset {variable}  # or set it to one that exists"};
static const sc_cause too_old = {"compiler-lacks-gpu", SC_TOOLKIT_MISMATCH,
                                 "the {subject} of {jit} {package_version} does not know {gpu}",
                                 "{path} is of CUDA {release}, and that GPU came with {cuda}", FIX};
static const sc_cause bad_cache = {"cache-unusable", SC_TOOLKIT_INCOMPLETE,
                                   "{jit} cannot use its {subject}, {path}", "[[{_why}, and ]]{problem}",
                                   FIX};

typedef struct search {
    symcheck_report *report;
    sc_arena *arena;
    sc_target *target;
    const sc_profile *profile;
    sc_map found; /* the paths of earlier parts, by name */
    const sc_value *part;
    const sc_package *package;
} search;

/* As sysconfig has it: under the prefix of the interpreter itself, and not that of a virtual environment. */
static const char *python_headers(const search *job)
{
    sc_interpreter python =
        sc_interpreter_of_site(job->arena, (sc_place){job->target->tree, job->package->site});
    if (!python.file || !python.version)
        return NULL;
    const char *prefix = sc_dirname(job->arena, sc_dirname(job->arena, python.place.path));
    return sc_format(job->arena, "%s/include/python%s*", prefix, python.version);
}

static sc_strings values_of(const search *job, const char *name)
{
    const char *value = sc_map_get(&job->found, name);
    if (sc_equal(name, "site"))
        value = job->package->site;
    else if (sc_equal(name, "include"))
        value = python_headers(job);
    if (value)
        return sc_list_of(job->arena, value);
    value = sc_target_variable(job->target, name);
    /* What a container runtime or a shell supplies where none is set. */
    if (!value && sc_equal(name, "PATH"))
        value = "/usr/local/bin:/usr/bin:/bin";
    return sc_words(job->arena, value, ":");
}

/* The paths that a list of places stands for. A place whose variable is not set stands for none. */
static sc_strings paths_of(const search *job, const char *key)
{
    sc_arena *arena = job->arena;
    sc_strings places = sc_get_strings(arena, job->part, key), paths = {0};
    SC_EACH (place, places) {
        const char *end = **place == '{' ? strchr(*place, '}') : NULL;
        sc_strings starts = end ? values_of(job, sc_dup_n(arena, *place + 1, (size_t)(end - *place - 1)))
                                : sc_list_of(arena, "");
        SC_EACH (start, starts)
            SC_PUSH(arena, paths,
                    sc_normalize(arena, sc_format(arena, "%s%s", *start, end ? end + 1 : *place)));
    }
    return paths;
}

static const char *first_present(const search *job, sc_strings paths)
{
    sc_arena *arena = job->arena;
    SC_EACH (path, paths) {
        if (sc_starts(*path, "loader:")) {
            sc_loader loader = sc_target_loader(arena, job->target, 0);
            sc_candidate found;
            if (sc_locate(arena, &loader, NULL, *path + strlen("loader:"), &found))
                return found.place.path;
            continue;
        }
        const char *whole = sc_path(arena, job->target->working_directory, *path);
        if (sc_exists(arena, job->target->tree, whole))
            return whole;
        sc_strings matches =
            strchr(whole, '*') ? sc_expand(arena, job->target->tree, "/", whole) : (sc_strings){0};
        if (matches.count)
            return matches.at[0];
    }
    return NULL;
}

static void report(const search *job, const sc_cause *cause, const sc_fact *facts)
{
    bool is_sure = !sc_came_as_dependency(job->arena, job->target->catalogs, job->package) &&
                   (cause == &misnamed || !sc_equal(sc_get_text(job->part, "need"), "sometimes"));
    sc_finding *finding = sc_report_add(job->report, cause, is_sure ? SYMCHECK_ERROR : SYMCHECK_WARNING,
                                        sc_get_text(job->part, "name"), facts);
    sc_add_facts(finding,
                 SC_FACTS({"jit", job->profile->title}, {"package", job->package->name},
                          {"package_version", job->package->version}, {"_why", sc_get_text(job->part, "why")},
                          {"_fix", sc_get_text(job->part, "fix")}));
}

static void check_gpus(const search *job, const char *path)
{
    sc_arena *arena = job->arena;
    const char *from = sc_get_text(job->part, "compiles_from"),
               *below = sc_get_text(job->part, "compiles_below");
    SC_EACH (gpu, job->target->driver.gpus) {
        const char *first = sc_get_text(sc_gpu_row(gpu->arch), "cuda");
        if (!from || !first || gpu->arch < sc_arch_parse(from).number ||
            (below && gpu->arch >= sc_arch_parse(below).number))
            continue;
        const char *release = sc_tool_release(arena, job->target, path);
        if (release && sc_cuda_parse(release) < sc_cuda_parse(first))
            report(job, &too_old,
                   SC_FACTS({"gpu", sc_format(arena, "sm_%u", gpu->arch)}, {"path", path},
                            {"release", release}, {"cuda", first}));
    }
}

/* A JIT makes its cache when it needs it, so the nearest directory that exists decides. An image's mounts and
 * its user are not known. */
static void check_cache(const search *job, const char *path)
{
    const char *existing = sc_path(job->arena, job->target->working_directory, path);
    while (existing[1] && !sc_exists(job->arena, job->target->tree, existing))
        existing = sc_dirname(job->arena, existing);
    struct statvfs mount;
    if (job->target->tree != job->target->local || statvfs(existing, &mount) != 0)
        return;
    if (mount.f_flag & ST_NOEXEC)
        report(job, &bad_cache, SC_FACTS({"path", path}, {"problem", "its file system is mounted noexec"}));
    else if (access(existing, W_OK) != 0)
        report(job, &bad_cache,
               SC_FACTS({"path", path},
                        {"problem", sc_format(job->arena, "this user cannot write to %s", existing)}));
}

static const char *deciding_variable(const search *job)
{
    sc_strings names = sc_get_strings(job->arena, job->part, "variables");
    SC_EACH (name, names)
        if (sc_target_variable(job->target, *name) && *sc_target_variable(job->target, *name))
            return *name;
    return NULL;
}

/* Returns the path that the JIT would take, or NULL. */
static const char *check_part(const search *job)
{
    sc_arena *arena = job->arena;
    const char *variable = deciding_variable(job),
               *value = variable ? sc_target_variable(job->target, variable) : NULL;
    sc_strings paths = value ? sc_list_of(arena, value) : paths_of(job, "places");
    if (!paths.count)
        return NULL;
    if (sc_get_number(job->part, "is_cache")) {
        check_cache(job, paths.at[0]);
        return paths.at[0];
    }
    const char *path = first_present(job, paths);
    /* A variable may name a program that is on PATH. */
    if (!path && value && !strchr(value, '/'))
        path = sc_which(arena, job->target, value);
    if (path) {
        check_gpus(job, path);
    } else if (variable) {
        report(job, &misnamed, SC_FACTS({"variable", variable}, {"value", value}));
    } else if (!sc_equal(sc_get_text(job->part, "need"), "never")) {
        const char *other = first_present(job, paths_of(job, "found_elsewhere"));
        sc_strings directories = {0},
                   earlier = sc_words(arena, sc_target_variable(job->target, "LD_LIBRARY_PATH"), ":");
        if (other) {
            SC_PUSH(arena, directories, sc_dirname(arena, other));
            SC_EACH (directory, earlier)
                SC_PUSH(arena, directories, *directory);
        }
        report(
            job, &absent,
            SC_FACTS({"places", .list = paths}, {"other_copy", other}, {"fix_paths", .list = directories}));
    }
    return path;
}

void sc_check_toolchains(symcheck_report *report, sc_target *target, sc_packages installed, sc_value *picked)
{
    SC_EACH (profile, target->profiles) {
        search job = {report, report->arena, target, *profile};
        SC_EACH (row, (*profile)->toolchain) {
            job.part = row->value;
            job.package = sc_package_for(installed, job.part);
            const char *name = sc_get_text(job.part, "name"), *after = sc_get_text(job.part, "after"),
                       *unless = sc_get_text(job.part, "unless");
            if (!job.package || (after && !sc_map_get(&job.found, after)) ||
                (unless && sc_package_named(installed, unless)))
                continue;
            const char *path = check_part(&job);
            if (path)
                sc_map_set(job.arena, &job.found, name, path);
            if (path && !sc_equal(sc_get_text(job.part, "need"), "never"))
                sc_set_text(picked, sc_format(job.arena, "%s's %s", (*profile)->title, name), path);
        }
    }
}
