#include "core/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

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

static void close_directory(void *stream)
{
    closedir(stream);
}

int sc_directory_read(sc_arena *arena, const char *path, sc_directory *entries)
{
    sc_arena *scratch = sc_scratch(arena);
    DIR *stream = opendir(path);
    if (stream)
        sc_defer(scratch, close_directory, stream);
    /* Only errno tells an error from the end. */
    for (const struct dirent *entry; stream && (errno = 0, entry = readdir(stream));)
        if (!sc_equal(entry->d_name, ".") && !sc_equal(entry->d_name, ".."))
            SC_PUSH(arena, *entries, {sc_dup(arena, entry->d_name), entry->d_type});
    int error = errno;
    sc_arena_release(scratch);
    sc_fail_if_exhausted(arena, error);
    return error;
}
