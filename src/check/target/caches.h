/* What JITs leave on disk, by the "caches" of their profiles. docs/profiles.md says what a row means. */
#pragma once

#include "check/target/target.h"

/* The row that the file belongs to, or NULL. */
const sc_value *sc_cache_of(sc_arena *arena, const sc_target *target, sc_place file);
/* Whether its owner would load the file. The others are steps on the way to it. */
bool sc_cache_loads(const sc_value *cache, const char *path);
/* The release that made the entry, if its path tells that this is not the installed one; else NULL. */
const char *sc_other_release_of_entry(sc_arena *arena, sc_target *target, const sc_value *cache,
                                      const char *path);
