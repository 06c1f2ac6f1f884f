#include "check/packages/record.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 };

/* A CSV field, unquoted where it stands. `line` moves to the next one. */
static char *next_field(char **line)
{
    char *field = *line, *in = field, *out = field;
    while (*in == '"') {
        size_t size = strcspn(++in, "\"");
        out = (char *)memmove(out, in, size) + size;
        in += size + (in[size] == '"');
        if (*in == '"')
            *out++ = '"';
    }
    char *end = strchrnul(in, ',');
    *line = end + (*end == ',');
    *(in == field ? end : out) = '\0';
    return field;
}

sc_record_rows sc_record_parse(sc_arena *arena, char *text)
{
    sc_record_rows rows = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *path = next_field(&line), *hash = next_field(&line);
        if (!*path || *path == '\r' || sc_ends(path, ".pyc"))
            continue;
        sc_record_row row = {strstr(path, "./") ? sc_normalize(arena, path) : path,
                             .size = strtoul(line, NULL, 10)};
        if (*hash)
            row.digest = sc_starts(hash, "sha256=") ? hash + strlen("sha256=") : "";
        SC_PUSH(arena, rows, row);
    }
    return rows;
}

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
