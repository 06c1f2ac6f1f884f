/* The rules about an environment, its packages and their files. */
#pragma once

#include "check/rules/pipeline.h"
#include "environment/model/model.h"

/* files.c: Runs the pipeline on each file of a model by itself, on all cores. */
/* Told of each file that is done, from several threads, one call at a time. */
typedef struct sc_progress {
    void (*report)(void *context, size_t done, size_t total); /* may be NULL */
    void *context;
} sc_progress;

/* A rule about one file, which has been through the pipeline. Its arena goes away afterwards. */
typedef void sc_file_rule(symcheck_report *report, const sc_model *model, const sc_native_file *file);
typedef void sc_environment_rule(symcheck_report *report, const sc_model *model,
                                 const sc_selected_environment *selected);

/* Fills in each file. */
void sc_check_files(sc_model *model, sc_file_rule *rules, sc_progress progress);

/* intermediates.c: An object that does not link by itself is harmless if it has gone into a product. */
void sc_find_intermediates(sc_model *model);

/* environments.c: Is an environment whole, is it for this machine, and could all of it be read? */
/* A virtual environment's Python is there, and is the one that its packages were installed for. */
sc_environment_rule sc_check_interpreter;
/* Warns of each package whose files are not known. */
sc_environment_rule sc_check_unread_packages;
/* Packages that were installed for another system, processor or C library. */
sc_environment_rule sc_check_platforms;

/* contradictions.c: Packages that contradict each other in a way that changes native code, even where every
 * symbol still resolves. */
sc_environment_rule sc_check_package_pairs;

/* cuda_libraries.c: Which copy of each CUDA library a Python process would load. */
/* Adds "libraries", each with the copies that it shadows, and their "releases". */
void sc_list_cuda_libraries(symcheck_report *report, sc_target *target, sc_value *stack);
/* Whether a file name is that of a CUDA library or of a profile's runtime. */
bool sc_is_stack_library(const sc_target *target, const char *name);

/* extensions.c: What keeps a file that the loader accepts from working in its environment. */
/* Its name says that it is for another Python, and there is no build for this one beside it. */
sc_file_rule sc_check_python_tag;
/* It is not of the size that its package recorded. */
sc_file_rule sc_check_recorded_size;
/* No package owns it, and Python takes it in the place of a package's module. */
sc_file_rule sc_check_stray_extension;
/* The container is not given a library of the driver that it needs. */
sc_file_rule sc_check_capability;

/* interfaces.c: Extensions that use the C API of a package which is absent, or too new for them. */
void sc_check_c_interfaces(sc_model *model);

/* gpu_parts.c: Packages that import, and would then run on the CPU although a GPU is asked about. */
sc_environment_rule sc_check_gpu_parts;

/* import_order.c: A process loads one library of each name, so the first import decides which copy all later
 * ones get. */
/* Warns where one module brings in a copy that lacks a symbol version which an extension needs. */
void sc_check_import_order(sc_model *model);
/* On Windows, packages that each bring a copy of one runtime, and fail only together. */
sc_environment_rule sc_check_dll_copies;

/* installed_files.c: Is a JIT's package as it was installed? */
/* Hashes each file that the packages' RECORDs list. Returns how many there were. `judged` has the paths
 * whose damage another rule has told of. */
size_t sc_check_records(symcheck_report *report, sc_tree *tree, sc_packages packages, const sc_map *judged);

/* mapped.c: The CUDA and runtime libraries that a running process has really mapped. */
void sc_report_process(symcheck_report *report, const sc_target *target, long pid);
/* `maps` is the text of /proc/PID/maps. */
void sc_report_mapped(symcheck_report *report, const sc_target *target, const char *maps);

/* toolchain.c: The programs, headers, libraries and directories that a JIT looks for, as its profile lists
 * them: are they there, and do they fit each other and the GPU? */
/* Adds what each JIT would pick, and why, to `picked`, which may be NULL. */
void sc_check_toolchains(symcheck_report *report, sc_target *target, sc_packages installed, sc_value *picked);

/* usage.c: Is all there that a recorded job has used? */
void sc_check_usage(sc_model *model);
/* A JIT that the job has only imported needs no toolchain. */
sc_environment_rule sc_spare_unused_jits;

/* holders.c: Which package has a library, a header or a tool that a job did not find, or should have it. */
/* Gives the finding that cause and its fix, if the site's packages or a table tell. `site` may be NULL. */
bool sc_name_holder(sc_finding *finding, sc_target *target, const char *site, const char *name);

/* plugins.c: A library that does not load by itself may load where it is meant to: in a process that has
 * more. */
/* Sets `is_needed` throughout, and `host` for each failing file that the selection holds a host for. */
void sc_find_hosts(sc_arena *arena, sc_native_files files);

/* unloadable.c: A file that should be a module, and is gone, damaged, unreadable or for another system. */
/* `problem` may be NULL, if `is` says what is wrong. */
void sc_report_unloadable(symcheck_report *report, const sc_model *model, sc_native_file *file,
                          const sc_contents *is, const char *problem, bool is_packaged);
/* The row of the RECORD that lists it; NULL if there is none, or several. */
const sc_record_row *sc_recorded_row(sc_arena *arena, const sc_model *model, const sc_native_file *file);

/* devices.c: Files that were checked once, judged for one GPU and driver after another. */
/* What a file asks of a GPU and a driver. */
typedef struct sc_device_needs {
    sc_device_code code;
    const symcheck_report *floors;
    bool follows_driver; /* a JIT picks the runtime that it is bound to by the driver's major version */
} sc_device_needs;

/* From a job that only summarised. NULL if the file asks nothing. */
const sc_device_needs *sc_keep_device_needs(sc_arena *keep, const sc_job *job);
/* A copy of the model, as it would be if its files had been checked for the target's GPUs and driver. Only
 * the first copy lists the modules. */
sc_model *sc_model_for_device(sc_model *model, sc_target *target);

/* jits.c: The JITs of an environment, as their profiles describe them: their runtimes, versions, floors and
 * toolchains. */
sc_environment_rule sc_check_jits;
