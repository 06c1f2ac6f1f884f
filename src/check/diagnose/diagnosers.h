/* Each of these looks for the cause of one kind of fault, and for a fix. */
#pragma once

#include "check/diagnose/diagnosis.h"
#include "core/orc/check.h"

/* broken_entries.c: Findings about the entries of the search path themselves, and about the variables that
 * set it. */
void sc_report_search_path(sc_diagnosis *diagnosis);
/* Variables whose name is nearly that of a JIT's own. */
void sc_report_mistyped(symcheck_report *report, const sc_target *target);

/* jit_runtimes.c: Causes that a profile knows: a JIT's runtime is not named, not installed, or of another
 * release. */
void sc_claim_jit_runtimes(sc_diagnosis *diagnosis, sc_miss *miss);
/* Where the library that a finding lacks is a JIT's runtime or libcuda, says how to get the real one. */
void sc_offer_known_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding);

/* loader_faults.c: Findings for what stops the loader: what is not there, and what it refuses. */
void sc_report_faults(sc_diagnosis *diagnosis, const sc_opening *opening);
/* `last` ends the chain of libraries, and may be NULL. */
sc_finding *sc_report_fault(sc_diagnosis *diagnosis, const sc_cause *cause, const char *subject,
                            const sc_fault *fault, const char *last);

/* opened_by_name.c: Libraries that a library opens with dlopen once it runs: those of
 * tables/opened_libraries.json, and those that its .note.dlopen lists. */
void sc_check_opened_by_name(sc_diagnosis *diagnosis, const sc_opening *opening);

/* preloads.c: A module that works only if a library was loaded first: from a vendor's wheel, or globally. */
void sc_check_preloads(sc_diagnosis *diagnosis, const sc_opening *opening);
void sc_check_global_loads(sc_diagnosis *diagnosis, const sc_outcome *outcome);

/* known_libraries.c: Missing names that belong to the CUDA driver, to the CUDA runtime, or to a library of
 * tables/system_libraries.json. */
void sc_claim_driver_functions(sc_diagnosis *diagnosis, sc_miss *miss);
void sc_claim_cudart(sc_diagnosis *diagnosis, sc_miss *miss);
void sc_claim_system_libraries(sc_diagnosis *diagnosis, sc_miss *miss);
/* `name` may be NULL. */
bool sc_is_system_library(const char *name);

/* installed.c: Missing names that some installed library has. */
void sc_claim_installed(sc_diagnosis *diagnosis, sc_miss *miss);

/* windows.c: Findings about what Windows's loader fails on. Its own messages name neither the DLL nor the
 * function. */
void sc_describe_absent_dll(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding);
void sc_report_missing_exports(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_fault *first);
void sc_report_old_runtime(sc_diagnosis *diagnosis, const sc_fault *fault);
/* Those that it loads only once it runs. */
void sc_check_later_dlls(sc_diagnosis *diagnosis, const sc_library *library);

/* fixes.c: Fixes that name a path. Each is tried by resolving again with its change. It is offered only if
 * the names in `cured` fail no more and nothing new does, and it is "checked" only if nothing fails at all.
 */
enum { SC_KEEP_IDLE = 1 }; /* keep entries that met no need here */
/* The search path with these files first, less its broken entries and those of the same name. */
sc_fix sc_fix_search_path(sc_diagnosis *diagnosis, sc_places files, const char *variable, unsigned how,
                          sc_strings cured);
/* The files that an entry with a slip in it was meant to name. */
sc_places sc_meant_by(sc_diagnosis *diagnosis, const sc_path_entry *entry);
/* The search path with each broken entry replaced by those; else the last one that was seen to work. */
sc_fix sc_fix_entries(sc_diagnosis *diagnosis);
/* Makes the loader take `good`. `bad` is the copy that it takes now, or NULL. */
sc_fix sc_fix_loader(sc_diagnosis *diagnosis, const sc_candidate *bad, sc_place good, sc_strings cured);
/* Has the loader load the library at start-up. */
sc_fix sc_fix_preload(sc_diagnosis *diagnosis, sc_place library, sc_strings cured);
/* The directories, and then those of LD_LIBRARY_PATH; none if there are no directories. */
sc_strings sc_before_library_path(sc_arena *arena, const sc_target *target, sc_strings directories);

/* packages.c: Causes that lie with a package: users install packages, so these come before causes that speak
 * of files. */
/* The package that the file came with, or NULL. */
const sc_package *sc_package_at(const sc_diagnosis *diagnosis, sc_place file);
/* Names that a library of another package should have had. */
void sc_claim_by_package(sc_diagnosis *diagnosis, sc_miss *miss);
/* The rest, where the file links with one other package alone. */
void sc_claim_by_sole_provider(sc_diagnosis *diagnosis, sc_miss *miss);
/* Each changes the finding's cause if a package is to blame, and says whether one is. */
bool sc_blame_package_for_absence(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding);
bool sc_blame_package_for_version(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding);
/* Sets the fix, if a package has brought the file. */
bool sc_offer_reinstall(sc_diagnosis *diagnosis, sc_place damaged, sc_finding *finding);
/* Where the missing library belongs to something well known, says which, and how to install it. */
void sc_describe_outside_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding);
/* Names the package that the finding's file belongs to. */
void sc_attribute(sc_finding *finding, const sc_package *package);

/* unresolved.c: Why names are missing. Each rule claims those that it explains, the most specific first. */
void sc_explain_miss(sc_diagnosis *diagnosis, sc_miss *miss);

/* diagnose.c: Runs all of these on the faults of a resolution. */
void sc_diagnose(sc_diagnosis *diagnosis);

/* lookalikes.c: Causes where a searched file has the symbol, or nearly, and still does not supply it. */
void sc_claim_other_forms(sc_diagnosis *diagnosis, sc_miss *miss);
/* It uses what that one has found, so it comes later. */
void sc_claim_misspelt(sc_diagnosis *diagnosis, sc_miss *miss);
/* Whether the library has one of the names, but for the other ABI of std::string. */
bool sc_differs_in_string_abi(sc_arena *arena, const sc_library *library, sc_strings names);
/* Why the loader does not bind a name that the file has in some form; NULL if it has none. */
const char *sc_why_unbound(sc_arena *arena, const sc_file *file, const sc_name *name);

/* bindings.c: The plain facts of a resolution: each need with its provider, and what became of each place
 * that was searched. */
sc_searched_places sc_places_searched(sc_resolution *resolution);
/* Adds the modules and their needs. With `only_misses` it leaves out those that are met, of which a whole
 * environment has millions. */
void sc_report_bindings(symcheck_report *report, const sc_resolution *resolution, bool only_misses);

/* link.c: Findings from the ORC link, and from a load. */
/* Also tells each module of the report what became of its link. */
void sc_report_link(symcheck_report *report, const sc_resolution *resolution, const sc_link_result *link);
void sc_report_link_failure(symcheck_report *report, const sc_link_result *link);

/* nearby.c: Where a library that is missing, or a better copy of one, is likely to lie. */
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
