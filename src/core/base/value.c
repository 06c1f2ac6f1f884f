#include "core/base/value.h"

sc_value *sc_value_new(sc_arena *arena, sc_value_type type)
{
    return SC_CLONE(arena, sc_value, .type = type, .arena = arena);
}

sc_value *sc_value_copy(sc_arena *arena, const sc_value *value)
{
    if (!value)
        return NULL;
    sc_value *copy = sc_value_new(arena, value->type);
    copy->number = value->number;
    copy->text = sc_dup(arena, value->text);
    SC_EACH (member, value->members)
        sc_set(copy, sc_dup(arena, member->key), sc_value_copy(arena, member->value));
    return copy;
}

void sc_set(sc_value *parent, const char *key, sc_value *value)
{
    SC_PUSH(parent->arena, parent->members, {key, value});
}

sc_value *sc_set_new(sc_value *parent, const char *key, sc_value_type type)
{
    sc_value *value = sc_value_new(parent->arena, type);
    sc_set(parent, key, value);
    return value;
}

void sc_set_text(sc_value *parent, const char *key, const char *text)
{
    if (text)
        sc_set_new(parent, key, SC_STRING)->text = sc_dup(parent->arena, text);
}

void sc_set_number(sc_value *parent, const char *key, int64_t number)
{
    sc_set_new(parent, key, SC_NUMBER)->number = number;
}

void sc_set_boolean(sc_value *parent, const char *key, bool truth)
{
    sc_set_new(parent, key, SC_BOOLEAN)->number = truth;
}

void sc_set_strings(sc_value *parent, const char *key, sc_strings strings)
{
    sc_value *array = sc_set_new(parent, key, SC_ARRAY);
    SC_EACH (text, strings)
        sc_set_text(array, NULL, *text);
}

sc_value *sc_get(const sc_value *object, const char *key)
{
    if (object)
        SC_EACH (member, object->members)
            if (sc_equal(member->key, key))
                return member->value;
    return NULL;
}

const char *sc_get_text(const sc_value *object, const char *key)
{
    const sc_value *value = sc_get(object, key);
    return value ? value->text : NULL;
}

int64_t sc_get_number(const sc_value *object, const char *key)
{
    const sc_value *value = sc_get(object, key);
    return value ? value->number : 0;
}

sc_members sc_get_members(const sc_value *object, const char *key)
{
    const sc_value *value = sc_get(object, key);
    return value ? value->members : (sc_members){0};
}

sc_strings sc_strings_in(sc_arena *arena, const sc_value *array)
{
    sc_strings strings = {0};
    SC_EACH (member, array ? array->members : (sc_members){0})
        if (member->value->text)
            SC_PUSH(arena, strings, member->value->text);
    return strings;
}

sc_strings sc_get_strings(sc_arena *arena, const sc_value *object, const char *key)
{
    return sc_strings_in(arena, sc_get(object, key));
}

bool sc_matches(const sc_value *object, const char *key, const char *text)
{
    SC_EACH (pattern, sc_get_members(object, key))
        if (pattern->value->text && sc_glob(pattern->value->text, text))
            return true;
    return false;
}
