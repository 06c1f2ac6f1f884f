/* What a Python package is. C names no package: it asks here, and tables/package_kinds.json answers. */
#pragma once

#include <stdbool.h>

#define SC_VENDOR "vendor"                 /* any package of a GPU vendor's, its Python bindings too */
#define SC_VENDOR_LIBRARY "vendor-library" /* a vendor's wheel of libraries or tools, which others load */
#define SC_VENDOR_BUNDLE "vendor-bundle"   /* it holds no code, and only pins such wheels */
#define SC_VENDOR_MONITOR "vendor-monitor" /* it only asks about GPUs, so its users need none */
#define SC_GPU_RUNTIME "gpu-runtime"       /* the wheel of the vendor's runtime library */
#define SC_PRELOADER "preloader"           /* it loads the vendor's wheels, for itself and its users */
#define SC_STRICT_LIBRARY "strict-library" /* it refuses a user that was built against a later release */
#define SC_DSL "dsl"                       /* the one whose releases tables/dsl_releases.json lists */
#define SC_GPU_BUILD "gpu-build"           /* its name tells it from a build for the CPU */
#define SC_FRAMEWORK "framework"           /* other packages are built against it */

/* `name` is normalized, and may be NULL. */
bool sc_package_is(const char *name, const char *kind);
/* The first package of that kind. */
const char *sc_package_of_kind(const char *kind);
/* Whether it writes the other's paths, and has all that the other has. */
bool sc_is_fuller_build(const char *name, const char *other);
/* Whether tables/python_packages.json says that a package of that kind has the library. NULL is any. */
bool sc_is_wheel_library(const char *library, const char *kind);
