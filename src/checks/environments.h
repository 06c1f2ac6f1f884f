/* Is an environment whole, and could all of it be read? */
#pragma once

#include "model/model.h"

typedef void sc_environment_rule(symcheck_report *report, const sc_model *model,
                                 const sc_selected_environment *selected);

/* A virtual environment's Python is there, and is the one that its packages were installed for. */
sc_environment_rule sc_check_interpreter;
/* Warns of each package whose files are not known. */
sc_environment_rule sc_check_unread_packages;
/* Runs checks/contradictions.h on the packages that own selected files. */
sc_environment_rule sc_check_package_pairs;
