/* Reads what each package manager has written down: the packages, their files and their requirements. */
#pragma once

#include "packages/installed.h"

/* `root` is a site, a conda prefix, or "/". */
sc_packages sc_read_manifests(sc_arena *arena, sc_place root, sc_manager manager);
