/* Findings about the driver itself, from what the probe saw and from where its files are. */
#pragma once

#include "check/diagnose/diagnosis.h"

#define SC_PTX_COMPILER "libnvidia-ptxjitcompiler.so"

/* `absence` is the effect of a machine without a driver or a GPU. */
void sc_check_driver(sc_diagnosis *diagnosis, sc_effect absence);
/* Whether a driver that was only stated can drive the GPUs. */
void sc_check_gpus(symcheck_report *report, const sc_driver *driver);
/* A part of the driver that libcuda opens by itself. `name` ends in ".so"; `user` is a JIT, or NULL for PTX.
 */
void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, sc_effect effect, const char *user);
