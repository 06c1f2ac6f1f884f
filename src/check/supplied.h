/* What a check asks of the later layers. libsymcheck-core has none of those, and absent.c answers in their
 * place. target/container.h and check.h have the rest. */
#pragma once

#include "check/packages/installed.h"

/* Whether a string in the package's code names the file. A comment does not count. */
bool sc_source_names(sc_arena *arena, const sc_package *package, const char *file_name);
/* Whether its code opens a library with RTLD_GLOBAL. */
bool sc_source_opens_globally(sc_arena *arena, const sc_package *package);
/* The import hooks of setuptools, scikit-build-core and editables map modules to absolute paths. */
sc_mounts sc_mapped_modules(sc_arena *arena, const char *source);

/* SHA-256 in URL-safe base64, as in a RECORD. */
enum { SC_DIGEST_SIZE = 43 };
/* Returns 0 or an errno value. */
int sc_hash_file(sc_arena *arena, sc_place file, char text[SC_DIGEST_SIZE + 2]);

bool sc_zip_holds_library(sc_arena *arena, sc_place file);
