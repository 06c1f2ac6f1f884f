/* The user's own tools, such as an installer. */
#pragma once

#include "core/base/text.h"

typedef struct sc_listener {
    void (*hear)(void *context, const char *line); /* may be NULL */
    void *context;
} sc_listener;

typedef struct sc_program_result {
    bool succeeded;
    const char *output, *errors;
} sc_program_result;

/* The first word is a path. The listener hears each line as it comes. An interrupt ends the program, and all
 * that it has started. */
sc_program_result sc_run_program(sc_arena *arena, sc_strings words, sc_strings environment,
                                 sc_listener listener);
