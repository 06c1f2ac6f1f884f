/* The hashes that a wheel's RECORD has. */
#include "check/supplied.h"

#include "core/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>

static int add_file(struct sha256_ctx *hash, const char *disk_path)
{
    int descriptor = open(disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    uint8_t chunk[1 << 16];
    ssize_t got;
    while ((got = read(descriptor, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR))
        sha256_update(hash, (size_t)SC_MAX(got, 0), chunk);
    int error = got ? errno : 0;
    close(descriptor);
    return error;
}

int sc_hash_file(sc_arena *arena, sc_place file, char text[SC_DIGEST_SIZE + 2])
{
    sc_bytes in_layers = sc_bytes_in_layers(arena, file.tree, file.path);
    const char *path = sc_disk_path(arena, file.tree, file.path);
    struct stat status;
    struct sha256_ctx hash;
    sha256_init(&hash);
    int error = 0;
    if (in_layers.data)
        sha256_update(&hash, in_layers.size, in_layers.data);
    else if (!path || stat(path, &status) != 0)
        return ENOENT;
    else if ((uint64_t)status.st_size > SC_MAX_FILE_SIZE)
        sc_fail(arena, "an installed file is larger than 16 GiB");
    else
        error = S_ISREG(status.st_mode) ? add_file(&hash, path) : ESPIPE;
    sc_fail_if_exhausted(arena, error);

    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);
    struct base64_encode_ctx encoder;
    base64url_encode_init(&encoder);
    base64_encode_final(&encoder, text + base64_encode_update(&encoder, text, sizeof digest, digest));
    text[error ? 0 : SC_DIGEST_SIZE] = '\0';
    return error;
}
