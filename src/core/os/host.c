#include "core/os/file.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *sc_path_from_host(sc_arena *arena, const char *path)
{
    (void)arena;
    return path;
}

const char *sc_text_for_host(sc_arena *arena, const char *text)
{
    (void)arena;
    return text;
}

sc_strings sc_host_variables(sc_arena *arena)
{
    sc_strings all = {0};
    for (char **text = environ; text && *text; text++)
        SC_PUSH(arena, all, sc_dup(arena, *text));
    return all;
}

const char *sc_host_separator(void)
{
    return ":";
}

const char *sc_host_program(sc_arena *arena)
{
    char path[PATH_MAX];
    return realpath("/proc/self/exe", path) ? sc_dup(arena, path) : NULL;
}

const char *sc_host_name(sc_arena *arena)
{
    char name[HOST_NAME_MAX + 1] = "";
    (void)gethostname(name, HOST_NAME_MAX);
    return sc_dup(arena, name);
}
