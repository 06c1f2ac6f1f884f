/* What uv, micromamba and conda are asked. None is ever given the environment itself. */
#pragma once

#include "commands/fix/variant.h"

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
/* What that project requires, with versions, and gets. */
sc_requirements sc_project_requirements(sc_session *session, const sc_variant *variant);
sc_release sc_installed_release(sc_arena *arena, const sc_package *package);
/* "name==1.2", or conda's "name=1.2=build" */
const char *sc_exactly(sc_arena *arena, sc_release release);
