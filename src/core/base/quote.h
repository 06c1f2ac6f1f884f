/* Makes names from untrusted files safe for a terminal, a JSON reader and a shell. */
#pragma once

#include "core/base/text.h"

/* Control characters and invalid UTF-8 become \xNN. */
void sc_put_printable(sc_buffer *buffer, const char *text);
/* The text, with each byte that is not UTF-8 as the four characters \xNN. A path may hold any byte. */
const char *sc_valid_utf8(sc_arena *arena, const char *text);
/* JSON text, with the control characters that JSON allows inside strings as \uNNNN. */
void sc_put_printable_json(sc_buffer *buffer, const char *json);
/* One shell word that stands for exactly these bytes. */
const char *sc_shell_word(sc_arena *arena, const char *text);
/* The same for PowerShell, with control characters as \xNN. */
const char *sc_powershell_word(sc_arena *arena, const char *text);
const char *sc_uri_path(sc_arena *arena, const char *path);
