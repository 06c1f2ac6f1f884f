/* How much each fault matters. A rule reports a fault as it would be if its subject were used. Only here is
 * that weighed against the roots and the load graph. docs/verdicts.md gives the same rules in words. */
#pragma once

#include "environment/model/model.h"

/* Sets the effect and the group of each finding of the model's files. */
void sc_judge_files(symcheck_report *report, sc_model *model);
/* Leaves out each finding that tells of a cause that another has told of. */
void sc_drop_repeated_causes(symcheck_report *report);
