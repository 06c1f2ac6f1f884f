/* Causes that a profile knows: a JIT's runtime is not named, not installed, or of another release. */
#pragma once

#include "diagnose/diagnosis.h"

void sc_claim_jit_runtimes(sc_diagnosis *diagnosis, sc_miss *miss);
/* Where the library that a finding lacks is a JIT's runtime or libcuda, says how to get the real one. */
void sc_offer_known_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding);
