/* How a package's Python source reaches its native code. The source is read, never run. */
#pragma once

#include "packages/installed.h"

/* Whether `import PACKAGE` loads the extension module whatever happens. The package is the outermost one
 * around the file. `walked` remembers what each package imports, and starts empty. */
bool sc_is_imported_at_start(sc_arena *arena, sc_map *walked, sc_place site, const char *file);
/* Whether any Python file of the package holds the text, as one that opens a library with ctypes holds its
 * name. */
bool sc_source_mentions(sc_arena *arena, const sc_package *package, const char *text);
