/* The Python packages of a site: wheels, eggs and egg-info, and editable installs of them. */
#pragma once

#include "packages/installed.h"

sc_packages sc_read_distributions(sc_arena *arena, sc_place site);
