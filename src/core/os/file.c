#include "core/os/file.h"

#include "core/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Below this size a copy is cheaper than a mapping. */
enum { SMALL_FILE = 32768 };

const char sc_file_changed[] = "a file was cut short or replaced while it was read";

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

sc_stamp sc_stamp_of(const struct stat *status)
{
    return (sc_stamp){status->st_dev, status->st_ino, (uint64_t)status->st_size, nanoseconds(status->st_mtim),
                      nanoseconds(status->st_ctim)};
}

bool sc_stamp_equal(sc_stamp a, sc_stamp b)
{
    return a.device == b.device && a.inode == b.inode && a.size == b.size && a.written_ns == b.written_ns;
}

bool sc_has_stamp(int descriptor, sc_stamp stamp)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && sc_stamp_equal(stamp, sc_stamp_of(&status));
}

static void close_descriptor(void *descriptor)
{
    close((int)(intptr_t)descriptor);
}

int sc_defer_close(sc_arena *arena, int descriptor)
{
    if (descriptor < 0)
        sc_fail_if_exhausted(arena, errno);
    else
        sc_defer(arena, close_descriptor, (void *)(intptr_t)descriptor);
    return descriptor;
}

int sc_open_to_read(sc_arena *arena, const char *path)
{
    /* O_NONBLOCK keeps a FIFO from blocking the open. */
    return sc_defer_close(arena, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

/* Pipes, and files under /proc and /sys, do not know their size. */
static int read_to_end(sc_arena *arena, int descriptor, size_t expected, sc_bytes *bytes)
{
    enum { SPARE = 256 };
    size_t size = 0, capacity = expected + SPARE;
    uint8_t *data = sc_alloc(arena, capacity, 1);
    for (ssize_t got = 1; got != 0 && (!size || size != expected);) {
        if (size + 1 == capacity)
            data = sc_grow(arena, data, &capacity, 1);
        got = read(descriptor, data + size, capacity - 1 - size);
        if (got < 0 && errno != EINTR)
            return errno;
        size += got > 0 ? (size_t)got : 0;
        if (size > expected + SC_MAX_TEXT_SIZE)
            return EFBIG;
    }
    *bytes = (sc_bytes){data, size};
    return 0;
}

static int read_contents(sc_arena *arena, int descriptor, size_t limit, sc_access access, sc_bytes *bytes,
                         sc_stamp *stamp)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    *stamp = sc_stamp_of(&status);
    if (stamp->size > limit)
        return EFBIG;
    if (access == SC_MAP_FILE && stamp->size > SMALL_FILE)
        return sc_file_read_part(arena, descriptor, 0, stamp->size, access, bytes);
    int error = read_to_end(arena, descriptor, stamp->size, bytes);
    return error || sc_has_stamp(descriptor, *stamp) ? error : ESTALE;
}

int sc_file_read(sc_arena *arena, const char *path, size_t limit, sc_access access, sc_bytes *bytes,
                 sc_stamp *stamp)
{
    sc_arena *scratch = sc_scratch(arena);
    int error = read_contents(arena, sc_open_to_read(scratch, path), limit, access, bytes,
                              stamp ? stamp : &(sc_stamp){0});
    sc_arena_release(scratch);
    sc_fail_if_exhausted(arena, error);
    if (error)
        *bytes = (sc_bytes){0};
    return error;
}

static void unmap(void *resource)
{
    const sc_bytes *mapping = resource;
    munmap((void *)mapping->data, mapping->size);
}

int sc_file_read_part(sc_arena *arena, int descriptor, uint64_t offset, size_t size, sc_access access,
                      sc_bytes *bytes)
{
    if (access == SC_COPY_FILE || size <= SMALL_FILE) {
        uint8_t *copy = sc_alloc(arena, size + 1, 1);
        *bytes = (sc_bytes){copy, size};
        for (size_t done = 0; done < size;) {
            ssize_t got = pread(descriptor, copy + done, size - done, (off_t)(offset + done));
            if (got == 0 || (got < 0 && errno != EINTR))
                return got ? errno : ESTALE;
            done += got > 0 ? (size_t)got : 0;
        }
        return 0;
    }
    sc_bytes *mapping = SC_NEW(arena, sc_bytes);
    size_t lead = offset % (size_t)getpagesize();
    uint8_t *data = mmap(NULL, lead + size, PROT_READ, MAP_PRIVATE, descriptor, (off_t)(offset - lead));
    if (data == MAP_FAILED) {
        sc_fail_if_exhausted(arena, errno);
        return errno;
    }
    *mapping = (sc_bytes){data, lead + size};
    sc_defer(arena, unmap, mapping);
    *bytes = (sc_bytes){data + lead, size};
    return 0;
}

/* Ctrl-C then waits until a temporary name is gone again. Returns the mask to restore. */
static sigset_t hold_signals(void)
{
    sigset_t held, earlier;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &held, &earlier);
    return earlier;
}

int sc_temporary_file(sc_arena *arena)
{
    const char *directory = secure_getenv("TMPDIR");
    char *name = sc_format(arena, "%s/symcheck-XXXXXX", directory && *directory ? directory : P_tmpdir);
    sigset_t earlier = hold_signals();
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return descriptor;
}

