/* Reads Python source, and never runs it. */
#pragma once

#include "environment/imports/summary.h"

/* False if the text has no call that opens a library. */
bool sc_may_open_library(const char *text);
/* The result lives in `arena`, and holds nothing of the text. `scratch` may be released afterwards. */
const sc_python_source *sc_read_python(sc_arena *arena, sc_arena *scratch, const char *text,
                                       const sc_source_request *request);
