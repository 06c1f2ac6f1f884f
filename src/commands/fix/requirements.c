#include "commands/fix/fix.h"

#include "core/os/scratch.h"

#include <ctype.h>

/* The locks of other tools, and how each is turned into what symcheck reads. */
static const char *const conversions[][2] = {
    {"poetry.lock", "poetry export --all-extras --all-groups -o requirements.txt  # and check that file"},
    {"pyproject.toml", "uv lock  # and check uv.lock"},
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
    sc_strings names =
        SC_STRINGS("*requirements*.txt", "*requirements*.in", "pylock.toml", "pylock.*.toml", "uv.lock");
    sc_arena *arena = command->arena;
    const char *file = sc_absolute(arena, path), *name = sc_basename(file);
    bool is_named = sc_glob_any(names, name) || conversion_of(file) ||
                    (sc_ends(sc_dirname(arena, file), "/requirements") &&
                     (sc_ends(name, ".txt") || sc_ends(name, ".in")));
    return sc_contains(command->settings->requirements, path) ||
           (is_named && (!command->target.root || command->settings->platform) &&
            sc_exists(arena, command->target.local, file) &&
            !sc_is_directory(arena, command->target.local, file));
}

/* Without --prefix, uv's own ways of asking for a Python count. */
static const char *wanted_python(const sc_session *session, const char *directory)
{
    sc_arena *arena = session->arena;
    const char *wish = sc_target_variable(session->target, "UV_PYTHON");
    wish = wish ? wish
                : sc_read_text(arena, session->target->local, sc_path(arena, directory, ".python-version"));
    sc_strings numbers = sc_words(arena, wish, ". \r\n");
    return numbers.count > 1 && isdigit((unsigned char)*wish)
               ? sc_format(arena, "==%s.%s.*", numbers.at[0], numbers.at[1])
               : sc_get_text(session->settings, "python");
}

/* Those that are asked for; or else all, but for those that the lock says exclude each other. */
static void add_parts(const sc_command *command, const sc_session *session, const char *path,
                      sc_strings *words)
{
    sc_arena *arena = command->arena;
    SC_EACH (name, command->settings->extras)
        SC_PUSH(arena, *words, sc_format(arena, "--extra=%s", *name));
    SC_EACH (name, command->settings->groups)
        SC_PUSH(arena, *words, sc_format(arena, "--group=%s", *name));
    if (command->settings->extras.count || command->settings->groups.count)
        return;
    sc_add_words(arena, words, sc_equal(words->at[1], "sync") ? "--all-extras" : NULL, "--all-groups", NULL);
    SC_APPEND(arena, *words, sc_get_strings(arena, session->settings, "parts"));
    SC_EACH (part, sc_get_strings(arena, session->settings, "conflicts")) {
        SC_PUSH(arena, *words, sc_format(arena, "--no-%s", *part));
        sc_report_add(command->report, &sc_cause_extras_not_installed, SC_MAY_FAIL, path,
                      SC_FACTS({"option", sc_format(arena, "--%s", sc_replace(arena, *part, "=", " "))}));
    }
}

static const sc_catalog *install(const sc_command *command, sc_session *session, const char *path,
                                 const char **prefix)
{
    sc_arena *arena = command->arena;
    const symcheck_target *settings = command->settings;
    const char *file = sc_absolute(arena, path), *name = sc_basename(file);
    bool is_project = sc_equal(name, "uv.lock"), is_lock = is_project || sc_glob("pylock*.toml", name);
    const char *directory = is_project ? sc_dirname(arena, file) : sc_absolute(arena, "."),
               *given = command->target.prefixes.count ? command->target.prefixes.at[0] : NULL;
    sc_choose_python(session, given ? sc_path(arena, given, "bin/python") : NULL, "");
    sc_read_settings(session, directory, is_lock ? "uv" : "either", given ? given : "", is_lock ? file : "");
    const char *range = given || session->refusal ? NULL : wanted_python(session, directory);
    if (range && *range)
        sc_choose_python(session, NULL, range);
    *prefix = sc_dirname(arena, sc_dirname(arena, session->python));

    sc_strings words = sc_uv_words(session, is_project ? "sync --frozen --all-packages" : "pip install");
    if (is_project) {
        sc_map_set(arena, &session->variables, "UV_PROJECT_ENVIRONMENT", *prefix);
        sc_add_words(arena, &words, "--no-install-workspace", "--project", directory, NULL);
    } else {
        sc_add_words(arena, &words, "-r", file, NULL);
        SC_APPEND(arena, words, is_lock ? (sc_strings){0} : session->constraint_options);
    }
    add_parts(command, session, path, &words);
    sc_strings unlocked = sc_get_strings(arena, session->settings, "unlocked");
    if (unlocked.count)
        sc_report_add(command->report, &sc_cause_lock_out_of_date, SC_MAY_FAIL, path,
                      SC_FACTS({"requirements", .list = unlocked}));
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
    if (remedy && !sc_contains(command->settings->requirements, path)) {
        remedy = sc_replace(arena, remedy, "FILE", sc_shell_word(arena, path));
    } else if (install(command, &session, path, &prefix)) {
        return prefix;
    } else if (session.absent_installer) {
        problem = "it takes uv to install it, and that is not on PATH";
        remedy = "pip install uv";
    } else {
        problem = sc_format(arena, "it cannot be installed: %s",
                            session.refusal ? session.refusal : session.conflict);
        remedy = "mend that. symcheck installs only wheels: if a package has none, leave it out, or install "
                 "the file yourself and scan that environment";
    }
    sc_add_facts(sc_report_bad_input(command->report, path, problem), SC_FACTS({"remedy", remedy}));
    return NULL;
}
