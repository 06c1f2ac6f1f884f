/* The Python process that a module is loaded into, and what its packages have loaded by then. */
#pragma once

#include "check/target/target.h"
#include "core/resolve/resolution.h"

typedef struct sc_python {
    sc_place site;   /* the site or the wheel that holds the module; the tree is NULL if none does */
    sc_place module; /* the first shared object */
    bool is_extension;
    bool is_assumed;     /* Python is the host, and there is no interpreter to read */
    const char *version; /* on Windows, "3.12"; may be NULL */
} sc_python;

/* Whether it defines a function through which Python would import a file of that name. */
bool sc_has_python_entry(sc_arena *arena, const sc_dso *dso, const char *path);
bool sc_is_extension(sc_arena *arena, const sc_module *module);
/* NAME.cpython-311-x86_64-linux-gnu.so is for that one version; NAME.so is for any. */
bool sc_is_for_python(sc_arena *arena, const char *path, const char *version);
/* Whether the module is imported after the package of that row of tables/python_packages.json. */
bool sc_is_loaded_after(sc_arena *arena, const sc_value *package, const sc_python *python, const sc_dso *dso);
/* Makes Python the loader's host, if it is that of the modules. */
void sc_python_set_up(sc_arena *arena, sc_target *target, sc_modules modules, sc_python *python,
                      sc_loader *loader);
/* Whether its source opens libraries itself, or adds folders for DLLs. */
bool sc_opens_libraries(sc_arena *arena, const sc_target *target, const sc_package *package);
/* A library that the loader does not find, but that the module's package will have loaded by its path: its
 * own, or one of a package that it requires. The path is NULL if there is none. */
sc_place sc_loaded_by_package(sc_arena *arena, const sc_target *target, const sc_python *python,
                              const char *name);
/* Whether a library that was not found is one that another wheel brings, for a wheel that is not installed.
 */
bool sc_comes_with_another_wheel(const sc_target *target, const sc_python *python, const char *library);
