/* Where the user's installers are run: a scratch directory, their own settings, and what has gone wrong. */
#pragma once

#include "check/target/target.h"
#include "core/os/program.h"

typedef struct sc_workshop {
    sc_arena *arena;
    const sc_target *target;
    sc_listener listener;
    const char *directory; /* NULL until it is needed */
    unsigned places;
    const char *absent_installer;
    const char *unreachable; /* an installer's message that an index did not answer */
    const char *refusal;     /* its last message of any other failure */
} sc_workshop;

/* A path that nothing has yet. */
const char *sc_new_place(sc_workshop *shop);
SC_PRINTF(2) void sc_tell(const sc_workshop *shop, const char *format, ...);
/* `variable` is "NAME=value", or NULL. A full disk unwinds. */
sc_program_result sc_run_installer(sc_workshop *shop, sc_strings words, const char *variable);

/* Appends the words up to a NULL. */
__attribute__((sentinel)) void sc_add_words(sc_arena *arena, sc_strings *words, ...);
void sc_add_all(sc_arena *arena, sc_strings *words, sc_strings more);
