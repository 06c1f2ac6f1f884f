/* Findings for a library that the loader finds, and then rejects. */
#pragma once

#include "diagnose/diagnosis.h"

void sc_report_refusal(sc_diagnosis *diagnosis, const sc_fault *fault);
