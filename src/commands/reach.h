/* Severity by reach: how much a file's faults matter depends on how its package comes to load it.
 * docs/verdicts.md gives the rules in words. */
#pragma once

#include "commands/surveyed.h"

/* Adjusts the severity of each file's findings. Their faults and causes stay. */
void sc_judge_reach(sc_arena *arena, const sc_target *target, sc_survey survey);
