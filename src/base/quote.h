/* Makes names from untrusted files safe for a terminal, a JSON reader and a shell. */
#pragma once

#include "base/text.h"

/* Control characters and invalid UTF-8 become \xNN. */
void sc_put_printable(sc_buffer *buffer, const char *text);
/* With the quotes. A byte that is not UTF-8 becomes the four characters \xNN. */
void sc_put_json_string(sc_buffer *buffer, const char *text);
/* One shell word that stands for exactly these bytes. */
const char *sc_shell_word(sc_arena *arena, const char *text);
const char *sc_uri_path(sc_arena *arena, const char *path);
