/* What a command found. Checks only add to a report, and formats only read it. */
#pragma once

#include "base/value.h"

#include <symcheck/symcheck.h>

/* Every finding code. Each has a page in docs/findings.md. */
#define SC_CODES(X)                                                                                          \
    X(SC_UNRESOLVED_SYMBOL, "unresolved-symbol")                                                             \
    X(SC_ENTRY_NOT_FOUND, "entry-not-found")                                                                 \
    X(SC_LINK_FAILED, "link-failed")                                                                         \
    X(SC_LINK_FRAGILE, "link-fragile")                                                                       \
    X(SC_LIBRARY_NOT_FOUND, "library-not-found")                                                             \
    X(SC_LIBRARY_UNUSABLE, "library-unusable")                                                               \
    X(SC_LIBRARY_IS_STUB, "library-is-stub")                                                                 \
    X(SC_DEPENDENCY_NOT_FOUND, "dependency-not-found")                                                       \
    X(SC_VERSION_NOT_FOUND, "version-not-found")                                                             \
    X(SC_DUPLICATE_DEFINITION, "duplicate-definition")                                                       \
    X(SC_SHADOWED_SYMBOL, "shadowed-symbol")                                                                 \
    X(SC_VARIABLE_MISTYPED, "variable-mistyped")                                                             \
    X(SC_DRIVER_MISSING, "driver-missing")                                                                   \
    X(SC_DRIVER_TOO_OLD, "driver-too-old")                                                                   \
    X(SC_DRIVER_IS_STUB, "driver-is-stub")                                                                   \
    X(SC_DRIVER_MISMATCH, "driver-mismatch")                                                                 \
    X(SC_DRIVER_CRASHED, "driver-crashed")                                                                   \
    X(SC_NO_DEVICE, "no-device")                                                                             \
    X(SC_NO_KERNEL_IMAGE, "no-kernel-image")                                                                 \
    X(SC_PTX_TOO_NEW, "ptx-too-new")                                                                         \
    X(SC_IMAGE_REJECTED, "image-rejected")                                                                   \
    X(SC_CALL_AFTER_REGISTER_RELEASE, "call-after-register-release")                                         \
    X(SC_TOOLKIT_INCOMPLETE, "toolkit-incomplete")                                                           \
    X(SC_TOOLKIT_MISMATCH, "toolkit-mismatch")                                                               \
    X(SC_PACKAGE_MISMATCH, "package-mismatch")                                                               \
    X(SC_PACKAGE_DAMAGED, "package-damaged")                                                                 \
    X(SC_LIBRARY_LOADED_TWICE, "library-loaded-twice")                                                       \
    X(SC_LIBRARY_DELETED, "library-deleted")                                                                 \
    X(SC_KNOWN_ISSUE, "known-issue")                                                                         \
    X(SC_LIMIT_EXCEEDED, "limit-exceeded")                                                                   \
    X(SC_NOT_CHECKED, "not-checked")                                                                         \
    X(SC_BAD_INPUT, "bad-input")

#define SC_CODE_CONSTANT(constant, name) constant,
typedef enum sc_code { SC_CODES(SC_CODE_CONSTANT) SC_CODE_COUNT } sc_code;

const char *sc_code_name(sc_code code);
const char *sc_severity_name(symcheck_severity severity);

/* No text holds a line break of ours, so a format can unwind every control character. */
typedef struct sc_finding {
    symcheck_finding shown;
    sc_strings symbols;
    sc_strings details;  /* lines between the message and the cause */
    sc_strings machines; /* in a fleet, those that it applies to */
    const char *checked; /* how the fix was tried */
    const char *fold;    /* findings of one code with the same text here have one cause */
} sc_finding;

typedef struct sc_need {
    symcheck_need shown;
    const char *fails; /* see sc_when */
} sc_need;

const char *sc_when(bool at_call);

typedef struct sc_module_report {
    const char *path;
    const char *kind;
    const char *link; /* what became of the ORC link */
    size_t first_need, need_count;
    sc_value *images;
} sc_module_report;

/* What is put into a report must live as long as its arena. */
struct symcheck_report {
    sc_arena *arena;
    sc_arena own_arena;
    bool strict;
    bool bad_input;
    bool describes;      /* its sections are the answer, so text shows them before the findings */
    const char *summary; /* what was checked */
    SC_VEC(sc_finding *) findings;
    SC_VEC(symcheck_searched) searched;
    SC_VEC(sc_need) needs;
    SC_VEC(sc_module_report *) modules;
    sc_value *sections; /* further members of the JSON object; text shows them as an outline */
};

/* Runs a command in a new report. If the work unwinds, the report says why and holds nothing else. */
symcheck_report *sc_report_run(void (*work)(symcheck_report *, void *), void *context);
/* A report inside another arena, for a part of a command. */
symcheck_report *sc_report_in(sc_arena *arena);

SC_PRINTF(5)
sc_finding *sc_report_add(symcheck_report *report, sc_code code, symcheck_severity severity,
                          const char *subject, const char *format, ...);
/* Input that cannot be read: the command has no answer. */
sc_finding *sc_report_bad_input(symcheck_report *report, const char *subject, const char *problem);
void sc_report_unreadable(symcheck_report *report, const char *path, int error);
/* A deep copy, for a finding that comes from another arena. */
sc_finding *sc_report_adopt(symcheck_report *report, const sc_finding *finding);
/* Replaces the report's modules, needs and search path with deep copies of the other's. */
void sc_report_adopt_facts(symcheck_report *report, const symcheck_report *other);
bool sc_finding_is(const sc_finding *finding, sc_code code);
/* Errors first. The order within a severity stays. */
void sc_report_sort(symcheck_report *report);
size_t sc_report_count(const symcheck_report *report, symcheck_severity severity);

void sc_render_text(sc_buffer *out, const symcheck_report *report, bool colour);
/* One finding as plain text. */
void sc_render_finding(sc_buffer *out, const sc_finding *finding, bool colour);
sc_value *sc_report_json(sc_arena *arena, const symcheck_report *report);
sc_value *sc_report_sarif(sc_arena *arena, const symcheck_report *report);
