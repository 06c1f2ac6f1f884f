#include "check/target/interpreter.h"

const char *sc_venv_setting(sc_arena *arena, const char *text, const char *key)
{
    SC_EACH (line, sc_words(arena, text, "\r\n"))
        if (strchr(*line, '=') &&
            strcasecmp(sc_trim(arena, sc_dup_n(arena, *line, strcspn(*line, "="))), key) == 0)
            return sc_trim(arena, strchr(*line, '=') + 1);
    return NULL;
}

sc_interpreter sc_windows_interpreter(sc_arena *arena, const sc_target *target, sc_place prefix)
{
    const char *settings = sc_read_text(arena, prefix.tree, sc_path(arena, prefix.path, "pyvenv.cfg")),
               *home = sc_venv_setting(arena, settings, "home");
    /* A virtual environment's python.exe only starts that of its base. */
    const char *base = home ? sc_path_from_windows(arena, target, prefix.path, home) : prefix.path,
               *path = sc_path(arena, base, "python.exe");
    const sc_file *file = sc_open(arena, prefix.tree, path);
    sc_interpreter found = {0};
    if (file->is.kind == SC_PROGRAM) {
        found = (sc_interpreter){{prefix.tree, path}, file, .base = base};
        SC_EACH (dll, file->is.dso->needed)
            if (sc_glob("python3[0-9]*.dll", *dll))
                found.version =
                    sc_format(arena, "3.%.*s", (int)strspn(*dll + strlen("python3"), "0123456789"),
                              *dll + strlen("python3"));
    }
    const char *stated = sc_venv_setting(arena, settings, "version");
    sc_strings numbers =
        sc_words(arena, stated ? stated : sc_venv_setting(arena, settings, "version_info"), ".");
    if (!found.version && numbers.count > 1)
        found.version = sc_format(arena, "%s.%s", numbers.at[0], numbers.at[1]);
    return found;
}
