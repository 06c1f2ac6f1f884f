/* Reads Python source, and never runs it. */
#pragma once

#include "environment/imports/summary.h"

/* The result lives in `arena`, and holds nothing of the text. `scratch` may be released afterwards. */
const sc_python_source *sc_read_python(sc_arena *arena, sc_arena *scratch, const char *text,
                                       const sc_source_request *request);
