/* Finds the parts of a JIT's toolchain as the JIT would, from the rows of its profile. Nothing is run.
 * docs/profiles.md says what each member of a row means. */
#pragma once

#include "check/target/target.h"

/* A program, a header, a library or a directory. */
typedef struct sc_tool {
    const char *name;
    const char *path;   /* NULL if it was not found */
    const char *source; /* what led there: "CUDA_HOME", "PATH", "its package" */
    const sc_value *row;
} sc_tool;
typedef SC_VEC(sc_tool) sc_tools;

typedef struct sc_tool_search {
    sc_arena *arena;
    sc_target *target;
    sc_packages installed;
    const sc_package *package; /* that the row at hand names; NULL if it names none */
    sc_tools found;            /* by earlier rows */
} sc_tool_search;

/* NULL if no earlier row has found one of that name. */
const sc_tool *sc_tool_named(const sc_tool_search *search, const char *name);
/* Whether the row's conditions hold. Sets the search's package. */
bool sc_tool_row_applies(sc_tool_search *search, const sc_value *row);
/* The first of the row's "variables" that has a value, or NULL. */
const char *sc_deciding_variable(const sc_tool_search *search, const sc_value *row);
/* What that variable names. */
sc_tool sc_tool_from_variable(const sc_tool_search *search, const sc_value *row, const char *variable);
/* Each path that the row's list of places stands for, in order, whether or not it exists. */
sc_tools sc_tool_places(const sc_tool_search *search, const sc_value *row, const char *key);
/* The variable of the last place, if the JIT looks no further once that is set; else NULL. */
const char *sc_ending_variable(sc_tools places);
/* The tool with its real place, or else with no path. */
sc_tool sc_tool_at(const sc_tool_search *search, sc_tool place);
/* "13.0.88"; NULL if the file does not say, or the row does not ask. */
const char *sc_tool_release(const sc_tool_search *search, const sc_tool *tool);

/* Up to 255 bytes of text that follow the first mark in the file, or in that section of it; or NULL.
 * `fits` may be NULL, or passes over some. A compiler is tens of megabytes, so the file is not kept. */
const char *sc_text_after(sc_arena *arena, const sc_file *file, const char *section, const char *mark,
                          bool (*fits)(const char *rest));
