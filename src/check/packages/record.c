#include "check/packages/record.h"

#include "core/base/text.h"

#include <stdlib.h>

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
