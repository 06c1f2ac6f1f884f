/* A package's Python source, and the native files that its strings name. */
#pragma once

#include "check/supplied.h"
#include "environment/imports/summary.h"

/* "a.b.c" for a/b/c.py, a/b/c/__init__.py and a/b/c.abi3.so. NULL for a file that cannot be imported. */
const char *sc_module_of_row(sc_arena *arena, const sc_package *package, const char *row);
const char *sc_module_of_file(sc_arena *arena, const sc_package *package, const char *path);
/* Its outermost regular packages, such as cuda.bindings in the namespace cuda, and its top-level modules. */
sc_strings sc_top_modules(sc_arena *arena, const sc_package *package);

typedef enum { SC_NOT_NAMED, SC_NAMED_BY_PATTERN, SC_NAMED_BARE, SC_NAMED } sc_naming;
/* How a string of the source stands for a file: "libx%d.so", "x1" and "lib/libx1.so" for libx1.so.2. */
sc_naming sc_how_named(const char *string, const char *file_name);
/* A text that any source which imports or names the file must hold. */
const char *sc_word_for(sc_arena *arena, const char *file_name);
