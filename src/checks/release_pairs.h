/* A module of CuTe DSL and its runtime must be of releases that fit, even where every name resolves. */
#pragma once

#include "diagnose/diagnosis.h"

/* With no modules, it is about those that the installed DSL would compile. */
void sc_check_release_pairs(sc_diagnosis *diagnosis);
