#include "core/os/scratch.h"

#include "core/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>

static void fail_on(sc_arena *arena, int error)
{
    sc_fail_if_exhausted(arena, error);
    if (error)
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

typedef struct scratch {
    const char *path;
    int lock;
} scratch;

static void remove_scratch(void *resource)
{
    const scratch *directory = resource;
    sc_scratch_remove(directory->path);
    close(directory->lock);
}

/* A run holds a lock on its directory, which the kernel drops however the run ends. */
static void remove_if_abandoned(const char *path)
{
    struct stat status;
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0)
        return;
    if (fstat(lock, &status) == 0 && status.st_uid == geteuid() && flock(lock, LOCK_EX | LOCK_NB) == 0)
        sc_scratch_remove(path);
    close(lock);
}

const char *sc_scratch_directory(sc_arena *arena)
{
    const char *above = secure_getenv("TMPDIR");
    fail_on(arena, sc_resolve_in_root(arena, "", above && *above ? above : P_tmpdir, &above));
    /* Machines that share a TMPDIR may not see each other's locks. */
    const char *start = sc_format(arena, "symcheck-scratch-%s.", sc_host_name(arena));
    sc_directory entries = {0};
    (void)sc_directory_read(arena, above, &entries);
    SC_EACH (entry, entries)
        if (sc_starts(entry->name, start) && strlen(entry->name) == strlen(start) + strlen("XXXXXX"))
            remove_if_abandoned(sc_path(arena, above, entry->name));
    /* Another run may remove the directory before it is locked. */
    for (;;) {
        scratch *made = SC_NEW(arena, scratch);
        made->path = mkdtemp(sc_format(arena, "%s/%sXXXXXX", above, start));
        fail_on(arena, made->path ? 0 : errno);
        made->lock = open(made->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        (void)flock(made->lock, LOCK_EX);
        sc_defer(arena, remove_scratch, made);
        if (sc_is_local_directory(made->path))
            return made->path;
    }
}

int sc_make_directory(sc_arena *arena, const char *path)
{
    if (sc_is_local_directory(path))
        return 0;
    int error = sc_make_directory(arena, sc_dirname(arena, path));
    return error || mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? error : errno;
}

void sc_scratch_write(sc_arena *arena, const char *path, const char *text)
{
    fail_on(arena, sc_make_directory(arena, sc_dirname(arena, path)));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int error = descriptor < 0 ? errno : sc_write_all(descriptor, text, strlen(text));
    close(descriptor);
    fail_on(arena, error);
}

void sc_scratch_link(sc_arena *arena, const char *path, const char *target)
{
    fail_on(arena, sc_make_directory(arena, sc_dirname(arena, path)));
    fail_on(arena, symlink(target, path) == 0 ? 0 : errno);
}

void sc_scratch_copy(sc_arena *arena, const char *path, const char *original)
{
    fail_on(arena, sc_make_directory(arena, sc_dirname(arena, path)));
    if (link(original, path) == 0)
        return;
    sc_arena *files = sc_scratch(arena);
    int from = sc_open_to_read(files, original);
    int to = sc_defer_close(files, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU));
    for (ssize_t sent; from >= 0 && (sent = sendfile(to, from, NULL, INT32_MAX));)
        fail_on(files, sent < 0 ? errno : 0);
    sc_arena_release(files);
}
