/* The JITs of an environment, as their profiles describe them: their runtimes, versions, floors and
 * toolchains. */
#pragma once

#include "checks/environments.h"

/* What each JIT would take. */
typedef struct sc_jits {
    sc_value *runtimes, *compilers, *packages;
    const char *flavour; /* of the runtime that would be loaded; may be NULL */
    sc_strings flavours;
    sc_packages own; /* the packages that are parts of a JIT */
} sc_jits;

sc_jits sc_check_jits(symcheck_report *report, const sc_model *model,
                      const sc_selected_environment *selected);
