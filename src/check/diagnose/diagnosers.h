/* Each of these looks for the cause of one kind of fault, and for a fix. */
#pragma once

#include "check/diagnose/diagnosis.h"

/* broken_entries.c: Findings about the entries of the search path themselves, and about the variables that
 * set it. */
void sc_report_search_path(sc_diagnosis *diagnosis);
/* Variables whose name is nearly that of a JIT's own. */
void sc_report_mistyped(symcheck_report *report, const sc_target *target);

/* cuda_symbols.c: Missing names that belong to the CUDA driver or to the CUDA runtime. */
void sc_claim_cuda_symbols(sc_diagnosis *diagnosis, sc_miss *miss);
/* Warns of a Python module that calls the Driver API without a DT_NEEDED on libcuda. Returns whether it is
 * one. */
bool sc_report_unlinked_driver(sc_diagnosis *diagnosis, const sc_outcome *outcome);

/* jit_runtimes.c: Causes that a profile knows: a JIT's runtime is not named, not installed, or of another
 * release. */
void sc_claim_jit_runtimes(sc_diagnosis *diagnosis, sc_miss *miss);
/* Where the library that a finding lacks is a JIT's runtime or libcuda, says how to get the real one. */
void sc_offer_known_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding);

/* loader_faults.c: Findings for what stops the loader: a library, a version or a symbol that is not there. */
void sc_report_faults(sc_diagnosis *diagnosis, const sc_opening *opening);
/* `last` ends the chain of libraries, and may be NULL. */
sc_finding *sc_report_fault(sc_diagnosis *diagnosis, const sc_cause *cause, const char *subject,
                            const sc_fault *fault, const char *last);

/* opened_by_name.c: Libraries that a library opens with dlopen once it runs: those of
 * tables/opened_libraries.json, and those that its .note.dlopen lists. */
void sc_check_opened_by_name(sc_diagnosis *diagnosis, const sc_opening *opening);

/* preloads.c: A module that finds a vendor's wheel only if something has loaded that first. */
void sc_check_preloads(sc_diagnosis *diagnosis, const sc_opening *opening);

/* refusals.c: Findings for a library that the loader finds, and then rejects. */
void sc_report_refusal(sc_diagnosis *diagnosis, const sc_fault *fault);

/* system_libraries.c: Missing names that belong to the C library or to a compiler's runtime;
 * tables/system_libraries.json lists them. */
/* `name` may be NULL. */
bool sc_is_system_library(const char *name);
void sc_claim_system_libraries(sc_diagnosis *diagnosis, sc_miss *miss);

/* windows.c: Findings about what Windows's loader fails on. Its own messages name neither the DLL nor the
 * function. */
void sc_describe_absent_dll(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding);
void sc_report_windows_fault(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_fault *fault);
/* Those that it loads only once it runs. */
void sc_check_later_dlls(sc_diagnosis *diagnosis, const sc_library *library);
