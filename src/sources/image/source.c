#include "sources/image/image.h"

#include "core/base/limits.h"
#include "core/os/scratch.h"
#include "core/os/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

/* The transports of containers-transports(5). */
static bool is_remote(const char *spelling)
{
    return sc_glob_any(SC_STRINGS("docker://*", "docker-daemon:*", "containers-storage:*"), spelling);
}

static bool is_piped(const char *path)
{
    struct stat status;
    return sc_equal(path, "-") || ((sc_starts(path, "/dev/fd/") || sc_equal(path, "/dev/stdin")) &&
                                   stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* Takes :NAME off a path that does not exist with it. */
static sc_image_source split_name(sc_arena *arena, const char *path)
{
    for (const char *colon = strchr(path, ':'); colon && access(path, F_OK) != 0;
         colon = strchr(colon + 1, ':')) {
        const char *before = sc_between(arena, path, colon);
        if (access(before, F_OK) == 0)
            return (sc_image_source){before, colon + 1};
    }
    return (sc_image_source){path};
}

static sc_image_source source_named(sc_arena *arena, const char *spelling)
{
    sc_strings transports = SC_STRINGS("docker-archive:*", "oci-archive:*", "oci:*", "dir:*", "sif:*");
    bool has_transport = sc_glob_any(transports, spelling) && access(spelling, F_OK) != 0;
    sc_image_source source = split_name(arena, has_transport ? strchr(spelling, ':') + 1 : spelling);
    /* A directory may itself be called oci. */
    return access(source.path, F_OK) == 0 ? source : split_name(arena, spelling);
}

static const char *fetch(sc_arena *arena, const sc_image_options *options, sc_image_source *source)
{
    const char *skopeo = NULL;
    SC_EACH (variable, options->environment)
        SC_EACH (directory, sc_words(arena, sc_after(*variable, "PATH="), ":"))
            if (!skopeo && access(sc_path(arena, *directory, "skopeo"), X_OK) == 0)
                skopeo = sc_path(arena, *directory, "skopeo");
    if (!skopeo)
        return "it is fetched by skopeo, which is not on PATH; install that, or run `docker save NAME | "
               "symcheck scan -`";
    sc_strings words = sc_list_of(arena, skopeo);
    sc_strings parts = sc_words(arena, sc_after(options->platform, "linux/") ?: options->platform, "/");
    for (size_t i = 0; i < SC_MIN(parts.count, 2); i++)
        SC_PUSH(arena, words, sc_format(arena, "--override-%s=%s", i ? "variant" : "arch", parts.at[i]));
    source->fetched = sc_scratch_directory(arena);
    sc_strings copy =
        SC_STRINGS("copy", "--quiet", source->path, sc_format(arena, "dir:%s", source->fetched));
    SC_APPEND(arena, words, copy);
    sc_program_result result = sc_run_program(arena, words, options->environment, (sc_listener){0});
    if (result.succeeded)
        return NULL;
    const char *message = strstr(result.errors, "msg=");
    return sc_format(arena, "skopeo cannot fetch it: %s",
                     sc_trim(arena, message ? message + strlen("msg=") : result.errors));
}

/* An image's manifest comes last, so all of it is needed before any can be read. */
static const char *spool(sc_arena *arena, const char *path, sc_bytes *bytes)
{
    enum { POLL_MS = 100 };
    int input = sc_equal(path, "-") ? STDIN_FILENO : sc_open_to_read(arena, path);
    struct stat status;
    if (input < 0 || fstat(input, &status) != 0)
        return sc_error_text(arena, errno);
    if (isatty(input))
        return "an image is read from standard input, which is a terminal";
    sc_store *store = sc_store_new(arena);
    if (S_ISREG(status.st_mode) &&
        sc_file_read_part(arena, input, 0, (size_t)status.st_size, SC_MAP_FILE, bytes) == 0)
        return NULL;
    uint8_t *block = sc_alloc(arena, SC_MIB, 1);
    for (ssize_t got = -1; got && !store->error;) {
        sc_fail_if_interrupted(arena);
        if (poll(&(struct pollfd){input, POLLIN}, 1, POLL_MS) <= 0)
            continue;
        got = read(input, block, SC_MIB);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return sc_error_text(arena, errno);
        sc_store_append(arena, store, (sc_bytes){block, got > 0 ? (size_t)got : 0});
    }
    const char *problem = sc_store_map(arena, store);
    *bytes = store->bytes;
    return problem ? sc_format(arena, "it %s", problem) : NULL;
}

/* For a format that is not read: its name and what to do. NULL for any other. */
static const char *other_format(sc_arena *arena, sc_bytes bytes, const char *path)
{
    static const char scan_directory[] = "scan the directory",
                      scan_root[] = "run `symcheck scan / --sysroot DIRECTORY`",
                      scan_tar[] = "scan the tar file";
    static const struct {
        size_t offset;
        const char *magic, *name, *command, *then;
    } formats[] = {
        {0, "\x04\x22\x4d\x18", "compressed with lz4", "lz4 -d FILE image.tar", scan_tar},
        {0, "LZIP", "compressed with lzip", "lzip -dc FILE > image.tar", scan_tar},
        {0, "\x89LZO", "compressed with lzop", "lzop -dc FILE > image.tar", scan_tar},
        {0, "\x1f\x9d\x90", "compressed with compress", "gzip -dc FILE > image.tar", scan_tar},
        {0, "7z\xbc\xaf\x27\x1c", "a 7z archive", "7z x -oDIRECTORY FILE", scan_directory},
        {0, "Rar!\x1a\x07", "a RAR archive", "unrar x FILE DIRECTORY/", scan_directory},
        {0, "!<arch>\ndebian-binary", "a Debian package", "dpkg-deb -x FILE DIRECTORY", scan_directory},
        {0, "\xed\xab\xee\xdb", "an RPM package", "rpm2cpio FILE | cpio -id -D DIRECTORY", scan_directory},
        {0, "07070", "a cpio archive", "cpio -id -D DIRECTORY < FILE", scan_directory},
        {0, "QFI\xfb", "a qcow2 disk", "guestmount -a FILE -i --ro DIRECTORY", scan_root},
        {0, "KDMV", "a VMDK disk", "guestmount -a FILE -i --ro DIRECTORY", scan_root},
        {512, "EFI PART", "a partitioned disk", "guestmount -a FILE -i --ro DIRECTORY", scan_root},
        {1024, "\xe2\xe1\xf5\xe0", "an EROFS image", "fsck.erofs --extract=DIRECTORY FILE", scan_root},
        {1080, "\x53\xef\x01", "an ext2, ext3 or ext4 image", "debugfs -R 'rdump / DIRECTORY' FILE",
         scan_root},
        {32769, "CD001", "an ISO 9660 image", "bsdtar -xf FILE -C DIRECTORY", scan_directory},
    };
    SC_EACH (format, SC_ALL(formats))
        if (!sc_begins(bytes, ELFMAG) && sc_begins(sc_from(bytes, format->offset), format->magic))
            return sc_format(
                arena, "it is %s, which symcheck does not read; run `%s`, and then %s", format->name,
                sc_replace(arena, format->command, "FILE", sc_shell_word(arena, path)), format->then);
    return NULL;
}

bool sc_is_container(sc_arena *arena, const char *spelling)
{
    if (is_remote(spelling) || is_piped(spelling))
        return true;
    sc_bytes bytes;
    const char *path = source_named(arena, spelling).path;
    if (sc_file_read(arena, path, SC_MAX_IMAGE_SIZE, SC_MAP_FILE, &bytes, NULL) == 0)
        return sc_may_be_tar(bytes) || sc_is_squashfs_image(bytes) || other_format(arena, bytes, path);
    return sc_is_image_directory(arena, path);
}

const char *sc_image_source_open(sc_arena *arena, const char *spelling, const sc_image_options *options,
                                 sc_image_source *source)
{
    *source = (sc_image_source){spelling};
    if (is_remote(spelling))
        return fetch(arena, options, source);
    if (!is_piped(spelling)) {
        *source = source_named(arena, spelling);
        (void)sc_file_read(arena, source->path, SC_MAX_IMAGE_SIZE, SC_MAP_FILE, &source->bytes, NULL);
        (void)sc_resolve_in_root(arena, "", source->path, &source->path);
        return other_format(arena, source->bytes, source->path);
    }
    const char *problem =
        spool(arena, spelling, &source->bytes) ?: other_format(arena, source->bytes, spelling);
    if (problem || sc_may_be_tar(source->bytes) || sc_is_squashfs_image(source->bytes))
        return problem;
    return source->bytes.size ? "only a container image can come through a pipe, and this is none; give a "
                                "wheel or a module by its path"
                              : "an image is read from this pipe, and nothing has come";
}
