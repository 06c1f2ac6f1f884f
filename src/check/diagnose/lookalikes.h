/* Causes where a searched file has the symbol, or nearly, and still does not supply it. */
#pragma once

#include "check/diagnose/diagnosis.h"

typedef void sc_miss_rule(sc_diagnosis *diagnosis, sc_miss *miss);
void sc_claim_lookalikes(sc_diagnosis *diagnosis, sc_miss *miss, sc_miss_rule *before_spelling);
/* Whether the library has one of the names, but for the other ABI of std::string. */
bool sc_differs_in_string_abi(sc_arena *arena, const sc_library *library, sc_strings names);
/* Why the loader does not bind a name that the file has in some form; NULL if it has none. */
const char *sc_why_unbound(sc_arena *arena, const sc_file *file, const sc_name *name);
