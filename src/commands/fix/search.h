/* Tries one step after another, and keeps each that mends an error and loses nothing. */
#pragma once

#include "check/command.h"
#include "check/packages/releases.h"
#include "commands/fix/installers.h"

typedef struct sc_attempt {
    sc_variant variant;
    const symcheck_report *report; /* of a scan */
    bool has_trials;
} sc_attempt;

typedef struct sc_mending {
    sc_session *session;
    sc_hardware hardware;
    const sc_command *command;

    sc_strings tried;          /* what was laid out and scanned */
    sc_map attempts;           /* by their base and their releases */
    sc_map held;               /* the packages that were not replaced, each with the reason */
    const char *untried_index; /* a framework's own, which did not answer */
    bool has_hit_bound;
} sc_mending;

/* The best that was found, which may be the start itself. */
sc_attempt sc_search_from(sc_mending *search, sc_attempt start);
/* What fails the report, grouped as it would be shown. */
sc_findings sc_failures_in(sc_arena *arena, const symcheck_report *report);
/* Whether the report still has that fault, if only as a warning. */
bool sc_has_fault(const symcheck_report *report, const sc_finding *fault);
const char *sc_failure_in_words(sc_arena *arena, const sc_variant *variant, const sc_finding *failure);

/* fix.c: A scan of the variant. With trials, it is of a copy on disk, and is said of the environment. */
const symcheck_report *sc_scan_variant(const sc_command *command, const sc_variant *variant,
                                       bool with_trials);

/* steps.c: What an error asks of which package, from the smallest change on. */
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
/* The framework that must move for the hardware's sake, or NULL. */
const sc_package *sc_framework_at_fault(sc_arena *arena, const sc_variant *variant, const sc_finding *error);
/* The names of the packages that it installs or removes. */
sc_strings sc_names_in(sc_arena *arena, const sc_order *order);
