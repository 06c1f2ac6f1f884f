/* What keeps a file that the loader accepts from working in its environment. */
#pragma once

#include "checks/files.h"

/* Its name says that it is for another Python, and there is no build for this one beside it. */
sc_file_rule sc_check_python_tag;
/* It is not of the size that its package recorded. */
sc_file_rule sc_check_recorded_size;
/* Extensions that were built for NumPy 1, beside a later one. */
void sc_check_numpy_interface(sc_model *model);
void sc_check_absent_interfaces(sc_model *model);
