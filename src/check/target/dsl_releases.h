/* Which releases of CuTe DSL made a file, and which take it, by tables/dsl_releases.json. Neither an export
 * nor the runtime names its release. An export has marks, which all of its kind have in some releases, and
 * each runtime has the symbols of those before it. */
#pragma once

#include "check/target/target.h"
#include "core/knowledge/packages.h"
#include "core/resolve/module.h"

#define SC_DSL_PACKAGE sc_package_of_kind(SC_DSL)

/* A bit for each release of the table, from the oldest on. */
typedef uint64_t sc_dsl_releases;

/* Several rows may fit a file. What holds for `all` is sure, and what does not hold for `some` is ruled out.
 */
typedef struct sc_dsl_range {
    sc_dsl_releases all, some;
} sc_dsl_range;

typedef struct sc_dsl_export {
    bool is_export, is_ffi;
    sc_dsl_releases made_by; /* 0 if no row fits */
    sc_dsl_range runtimes;   /* with which it launches */
    sc_dsl_range loaders;    /* whose load_module takes it, or has no way for its kind */
} sc_dsl_export;

sc_dsl_export sc_dsl_export_in(sc_arena *arena, const sc_module *module);
/* What that release compiles. */
sc_dsl_export sc_dsl_export_of(sc_dsl_releases release, bool is_ffi);

/* For the runtime, shared or static. 0 for another file, and for one that is later than all known. */
sc_dsl_releases sc_dsl_runtime_releases(sc_arena *arena, sc_place place, const sc_file *file);
/* 0 for a release that is not known, and for NULL. */
sc_dsl_releases sc_dsl_release_named(const char *version);

/* "4.5.2", "4.3.1 to 4.3.5, 4.5.0"; NULL for none. */
const char *sc_dsl_releases_text(sc_arena *arena, sc_dsl_releases releases);
/* "nvidia-cutlass-dsl>=4.4.0"; NULL for none. One that holds the newest known release is left open. */
const char *sc_dsl_requirement(sc_arena *arena, sc_dsl_releases releases);
