/* What a Python package is. C names no package: it asks here, and tables/package_kinds.json answers. */
#pragma once

#include <stdbool.h>

#define SC_VENDOR "vendor"                 /* any package of a GPU vendor's, its Python bindings too */
#define SC_VENDOR_LIBRARY "vendor-library" /* a vendor's wheel of libraries or tools, which others load */
#define SC_VENDOR_BUNDLE "vendor-bundle"   /* it holds no code, and only pins such wheels */
#define SC_GPU_RUNTIME "gpu-runtime"       /* the wheel of the vendor's runtime library */
#define SC_PRELOADER                                                                                         \
    "preloader" /* it loads the vendor's libraries from their wheels, for itself and its users */
#define SC_FRAMEWORK "framework" /* other packages are built against it */

/* `name` is normalized, and may be NULL. */
bool sc_package_is(const char *name, const char *kind);
/* Whether tables/python_packages.json knows a package of that kind, or with NULL of any, to have the library.
 */
bool sc_is_wheel_library(const char *library, const char *kind);
