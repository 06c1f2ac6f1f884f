/* What a command found. Checks only add to a report, and the writers only read it. */
#pragma once

#include "core/report/policy.h"

typedef struct sc_need {
    symcheck_need shown;
    bool at_call; /* if it is unresolved, it fails at the first call and not at load */
} sc_need;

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
    sc_policy policy;
    sc_baseline baseline;
    sc_value *passing_policy; /* the policy under which it would pass */
    sc_audience audience;
    bool strict, verbose, alerts_only;
    sc_strings fail_on; /* codes and cause ids whose warnings fail it */
    bool bad_input;
    bool is_of_job;      /* so it needs only a part of its policy */
    const char *summary; /* what was checked */
    sc_findings findings;
    sc_searched_places searched;
    SC_VEC(sc_need) needs;
    SC_VEC(sc_module_report *) modules;
    /* The paths that were given to a scan. What lies below one is the same file whatever that is called. */
    sc_strings given;
    /* The one site that was checked, as it was named and as it is; may be NULL. */
    const char *site, *real_site;
    const char *driver_version; /* that it was checked for; may be NULL */
    sc_strings gpus;            /* likewise */
    sc_value *packages;         /* the version of each package that matters, by its name */
    sc_map package_names;
    sc_value *faults;   /* see policy.h */
    sc_value *change;   /* since the baseline, or between the two reports of a diff; may be NULL */
    sc_value *sections; /* further members of the JSON object; text shows them as an outline */
};

/* A report inside an arena, for a command or a part of one. */
symcheck_report *sc_report_in(sc_arena *arena);
/* One for a part of the other's question, such as one machine, which is judged by the same standard. */
symcheck_report *sc_report_like(sc_arena *arena, const symcheck_report *whole);

/* `facts` may be NULL. */
sc_finding *sc_report_add(symcheck_report *report, const sc_cause *cause, sc_effect effect,
                          const char *subject, const sc_fact *facts);
/* Input that cannot be read: the command has no answer. */
sc_finding *sc_report_bad_input(symcheck_report *report, const char *subject, const char *problem);
/* The same, for input that is past a limit. */
void sc_report_too_large(symcheck_report *report, const char *subject, const char *problem);
/* One of those two, by the errno value of os/file.h. */
void sc_report_unreadable(symcheck_report *report, const char *path, int error);

/* Records the version of a package that matters, so that a later report can say what has changed. */
void sc_report_package(symcheck_report *report, const char *name, const char *version);

/* Each adds deep copies of a part of another report. */
void sc_report_adopt_findings(symcheck_report *report, const symcheck_report *other);
void sc_report_adopt_modules(symcheck_report *report, const symcheck_report *other);
/* Adds its findings and modules without copying them: it must live as long as the report. */
void sc_report_take(symcheck_report *report, const symcheck_report *part);
/* Marks what the policy or the baseline accepts. */
void sc_report_accept(const symcheck_report *report);
/* The last stages of every command, which fill `report` from the draft: policy, grouping and prose. */
void sc_report_finish(symcheck_report *report, symcheck_report *draft);

/* Whether the finding fails the report: an error, or a warning under --strict or --fail-on, that is not
 * accepted. In a draft, call sc_report_accept first. */
bool sc_fails(const symcheck_report *report, const sc_finding *finding);
/* All that do, once the policy and the baseline are applied. */
sc_findings sc_failures(sc_arena *arena, const symcheck_report *report);
/* Those that the policy does not accept. */
size_t sc_report_count(const symcheck_report *report, symcheck_severity severity);
symcheck_status sc_report_status(const symcheck_report *report);

/* group.c: One cause is one finding, however many files or machines it breaks. */
/* Joins the findings of each group, and puts errors first. A policy must have seen them before: what it has
 * accepted is never joined with what it has not. */
sc_findings sc_group_findings(sc_arena *arena, sc_findings findings);

/* prose.c: Makes a finding's sentences from its cause and its facts, once policy and grouping are done. */
void sc_write_prose(sc_finding *finding, sc_audience audience);

/* template.c: The templates that a cause's prose is made from.
 *   {name}          a fact, or {subject}; of a list, the first four items
 *   {name:STYLE}    base, its file name; sh, shell words; path, one shell word a:b; ps, a;b for PowerShell;
 *                   chain, a -> b; arrows, a → b; all, a, b; each, a line each; lines, eight of them,
 * indented {name#symbol}   "3 symbols"                 {name|it|them}   by the list's length
 *   {?name}         nothing, if it is there     {--prefix}       that option, as the reader sets it
 *   a||b            the first that has its facts                 [[a||b]]   the same, or else nothing
 * Line breaks in facts are escaped. The result is NULL if a fact is lacking, or the template is NULL. */
const char *sc_fill_template(const char *template, const sc_finding *finding, sc_audience audience);
