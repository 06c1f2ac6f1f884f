/* JSON values in an arena. Readers take NULL and the wrong type, and give the empty answer. */
#pragma once

#include "core/base/text.h"

typedef enum { SC_NULL, SC_BOOLEAN, SC_NUMBER, SC_STRING, SC_ARRAY, SC_OBJECT } sc_value_type;

typedef struct sc_value sc_value;
typedef struct sc_member {
    const char *key; /* NULL in an array */
    sc_value *value;
} sc_member;
typedef SC_VEC(sc_member) sc_members;

struct sc_value {
    sc_value_type type;
    int64_t number;
    const char *text;
    sc_members members;
    sc_arena *arena;
};

sc_value *sc_value_new(sc_arena *arena, sc_value_type type);
/* NULL stays NULL. */
sc_value *sc_value_copy(sc_arena *arena, const sc_value *value);
/* Each appends to an object, or to an array with a NULL key. Keys are borrowed, and text is copied. */
void sc_set(sc_value *parent, const char *key, sc_value *value);
sc_value *sc_set_new(sc_value *parent, const char *key, sc_value_type type);
/* NULL text adds nothing. */
void sc_set_text(sc_value *parent, const char *key, const char *text);
void sc_set_number(sc_value *parent, const char *key, int64_t number);
void sc_set_boolean(sc_value *parent, const char *key, bool truth);
void sc_set_strings(sc_value *parent, const char *key, sc_strings strings);

sc_value *sc_get(const sc_value *object, const char *key);
const char *sc_get_text(const sc_value *object, const char *key);
int64_t sc_get_number(const sc_value *object, const char *key);
sc_members sc_get_members(const sc_value *object, const char *key);
/* Whether one of the shell patterns in that list matches the text. */
bool sc_matches(const sc_value *object, const char *key, const char *text);
sc_strings sc_strings_in(sc_arena *arena, const sc_value *array);
sc_strings sc_get_strings(sc_arena *arena, const sc_value *object, const char *key);
