#include "commands/fix/requirements.h"

#include "check/packages/installer.h"
#include "commands/fix/uv.h"
#include "commands/fix/uv_settings.h"
#include "core/base/quote.h"
#include "core/os/scratch.h"

#include <ctype.h>

/* The locks of other tools, and how each is turned into what symcheck reads. */
static const char *const conversions[][2] = {
    {"poetry.lock", "poetry export --all-extras --all-groups -o requirements.txt  # and check that file"},
    {"pdm.lock", "pdm export -o requirements.txt  # and check that file"},
    {"Pipfile.lock", "pipenv requirements >requirements.txt  # and check that file"},
    {"pixi.lock", "pixi install --frozen  # and check .pixi/envs/default"},
    {"environment*.y*ml", "micromamba create -y -p ./env -f FILE  # and check ./env"},
    {"conda-lock.y*ml", "micromamba create -y -p ./env -f FILE  # and check ./env"},
};

static const char *conversion_of(const char *path)
{
    for (size_t i = 0; i < SC_COUNT(conversions); i++)
        if (sc_glob(conversions[i][0], sc_basename(path)))
            return conversions[i][1];
    return NULL;
}

bool sc_is_requirements_file(const sc_command *command, const char *path)
{
    static const char *names[] = {"*requirements*.txt", "*requirements*.in", "pylock.toml", "pylock.*.toml",
                                  "uv.lock"};
    sc_arena *arena = command->arena;
    const char *file = sc_absolute(arena, path), *name = sc_basename(file);
    bool is_named = sc_glob_any((sc_strings){names, SC_COUNT(names)}, name) || conversion_of(file) ||
                    (sc_ends(sc_dirname(arena, file), "/requirements") &&
                     (sc_ends(name, ".txt") || sc_ends(name, ".in")));
    return sc_contains(command->settings->requirements, path) ||
           (is_named && (!command->target.root || command->settings->platform) &&
            sc_exists(arena, command->target.local, file) &&
            !sc_is_directory(arena, command->target.local, file));
}

/* --prefix says which Python it is for. Without that, uv's own ways of saying so count. */
static void choose_python(sc_session *session, const char *directory, const sc_value *lock)
{
    sc_arena *arena = session->arena;
    const sc_target *target = session->target;
    const char *wish = sc_target_variable(target, "UV_PYTHON"), *range = sc_get_text(lock, "requires-python");
    wish = wish ? wish : sc_read_text(arena, target->local, sc_path(arena, directory, ".python-version"));
    sc_strings numbers = sc_words(arena, wish, ". \r\n");
    if (numbers.count > 1 && isdigit((unsigned char)*wish))
        range = sc_format(arena, "==%s.%s.*", numbers.at[0], numbers.at[1]);
    if (target->prefixes.count)
        sc_choose_python(session, sc_path(arena, target->prefixes.at[0], "bin/python"), "");
    else
        sc_choose_python(session, NULL, range ? sc_replace(arena, range, " ", "") : "");
}

static void add_parts(sc_arena *arena, sc_strings *words, const char *kind, sc_strings names)
{
    SC_EACH (name, names)
        SC_PUSH(arena, *words, sc_format(arena, "--%s=%s", kind, *name));
}

/* All extras and groups, but for those that the lock says exclude each other. Returns the options that would
 * check those. */
static sc_strings add_all_parts(sc_arena *arena, sc_strings *words, const sc_value *lock)
{
    sc_strings left_out = {0};
    sc_add_words(arena, words, "--all-extras", "--all-groups", NULL);
    sc_members conflicts = sc_get_members(lock, "conflicts");
    SC_EACH (conflict, conflicts)
        SC_EACH (part, conflict->value->members) {
            const char *kind = sc_get(part->value, "extra") ? "extra" : "group",
                       *name = sc_get_text(part->value, kind);
            if (name) {
                SC_PUSH(arena, *words, sc_format(arena, "--no-%s=%s", kind, name));
                sc_add_once(arena, &left_out, sc_format(arena, "--%s %s", kind, name));
            }
        }
    return left_out;
}

