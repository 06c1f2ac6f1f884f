/* The findings of an earlier report, which are accepted so that only new ones fail. */
#pragma once

#include "core/base/map.h"
#include "core/base/value.h"
#include "core/report/finding.h"

/* A finding's code and each name that it goes by, to the earlier findings that have both. */
typedef sc_map sc_baseline;

/* Adds the findings of a JSON report. Returns NULL, or what is wrong with it. */
const char *sc_baseline_add(sc_arena *arena, sc_baseline *baseline, sc_bytes text);
/* `given` are the paths that were scanned. */
void sc_baseline_apply(sc_arena *arena, const sc_baseline *baseline, sc_strings given, sc_findings findings);
/* Of a finding in a JSON report. A grouped one shows one subject, and lists those of the others. */
sc_strings sc_subjects_of(sc_arena *arena, const sc_value *earlier);
