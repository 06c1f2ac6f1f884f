/* Is the installed stack sound, and what would it load? */
#pragma once

#include "packages/installed.h"
#include "target/target.h"

#include <symcheck/symcheck.h>

/* Adds the section "stack", which a snapshot stores and a diff compares. */
void sc_doctor(symcheck_report *report, sc_target *target);
/* The tileiras that cuTile would pick, and what that would use. Describes them in `compilers`. */
void sc_check_toolkit(symcheck_report *report, const sc_target *target, sc_packages packages,
                      sc_value *compilers);
/* Each CUDA library that would be loaded, with the copies that it shadows. */
sc_value *sc_list_cuda_libraries(symcheck_report *report, sc_target *target);
/* Whether a file name is that of a CUDA library or of a profile's runtime. */
bool sc_is_stack_library(const sc_target *target, const char *name);
/* What a running process has mapped. */
void sc_doctor_process(symcheck_report *report, const sc_target *target, long pid);
/* `maps` is the text of /proc/PID/maps. */
void sc_report_mapped(symcheck_report *report, const sc_target *target, const char *maps);
