/* What uv, micromamba and conda are asked of a variant of an environment. None is ever given the environment.
 */
#pragma once

#include "check/packages/installer.h"
#include "check/target/environment.h"
#include "commands/fix/session.h"

/* variant.c: An environment as it is, or as it would be after some installs. */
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
sc_variant sc_variant_with(sc_arena *arena, const sc_variant *base, sc_manager manager, sc_strings gone,
                           sc_place layer);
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
sc_strings sc_orphans(sc_arena *arena, const sc_variant *before, const sc_variant *after, sc_strings names);

/* installers.c */
typedef struct sc_order {
    sc_manager manager;
    sc_strings wanted;      /* requirements */
    sc_strings constraints; /* not for conda, whose solver holds to what is installed */
    sc_strings removed;     /* names that count as not installed */
    const char *index;      /* in place of the user's; may be NULL */
    bool reinstalls;
} sc_order;

/* The releases that the installer would put into the variant. False if it finds none that fit. */
bool sc_resolve_order(sc_session *session, const sc_variant *variant, const sc_order *order,
                      sc_releases *releases);
/* Installs just those into a new prefix. NULL if that fails. */
const char *sc_lay_out(sc_session *session, const sc_variant *variant, const sc_order *order,
                       sc_releases releases);
/* The version that is next above or below that one in the index, or NULL. It takes no download. */
const char *sc_next_version(sc_session *session, const sc_variant *variant, const sc_order *order,
                            sc_release from, bool is_up);
/* NULL, or why the index's package of that name may be a stranger's. */
const char *sc_other_origin(sc_session *session, const sc_variant *variant, const sc_package *package);

/* The directory of the uv project whose environment it is, or NULL. */
const char *sc_project_of(sc_arena *arena, const sc_variant *variant);
/* Reads the user's settings into the session, unless that is done. */
void sc_begin_with_uv(sc_session *session, const sc_variant *variant);
sc_release sc_installed_release(sc_arena *arena, const sc_package *package);
/* "name==1.2", or conda's "name=1.2=build" */
const char *sc_exactly(sc_arena *arena, sc_release release);
