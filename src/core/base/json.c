#include "core/base/document.h"

#include "core/base/limits.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>

static void release_tokener(void *tokener)
{
    json_tokener_free(tokener);
}

static void release_json(void *json)
{
    json_object_put(json);
}

typedef struct conversion {
    sc_arena *arena;
    size_t keys;
    const char *problem;
} conversion;

static sc_value *from_json(conversion *job, json_object *json)
{
    sc_value *value = sc_value_new(job->arena, SC_NULL);
    switch (json_object_get_type(json)) {
    case json_type_null:
        break;
    case json_type_double:
        job->problem = sc_format(job->arena, "%s: expected a whole number; a version goes in quotes",
                                 json_object_get_string(json));
        break;
    case json_type_boolean:
    case json_type_int:
        value->type = json_object_is_type(json, json_type_int) ? SC_NUMBER : SC_BOOLEAN;
        value->number = json_object_get_int64(json);
        break;
    case json_type_string:
        value->type = SC_STRING;
        value->text = sc_dup(job->arena, json_object_get_string(json));
        if (strlen(value->text) != (size_t)json_object_get_string_len(json))
            job->problem = "a string holds a NUL character";
        break;
    case json_type_array:
        value->type = SC_ARRAY;
        for (size_t i = 0; i < json_object_array_length(json); i++)
            sc_set(value, NULL, from_json(job, json_object_array_get_idx(json, i)));
        break;
    case json_type_object:
        value->type = SC_OBJECT;
        for (struct lh_entry *member = json_object_get_object(json)->head; member; member = member->next) {
            job->keys++;
            sc_set(value, sc_dup(job->arena, lh_entry_k(member)), from_json(job, lh_entry_v(member)));
        }
        break;
    }
    return value;
}

/* json-c keeps the last of two equal keys without a word, which would drop a rule of a policy. Each key of
 * the text has one colon outside the strings. */
static size_t count_keys(const char *text)
{
    size_t keys = 0;
    for (bool in_string = false; *(text += strcspn(text, in_string ? "\"\\" : "\":")); text++) {
        keys += *text == ':';
        in_string ^= *text == '"';
        text += *text == '\\';
    }
    return keys;
}

static const char *syntax_problem(sc_arena *arena, sc_bytes text, json_tokener *tokener)
{
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener), line = 1;
    if (error == json_tokener_error_depth)
        sc_fail(arena, "JSON is nested more than 64 deep");
    if (error == json_tokener_success && end >= text.size)
        return NULL;
    for (size_t at = 0; at < SC_MIN(end, text.size); at++)
        line += text.data[at] == '\n';
    if (!error)
        return sc_format(arena, "line %zu: there is more after the value", line);
    const char *hint = error == json_tokener_error_parse_eof
                           ? "the file is empty or cut short"
                           : "it must be plain JSON, with no comments or trailing commas";
    return sc_format(arena, "line %zu: %s; %s", line, json_tokener_error_desc(error), hint);
}

/* json-c 0.16's parser does not survive a failed allocation, so it starts only where its tree will fit. */
static void make_sure_of_room(sc_arena *arena, sc_bytes text)
{
    enum { BYTES_PER_BYTE = 8, BYTES_PER_CONTAINER = 1024, BYTES_PER_ITEM = 128 };
    size_t needed = SC_MIB + text.size * BYTES_PER_BYTE;
    for (size_t at = 0; at < text.size; at++)
        needed += (size_t)(text.data[at] == '{' || text.data[at] == '[') * BYTES_PER_CONTAINER +
                  (size_t)(text.data[at] == ',') * BYTES_PER_ITEM;
    /* In pieces, so that what an earlier document has left free in the heap counts too. */
    void *volatile pieces[4];
    bool fits = true;
    for (size_t i = 0; i < SC_COUNT(pieces); i++)
        fits &= (pieces[i] = malloc(needed / SC_COUNT(pieces))) != NULL;
    for (size_t i = 0; i < SC_COUNT(pieces); i++)
        free(pieces[i]);
    if (!fits)
        sc_fail(arena, sc_out_of_memory);
}

sc_value *sc_json_parse(sc_arena *arena, sc_bytes text, const char **problem)
{
    text = sc_decode_text(arena, text);
    make_sure_of_room(arena, text);
    json_tokener *tokener = json_tokener_new_ex(SC_MAX_JSON_DEPTH);
    if (!tokener)
        sc_fail(arena, sc_out_of_memory);
    sc_defer(arena, release_tokener, tokener);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *json = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.size + 1);
    sc_defer(arena, release_json, json);
    *problem = syntax_problem(arena, text, tokener);
    if (*problem)
        return NULL;

    conversion job = {.arena = arena};
    sc_value *value = from_json(&job, json);
    *problem = job.problem;
    if (!*problem && job.keys != count_keys((const char *)text.data))
        *problem = "an object has a key twice";
    return *problem ? NULL : value;
}

static json_object *new_json(sc_arena *arena, const sc_value *value)
{
    switch (value->type) {
    case SC_BOOLEAN:
        return json_object_new_boolean(value->number != 0);
    case SC_NUMBER:
        return json_object_new_int64(value->number);
    case SC_STRING:
        return json_object_new_string(sc_valid_utf8(arena, value->text));
    case SC_ARRAY:
        return json_object_new_array();
    case SC_OBJECT:
        return json_object_new_object();
    case SC_NULL:
        break;
    }
    return NULL;
}

/* Each node joins its parent before it is filled, so releasing the root releases all. */
static void add_members(sc_arena *arena, json_object *parent, const sc_value *value)
{
    SC_EACH (member, value->members) {
        const char *key = member->key ? sc_valid_utf8(arena, member->key) : NULL;
        json_object *json = new_json(arena, member->value);
        if ((!json && member->value->type != SC_NULL) ||
            (key ? json_object_object_add_ex(parent, key, json, JSON_C_OBJECT_ADD_CONSTANT_KEY)
                 : json_object_array_add(parent, json)) != 0) {
            json_object_put(json);
            sc_fail(arena, sc_out_of_memory);
        }
        add_members(arena, json, member->value);
    }
}

void sc_put_json(sc_buffer *buffer, const sc_value *value)
{
    json_object *root = new_json(buffer->arena, value);
    if (!root)
        sc_fail(buffer->arena, sc_out_of_memory);
    sc_defer(buffer->arena, release_json, root);
    add_members(buffer->arena, root, value);
    /* Where its buffer cannot grow, json-c leaves a piece out and goes on, so only errno tells. But glibc
     * also sets that when a thread's heap is full and another takes over. A second try reuses the buffer. */
    const char *text = NULL;
    for (int tries = 0; !text && tries < 2; tries++) {
        errno = 0;
        text = json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                        JSON_C_TO_STRING_NOSLASHESCAPE);
        text = errno == ENOMEM ? NULL : text;
    }
    if (!text)
        sc_fail(buffer->arena, sc_out_of_memory);
    sc_put_printable_json(buffer, text);
    sc_put(buffer, "\n");
}
