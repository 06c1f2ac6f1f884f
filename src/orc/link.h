/* The ORC link of a resolution: as a check, which runs nothing, or as a load. */
#pragma once

#include "orc/isolate.h"
#include "report/report.h"
#include "resolve/resolve.h"

#include <symcheck/symcheck.h>

typedef struct sc_link_options {
    sc_isolation isolation;
    const char *left_out; /* why no link is wanted, or NULL */
} sc_link_options;

/* `options` must outlive the compiler. */
sc_compiler sc_orc_compiler(const sc_link_options *options);

/* Adds findings, and tells each module of the report what became of its link. */
void sc_link_check(symcheck_report *report, const sc_resolution *resolution, const sc_link_options *options);
/* `errors` is what sc_jit_link returned. */
void sc_report_link_failure(symcheck_report *report, const sc_resolution *resolution, const char *errors);
/* The thread-local variables that the unit's code uses. */
sc_strings sc_thread_locals(sc_arena *arena, sc_unit *unit);

struct symcheck_loaded {
    sc_arena arena;
    sc_map addresses;         /* of what the objects define */
    SC_VEC(void *) libraries; /* dlopen's handles, to look other names up in */
    SC_VEC(void (*)(void)) finalizers;
    void *atexit_owner;
};

/* For a resolution without errors. NULL if the report has gained one. */
symcheck_loaded *sc_load(symcheck_report *report, const sc_resolution *resolution);
