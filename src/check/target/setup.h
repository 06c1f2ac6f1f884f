/* Sets the search up as the modules' own host would: its search path, its Python, its driver. */
#pragma once

#include "check/target/python.h"

/* What the caller says about the JIT that takes the modules. */
typedef struct sc_executor {
    const sc_map *defined;                            /* names; may be NULL, like the next */
    bool (*defines)(void *context, const char *name); /* the caller's own function, with its context */
    void *context;
    sc_map addresses;                      /* that it supplies, by name */
    const symcheck_loaded *const *earlier; /* loads to link against; NULL, or ends with NULL */
    bool is_symcheck_load;
    bool is_foreign;        /* it has a linker of its own */
    bool hides_its_symbols; /* and may define names that the check is not told of */
} sc_executor;

typedef struct sc_setup {
    /* The caller sets these. */
    sc_target *target;
    sc_compiler compiler;
    sc_executor executor;
    /* The files around the module are checked too, perhaps on a machine without a driver. */
    bool is_in_tree;
    bool only_looks;     /* there are no modules, and the search path is only looked at */
    bool checks_libcuda; /* even without a probe */
    sc_place host; /* the program or the library that loads the module as its plugin; the path may be NULL */
    const char *site_nearby; /* a further site that may have a JIT's runtime; may be NULL */
    sc_python python;        /* its site, if the caller knows it; the rest is filled in */

    sc_search search;
    sc_libraries stand_ins; /* this machine's host libraries, for lack of another architecture's */
    const sc_value *cache;  /* that the modules are entries of; may be NULL */
    bool assumes_driver;
    bool calls_driver; /* a module needs a function of the Driver API */
} sc_setup;

/* The set-up must stay where it is while the resolution is in use. */
sc_resolution *sc_setup_resolve(sc_arena *arena, sc_setup *setup, sc_modules modules);
/* The target's sites, and those that the modules and the search path lie in. */
sc_strings sc_setup_sites(sc_arena *arena, const sc_setup *setup);
