#include "commands/fix/session.h"

#include "core/base/embedded.h"
#include "core/os/scratch.h"

SC_EMBED(settings_source, SC_SOURCE_ROOT "/src/commands/fix/settings.py")

enum { OLDEST_PYTHON = 8, NEWEST_PYTHON = 20 };

/* A line of requirements can undo --no-build. But uv then builds with the environment's Python, and this ends
 * that Python before any back end is imported. uv's own look at a Python is made with -I, and passes. */
#define GUARD_NAME "0-symcheck.pth"
static const char guard[] = "import os, sys; sys.flags.isolated or (os.write(2, b'symcheck builds nothing "
                            "from source; name a wheel'), os._exit(1))\n";

static sc_strings pythons_of(const sc_session *session)
{
    sc_arena *arena = session->arena;
    const sc_target *target = session->target;
    sc_strings found = {0};
    sc_add_words(arena, &found, sc_which(arena, target, "python3"), NULL);
    for (int minor = NEWEST_PYTHON; minor >= OLDEST_PYTHON; minor--)
        sc_add_words(arena, &found, sc_which(arena, target, sc_format(arena, "python3.%d", minor)), NULL);
    const char *home = sc_target_variable(target, "HOME"),
               *managed = sc_target_variable(target, "UV_PYTHON_INSTALL_DIR");
    managed = managed ? managed : sc_path(arena, home ? home : "/", ".local/share/uv/python");
    SC_APPEND(arena, found, sc_expand(arena, target->local, managed, "*/bin/python3"));
    return found;
}

/* uv's own search starts each Python that it meets, and so runs their .pth files. -S runs none. */
void sc_choose_python(sc_session *session, const char *given, const char *specifier)
{
    static const char question[] =
        "import os, sys; print('%d.%d.%d' % sys.version_info[:3]); print(os.path."
        "basename(os.path.dirname(os.__file__))); print(os.path.realpath(sys.executable))";
    sc_arena *arena = session->arena;
    const char *prefix = sc_new_place(session);
    session->python = sc_path(arena, prefix, "bin/python");
    SC_EACH (candidate, given ? sc_list_of(arena, given) : pythons_of(session)) {
        sc_strings words = SC_STRINGS(*candidate, "-I", "-S", "-B", "-c", question);
        sc_session aside = {arena, session->target, .directory = sc_new_place(session)};
        sc_strings answer = sc_words(arena, sc_run_installer(&aside, words).output, "\n");
        if (answer.count != 3 || sc_version_against(arena, answer.at[0], specifier) != SC_VERSION_FITS)
            continue;
        sc_scratch_write(arena, sc_path(arena, prefix, "pyvenv.cfg"),
                         sc_format(arena, "home = %s\ninclude-system-site-packages = false\nversion = %s\n",
                                   sc_dirname(arena, answer.at[2]), answer.at[0]));
        sc_scratch_write(arena, sc_format(arena, "%s/lib/%s/site-packages/" GUARD_NAME, prefix, answer.at[1]),
                         guard);
        sc_scratch_link(arena, sc_path(arena, prefix, "lib64"), "lib");
        sc_scratch_link(arena, session->python, answer.at[2]);
        return;
    }
    session->refusal =
        given ? sc_format(arena, "%s is not a Python that runs", given)
              : sc_format(arena, "no python%s is on PATH; install one, or give --prefix", specifier);
}

void sc_read_settings(sc_session *session, const char *directory, const char *whose, const char *prefix,
                      const char *lock)
{
    sc_arena *arena = session->arena;
    sc_strings words =
        SC_STRINGS(session->python, "-I", "-S", "-B", "-c", (const char *)settings_source().data,
                   sc_normalize(arena, directory), whose, prefix, lock);
    session->settings = sc_ask_installer(session, words);
    SC_EACH (variable, sc_get_members(session->settings, "variables"))
        sc_map_set(arena, &session->variables, variable->key, variable->value->text);
    sc_strings files = sc_get_strings(arena, session->settings, "constraint_files"),
               lines = sc_get_strings(arena, session->settings, "constraints");
    sc_add_words(arena, &files, lines.count ? sc_new_file(session, lines) : NULL, NULL);
    SC_EACH (file, files)
        sc_add_words(arena, &session->constraint_options, "-c", *file, NULL);
}

sc_strings sc_uv_words(const sc_session *session, const char *command)
{
    sc_arena *arena = session->arena;
    sc_strings words = sc_words(arena, sc_format(arena, "uv %s", command), " ");
    sc_add_words(arena, &words, "--no-config", "--no-build", "--no-build-isolation", "--no-python-downloads",
                 "--python", session->python, NULL);
    SC_APPEND(arena, words, sc_get_strings(arena, session->settings, "options"));
    return words;
}

sc_releases sc_read_uv_plan(sc_arena *arena, const char *text)
{
    sc_releases releases = {0};
    SC_EACH (line, sc_words(arena, text, "\n")) {
        sc_strings words = sc_words(arena, *line, " =");
        if (words.count >= 3 && sc_equal(words.at[0], "+") && strstr(*line, "=="))
            SC_PUSH(arena, releases, {words.at[1], words.at[2]});
    }
    return releases;
}

const sc_catalog *sc_uv_install(sc_session *session, sc_strings words, const char *prefix)
{
    sc_arena *arena = session->arena;
    sc_program_result result = sc_run_installer(session, words);
    if (!result.succeeded)
        return NULL;
    /* The target's tree remembers what was not there a moment ago. */
    sc_tree *disk = sc_tree_on_disk(arena, "", SC_COPY_FILE);
    sc_strings sites = sc_expand(arena, disk, prefix, "lib/python*/site-packages");
    const char *site = sites.count ? sites.at[0] : prefix;
    sc_scratch_remove(sc_path(arena, site, GUARD_NAME));
    const sc_catalog *found = sc_catalog_at(arena, sc_catalogs_new(arena, 0), (sc_place){disk, site}, SC_PIP);
    sc_releases resolved = sc_read_uv_plan(arena, result.errors);
    bool is_whole = resolved.count == found->packages.count;
    SC_EACH (release, resolved)
        is_whole &= sc_installed(found, release->name) != NULL;
    if (!is_whole)
        session->refusal = "the scratch directory does not hold just the packages that uv has resolved";
    return is_whole ? found : NULL;
}
