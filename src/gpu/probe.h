/* Asks this machine's driver, in the helper process. */
#pragma once

#include "gpu/driver.h"

typedef struct sc_probe {
    const char *library; /* what to give dlopen */
    const char *const *environment;
    unsigned seconds;
    SC_VEC(sc_bytes) bundles; /* to load on each kind of GPU */
} sc_probe;

sc_driver sc_driver_probe(sc_arena *arena, const sc_probe *probe);
