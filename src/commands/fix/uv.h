/* The one engine that resolves and installs wheels, whichever installer made the environment. */
#pragma once

#include "check/packages/catalog.h"
#include "commands/fix/session.h"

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
