/* JSON into an arena. Jansson, which would do this, corrupts the heap when an allocation fails. */
#include "base/encoding.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* The text is ours, so strings are unescaped where they stand. */
typedef struct reader {
    sc_arena *arena;
    char *at;
    size_t line;
    const char *problem;
} reader;

static void *refuse(reader *in, const char *problem)
{
    in->problem = in->problem ? in->problem : problem;
    return NULL;
}

static bool take(reader *in, char mark)
{
    for (; *in->at == ' ' || *in->at == '\n' || *in->at == '\r' || *in->at == '\t'; in->at++)
        in->line += *in->at == '\n';
    return mark && *in->at == mark && in->at++;
}

/* After "\u"; 0 if four hexadecimal digits do not follow. */
static uint32_t read_unit(reader *in)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)(digits[i] = in->at[i])))
            return 0;
    in->at += 4;
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* After a backslash. Returns the end of what it wrote, which is never longer than what it read. */
static char *read_escape(reader *in, char *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = *in->at ? strchr(letters, *in->at) : NULL;
    if (letter) {
        in->at++;
        *out = meanings[letter - letters];
        return out + 1;
    }
    uint32_t code = *in->at == 'u' && in->at++ ? read_unit(in) : 0;
    if ((code & 0xfc00) == 0xd800 && sc_starts(in->at, "\\u")) {
        in->at += 2;
        uint32_t low = read_unit(in);
        code = (low & 0xfc00) == 0xdc00 ? sc_join_surrogates(code, low) : 0;
    }
    return code ? out + sc_encode_utf8(code, out) : refuse(in, "a string has a wrong escape");
}

static const char *read_string(reader *in)
{
    if (!take(in, '"'))
        return refuse(in, "expected a string");
    char *start = in->at, *out = start;
    while (out && *in->at != '"') {
        if ((unsigned char)*in->at < ' ')
            return refuse(in, "a string does not end");
        if (*in->at++ == '\\')
            out = read_escape(in, out);
        else
            *out++ = in->at[-1];
    }
    if (!out)
        return NULL;
    in->at++;
    *out = '\0';
    return start;
}

static sc_value *read_word(reader *in)
{
    static const char *const words[] = {"false", "true", "null"};
    sc_value *value = sc_value_new(in->arena, SC_NUMBER);
    for (size_t i = 0; i < SC_COUNT(words); i++)
        if (sc_starts(in->at, words[i])) {
            in->at += strlen(words[i]);
            value->type = i < 2 ? SC_BOOLEAN : SC_NULL;
            value->number = i == 1;
            return value;
        }
    if (!isdigit((unsigned char)in->at[*in->at == '-']))
        return refuse(in, *in->at ? "expected a value" : "the text ends too soon");
    value->number = strtoll(in->at, &in->at, 10);
    return *in->at && strchr(".eE", *in->at) ? refuse(in, "expected a whole number; a version goes in quotes")
                                             : value;
}

static bool has_key_twice(sc_arena *arena, const sc_value *object)
{
    enum { FEW = 16 };
    sc_map keys = {0};
    SC_EACH (member, object->members)
        if (object->members.count <= FEW ? sc_get(object, member->key) != member->value
                                         : !sc_map_add(arena, &keys, member->key, member))
            return true;
    return false;
}

static sc_value *read_value(reader *in, unsigned depth)
{
    if (depth > SC_MAX_JSON_DEPTH)
        sc_fail(in->arena, "JSON is nested more than 64 deep");
    bool is_object = take(in, '{');
    if (!is_object && *in->at == '"') {
        sc_value *string = sc_value_new(in->arena, SC_STRING);
        string->text = read_string(in);
        return string;
    }
    if (!is_object && !take(in, '['))
        return read_word(in);
    sc_value *parent = sc_value_new(in->arena, is_object ? SC_OBJECT : SC_ARRAY);
    char end = is_object ? '}' : ']';
    while (!in->problem && !take(in, end)) {
        if (parent->members.count && !take(in, ','))
            return refuse(in, *in->at ? "expected a comma" : "the text ends too soon");
        const char *key = is_object ? read_string(in) : NULL;
        if (is_object && !(key && take(in, ':')))
            return refuse(in, "expected a colon");
        sc_set(parent, key, read_value(in, depth + 1));
    }
    return is_object && !in->problem && has_key_twice(in->arena, parent)
               ? refuse(in, "the object that ends here has a key twice")
               : parent;
}

static sc_value *parse(sc_arena *arena, sc_bytes text, const char **problem)
{
    text = sc_decode_text(arena, text);
    reader in = {arena, (char *)text.data, 1, NULL};
    sc_value *value = read_value(&in, 0);
    take(&in, '\0');
    if (in.at != (const char *)text.data + text.size)
        refuse(&in, "there is more after the value");
    *problem = in.problem ? sc_format(arena, "line %zu: %s", in.line, in.problem) : NULL;
    return in.problem ? NULL : value;
}

sc_value *sc_document_parse(sc_arena *arena, sc_bytes text, const char *kind, const sc_field *fields,
                            const char **problem)
{
    sc_value *root = parse(arena, text, problem);
    if (!root)
        return NULL;
    int64_t version = sc_get_number(root, kind);
    if (version < 1)
        *problem = sc_format(arena, "not a %s: it lacks \"%s\": 1", kind, kind);
    else if (version > 1)
        *problem =
            sc_format(arena, "a %s of format %" PRId64 ", which needs a newer symcheck", kind, version);
    else
        *problem = sc_value_problem(arena, root, fields);
    return *problem ? NULL : root;
}
