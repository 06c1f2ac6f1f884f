/* Where a library that is missing, or a better copy of one, is likely to lie. */
#pragma once

#include "check/diagnose/diagnosis.h"

/* Beside the modules and the entries of the search path. */
sc_places sc_nearby_directories(sc_diagnosis *diagnosis);
/* The files in those, up to a limit: shared libraries, or else archives. */
sc_places sc_nearby_files(sc_diagnosis *diagnosis, bool archives);
/* Those of LD_LIBRARY_PATH, the Python environment, the toolkits and the loader's cache. */
sc_places sc_installed_libraries(sc_diagnosis *diagnosis);
/* Other usable files of a library's name: along the loader's paths, nearby, in Python packages and in
 * toolkits. */
sc_places sc_other_copies(sc_diagnosis *diagnosis, const sc_library *needer, const char *name,
                          const sc_file *loaded);
