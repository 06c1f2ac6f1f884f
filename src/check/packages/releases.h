/* Which release fits, as far as tables and names tell without an index. */
#pragma once

#include "check/packages/catalog.h"

/* What a build must serve. Each is 0 where nothing is asked. */
typedef struct sc_hardware {
    unsigned oldest_gpu, newest_gpu;
    unsigned cuda_major; /* the latest that the drivers and the GPUs take */
} sc_hardware;

/* Whether tables/torch_releases.json has it, as a framework or as a companion. */
bool sc_has_known_releases(const char *name);
/* The row of that table that serves the hardware and is nearest to the installed framework; or NULL. */
const sc_value *sc_release_for(sc_arena *arena, const sc_package *framework, sc_hardware hardware);
/* That release, and those of the companions that are installed. */
sc_strings sc_release_requirements(sc_arena *arena, const sc_catalog *catalog, const sc_value *row);
/* The pin of the package, if it is a companion of that framework; else NULL. */
const char *sc_companion_for(sc_arena *arena, const sc_package *package, const sc_package *framework);
/* NAME-cuda12x for NAME-cuda13x, or NAME-cu12 for NAME-cu13. NULL if the name has no other CUDA version. */
const char *sc_name_for_cuda(sc_arena *arena, const char *name, unsigned major);
/* The wheels of NVIDIA's that hold those libraries; none unless each is known. */
sc_strings sc_wheels_for(sc_arena *arena, sc_strings libraries);
/* Constraints with which an installer passes over each release whose metadata asks for a later CUDA. */
sc_strings sc_cuda_bounds(sc_arena *arena, unsigned major);
