/* Findings for what stops the loader: a library, a version or a symbol that is not there. */
#pragma once

#include "diagnose/diagnosis.h"

void sc_report_faults(sc_diagnosis *diagnosis, const sc_opening *opening);
