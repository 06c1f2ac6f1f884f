/* What uv, pip, micromamba and conda are asked. None is ever given the environment itself. */
#pragma once

#include "check/packages/installer.h"
#include "commands/fix/variant.h"
#include "commands/fix/workshop.h"

typedef struct sc_order {
    sc_installer installer;
    sc_strings wanted;      /* requirements */
    sc_strings constraints; /* not for conda, whose solver holds to what is installed */
    sc_strings removed;     /* names that count as not installed */
    const char *index;      /* in place of the user's; may be NULL */
    bool reinstalls;
} sc_order;

typedef struct sc_release {
    const char *name, *version;
    const char *build; /* conda's; NULL for a wheel */
} sc_release;
typedef SC_VEC(sc_release) sc_releases;

/* The releases that the installer would put into the variant. False if it finds none that fit. */
bool sc_resolve_order(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                      sc_releases *releases);
/* Installs just those into a new prefix. NULL if that fails. */
const char *sc_lay_out(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                       sc_releases releases);

sc_release sc_installed_release(sc_arena *arena, const sc_package *package);
/* "name==1.2", or conda's "name=1.2=build" */
const char *sc_exactly(sc_arena *arena, sc_release release);
/* The lines " + name==version" of uv's dry run. */
sc_releases sc_read_uv_plan(sc_arena *arena, const char *text);
