/* Turns the faults of a resolution into findings, each with its cause and a fix. */
#pragma once

#include "check/diagnose/diagnosis.h"

void sc_diagnose(sc_diagnosis *diagnosis);
