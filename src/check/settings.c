#include "check/settings.h"

#include "core/base/limits.h"

#include <errno.h>
#include <stdlib.h>

#define SEPARATORS ", \t\r\n"
enum { LONGEST_TIMEOUT = 86400 };

static void start(void *context)
{
    symcheck_target *settings = context;
    sc_arena *arena = &settings->arena;
    arena->interrupt = &settings->interrupted;
    settings->seconds = SC_DEFAULT_TIMEOUT_SECONDS;
    settings->inherited = sc_variables_of(arena, sc_host_variables(arena));
    settings->target.profiles = sc_shipped_profiles(arena);
    settings->local = sc_tree_cache_new(arena, "");
}

bool sc_settings_start(symcheck_target *settings)
{
    return !sc_guard(&settings->arena, start, settings);
}

/* One driver is the target's own. Several are a fleet. */
static const char *add_drivers(symcheck_target *settings, const char *value)
{
    sc_stated_nodes more = {0}, *all = &settings->given_drivers;
    const char *problem = sc_add_drivers(&settings->arena, value, &more);
    SC_EACH (node, more)
        if (sc_map_add(&settings->arena, &settings->driver_names, node->name, node))
            SC_PUSH(&settings->arena, *all, *node);
    sc_driver only = all->count == 1 ? all->at[0].driver : (sc_driver){0};
    only.gpus = settings->target.driver.gpus;
    settings->target.driver = only;
    settings->drivers = only.stated ? (sc_stated_nodes){0} : *all;
    return problem;
}

static bool is_node_table(sc_arena *arena, const char *path)
{
    sc_arena *scratch = sc_scratch(arena);
    sc_bytes text;
    int error = sc_file_read(scratch, path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &text, NULL);
    bool is_table = error != EISDIR && sc_is_node_table(scratch, path, text);
    sc_arena_release(scratch);
    return is_table;
}

/* Snapshots are large, and are read when they are used. What a shell pipes in can be read only once. */
static const char *add_machines(symcheck_target *settings, const char *path)
{
    sc_arena *arena = &settings->arena;
    SC_PUSH(arena, settings->target_files, path);
    sc_bytes text = {0};
    bool is_piped = sc_starts(path, "/dev/fd/") || sc_equal(path, "/dev/stdin");
    int error = is_piped || is_node_table(arena, path) ? sc_settings_read(arena, path, &text) : 0;
    const char *problem = error ? sc_file_error_text(arena, error) : NULL;
    if (!problem && text.data && sc_is_node_table(arena, path, text)) {
        problem = sc_add_node_table(arena, text, &settings->nodes);
    } else if (!problem) {
        SC_PUSH(arena, settings->snapshots, sc_path_from_host(arena, path));
        settings->piped_snapshot = text;
    }
    return problem ? sc_format(arena, "%s: %s", path, problem) : NULL;
}

const char *sc_settings_read_image(sc_arena *arena, const symcheck_target *settings, const char *spelling,
                                   sc_container *container)
{
    const sc_target host = {.environment = settings->inherited};
    const char *gigabytes = sc_target_variable(&host, "SYMCHECK_CACHE_GB");
    sc_image_options options = {
        settings->platform, sc_target_variables(arena, &host), sc_target_variable(&host, "XDG_CACHE_HOME"),
        sc_target_variable(&host, "HOME"), settings->flags & SYMCHECK_NO_CACHE ? "0" : gigabytes};
    return sc_container_read(arena, spelling, &options, container);
}

static const char *set_sysroot(symcheck_target *settings, const char *value)
{
    sc_arena *arena = &settings->arena;
    const char *root;
    settings->target.container = NULL;
    if (sc_is_container(arena, value)) {
        sc_container *container = SC_NEW(arena, sc_container);
        const char *problem = sc_settings_read_image(arena, settings, value, container);
        settings->target.container = container;
        settings->target.root = container->path;
        return problem ? sc_format(arena, "%s: %s", value, problem) : NULL;
    }
    if (sc_resolve_in_root(arena, "", value, &root) != 0 || !*value || !sc_is_local_directory(root))
        return sc_format(arena, "the sysroot %s is not a directory or a saved image", value);
    settings->target.root = sc_equal(root, "/") ? NULL : root;
    settings->in_root = sc_tree_cache_new(arena, root);
    return NULL;
}

