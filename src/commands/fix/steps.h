/* What an error asks of which package, from the smallest change on. */
#pragma once

#include "check/packages/releases.h"
#include "commands/fix/installers.h"
#include "core/report/finding.h"

typedef enum {
    SC_RESTORE, /* the package as it is recorded */
    SC_INSTALL,
    SC_MOVE /* to the nearest release that works */
} sc_step_kind;

typedef struct sc_step {
    sc_step_kind kind;
    const sc_package *package; /* NULL for an install that moves none in particular */
    sc_order order;            /* for a move, without the package itself */
    bool is_for_hardware;      /* so it may bring the wheels of another CUDA version */
    bool may_rise, may_fall;
} sc_step;
typedef SC_VEC(sc_step) sc_steps;

/* Unless it `may_move`, the only steps are those that add CUDA libraries. */
sc_steps sc_steps_for(sc_arena *arena, const sc_variant *variant, sc_hardware hardware,
                      const sc_finding *error, bool may_move);
/* A move to the releases that the relation and the version name. */
sc_step sc_step_to(sc_arena *arena, const sc_step *move, const char *relation, const char *version);
bool sc_is_of_hardware(const sc_finding *error);
/* Such an error is mended first, as all else follows the framework. */
bool sc_moves_framework(sc_arena *arena, const sc_variant *variant, const sc_finding *error);
/* The names of the packages that it installs or removes. */
sc_strings sc_names_in(sc_arena *arena, const sc_order *order);
