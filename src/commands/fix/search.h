/* Tries one step after another, and keeps each that mends an error and loses nothing. */
#pragma once

#include "commands/fix/steps.h"
#include "core/report/report.h"

typedef struct sc_attempt {
    sc_variant variant;
    const symcheck_report *report; /* of a scan */
    bool has_trials;
} sc_attempt;

typedef struct sc_mending {
    sc_session *session;
    sc_hardware hardware;
    bool takes_trials;
    const symcheck_report *(*scan)(void *context, const sc_variant *variant, bool with_trials);
    void *context;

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
