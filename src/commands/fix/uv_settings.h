/* uv is never left to read the user's settings. It is given only these: indexes, credentials, certificates,
 * its cache, and constraints. */
#pragma once

#include "commands/fix/session.h"

/* Whose indexes and constraints count. The last takes pip's unless uv's name an index. */
typedef enum { SC_OF_UV, SC_OF_PIP, SC_OF_EITHER } sc_indexes;

/* `directory` is where the search for a project's settings starts. `prefix` may be NULL. */
void sc_read_settings(sc_session *session, const char *directory, const char *prefix, sc_indexes whose);
/* NULL if the file is not there. If it is not TOML, that is the session's refusal. */
const sc_value *sc_read_toml(sc_session *session, const char *directory, const char *name);
/* Sets each key that `pip install` would take from the text of a pip.conf, which may be NULL. */
void sc_read_pip_conf(sc_arena *arena, const char *text, sc_map *values);
