/* What the checks of one profile's toolchain share: their state, and how a part's fault is told. */
#pragma once

#include "check/target/tools.h"
#include "core/report/report.h"

typedef struct sc_part_check {
    symcheck_report *report;
    const sc_profile *profile;
    sc_tool_search search;
    sc_map missed;           /* the names of the parts that a finding tells of */
    sc_map looked_at;        /* "{NAME}" of a part that was not found, to sc_strings */
    sc_finding *passed_over; /* see packages_agree */
} sc_part_check;

/* Its `search` then has the tools that the JIT would pick. `picked` may be NULL. */
sc_part_check sc_check_toolchain(symcheck_report *report, const sc_profile *profile, sc_target *target,
                                 sc_packages installed, sc_value *picked);
sc_finding *sc_report_part(sc_part_check *job, const sc_cause *cause, const sc_value *row,
                           const char *subject, const sc_fact *facts);
/* Adds the fix that takes another copy of the part. */
void sc_offer_copy(const sc_part_check *job, sc_finding *finding, const sc_tool *other);

/* compilers.c: Does a JIT's compiler know the GPU, and does the driver take what it emits? */
void sc_check_compiler(sc_part_check *job, const sc_tool *tool);
/* For a row whose variable lists the architectures to compile for. */
void sc_check_chosen_architectures(sc_part_check *job, const sc_value *row, const char *variable);
/* The GPUs that the JIT itself refuses, whatever its compiler. */
void sc_check_oldest_gpu(sc_part_check *job);
