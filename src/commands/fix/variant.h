/* An environment as it is, or as it would be after some installs. */
#pragma once

#include "check/packages/installer.h"
#include "check/target/environment.h"
#include "commands/fix/uv.h"

typedef struct sc_variant {
    const sc_environment *of;
    sc_tree *tree;
    const sc_catalog *python, *conda; /* the second is NULL outside a conda environment */
    sc_installer installer;           /* uv or pip: the one that brought most of the wheels */
    /* How it came about, by the packages' names. Those that were asked for may have extras. */
    sc_strings asked, restored;
    sc_releases noarch; /* which are not in the tree */
    const char *index;  /* a framework's own, or NULL */
    sc_strings from_index;
} sc_variant;

sc_variant sc_variant_as_is(sc_arena *arena, const sc_environment *environment);
/* Without the files of these packages, and with those of a prefix on disk. */
sc_variant sc_variant_with(sc_arena *arena, const sc_variant *base, sc_package_list gone, sc_place layer);
/* Writes a directory of the variant's prefix, or with "" all of it, below `top`, where it can be run. */
void sc_write_variant(sc_arena *arena, const sc_variant *variant, const char *top, const char *below);

const sc_catalog *sc_catalog_in(const sc_variant *variant, sc_manager manager);
/* The package as the installer that brought it knows it; NULL if there is none, or if it is not the
 * environment's own. */
const sc_package *sc_package_to_change(sc_arena *arena, const sc_variant *variant, const char *name);
bool sc_is_met(sc_arena *arena, const sc_catalog *catalog, const sc_requirement *requirement);
/* What `pip check` would complain of, and did not before; or NULL. */
const char *sc_new_complaint(sc_arena *arena, const sc_variant *before, const sc_variant *after);
/* NVIDIA's wheels that the named packages required before, and that nothing requires any more. */
sc_package_list sc_orphans(sc_arena *arena, const sc_variant *before, const sc_variant *after,
                           sc_strings names);
