/* JSON text to values and back. json-c does both. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/value.h"

/* The text may begin with a byte order mark. On failure the result is NULL, and `problem` says where and why.
 */
sc_value *sc_json_parse(sc_arena *arena, sc_bytes text, const char **problem);
/* Indented, with a line break at the end. A byte that is not UTF-8 becomes the four characters \xNN. */
void sc_put_json(sc_buffer *buffer, const sc_value *value);
