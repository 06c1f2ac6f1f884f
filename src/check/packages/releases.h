/* Which release fits, as far as tables and names tell without an index. */
#pragma once

#include "check/packages/catalog.h"

/* What a build must serve. Each is 0 where nothing is asked. */
typedef struct sc_hardware {
    unsigned oldest_gpu, newest_gpu;
    unsigned cuda_major; /* the latest that the drivers and the GPUs take */
} sc_hardware;

/* The newest row of tables/torch_releases.json that serves it, of PyPI's if one does; or NULL. */
const sc_value *sc_torch_for(sc_hardware hardware);
/* That release, and those of the companions that are installed. */
sc_strings sc_torch_requirements(sc_arena *arena, const sc_catalog *catalog, const sc_value *row);
/* "torchaudio==2.6.0", for a companion of that torch; else NULL. */
const char *sc_companion_for(sc_arena *arena, const sc_package *package, const sc_package *torch);
/* The wheels of NVIDIA's that hold those libraries; none unless each is known. */
sc_strings sc_wheels_for(sc_arena *arena, sc_strings libraries);
