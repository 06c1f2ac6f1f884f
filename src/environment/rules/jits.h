/* The JITs of an environment, as their profiles describe them: their runtimes, versions, floors and
 * toolchains. */
#pragma once

#include "environment/rules/rules.h"

/* What each JIT would take. */
typedef struct sc_jits {
    sc_value *runtimes, *compilers, *packages;
    const char *flavour; /* of the runtime that would be loaded; may be NULL */
    sc_strings flavours;
    sc_packages own; /* the packages that are parts of a JIT */
} sc_jits;

/* Telling each tool's release reads its whole file, so `compilers` has them only with `lists_tools`. */
sc_jits sc_check_jits(symcheck_report *report, const sc_model *model, const sc_selected_environment *selected,
                      bool lists_tools);
