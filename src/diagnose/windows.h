/* Findings about what Windows's loader fails on. Its own messages name neither the DLL nor the function. */
#pragma once

#include "diagnose/diagnosis.h"

void sc_report_windows_faults(sc_diagnosis *diagnosis, const sc_opening *opening);
