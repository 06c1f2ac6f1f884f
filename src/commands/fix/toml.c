#include "commands/fix/toml.h"

#include "core/base/limits.h"

typedef struct reader {
    sc_arena *arena;
    const char *at;
    bool has_failed;
} reader;

static bool take(reader *in, const char *mark)
{
    for (in->at += strspn(in->at, " \t\r\n"); *in->at == '#'; in->at += strspn(in->at, " \t\r\n"))
        in->at += strcspn(in->at, "\n");
    bool is_there = !in->has_failed && sc_starts(in->at, mark);
    in->at += is_there ? strlen(mark) : 0;
    return is_there;
}

/* A string in any of the four quotes, or else the text up to one of `ends`. An escape stands for the
 * character after its backslash, which is right for all that a path or a URL may hold. */
static const char *read_text(reader *in, const char *ends)
{
    static const char *const quotes[] = {"\"\"\"", "'''", "\"", "'"};
    for (size_t i = 0; i < SC_COUNT(quotes); i++) {
        if (!take(in, quotes[i]))
            continue;
        sc_buffer text = {.arena = in->arena};
        for (; *in->at && !sc_starts(in->at, quotes[i]); in->at++) {
            in->at += *in->at == '\\' && *quotes[i] == '"' && in->at[1];
            sc_append(&text, in->at, 1);
        }
        /* Up to two quotes may stand just inside three. */
        for (; quotes[i][1] && *in->at && sc_starts(in->at + 1, quotes[i]); in->at++)
            sc_append(&text, in->at, 1);
        in->has_failed |= !take(in, quotes[i]);
        return sc_buffer_text(&text);
    }
    size_t size = strcspn(in->at, ends);
    in->has_failed |= !size;
    in->at += size;
    return sc_trim(in->arena, sc_dup_n(in->arena, in->at - size, size));
}

/* Follows a dotted key from the table, and makes what is not there yet. */
static sc_value *read_key(reader *in, sc_value *table)
{
    do {
        if (table->type == SC_ARRAY && table->members.count)
            table = table->members.at[table->members.count - 1].value;
        const char *key = read_text(in, " \t\n.=]");
        sc_value *known = sc_get(table, key);
        table = known ? known : sc_set_new(table, key, SC_OBJECT);
    } while (take(in, "."));
    return table;
}

static void read_value(reader *in, sc_value *value, unsigned depth)
{
    bool is_array = take(in, "[");
    in->has_failed |= depth > SC_MAX_JSON_DEPTH;
    if (!is_array && !take(in, "{")) {
        value->type = SC_STRING;
        value->text = read_text(in, ",]}#\n");
        return;
    }
    value->type = is_array ? SC_ARRAY : SC_OBJECT;
    while (!in->has_failed && !take(in, is_array ? "]" : "}")) {
        sc_value *item = is_array ? sc_set_new(value, NULL, SC_OBJECT) : read_key(in, value);
        in->has_failed |= !is_array && !take(in, "=");
        read_value(in, item, depth + 1);
        take(in, ",");
    }
}

const sc_value *sc_toml_parse(sc_arena *arena, const char *text)
{
    reader in = {arena, text};
    sc_value *root = sc_value_new(arena, SC_OBJECT), *table = root;
    take(&in, "\xEF\xBB\xBF");
    while (take(&in, "") && *in.at) {
        if (take(&in, "[[")) {
            sc_value *array = read_key(&in, root);
            array->type = SC_ARRAY;
            table = sc_set_new(array, NULL, SC_OBJECT);
            in.has_failed |= !take(&in, "]]");
        } else if (take(&in, "[")) {
            table = read_key(&in, root);
            in.has_failed |= !take(&in, "]");
        } else {
            sc_value *value = read_key(&in, table);
            in.has_failed |= !take(&in, "=");
            read_value(&in, value, 0);
        }
    }
    return in.has_failed ? NULL : root;
}