static const sc_catalog *install(const sc_command *command, sc_session *session, const char *path,
                                 const char **prefix)
{
    sc_arena *arena = command->arena;
    const symcheck_target *settings = command->settings;
    const char *file = sc_absolute(arena, path), *name = sc_basename(file);
    bool is_project = sc_equal(name, "uv.lock"), is_lock = is_project || sc_glob("pylock*.toml", name),
         takes_all = !settings->extras.count && !settings->groups.count;
    const char *directory = is_project ? sc_dirname(arena, file) : sc_absolute(arena, ".");
    const sc_value *lock = is_lock ? sc_read_toml(session, "/", file) : NULL;
    sc_read_settings(session, sc_normalize(arena, directory), NULL, is_lock ? SC_OF_UV : SC_OF_EITHER);
    choose_python(session, directory, lock);
    *prefix = sc_dirname(arena, sc_dirname(arena, session->python));

    sc_strings words = sc_uv_words(session, is_project ? "sync --frozen --all-packages" : "pip install");
    if (is_project) {
        sc_map_set(arena, &session->variables, "UV_PROJECT_ENVIRONMENT", *prefix);
        sc_add_words(arena, &words, "--no-install-workspace", "--no-default-groups", "--project", directory,
                     NULL);
    } else {
        sc_add_words(arena, &words, "-r", file, NULL);
        sc_add_all(arena, &words, is_lock ? (sc_strings){0} : session->constraint_options);
    }
    add_parts(arena, &words, "extra", takes_all ? sc_get_strings(arena, lock, "extras") : settings->extras);
    add_parts(arena, &words, "group",
              takes_all ? sc_get_strings(arena, lock, "dependency-groups") : settings->groups);
    sc_strings left_out = is_project && takes_all ? add_all_parts(arena, &words, lock) : (sc_strings){0};
    SC_EACH (option, left_out)
        sc_report_add(command->report, &sc_cause_extras_not_installed, SC_MAY_FAIL, path,
                      SC_FACTS({"option", *option}));
    sc_machine machine = settings->platform ? sc_machine_of_platform(settings->platform) : SC_NATIVE_MACHINE;
    if (machine != SC_NATIVE_MACHINE)
        SC_PUSH(arena, words,
                sc_format(arena, "--python-platform=%s-manylinux_2_39", sc_machine_name(arena, machine)));
    sc_scratch_write(arena, sc_path(arena, *prefix, SC_MADE_FROM),
                     is_lock ? sc_format(arena, "the requirements that %s is made from", path) : path);
    const sc_catalog *installed = sc_uv_install(session, words, *prefix);
    /* This machine's Python is not the one that would load them. */
    if (machine != SC_NATIVE_MACHINE) {
        sc_scratch_remove(session->python);
        sc_scratch_remove(sc_path(arena, *prefix, "pyvenv.cfg"));
    }
    return installed;
}

const char *sc_install_requirements(const sc_command *command, const char *path)
{
    sc_arena *arena = command->arena;
    sc_target host = command->target;
    host.tree = host.local;
    host.environment = host.root ? command->settings->inherited : host.environment;
    sc_session session = {arena, &host};
    const char *prefix = NULL, *remedy = conversion_of(path), *problem = "only its own tool can read it";
    if (remedy) {
        remedy = sc_replace(arena, remedy, "FILE", sc_shell_word(arena, path));
    } else if (install(command, &session, path, &prefix)) {
        return prefix;
    } else if (session.absent_installer) {
        problem = "it takes uv to install it, and that is not on PATH";
        remedy = "pip install uv";
    } else {
        problem = sc_format(arena, "it cannot be installed from wheels: %s",
                            session.refusal ? session.refusal : session.conflict);
    }
    sc_add_facts(sc_report_bad_input(command->report, path, problem), SC_FACTS({"remedy", remedy}));
    return NULL;
}
