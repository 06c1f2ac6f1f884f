/* What is being checked, on one target: the selected files, and the environments and packages that they
 * belong to. The rules add to it what they find of each file, and the verdict reads that. */
#pragma once

#include "check/command.h"
#include "check/supplied.h"
#include "environment/model/selection.h"
#include "environment/model/usage.h"
#include "gpu/judge.h"

typedef struct sc_dependency {
    const sc_file *file;
    sc_place place; /* only for one that defines symbol versions; else the path is NULL */
} sc_dependency;

/* What the load graph says of a file. */
typedef struct sc_file_use {
    sc_reach reach;
    sc_evidence evidence;
    const char *builds; /* a key that it shares with other builds of one library; NULL if there are none */
    bool is_picked, is_passed_over;
    const char *gpu; /* that such a build is named for; may be NULL */
    /* Of a file that fails. */
    bool none_loads; /* of its package's files, or of the builds that it is one of */
    sc_strings path;
    const char *root, *root_version; /* whose import it stops; may be NULL */
    bool is_by_public_modules, is_without_module;
} sc_file_use;

typedef struct sc_native_file {
    const sc_item *item;
    const sc_environment *environment; /* may be NULL */
    const sc_package *package;         /* outside a site, NULL until sc_find_owners */
    symcheck_report *report;           /* NULL if it is nothing to check */
    const sc_file *file;               /* NULL unless it is a module */
    sc_machine foreign_machine;        /* 0 unless it was left out for being another machine's */
    const sc_value *cache;             /* see target/caches.c; may be NULL */
    bool is_extension;
    bool loads;
    bool is_needed;       /* another of the files links with it */
    bool uses_gpu;        /* only with a GPU or a driver to judge it for */
    bool is_intermediate; /* an object that has gone into a library */
    const sc_used *used;  /* by a recorded job; may be NULL */
    sc_file_use use;
    sc_device_verdict device;
    const struct sc_device_needs *device_needs; /* see checks/devices.h; may be NULL */
    SC_VEC(sc_dependency) closure;
    sc_strings missing_libraries;
    SC_VEC(sc_name) missing_symbols;
    sc_place host; /* what it is judged together with; the path may be NULL */
    bool is_plugin;
    enum {
        SC_CHECKED,
        SC_WAITS_FOR_HOST,
        SC_WAITS_FOR_LLVM,
        SC_WAITS_FOR_ROOM
    } stage; /* see rules/files.c */
} sc_native_file;
typedef SC_VEC(sc_native_file) sc_native_files;

/* What the JITs of an environment would take. */
typedef struct sc_jits {
    sc_value *runtimes, *compilers, *packages;
    const char *flavour; /* of the runtime that would be loaded; may be NULL */
    sc_strings flavours;
    sc_packages own; /* the packages that are parts of a JIT */
} sc_jits;

/* An environment of which something was selected. */
typedef struct sc_selected_environment {
    const sc_environment *is;
    sc_strings sites;         /* those of its sites whose packages were all selected */
    sc_package_list packages; /* those that were selected */
    sc_jits *jits;            /* filled in by rules/jits.c */
} sc_selected_environment;

typedef struct sc_model {
    sc_arena *arena;
    const sc_command *command;
    sc_target *target;
    const sc_selection *selection;
    symcheck_report *report; /* what is found of no one file, whatever the GPU and the driver */
    sc_native_files files;
    SC_VEC(sc_selected_environment *) environments;
    sc_map gpu_packages; /* for the doctor; by the package's directory */
    sc_map listed;       /* the paths of the files */
    struct sc_graph *graph;
    sc_used_list used;
    sc_strings imports;     /* those that the user names, and those that a recorded job needs */
    sc_package_list chosen; /* the packages that are roots, or that hold a module to import */
    sc_map holds_import;    /* the latter, by their directory */
    bool was_judged;
    /* Only if it will be judged for many GPUs and drivers: what need not be worked out again. */
    sc_map *memory;
} sc_model;

