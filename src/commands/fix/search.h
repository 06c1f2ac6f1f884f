/* Tries one step after another, and keeps each that mends an error and brings no new one. */
#pragma once

#include "commands/fix/steps.h"
#include "core/report/report.h"

typedef struct sc_trial {
    sc_variant variant;
    const symcheck_report *report; /* of a scan */
} sc_trial;

typedef struct sc_mending {
    sc_workshop *shop;
    sc_hardware hardware;
    const symcheck_report *(*scan)(void *context, const sc_variant *variant);
    void *context;

    sc_strings tried; /* what was laid out and scanned */
    sc_map seen;
    const char *untried_index; /* one of PyTorch's that did not answer */
    bool has_hit_bound;
} sc_mending;

/* The best that was found, which may be the start itself. */
sc_trial sc_search_from(sc_mending *search, sc_trial start);
/* What fails the report, grouped as it would be shown. */
sc_findings sc_failures_in(sc_arena *arena, const symcheck_report *report);
/* Whether the report fails in the same way. */
bool sc_has_failure(const symcheck_report *report, const sc_finding *failure);
const char *sc_failure_in_words(sc_arena *arena, const sc_variant *variant, const sc_finding *failure);
