/* Is the driver new enough for the runtimes, the packages and the Driver API functions in use? */
#pragma once

#include "check/diagnose/diagnosis.h"

/* One reason why what is loaded needs a driver of some release: a profile's row, the CUDA runtime, NVRTC, or
 * functions. */
typedef struct sc_floor {
    const char *subject;
    const sc_value *row;
    unsigned cudart, nvrtc;
    const char *library; /* that runtime or NVRTC, unless it is the subject */
    SC_VEC(struct sc_driver_function {
        const char *name;
        unsigned cuda;
    }) functions;
    bool is_lazy;
} sc_floor;
typedef SC_VEC(sc_floor) sc_floors;

/* Leaves out those that even the `oldest` driver meets. */
sc_floors sc_find_floors(sc_diagnosis *diagnosis, const sc_driver *oldest);
sc_floors sc_keep_floors(sc_arena *keep, sc_floors floors);
/* With a diagnosis, a fix is looked for. */
void sc_judge_floors(symcheck_report *report, const sc_driver *driver, sc_floors floors,
                     sc_diagnosis *diagnosis);

/* The runtimes and Driver API functions that the resolution uses. */
void sc_check_floors(sc_diagnosis *diagnosis);
void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages);
/* The profile's row for this library, or NULL. */
const sc_value *sc_floor_of(sc_arena *arena, const sc_target *target, const char *path, const sc_file *file);
