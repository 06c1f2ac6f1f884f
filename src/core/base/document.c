#include "core/base/document.h"

#include <inttypes.h>

static const char *type_problem(sc_arena *arena, const sc_value *value, sc_value_type type)
{
    static const char *const names[] = {"null",     "true or false", "a whole number",
                                        "a string", "a list",        "an object"};
    return value->type == type ? NULL : sc_format(arena, "expected %s", names[type]);
}

static const char *object_problem(sc_arena *arena, const sc_value *object, const sc_field *fields);

static const char *field_problem(sc_arena *arena, const sc_value *value, const sc_field *field)
{
    sc_value_type type = field->type;
    if (type == SC_NULL)
        type = value->type == SC_ARRAY ? SC_ARRAY : SC_STRING;
    const char *problem = type_problem(arena, value, type);
    if (problem || type != SC_ARRAY)
        return problem || !field->fields ? problem : object_problem(arena, value, field->fields);
    SC_EACH (item, value->members) {
        problem = field->fields ? object_problem(arena, item->value, field->fields)
                                : type_problem(arena, item->value, SC_STRING);
        if (problem)
            return sc_format(arena, "item %td: %s", item - value->members.at + 1, problem);
    }
    return NULL;
}

/* A misspelt key must not pass for an absent one. */
static const char *object_problem(sc_arena *arena, const sc_value *object, const sc_field *fields)
{
    if (object->type != SC_OBJECT)
        return type_problem(arena, object, SC_OBJECT);
    SC_EACH (member, object->members) {
        const sc_field *field = fields;
        while (field->key && !sc_equal(field->key, member->key) && !sc_equal(field->key, "*"))
            field++;
        const char *problem = field->key ? field_problem(arena, member->value, field) : "unknown key";
        if (problem)
            return sc_format(arena, "\"%s\": %s", member->key, problem);
    }
    for (const sc_field *field = fields; field->key; field++)
        if (field->required && !sc_get(object, field->key))
            return sc_format(arena, "\"%s\" is missing", field->key);
    return NULL;
}

sc_value *sc_document_parse(sc_arena *arena, sc_bytes text, const sc_document_format *format,
                            const char **problem)
{
    sc_value *root = sc_json_parse(arena, text, problem);
    if (!root)
        return NULL;
    int64_t version = sc_get_number(root, format->kind);
    if (version < 1)
        *problem = sc_format(arena, "not a %s: it lacks \"%s\": 1", format->kind, format->kind);
    else if (version > format->newest_version)
        *problem = sc_format(arena, "a %s of format %" PRId64 ", which needs a newer symcheck", format->kind,
                             version);
    else
        *problem = object_problem(arena, root, format->fields);
    return *problem ? NULL : root;
}
