/* Why names are missing. Each rule claims those that it explains; the most specific comes first. */
#pragma once

#include "check/diagnose/diagnosis.h"

void sc_explain_miss(sc_diagnosis *diagnosis, sc_miss *miss);
