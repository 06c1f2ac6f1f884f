/* One cause is one finding, however many files or machines it breaks. */
#pragma once

#include "core/report/finding.h"

/* Joins the findings of each group, and puts errors first. A policy must have seen them before: what it has
 * accepted is never joined with what it has not. */
sc_findings sc_group_findings(sc_arena *arena, sc_findings findings);
