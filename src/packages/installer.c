#include "packages/installer.h"

#include "base/quote.h"

typedef enum { INSTALL, REINSTALL, UNINSTALL } action;

const char *sc_pinned(sc_arena *arena, const sc_package *package, const char *version)
{
    return sc_format(arena, "%s%s%s", package->name, package->manager == SC_DPKG ? "=" : "==", version);
}

static const char *pip_command(sc_arena *arena, const sc_package *package, action what)
{
    const char *prefix = sc_prefix_of_site(arena, package->site);
    const char *python = prefix ? sc_path(arena, prefix, "bin/python") : NULL;
    python = python && sc_exists(arena, package->tree, python) ? sc_shell_word(arena, python) : NULL;
    const char *installer =
        sc_read_text(arena, package->tree, sc_path(arena, package->directory, "INSTALLER"));
    /* An environment that uv made has no pip. */
    if (installer && sc_starts(installer, "uv")) {
        static const char *const verbs[] = {"install", "install --force-reinstall --no-deps", "uninstall"};
        /* Outside a virtual environment, uv refuses unless it is told where to install. */
        bool is_system = prefix && sc_starts(prefix, "/usr");
        return sc_format(arena, "uv pip %s%s%s", verbs[what],
                         python      ? " --python "
                         : is_system ? " --system --break-system-packages"
                                     : "",
                         python ? python : "");
    }
    static const char *const verbs[] = {"install", "install --force-reinstall --no-deps", "uninstall -y"};
    return python ? sc_format(arena, "%s -m pip %s", python, verbs[what])
                  : sc_format(arena, "pip %s", verbs[what]);
}

static const char *conda_command(sc_arena *arena, const sc_package *package, action what)
{
    static const char *const verbs[] = {"install", "install --force-reinstall", "remove"};
    /* The history has a line "# cmd: micromamba create ..." for each change. */
    const char *history =
        sc_read_text(arena, package->tree, sc_path(arena, package->site, "conda-meta/history"));
    const char *line = history ? strstr(history, "# cmd: ") : NULL;
    sc_strings words =
        line ? sc_words(arena, sc_dup_n(arena, line, strcspn(line, "\n")), " ") : (sc_strings){0};
    const char *program =
        words.count > 2 && sc_ends(words.at[2], "mamba") ? sc_basename(words.at[2]) : "conda";
    return sc_format(arena, "%s %s -p %s", sc_shell_word(arena, program), verbs[what],
                     sc_shell_word(arena, package->site));
}

static const char *command_for(sc_arena *arena, const sc_package *package, action what, sc_strings arguments)
{
    static const char *const apt[] = {"apt-get install", "apt-get install --reinstall", "apt-get remove"};
    sc_buffer command = {.arena = arena};
    if (package->manager == SC_DPKG)
        sc_put(&command, apt[what]);
    else
        sc_put(&command, package->manager == SC_PIP ? pip_command(arena, package, what)
                                                    : conda_command(arena, package, what));
    SC_EACH (argument, arguments)
        sc_putf(&command, " %s", sc_shell_word(arena, *argument));
    return command.data;
}

const char *sc_install_command(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    return command_for(arena, beside, INSTALL, requirements);
}

const char *sc_reinstall_command(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    return command_for(arena, beside, REINSTALL, requirements);
}

const char *sc_restore_command(sc_arena *arena, const sc_package *package)
{
    return sc_reinstall_command(arena, package,
                                sc_list_of(arena, sc_pinned(arena, package, package->version)));
}

/* In this order: uninstalling deletes the shared paths. */
const char *sc_overwrite_fix(sc_arena *arena, const sc_package *winner, const sc_package *victim)
{
    return sc_format(arena, "%s && %s",
                     command_for(arena, winner, UNINSTALL, sc_list_of(arena, winner->name)),
                     sc_restore_command(arena, victim));
}
