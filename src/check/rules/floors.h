/* Is the driver new enough for the runtimes, the packages and the Driver API functions in use? */
#pragma once

#include "check/diagnose/diagnosis.h"

/* One reason why what is loaded needs a driver of some CUDA version. */
typedef struct sc_floor {
    enum { SC_FLOOR_OF_PROFILE, SC_FLOOR_OF_CUDART, SC_FLOOR_OF_NVRTC, SC_FLOOR_OF_FUNCTION } kind;
    const char *subject;
    unsigned cuda;
    const char *name; /* of that library or function; NULL if it is the subject */
    const sc_value *row;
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
