#include "core/os/scratch.h"

#include "core/base/text.h"
#include "core/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static void fail_to_write(sc_arena *arena, int error)
{
    sc_fail_if_exhausted(arena, error);
    sc_fail(arena, error == ENOSPC || error == EDQUOT ? "the disk of TMPDIR is full"
                                                      : "TMPDIR cannot be written to");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    (void)remove(path);
    return 0;
}

void sc_scratch_remove(const char *path)
{
    enum { MOST_DESCRIPTORS = 16 };
    if (*path)
        (void)nftw(path, remove_entry, MOST_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void *path)
{
    sc_scratch_remove(path);
}

const char *sc_scratch_directory(sc_arena *arena)
{
    const char *above = secure_getenv("TMPDIR");
    int error = sc_resolve_in_root(arena, "", sc_absolute(arena, above && *above ? above : P_tmpdir), &above);
    char *path = error ? NULL : sc_format(arena, "%s/symcheck-XXXXXX", above);
    if (!path || !mkdtemp(path))
        fail_to_write(arena, error ? error : errno);
    sc_defer(arena, remove_scratch, path);
    return path;
}

int sc_make_directory(sc_arena *arena, const char *path)
{
    if (sc_is_local_directory(path))
        return 0;
    int error = sc_make_directory(arena, sc_dirname(arena, path));
    return error || mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? error : errno;
}

static void make_directory(sc_arena *arena, const char *path)
{
    int error = sc_make_directory(arena, path);
    if (error)
        fail_to_write(arena, error);
}

void sc_scratch_write(sc_arena *arena, const char *path, const char *text)
{
    make_directory(arena, sc_dirname(arena, path));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int error = descriptor < 0 ? errno : sc_write_all(descriptor, text, strlen(text));
    if (descriptor >= 0)
        close(descriptor);
    if (error)
        fail_to_write(arena, error);
}

void sc_scratch_link(sc_arena *arena, const char *path, const char *target)
{
    make_directory(arena, sc_dirname(arena, path));
    if (symlink(target, path) != 0)
        fail_to_write(arena, errno);
}
