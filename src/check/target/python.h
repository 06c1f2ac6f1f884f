/* The Python process that a module is loaded into, and what its packages have loaded by then. */
#pragma once

#include "check/target/environment.h"
#include "core/resolve/resolution.h"

typedef struct sc_python {
    sc_place site;   /* the site or the wheel that holds the module; the tree is NULL if none does */
    sc_place module; /* the first shared object */
    bool is_extension;
    bool loads_it;       /* the module is an extension, or lies in a site */
    bool is_assumed;     /* Python is the host, and there is no interpreter to read */
    const char *version; /* on Windows, "3.12"; may be NULL */
} sc_python;

/* Whether it defines a function through which Python would import a file of that name. */
bool sc_has_python_entry(sc_arena *arena, const sc_dso *dso, const char *path);
/* NAME.cpython-311-x86_64-linux-gnu.so is for that one version; NAME.so is for any. */
bool sc_is_for_python(sc_arena *arena, const char *path, const char *version);
/* Makes Python the loader's host, if it is that of the modules. */
void sc_python_set_up(sc_arena *arena, sc_target *target, sc_modules modules, sc_python *python,
                      sc_loader *loader);
/* Whether its source opens libraries itself, or adds folders for DLLs. */
bool sc_opens_libraries(sc_arena *arena, const sc_target *target, const sc_package *package);
/* A library that the loader does not find, but that the module's package will have loaded by its path: its
 * own, or one of a package that it requires. The path is NULL if there is none. */
sc_place sc_loaded_by_package(sc_arena *arena, const sc_target *target, const sc_python *python,
                              const char *name);

/* windows.c: Python on Windows, and what packages add to its search for DLLs. */
void sc_windows_python_set_up(sc_arena *arena, sc_target *target, const sc_module *module, sc_python *python,
                              sc_loader *loader);
/* Whether a DLL that was not found may be taken to be there. */
bool sc_assume_dll(const sc_loader *loader, const sc_python *python, const sc_value *row,
                   sc_assumed *library);
