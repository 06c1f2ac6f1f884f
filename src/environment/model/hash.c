/* The hashes that a wheel's RECORD has. */
#include "check/supplied.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 };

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

static int hash_contents(int descriptor, char *text)
{
    struct sha256_ctx hash;
    uint8_t chunk[CHUNK];
    sha256_init(&hash);
    for (ssize_t got; (got = read(descriptor, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno != EINTR)
            return errno;
        sha256_update(&hash, got > 0 ? (size_t)got : 0, chunk);
    }
    finish_digest(&hash, text);
    return 0;
}

int sc_hash_file(const char *disk_path, char digest[SC_DIGEST_SIZE + 2])
{
    int descriptor = open(disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    int error = hash_contents(descriptor, digest);
    close(descriptor);
    return error;
}