static const char *set_platform(symcheck_target *settings, const char *value)
{
    settings->platform = value;
    if (settings->target.container)
        return "the platform must be set before the sysroot";
    if (sc_machine_of_platform(value))
        return NULL;
    return sc_format(&settings->arena,
                     "\"%s\" is not a platform that can be checked: linux/amd64 or linux/arm64", value);
}

/* A rule may name its GPUs as --arch does, and findings name architectures. */
static void add_architectures(sc_arena *arena, sc_value *rule)
{
    SC_EACH (name, sc_get_strings(arena, rule, "gpus")) {
        sc_gpus gpus = {0};
        if (!sc_add_gpus(arena, *name, &gpus) &&
            !sc_matches(rule, "gpus", sc_gpu_name(arena, gpus.at[0].arch)))
            sc_set_text(sc_get(rule, "gpus"), NULL, sc_gpu_name(arena, gpus.at[0].arch));
    }
}

static const char *add_usage(symcheck_target *settings, sc_bytes text)
{
    static const sc_field entry[] = {{"name", SC_STRING, true},
                                     {"asker", SC_STRING},
                                     {"package", SC_STRING},
                                     {"version", SC_STRING},
                                     {"in", SC_STRING},
                                     {"path", SC_STRING},
                                     {0}};
    static const sc_field fields[] = {{"usage", SC_NUMBER, true},
                                      {"modules", SC_ARRAY, false, entry},
                                      {"libraries", SC_ARRAY, false, entry},
                                      {"tools", SC_ARRAY, false, entry},
                                      {0}};
    const char *problem;
    sc_value *usage =
        sc_document_parse(&settings->arena, text, &(sc_document_format){"usage", 1, fields}, &problem);
    if (usage)
        SC_PUSH(&settings->arena, settings->usage, {NULL, usage});
    return problem;
}

static const char *add_document(symcheck_target *settings, symcheck_setting setting, const char *path)
{
    sc_arena *arena = &settings->arena;
    sc_bytes text;
    int error = sc_settings_read(arena, path, &text);
    if (error == EFBIG)
        sc_fail(arena, "a profile, a policy, a baseline or a usage file is larger than 256 MiB");
    const char *problem;
    if (error)
        problem = sc_file_error_text(arena, error);
    else if (setting == SYMCHECK_PROFILE)
        problem = sc_profile_add(arena, &settings->target.profiles, text);
    else if (setting == SYMCHECK_ACCEPT)
        problem = sc_policy_add(arena, &settings->policy, text);
    else if (setting == SYMCHECK_USAGE)
        problem = add_usage(settings, text);
    else
        problem = sc_baseline_add(arena, &settings->baseline, text);
    SC_EACH (rule, settings->policy)
        add_architectures(arena, (sc_value *)*rule);
    return problem ? sc_format(arena, "%s: %s", path, problem) : NULL;
}

static const char *add_variable(symcheck_target *settings, const char *value)
{
    sc_arena *arena = &settings->arena;
    const char *name = sc_until(arena, value, "=");
    if (!sc_is_variable_name(name))
        return sc_format(arena, "\"%s\" is not the name of a variable", name);
    sc_add_once(arena, &settings->target.search_variables, name);
    if (strchr(value, '='))
        SC_PUSH(arena, settings->target.environment, {name, strchr(value, '=') + 1});
    return NULL;
}

static const char *add_names(sc_arena *arena, sc_strings *list, const char *value)
{
    sc_strings names = sc_words(arena, value, SEPARATORS);
    sc_add_all_once(arena, list, names);
    return names.count ? NULL : "a list of names is empty";
}