int sc_settings_read(sc_arena *arena, const char *path, sc_bytes *bytes)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return sc_file_read(arena, path, SC_MAX_TEXT_SIZE, SC_COPY_FILE, bytes, NULL);
    /* A FIFO reads as empty until its writer comes, which may be a moment later, or never. */
    enum { WAIT_FOR_WRITER_MS = 3000 };
    *bytes = (sc_bytes){0};
    sc_arena *scratch = sc_scratch(arena);
    int descriptor = sc_open_to_read(scratch, path);
    if (descriptor < 0)
        return errno;
    bool has_writer = poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, WAIT_FOR_WRITER_MS) > 0;
    (void)fcntl(descriptor, F_SETFL, 0);
    int error = read_to_end(arena, descriptor, 0, bytes);
    sc_arena_release(scratch);
    return !error && !has_writer && !bytes->size ? EPIPE : error;
}

int sc_write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(descriptor, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return errno;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return 0;
}

static int write_and_close(int descriptor, sc_bytes bytes)
{
    int error = sc_write_all(descriptor, bytes.data, bytes.size);
    if (!error && fsync(descriptor) != 0 && errno != EINVAL)
        error = errno;
    return close(descriptor) != 0 && !error ? errno : error;
}

/* The room is claimed before a byte changes. */
static int write_in_place(const char *path, sc_bytes bytes)
{
    /* A FIFO without a reader is an error and not a wait. */
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    struct stat earlier;
    if (descriptor < 0 || fstat(descriptor, &earlier) != 0)
        return errno;
    (void)fcntl(descriptor, F_SETFL, 0);
    bool is_file = S_ISREG(earlier.st_mode);
    int error = is_file && bytes.size ? posix_fallocate(descriptor, 0, (off_t)bytes.size) : 0;
    if (is_file && ftruncate(descriptor, error ? earlier.st_size : (off_t)bytes.size) != 0 && !error)
        error = errno;
    int later = write_and_close(descriptor, error ? (sc_bytes){0} : bytes);
    return error ? error : later;
}

int sc_file_replace(const char *path, sc_bytes bytes)
{
    char real[PATH_MAX], draft[PATH_MAX + 32];
    struct stat earlier;
    bool is_new = lstat(path, &earlier) != 0;
    /* A rename would put a file in the place of a device or a pipe, and would part one from its other names.
     */
    bool is_device = sc_starts(path, "/dev/") && !sc_starts(path, "/dev/shm/");
    bool is_plain = !is_new && realpath(path, real) && stat(real, &earlier) == 0 &&
                    S_ISREG(earlier.st_mode) && earlier.st_nlink <= 1 && access(real, W_OK) == 0;
    if (is_device || !(is_new || is_plain))
        return write_in_place(path, bytes);
    path = is_new ? path : real;
    (void)snprintf(draft, sizeof draft, "%s.%d~", path, (int)getpid());
    sigset_t mask = hold_signals();
    int beside = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_new ? 0666 : 0600);
    if (beside >= 0 && !is_new)
        (void)fchmod(beside, earlier.st_mode & 0777);
    int error = beside >= 0 ? write_and_close(beside, bytes) : 0;
    bool is_done = beside >= 0 && !error && rename(draft, path) == 0;
    if (beside >= 0 && !is_done)
        (void)unlink(draft);
    /* The directory may be read-only, and a file that is mounted into a container cannot be renamed over. */
    if (!is_done && !error)
        error = write_in_place(path, bytes);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}

const char *sc_file_error_text(sc_arena *arena, int error)
{
    if (error == ESPIPE)
        return "not a regular file";
    if (error == EPIPE)
        return "it is a pipe with nothing at its other end";
    return error == ESTALE ? "it changed while it was read" : sc_error_text(arena, error);
}

const char *sc_absolute(sc_arena *arena, const char *path)
{
    char directory[PATH_MAX];
    path = sc_path_from_host(arena, path);
    if (path[0] == '/' || !getcwd(directory, sizeof directory))
        return path;
    while (sc_starts(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return sc_equal(path, ".") || !*path ? sc_dup(arena, directory) : sc_path(arena, directory, path);
}

bool sc_is_local_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *sc_link_target(sc_arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size > 0 ? sc_dup_n(arena, target, (size_t)size) : NULL;
}

int sc_resolve_in_root(sc_arena *arena, const char *root, const char *path, const char **resolved)
{
    const char *done = "/", *rest = *root ? path : sc_absolute(arena, path);
    unsigned links = 0;
    while (*(rest += strspn(rest, "/"))) {
        size_t size = strcspn(rest, "/");
        const char *name = sc_dup_n(arena, rest, size);
        rest += size;
        if (sc_equal(name, ".") || sc_equal(name, "..")) {
            done = name[1] ? sc_dirname(arena, done) : done;
            continue;
        }
        const char *next = sc_path(arena, done, name);
        const char *link = sc_link_target(arena, sc_format(arena, "%s%s", root, next));
        if (!link && errno != EINVAL)
            return errno;
        if (!link) {
            done = next;
            continue;
        }
        if (++links > SC_MAX_SYMLINKS)
            return ELOOP;
        done = link[0] == '/' ? "/" : done;
        rest = sc_format(arena, "%s%s", link, rest);
    }
    *resolved = done;
    return 0;
}
