/* Runs installers in a scratch directory, and keeps what they have refused. */
#pragma once

#include "check/target/target.h"
#include "core/os/program.h"

typedef struct sc_session {
    sc_arena *arena;
    const sc_target *target;
    sc_listener listener;
    const char *directory; /* NULL until it is needed */
    unsigned places;
    const sc_value *settings; /* what commands/fix/settings.py has printed */
    sc_map variables;         /* for installers, beside those that they inherit */
    sc_strings constraint_options;
    const char *python; /* of the empty environment in which uv works; NULL until it is needed */
    sc_map answers;     /* of an index, by the question */

    const char *absent_installer;
    const char *conflict; /* an installer's last message that no releases fit */
    const char *refusal;  /* its message of any other failure, after which none is run again */
} sc_session;

/* A path that nothing has yet. */
const char *sc_new_place(sc_session *session);
/* The path of a new file with those lines. */
const char *sc_new_file(sc_session *session, sc_strings lines);
SC_PRINTF(2) void sc_tell(const sc_session *session, const char *format, ...);
/* A full disk unwinds. Only a Python, which -I makes deaf to them, is given all the user's variables. */
sc_program_result sc_run_installer(sc_session *session, sc_strings words);

/* The same, for one that prints JSON. NULL if it fails. */
const sc_value *sc_ask_installer(sc_session *session, sc_strings words);

/* Appends the words up to a NULL. */
__attribute__((sentinel)) void sc_add_words(sc_arena *arena, sc_strings *words, ...);
void sc_add_all(sc_arena *arena, sc_strings *words, sc_strings more);
