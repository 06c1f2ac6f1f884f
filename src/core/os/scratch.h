/* A directory in TMPDIR, which goes away with the arena. Whatever cannot be written there unwinds. */
#pragma once

#include "core/base/arena.h"

/* It first removes those that a killed run of this user has left on this machine. */
const char *sc_scratch_directory(sc_arena *arena);
/* Each makes the directories above the path. */
void sc_scratch_write(sc_arena *arena, const char *path, const char *text);
void sc_scratch_link(sc_arena *arena, const char *path, const char *target);
/* A hard link where the disk allows one. */
void sc_scratch_copy(sc_arena *arena, const char *path, const char *original);
/* With all that is inside. It follows no link. */
void sc_scratch_remove(const char *path);

/* With those above it, for this user alone. Returns 0 or an errno value. */
int sc_make_directory(sc_arena *arena, const char *path);
