/* Strings, lists of strings and paths, all in an arena. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

#include <stdarg.h>

#define SC_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

typedef SC_VEC(const char *) sc_strings;
/* A list that lives as long as the enclosing block. */
#define SC_STRINGS(...)                                                                                      \
    ((sc_strings){(const char *[]){__VA_ARGS__},                                                             \
                  sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

typedef struct sc_buffer {
    sc_arena *arena;
    char *data; /* NUL-terminated once anything was added */
    size_t size, capacity;
} sc_buffer;

void sc_append(sc_buffer *buffer, const void *data, size_t size);
void sc_put(sc_buffer *buffer, const char *text);
SC_PRINTF(2) void sc_putf(sc_buffer *buffer, const char *format, ...);
const char *sc_buffer_text(const sc_buffer *buffer);
sc_bytes sc_buffer_bytes(const sc_buffer *buffer);

/* NULL stays NULL. */
const char *sc_dup(sc_arena *arena, const char *text);
char *sc_dup_n(sc_arena *arena, const void *text, size_t size);
/* What comes before the first of those characters; all of the text if it has none. */
char *sc_until(sc_arena *arena, const char *text, const char *stops);
char *sc_between(sc_arena *arena, const char *start, const char *end);
SC_PRINTF(2) char *sc_format(sc_arena *arena, const char *format, ...);
/* "1 symbol", "2 symbols", "2 libraries" */
const char *sc_counted(sc_arena *arena, size_t count, const char *noun);
const char *sc_error_text(sc_arena *arena, int error);

/* NULL equals only NULL. */
bool sc_equal(const char *a, const char *b);
bool sc_starts(const char *text, const char *prefix);
/* What follows the prefix; NULL if the text is NULL or does not start with it. */
const char *sc_after(const char *text, const char *prefix);
bool sc_ends(const char *text, const char *suffix);
bool sc_glob(const char *pattern, const char *text);
bool sc_glob_any(sc_strings patterns, const char *text);
/* Orders runs of digits by value; "12" equals "12.0". */
int sc_version_compare(const char *a, const char *b);
/* Whether at most `edits` insertions, deletions, changes or swaps turn one text into the other. */
bool sc_is_near(const char *a, const char *b, unsigned edits);

/* Empty parts are kept. NULL has no parts. */
sc_strings sc_split(sc_arena *arena, const char *text, const char *separators);
/* Without empty parts. */
sc_strings sc_words(sc_arena *arena, const char *text, const char *separators);
const char *sc_replace(sc_arena *arena, const char *text, const char *old, const char *replacement);
/* Of ASCII letters alone. */
const char *sc_lower_case(sc_arena *arena, const char *text);
const char *sc_trim(sc_arena *arena, const char *text);
const char *sc_join(sc_arena *arena, sc_strings parts, const char *separator);
/* "a, b, c and 4 more" */
const char *sc_join_some(sc_arena *arena, sc_strings parts, size_t most);
sc_strings sc_list_of(sc_arena *arena, const char *text);
bool sc_contains(sc_strings list, const char *text);
void sc_add_once(sc_arena *arena, sc_strings *list, const char *text);
void sc_add_all_once(sc_arena *arena, sc_strings *list, sc_strings more);
sc_strings sc_dup_all(sc_arena *arena, sc_strings texts);
void sc_sort(sc_strings list);

const char *sc_path(sc_arena *arena, const char *directory, const char *name);
const char *sc_basename(const char *path);
const char *sc_dirname(sc_arena *arena, const char *path);
/* Removes ".", ".." and doubled slashes by the text alone. */
const char *sc_normalize(sc_arena *arena, const char *path);

/* demangle.c: C++ names as people write them. */
/* NULL for a name that is not mangled, or whose plain form is beyond the limit. */
const char *sc_demangle(sc_arena *arena, const char *name);
/* The demangled name where there is one, else the name. */
const char *sc_readable(sc_arena *arena, const char *name);

/* encoding.c: Text as editors save it. */
bool sc_has_utf16_mark(sc_bytes raw);
/* A copy that ends in a NUL byte. A byte order mark is dropped, and UTF-16 that has one becomes UTF-8. */
sc_bytes sc_decode_text(sc_arena *arena, sc_bytes raw);

/* quote.c: Makes names from untrusted files safe for a terminal, a JSON reader and a shell. */
/* Control characters and invalid UTF-8 become \xNN. */
void sc_put_printable(sc_buffer *buffer, const char *text);
/* The text, with each byte that is not UTF-8 as the four characters \xNN. A path may hold any byte. */
const char *sc_valid_utf8(sc_arena *arena, const char *text);
/* JSON text, with the control characters that JSON allows inside strings as \uNNNN. */
void sc_put_printable_json(sc_buffer *buffer, const char *json);
/* One shell word that stands for exactly these bytes. */
const char *sc_shell_word(sc_arena *arena, const char *text);
/* The same for PowerShell, with control characters as \xNN. */
const char *sc_powershell_word(sc_arena *arena, const char *text);
const char *sc_uri_path(sc_arena *arena, const char *path);
