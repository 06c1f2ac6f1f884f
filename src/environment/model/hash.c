/* The hashes that a wheel's RECORD has. */
#include "check/supplied.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <unistd.h>

static void finish_digest(struct sha256_ctx *hash, char *text)
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(hash, sizeof digest, digest);
    struct base64_encode_ctx encoder;
    base64url_encode_init(&encoder);
    base64_encode_final(&encoder, text + base64_encode_update(&encoder, text, sizeof digest, digest));
    text[SC_DIGEST_SIZE] = '\0';
}

void sc_hash_contents(sc_bytes bytes, char digest[SC_DIGEST_SIZE + 2])
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, bytes.size, bytes.data);
    finish_digest(&hash, digest);
}

int sc_hash_file(const char *disk_path, char digest[SC_DIGEST_SIZE + 2])
{
    int descriptor = open(disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    struct sha256_ctx hash;
    sha256_init(&hash);
    uint8_t chunk[1 << 16];
    ssize_t got;
    while ((got = read(descriptor, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR))
        sha256_update(&hash, (size_t)SC_MAX(got, 0), chunk);
    int error = got ? errno : 0;
    close(descriptor);
    finish_digest(&hash, digest);
    return error;
}
