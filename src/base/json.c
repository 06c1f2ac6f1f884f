/* JSON text. Jansson reads it; writing is ours, since Jansson refuses names that are not UTF-8. */
#include "base/escape.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/value.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>

#define TOO_DEEP "JSON is nested more than 64 deep"

static void put_line_break(sc_buffer *buffer, unsigned depth)
{
    sc_put(buffer, "\n");
    while (depth--)
        sc_put(buffer, "  ");
}

static void put_value(sc_buffer *buffer, const sc_value *value, unsigned depth)
{
    switch (value->type) {
    case SC_NULL:
        sc_put(buffer, "null");
        return;
    case SC_BOOLEAN:
        sc_put(buffer, value->number ? "true" : "false");
        return;
    case SC_NUMBER:
        sc_putf(buffer, "%" PRId64, value->number);
        return;
    case SC_STRING:
        sc_put_json_string(buffer, value->text);
        return;
    case SC_ARRAY:
    case SC_OBJECT:
        break;
    }
    sc_put(buffer, value->type == SC_ARRAY ? "[" : "{");
    SC_EACH (member, value->members) {
        sc_put(buffer, member == value->members.at ? "" : ",");
        put_line_break(buffer, depth + 1);
        if (member->key) {
            sc_put_json_string(buffer, member->key);
            sc_put(buffer, ": ");
        }
        put_value(buffer, member->value, depth + 1);
    }
    if (value->members.count)
        put_line_break(buffer, depth);
    sc_put(buffer, value->type == SC_ARRAY ? "]" : "}");
}

void sc_put_json(sc_buffer *buffer, const sc_value *value)
{
    put_value(buffer, value, 0);
    sc_put(buffer, "\n");
}

static sc_value *convert(sc_arena *arena, json_t *json, unsigned depth)
{
    if (depth > SC_MAX_JSON_DEPTH)
        sc_fail(arena, TOO_DEEP);
    sc_value *value = sc_value_new(arena, SC_NULL);
    if (json_is_object(json)) {
        value->type = SC_OBJECT;
        for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
            sc_set(value, sc_dup(arena, json_object_iter_key(at)),
                   convert(arena, json_object_iter_value(at), depth + 1));
    } else if (json_is_array(json)) {
        value->type = SC_ARRAY;
        for (size_t i = 0; i < json_array_size(json); i++)
            sc_set(value, NULL, convert(arena, json_array_get(json, i), depth + 1));
    } else if (json_is_string(json)) {
        value->type = SC_STRING;
        value->text = sc_dup(arena, json_string_value(json));
    } else if (json_is_integer(json) || json_is_boolean(json)) {
        value->type = json_is_integer(json) ? SC_NUMBER : SC_BOOLEAN;
        value->number = json_is_true(json) ? 1 : json_integer_value(json);
    }
    return value;
}

static void release_json(void *resource)
{
    json_t **json = (json_t **)resource;
    json_decref(*json);
    *json = NULL;
}

static sc_value *parse(sc_arena *arena, sc_bytes text, const char **problem)
{
    text = sc_decode_text(arena, text);
    json_t **json = SC_NEW(arena, json_t *);
    sc_defer(arena, release_json, (void *)json);
    json_error_t error;
    /* Without a seed Jansson opens /dev/urandom. */
    json_object_seed((size_t)json);
    errno = 0;
    *json = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, &error);
    if (errno == ENOMEM || (!*json && !error.text[0]))
        sc_fail(arena, sc_out_of_memory);
    if (!*json && json_error_code(&error) == json_error_stack_overflow)
        sc_fail(arena, TOO_DEEP);
    if (!*json) {
        *problem = sc_format(arena, "line %d: %s", error.line, error.text);
        return NULL;
    }
    sc_value *value = convert(arena, *json, 0);
    release_json((void *)json);
    return value;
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
