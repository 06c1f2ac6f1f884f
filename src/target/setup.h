/* A search in a target, as the modules' own JIT would set it up, and what the profiles know of its failures.
 */
#pragma once

#include "diagnose/diagnose.h"
#include "packages/installed.h"
#include "target/target.h"

typedef struct sc_setup {
    /* The caller sets these. */
    sc_target *target;
    sc_compiler compiler;
    const sc_map *defined; /* by the executor; may be NULL, like the next */
    bool (*defines)(void *context, const char *name);
    void *context;
    bool foreign_linker, scanning, faults_only;
    bool surveying; /* the search path is only looked at, on a machine that may have no driver */
    sc_place site;  /* in a scan, the site or the wheel that holds the module */

    const sc_places *packaged; /* what sc_add_package_directories gives for it */
    sc_places siblings;        /* and the directories in which the module's package has libraries */

    sc_search search;
    sc_libraries
        stand_ins; /* this machine's host libraries, where another architecture's are not to be had */
    bool is_python, is_extension, assumes_driver;
} sc_setup;

/* The stack must stay where it is while the resolution is in use. */
sc_resolution *sc_setup_resolve(sc_arena *arena, sc_setup *setup, sc_modules modules);
/* Says so if stand-ins supplied a need. */
void sc_report_stand_ins(symcheck_report *report, const sc_setup *setup);
/* The target's sites, and those that the search path's entries lie in. */
sc_strings sc_setup_sites(sc_arena *arena, const sc_setup *setup);
sc_diagnosis sc_setup_diagnosis(symcheck_report *report, sc_setup *setup, sc_resolution *resolution);

/* Python's part. */

bool sc_is_extension(sc_arena *arena, const sc_module *module);
/* Where the packages of a site keep libraries that they load before any extension module. */
void sc_add_package_directories(sc_arena *arena, sc_place site, sc_places *directories);
/* Whether its package ships the file for set-ups other than this one, and picks at run time. */
bool sc_is_loaded_on_demand(const char *path);
/* Whether a library that was not found is one that a sound environment may lack. */
bool sc_python_may_lack(const sc_setup *setup, sc_assumed *library);

/* The driver's part. */

/* `absence` is the severity of a machine without a driver or a GPU. */
void sc_check_driver(sc_diagnosis *diagnosis, symcheck_severity absence);
/* A part of the driver that libcuda opens by itself. `name` ends in ".so". */
void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, symcheck_severity severity,
                             const char *purpose);
/* The runtimes and Driver API functions that the resolution uses, against the driver. */
void sc_check_floors(sc_diagnosis *diagnosis);
void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages);
/* The profile's row for this library, or NULL. */
const sc_value *sc_floor_of(const sc_target *target, const char *path, const sc_file *file);
void sc_claim_driver_functions(sc_diagnosis *diagnosis, sc_miss *miss);

#define SC_PTX_COMPILER "libnvidia-ptxjitcompiler.so"
