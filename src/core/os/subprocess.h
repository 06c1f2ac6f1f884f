/* Work that may crash or hang, done in a subprocess under a time limit. */
#pragma once

#include "core/base/text.h"

typedef struct sc_subprocess_result {
    bool started;
    sc_bytes output;     /* NUL-terminated; as far as it came */
    const char *failure; /* NULL, or for instance "was killed by SIGSEGV" */
    bool timed_out;
} sc_subprocess_result;

/* Has the helper program answer the request. Both lists end with NULL. */
sc_subprocess_result sc_subprocess_helper(sc_arena *arena, const char *const *arguments,
                                          const char *const *environment, sc_bytes request, unsigned seconds);

/* A copy of this process that runs `serve` on the helper's descriptors, and ends with the arena. NULL if it
 * cannot be started. Only for a process with one thread: the copy would inherit the locks that others hold.
 */
typedef struct sc_child sc_child;
sc_child *sc_subprocess_fork(sc_arena *arena, int (*serve)(void));
sc_subprocess_result sc_subprocess_ask(sc_arena *arena, sc_child *child, sc_bytes request, unsigned seconds);
/* Kills it, and does not wait for its end. */
void sc_subprocess_dismiss(sc_child *child);

/* A request is a series of parts, each after its size. */
static inline void sc_put_part(sc_buffer *request, const void *data, uint64_t size)
{
    sc_append(request, &size, sizeof size);
    sc_append(request, data, size);
}

/* program.c: The user's own tools, such as an installer. */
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