/* Adds to the selection's files those that only the packages' records tell of: the ones that are gone, those
 * of editable installs, and those of required packages in other sites. */
sc_model *sc_model_of(symcheck_report *report, const sc_command *command, sc_target *target,
                      const sc_selection *selection);
/* Reading the system's lists is slow, so it waits for a file that has a fault. */
void sc_find_owners(sc_model *model);
/* The packages of all its sites, and conda's. */
sc_package_list sc_packages_of_environment(sc_arena *arena, const sc_target *target,
                                           const sc_environment *environment);
bool sc_loader_finds(const sc_model *model, const sc_environment *environment, const char *name);
/* Whether modules to import take the place of the packages that the user chose. */
bool sc_has_named_roots(const sc_model *model);
/* The pip packages of a site, or of that one's whole sys.path. */
const sc_catalog *sc_catalog_of(const sc_model *model, sc_place site);
/* Whether it is a root, or holds a module to import. */
bool sc_is_chosen(const sc_model *model, const sc_package *package);
bool sc_is_root(const sc_model *model, const sc_package *package);
/* Whether the packages that use no GPU are left out, as the doctor does. */
bool sc_is_only_for_gpu(const sc_model *model);

/* It is a package's, or a part of Python's standard library. Any other file is a root, unless it is spare. */
bool sc_is_packaged(const sc_native_file *file);
/* A program that the shell finds. */
bool sc_is_command(sc_arena *arena, const sc_native_file *file);
/* Whether the finding says that its file cannot be loaded. */
bool sc_stops_load(const sc_finding *finding);
bool sc_fails_to_load(const sc_native_file *file);
/* Whether it has an error or a warning. */
bool sc_has_problem(const sc_native_file *file);
/* Its path in its site or its prefix, or else its name. */
const char *sc_short_name(const sc_native_file *file);

/* gpu_packages.c: Which packages hold or compile device code. */
/* Whether it is a CUDA library, or links with one. */
bool sc_links_with_gpu(const sc_dso *dso);
/* The same, or whether it holds device code. */
bool sc_file_uses_gpu(sc_arena *arena, const sc_file *file);
/* A package that has a library which cannot be read may be one, and counts. */
bool sc_package_uses_gpu(sc_arena *arena, const sc_target *target, const sc_package *package);
/* By its files alone. */
bool sc_has_gpu_file(sc_arena *arena, const sc_package *package);
/* The JIT that it is a part of, or NULL. */
const sc_profile *sc_profile_of(const sc_target *target, const sc_package *package);
/* Such a name tells it from a build for the CPU, so whoever installs it means the GPU. NVIDIA's own libraries
 * are judged through what loads them. */
bool sc_is_named_for_gpu(const char *name);

/* sources.c: A package's Python source, and the native files that its strings name. */
bool sc_is_source(const char *path);
/* Of two files of one module. */
bool sc_is_imported_before(const char *name, const char *other);
/* "a.b.c" for a/b/c.py, a/b/c/__init__.py and a/b/c.abi3.so. NULL for a file that cannot be imported. The
 * path may be that of a row. */
const char *sc_module_of_file(sc_arena *arena, const sc_package *package, const char *path);
/* Its outermost regular packages, such as cuda.bindings in the namespace cuda, and its top-level modules. */
sc_strings sc_top_modules(sc_arena *arena, const sc_package *package);

typedef enum { SC_NOT_NAMED, SC_NAMED_BY_PATTERN, SC_NAMED_BARE, SC_NAMED } sc_naming;
/* How a string of the source stands for a file: "libx%d.so", "x1" and "lib/libx1.so" for libx1.so.2. */
sc_naming sc_how_named(const char *string, const char *file_name);
/* A text that any source which imports or names the file must hold. */
const char *sc_word_for(sc_arena *arena, const char *file_name);
