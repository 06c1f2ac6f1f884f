#include "api/target.h"

#include "base/limits.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_TIMEOUT = 86400 };

const char *symcheck_version(void)
{
    return SC_VERSION;
}

static void start(void *context)
{
    symcheck_target *target = context;
    sc_arena *arena = &target->arena;
    target->seconds = SC_DEFAULT_TIMEOUT_SECONDS;
    for (char **text = environ; text && *text; text++)
        if (strchr(*text, '='))
            SC_PUSH(arena, target->inherited,
                    {sc_dup_n(arena, *text, strcspn(*text, "=")), sc_dup(arena, strchr(*text, '=') + 1)});
    target->world.profiles = sc_shipped_profiles(arena);
    target->local[SC_MAP_FILE] = sc_tree_on_disk(arena, "", SC_MAP_FILE);
    target->local[SC_COPY_FILE] = sc_tree_on_disk(arena, "", SC_COPY_FILE);
}

symcheck_target *symcheck_target_new(void)
{
    symcheck_target *target = calloc(1, sizeof *target);
    if (target && sc_guard(&target->arena, start, target)) {
        symcheck_target_free(target);
        return NULL;
    }
    return target;
}

void symcheck_target_free(symcheck_target *target)
{
    if (target)
        sc_arena_release(&target->arena);
    free(target);
}

void symcheck_target_set_flags(symcheck_target *target, unsigned flags)
{
    if (target)
        target->flags = flags;
}

static const char *add_arches(symcheck_target *target, const char *value)
{
    sc_arena *arena = &target->arena;
    sc_strings words = sc_words(arena, value, ",;: \t\r\n\"'");
    SC_EACH (word, words) {
        sc_arch arch = sc_arch_parse(*word);
        if (!arch.number)
            return sc_format(arena, "\"%s\" is not a GPU architecture such as sm_90 or 9.0", *word);
        SC_PUSH(arena, target->world.driver.gpus, {NULL, arch.number});
    }
    return words.count ? NULL : "no GPU architecture was given";
}

static const char *set_driver(symcheck_target *target, const char *value)
{
    sc_driver driver;
    if (!sc_driver_state(&target->arena, value, &driver))
        return sc_format(
            &target->arena,
            "\"%s\" is neither a driver version such as 560.35.03 nor a CUDA version such as 12.6", value);
    driver.gpus = target->world.driver.gpus;
    target->world.driver = driver;
    return NULL;
}

static const char *set_sysroot(symcheck_target *target, const char *value)
{
    sc_arena *arena = &target->arena;
    const char *root;
    struct stat status;
    if (sc_resolve_in_root(arena, "", value, &root) != 0 || !*value || stat(root, &status) != 0 ||
        !S_ISDIR(status.st_mode))
        return sc_format(arena, "the sysroot %s is not a directory", value);
    target->world.root = sc_equal(root, "/") ? NULL : root;
    target->in_root[SC_MAP_FILE] = sc_tree_on_disk(arena, root, SC_MAP_FILE);
    target->in_root[SC_COPY_FILE] = sc_tree_on_disk(arena, root, SC_COPY_FILE);
    return NULL;
}

static const char *add_document(symcheck_target *target, symcheck_setting setting, const char *path)
{
    sc_arena *arena = &target->arena;
    sc_bytes text;
    int error = sc_file_read(arena, path, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &text, NULL);
    if (error == EFBIG)
        sc_fail(arena, "a profile or a policy is larger than 256 MiB");
    if (error)
        return sc_format(arena, "%s: %s", path, sc_file_error_text(arena, error));
    const char *problem = setting == SYMCHECK_PROFILE ? sc_profile_add(arena, &target->world.profiles, text)
                                                      : sc_policy_add(arena, &target->policy, text);
    return problem ? sc_format(arena, "%s: %s", path, problem) : NULL;
}

static const char *add_variable(symcheck_target *target, const char *value)
{
    sc_arena *arena = &target->arena;
    const char *name = sc_dup_n(arena, value, strcspn(value, "="));
    if (!sc_is_variable_name(name))
        return sc_format(arena, "\"%s\" is not the name of a variable", name);
    sc_add_once(arena, &target->world.search_variables, name);
    if (strchr(value, '='))
        SC_PUSH(arena, target->world.environment, {name, strchr(value, '=') + 1});
    return NULL;
}

static const char *set_timeout(symcheck_target *target, const char *value)
{
    char *end;
    long seconds = strtol(value, &end, 10);
    if (*end || seconds < 1 || seconds > LONGEST_TIMEOUT)
        return sc_format(&target->arena, "\"%s\" is not a number of seconds from 1 to 86400", value);
    target->seconds = (unsigned)seconds;
    return NULL;
}

static const char *apply(symcheck_target *target, symcheck_setting setting, const char *value)
{
    sc_arena *arena = &target->arena;
    sc_world *world = &target->world;
    sc_strings parts = setting == SYMCHECK_LIBS ? sc_split(arena, value, ":") : (sc_strings){0};
    switch (setting) {
    case SYMCHECK_LIBS:
        SC_EACH (part, parts)
            SC_PUSH(arena, world->libraries, {*part, false});
        return NULL;
    case SYMCHECK_LIBRARY:
        SC_PUSH(arena, world->libraries, {value, true});
        return *value ? NULL : "a library's path is empty";
    case SYMCHECK_VARIABLE:
        return add_variable(target, value);
    case SYMCHECK_HOST:
        world->host = world->host ? sc_format(arena, "%s:%s", world->host, value) : value;
        return NULL;
    case SYMCHECK_DEFINED:
        sc_map_add(arena, &target->defined, value, value);
        return NULL;
    case SYMCHECK_PREFIX:
        SC_PUSH(arena, world->prefixes, value);
        return NULL;
    case SYMCHECK_SYSROOT:
        return set_sysroot(target, value);
    case SYMCHECK_ARCH:
        return add_arches(target, value);
    case SYMCHECK_DRIVER:
        return set_driver(target, value);
    case SYMCHECK_SNAPSHOT:
        SC_PUSH(arena, target->snapshots, value);
        return NULL;
    case SYMCHECK_PROFILE:
    case SYMCHECK_ACCEPT:
        return add_document(target, setting, value);
    case SYMCHECK_TIMEOUT:
        return set_timeout(target, value);
    }
    return "this release of symcheck does not have that setting";
}

typedef struct addition {
    symcheck_target *target;
    symcheck_setting setting;
    const char *value, *problem;
} addition;

static void add(void *context)
{
    addition *new = context;
    new->problem = new->value ? apply(new->target, new->setting, sc_dup(&new->target->arena, new->value))
                              : "a setting has no value";
}

const char *symcheck_target_add(symcheck_target *target, symcheck_setting setting, const char *value)
{
    if (!target)
        return sc_out_of_memory;
    addition new = {target, setting, value, NULL};
    const char *failure = sc_guard(&target->arena, add, &new), *problem = failure ? failure : new.problem;
    if (!target->refusal) {
        target->refusal = problem;
        target->past_limit = failure;
    }
    return problem;
}
