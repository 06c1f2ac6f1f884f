/* Work that may crash or hang, done in a child process under a time limit. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

/* The descriptors on which a spawned program reads its input and writes its answer. */
enum { SC_SUBPROCESS_INPUT = 3, SC_SUBPROCESS_OUTPUT = 4 };
/* A child ends its answer with this, so that an early exit(0) cannot pass for success. */
#define SC_SUBPROCESS_DONE "\n-- done --\n"

typedef struct sc_subprocess_result {
    bool started;
    sc_bytes output;     /* NUL-terminated; as far as it came */
    const char *failure; /* NULL, or for instance "was killed by SIGSEGV" */
} sc_subprocess_result;

/* Runs work in a forked copy of this process; what it puts in `answer` comes back. */
sc_subprocess_result sc_subprocess_fork(sc_arena *arena, void (*work)(void *context, sc_buffer *answer),
                                        void *context, unsigned seconds);
/* Runs a program that is held in memory, in a fresh process image. */
sc_subprocess_result sc_subprocess_spawn(sc_arena *arena, sc_bytes program, sc_bytes input,
                                         const char *const *environment, unsigned seconds);
