/* Commands that change an environment, for the installer that made it. Each can be pasted into any shell. */
#pragma once

#include "packages/installed.h"

/* "name==version" */
const char *sc_pinned(sc_arena *arena, const sc_package *package, const char *version);
/* `beside` is a package of the environment. */
const char *sc_install_command(sc_arena *arena, const sc_package *beside, sc_strings requirements);
/* Writes their files again, and changes no other package. */
const char *sc_reinstall_command(sc_arena *arena, const sc_package *beside, sc_strings requirements);
/* The same, for the package as it is. */
const char *sc_restore_command(sc_arena *arena, const sc_package *package);
/* Removes a package that has overwritten another's files, and puts those back. */
const char *sc_overwrite_fix(sc_arena *arena, const sc_package *winner, const sc_package *victim);