static const char *add_imports(sc_arena *arena, sc_strings *imports, const char *value)
{
    SC_EACH (name, sc_words(arena, value, SEPARATORS))
        if (sc_glob_any(SC_STRINGS("*[/-]*", ".*", "*.", "*..*"), *name))
            return sc_format(arena, "\"%s\" is not the name of a module, such as PIL.Image", *name);
    return add_names(arena, imports, value) ? "no module to import was given" : NULL;
}

static const char *set_timeout(symcheck_target *settings, const char *value)
{
    char *end;
    long seconds = strtol(value, &end, 10);
    if (*end || seconds < 1 || seconds > LONGEST_TIMEOUT)
        return sc_format(&settings->arena, "\"%s\" is not a number of seconds from 1 to 86400", value);
    settings->seconds = (unsigned)seconds;
    return NULL;
}

static const char *apply(symcheck_target *settings, symcheck_setting setting, const char *value)
{
    sc_arena *arena = &settings->arena;
    sc_target *target = &settings->target;
    switch (setting) {
    case SYMCHECK_LIBS:
        SC_EACH (part, sc_split(arena, value, sc_host_separator()))
            SC_PUSH(arena, target->libraries, {sc_path_from_host(arena, *part), false});
        return NULL;
    case SYMCHECK_LIBRARY:
        SC_PUSH(arena, target->libraries, {sc_path_from_host(arena, value), true});
        return *value ? NULL : "a library's path is empty";
    case SYMCHECK_VARIABLE:
        return add_variable(settings, value);
    case SYMCHECK_HOST:
        target->host = target->host ? sc_format(arena, "%s:%s", target->host, value) : value;
        return NULL;
    case SYMCHECK_DEFINED:
        sc_map_add(arena, &settings->defined, value, value);
        return NULL;
    case SYMCHECK_PREFIX:
        SC_PUSH(arena, target->prefixes, sc_path_from_host(arena, value));
        return NULL;
    case SYMCHECK_SYSROOT:
        return set_sysroot(settings, value);
    case SYMCHECK_ARCH:
        return sc_add_gpus(arena, value, &target->driver.gpus);
    case SYMCHECK_DRIVER:
        return add_drivers(settings, value);
    case SYMCHECK_SNAPSHOT:
        return add_machines(settings, value);
    case SYMCHECK_PROFILE:
    case SYMCHECK_ACCEPT:
    case SYMCHECK_BASELINE:
    case SYMCHECK_USAGE:
        return add_document(settings, setting, value);
    case SYMCHECK_TIMEOUT:
        return set_timeout(settings, value);
    case SYMCHECK_PLATFORM:
        return set_platform(settings, value);
    case SYMCHECK_IMPORT:
        return add_imports(arena, &settings->imports, value);
    case SYMCHECK_REQUIREMENTS:
        SC_PUSH(arena, settings->requirements, sc_path_from_host(arena, value));
        return NULL;
    case SYMCHECK_FAIL_ON:
        return sc_fail_on_add(arena, &settings->fail_on, value);
    case SYMCHECK_EXTRA:
        return add_names(arena, &settings->extras, value);
    case SYMCHECK_GROUP:
        return add_names(arena, &settings->groups, value);
    case SYMCHECK_EXCLUDE:
        SC_PUSH(arena, settings->excluded, sc_normalize(arena, sc_path_from_host(arena, value)));
        return *value ? NULL : "the pattern to exclude is empty";
    }
    return "this release of symcheck does not have that setting";
}

typedef struct addition {
    symcheck_target *settings;
    symcheck_setting setting;
    const char *value, *problem;
} addition;

static void add(void *context)
{
    addition *new = context;
    new->problem = new->value ? apply(new->settings, new->setting, sc_dup(&new->settings->arena, new->value))
                              : "a setting has no value";
}

const char *sc_settings_add(symcheck_target *settings, symcheck_setting setting, const char *value)
{
    addition new = {settings, setting, value, NULL};
    const char *failure = sc_guard(&settings->arena, add, &new), *problem = failure ? failure : new.problem;
    if (!settings->refusal) {
        settings->refusal = problem;
        settings->past_limit = failure;
    }
    return problem;
}
