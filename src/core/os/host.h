/* How this host spells paths and variables. Inside symcheck a path has forward slashes and one root, so that
 * on Windows C:\a is /C:/a, and \\server\share is /UNC/server/share. */
#pragma once

#include "core/base/text.h"

const char *sc_path_from_host(sc_arena *arena, const char *path);
/* For a report's text, in which paths stand among words. */
const char *sc_text_for_host(sc_arena *arena, const char *text);
/* As NAME=VALUE, in UTF-8. Where a name has no letter case, it is in capitals. */
sc_strings sc_host_variables(sc_arena *arena);
/* What separates the paths of a list. */
const char *sc_host_separator(void);
/* The file that this process runs, or NULL. */
const char *sc_host_program(sc_arena *arena);
/* Empty if it has none. */
const char *sc_host_name(sc_arena *arena);
