/* What the rules that look for a cause share. They run only after a failure; diagnose.c runs them in order.
 */
#pragma once

#include "check/target/setup.h"
#include "core/report/report.h"

/* A fix that names a path. Its texts are templates, which use {fix_variable} and {fix_paths}. */
typedef struct sc_fix {
    const char *text;    /* NULL if the change did not help */
    const char *checked; /* NULL if something else fails even with it */
    const char *variable;
    sc_strings paths;
} sc_fix;

/* See nearby.c, which looks once. */
typedef struct sc_nearby {
    sc_places directories, files[2];
    bool listed;
} sc_nearby;

typedef struct sc_diagnosis {
    symcheck_report *report;
    sc_arena *arena;
    sc_setup *setup;
    sc_target *target;
    sc_resolution *resolution;
    sc_fix path_fix; /* the last search path that was seen to work */
    sc_map told;     /* so that each fault is reported once */
    bool searched_shown;
    bool is_alone; /* `resolution` holds one module of many */
    sc_nearby *nearby;
    sc_places installed_directories;
    /* Findings that are mended by whatever mends a library of the search path. */
    SC_VEC(struct sc_follower {
        sc_finding *finding;
        const sc_opening *opening;
    }) followers;
} sc_diagnosis;

sc_diagnosis sc_diagnosis_of(symcheck_report *report, sc_setup *setup, sc_resolution *resolution);
/* Whether this is the first time that it is asked about the pair. */
bool sc_is_news(sc_diagnosis *diagnosis, const char *what, const char *about);
/* Puts the fix in place of the cause's own, if it has a text. */
void sc_set_fix(sc_finding *finding, sc_fix fix);
/* The name to show: the module's as the user gave it, or else the library's path. */
const char *sc_name_of_library(const sc_diagnosis *diagnosis, const sc_library *library);
/* Says when the loader's failure comes, and through which chain. */
void sc_describe_load(const sc_diagnosis *diagnosis, sc_finding *finding, const sc_library *needer,
                      bool at_call);

typedef struct sc_missing {
    sc_name name;
    const sc_library *from; /* the library that its version ties it to */
    const char *via;
    bool at_call;
} sc_missing;

/* The names that one file lacks. Each rule claims those that it explains. */
typedef struct sc_miss {
    const char *subject;
    const sc_library *needer; /* NULL for objects */
    const sc_opening *opening;
    SC_VEC(sc_missing) names;
} sc_miss;

/* Takes the names out of the miss, and reports them as unresolved. */
sc_finding *sc_claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const sc_cause *cause,
                     const sc_fact *facts);
/* The undefined symbols that are not weak. */
sc_strings sc_strong_needs(sc_arena *arena, const sc_dso *dso);
sc_strings sc_missing_names(sc_arena *arena, const sc_miss *miss);
/* Those of the missing names that the file, a library or an archive, defines. */
sc_strings sc_defined_in(sc_arena *arena, const sc_miss *miss, const sc_file *file);
