/* Runs installers in a scratch directory, and keeps what they have refused. */
#pragma once

#include "check/target/target.h"
#include "core/os/subprocess.h"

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
void sc_tell(const sc_session *session, const char *text);
/* A full disk unwinds. Only a Python, which -I makes deaf to them, is given all the user's variables. */
sc_program_result sc_run_installer(sc_session *session, sc_strings words);
/* The same, for one that prints JSON. NULL if it fails. */
const sc_value *sc_ask_installer(sc_session *session, sc_strings words);
/* Appends the words up to a NULL. */
__attribute__((sentinel)) void sc_add_words(sc_arena *arena, sc_strings *words, ...);

/* uv.c: The one engine that resolves and installs wheels, whichever installer made the environment. */
typedef struct sc_release {
    const char *name, *version;
    const char *build; /* conda's; NULL for a wheel */
    bool is_noarch;    /* of conda's: it holds no native code, and cannot be laid out without a Python */
} sc_release;
typedef SC_VEC(sc_release) sc_releases;

/* Makes the empty environment in which uv works, from the first Python that fits the specifier: the one that
 * is given, or without one each on PATH and each that uv has installed. If none does, that is a refusal. */
void sc_choose_python(sc_session *session, const char *given, const char *specifier);
/* uv never reads the user's settings itself. The arguments are those of commands/fix/settings.py. */
void sc_read_settings(sc_session *session, const char *directory, const char *whose, const char *prefix,
                      const char *lock);
/* "uv pip install" or the like, with what holds it to that environment and to wheels. */
sc_strings sc_uv_words(const sc_session *session, const char *command);
/* The lines " + name==version" that uv prints. */
sc_releases sc_read_uv_plan(sc_arena *arena, const char *text);
/* Runs an install into the prefix. Returns what is there; NULL unless that is just what uv has resolved. */
const sc_catalog *sc_uv_install(sc_session *session, sc_strings words, const char *prefix);
