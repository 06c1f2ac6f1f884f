#include "model/settings.h"

#include "base/limits.h"
#include "cuda/versions.h"
#include "format/cuda_names.h"

#include <errno.h>
#include <stdlib.h>
#include <symcheck/symcheck.h>
#include <unistd.h>

enum { LONGEST_TIMEOUT = 86400 };

static void start(void *context)
{
    symcheck_target *settings = context;
    sc_arena *arena = &settings->arena;
    arena->interrupt = &settings->interrupted;
    settings->seconds = SC_DEFAULT_TIMEOUT_SECONDS;
    for (char **text = environ; text && *text; text++)
        if (strchr(*text, '='))
            SC_PUSH(arena, settings->inherited,
                    {sc_dup_n(arena, *text, strcspn(*text, "=")), sc_dup(arena, strchr(*text, '=') + 1)});
    settings->target.profiles = sc_shipped_profiles(arena);
    settings->local[SC_MAP_FILE] = sc_tree_cache_new(arena, "", SC_MAP_FILE);
    settings->local[SC_COPY_FILE] = sc_tree_cache_new(arena, "", SC_COPY_FILE);
}

bool sc_settings_start(symcheck_target *settings)
{
    return !sc_guard(&settings->arena, start, settings);
}

/* A list may be nvidia-smi's output, in which a line is a product's name or a header. */
static const char *add_arches(symcheck_target *settings, const char *value)
{
    sc_arena *arena = &settings->arena;
    size_t earlier = settings->target.driver.gpus.count;
    sc_strings items = sc_words(arena, value, ",;\r\n\"'");
    SC_EACH (item, items) {
        sc_strings words = sc_words(arena, *item, ": \t");
        if (!words.count || sc_equal(words.at[0], "name") || sc_equal(words.at[0], "compute_cap"))
            continue;
        unsigned product =
            sc_arch_parse(words.at[0]).number ? 0 : sc_arch_of_product(arena, sc_join(arena, words, " "));
        /* Several products may stand on a line, as several architectures may. */
        for (size_t i = 0; i < words.count; i++) {
            unsigned arch =
                product ? sc_arch_of_product(arena, words.at[i]) : sc_arch_parse(words.at[i]).number;
            if (!arch && !product)
                return sc_format(arena, "\"%s\" is not a GPU such as sm_90, 9.0 or H100", words.at[i]);
            if (arch || i == 0)
                SC_PUSH(arena, settings->target.driver.gpus,
                        {.arch = i == 0 && product ? product : arch,
                         .product = product ? (i ? words.at[i] : *item) : NULL});
        }
    }
    return settings->target.driver.gpus.count > earlier ? NULL : "no GPU architecture was given";
}

static const char *set_driver(symcheck_target *settings, const char *value)
{
    sc_driver driver;
    if (!sc_driver_state(&settings->arena, value, &driver))
        return sc_format(
            &settings->arena,
            "\"%s\" is neither a driver version such as 560.35.03 nor a CUDA version such as 12.6", value);
    driver.gpus = settings->target.driver.gpus;
    settings->target.driver = driver;
    return NULL;
}

static const char *set_sysroot(symcheck_target *settings, const char *value)
{
    sc_arena *arena = &settings->arena;
    const char *root;
    struct stat status;
    settings->target.container = NULL;
    if (sc_is_container(arena, value)) {
        sc_container *container = SC_NEW(arena, sc_container);
        const char *problem = sc_container_read(arena, value, settings->platform, container);
        settings->target.container = container;
        settings->target.root = container->path;
        return problem ? sc_format(arena, "%s: %s", value, problem) : NULL;
    }
    if (sc_resolve_in_root(arena, "", value, &root) != 0 || !*value || stat(root, &status) != 0 ||
        !S_ISDIR(status.st_mode))
        return sc_format(arena, "the sysroot %s is not a directory or a saved image", value);
    settings->target.root = sc_equal(root, "/") ? NULL : root;
    settings->in_root[SC_MAP_FILE] = sc_tree_cache_new(arena, root, SC_MAP_FILE);
    settings->in_root[SC_COPY_FILE] = sc_tree_cache_new(arena, root, SC_COPY_FILE);
    return NULL;
}

static const char *set_platform(symcheck_target *settings, const char *value)
{
    settings->platform = value;
    if (settings->target.container)
        return "the platform must be set before the sysroot";
    return sc_machine_of_platform(value)
               ? NULL
               : sc_format(&settings->arena,
                           "\"%s\" is not a platform that can be checked: linux/amd64 or linux/arm64", value);
}

static const char *add_document(symcheck_target *settings, symcheck_setting setting, const char *path)
{
    sc_arena *arena = &settings->arena;
    sc_bytes text;
    int error = sc_settings_read(arena, path, &text);
    if (error == EFBIG)
        sc_fail(arena, "a profile or a policy is larger than 256 MiB");
    if (error)
        return sc_format(arena, "%s: %s", path, sc_file_error_text(arena, error));
    const char *problem = setting == SYMCHECK_PROFILE
                              ? sc_profile_add(arena, &settings->target.profiles, text)
                              : sc_policy_add(arena, &settings->policy, text);
    return problem ? sc_format(arena, "%s: %s", path, problem) : NULL;
}

static const char *add_variable(symcheck_target *settings, const char *value)
{
    sc_arena *arena = &settings->arena;
    const char *name = sc_dup_n(arena, value, strcspn(value, "="));
    if (!sc_is_variable_name(name))
        return sc_format(arena, "\"%s\" is not the name of a variable", name);
    sc_add_once(arena, &settings->target.search_variables, name);
    if (strchr(value, '='))
        SC_PUSH(arena, settings->target.environment, {name, strchr(value, '=') + 1});
    return NULL;
}

static const char *add_imports(symcheck_target *settings, const char *value)
{
    sc_strings names = sc_words(&settings->arena, value, ", \t\r\n");
    SC_EACH (name, names) {
        if (strpbrk(*name, "/-") || **name == '.' || sc_ends(*name, ".") || strstr(*name, ".."))
            return sc_format(&settings->arena, "\"%s\" is not the name of a module, such as PIL.Image",
                             *name);
        sc_add_once(&settings->arena, &settings->imports, *name);
    }
    return names.count ? NULL : "no module to import was given";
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
    sc_strings parts = setting == SYMCHECK_LIBS ? sc_split(arena, value, ":") : (sc_strings){0};
    switch (setting) {
    case SYMCHECK_LIBS:
        SC_EACH (part, parts)
            SC_PUSH(arena, target->libraries, {*part, false});
        return NULL;
    case SYMCHECK_LIBRARY:
        SC_PUSH(arena, target->libraries, {value, true});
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
        SC_PUSH(arena, target->prefixes, value);
        return NULL;
    case SYMCHECK_SYSROOT:
        return set_sysroot(settings, value);
    case SYMCHECK_ARCH:
        return add_arches(settings, value);
    case SYMCHECK_DRIVER:
        return set_driver(settings, value);
    case SYMCHECK_SNAPSHOT:
        SC_PUSH(arena, settings->snapshots, value);
        return NULL;
    case SYMCHECK_PROFILE:
    case SYMCHECK_ACCEPT:
        return add_document(settings, setting, value);
    case SYMCHECK_TIMEOUT:
        return set_timeout(settings, value);
    case SYMCHECK_PLATFORM:
        return set_platform(settings, value);
    case SYMCHECK_IMPORT:
        return add_imports(settings, value);
    case SYMCHECK_EXCLUDE:
        SC_PUSH(arena, settings->excluded, sc_normalize(arena, value));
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
