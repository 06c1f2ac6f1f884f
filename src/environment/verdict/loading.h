/* The effect of a file that does not load. */
#pragma once

#include "environment/graph/loads.h"

/* `has_sound_twin`: its package has a file of the same name, for another set-up, that has no fault. */
void sc_judge_load_failure(const sc_model *model, const sc_file_load *load, bool has_sound_twin,
                           sc_finding *finding);
/* Makes it no more severe than that. */
void sc_lower(sc_finding *finding, sc_effect effect);
