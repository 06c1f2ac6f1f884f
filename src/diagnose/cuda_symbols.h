/* Missing names that belong to the CUDA driver or to the CUDA runtime. */
#pragma once

#include "diagnose/diagnosis.h"

void sc_claim_cuda_symbols(sc_diagnosis *diagnosis, sc_miss *miss);
/* Makes a finding about Driver API functions say that this driver is too old for them. */
void sc_blame_old_driver(sc_finding *finding, sc_strings names, const char *driver);

/* Warns of a Python module that calls the Driver API without a DT_NEEDED on libcuda. Returns whether it is
 * one. */
bool sc_report_unlinked_driver(sc_diagnosis *diagnosis, const sc_outcome *outcome);
