/* What the rules that look for a cause share. They run only after a failure, in the order of diagnose.c. */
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

typedef struct sc_diagnosis {
    symcheck_report *report;
    sc_arena *arena;
    sc_setup *setup;
    sc_target *target;
    sc_resolution *resolution;
    const sc_search *search;
    const sc_loader *loader;
    sc_fix path_fix; /* the last search path that was seen to work */
    sc_map told;     /* so that each fault is reported once */
    bool is_alone;   /* `resolution` holds one module of many */
    sc_map listings; /* of nearby.c */
} sc_diagnosis;

sc_diagnosis sc_diagnosis_of(symcheck_report *report, sc_setup *setup, sc_resolution *resolution);
/* Whether this is the first time that it is asked about the pair. */
bool sc_is_news(sc_diagnosis *diagnosis, const char *what, const char *about);
/* Puts the fix in place of the cause's own, if it has a text. */
void sc_set_fix(sc_finding *finding, sc_fix fix);
/* Gives the finding a more exact cause, and the facts for that. */
void sc_set_cause(sc_finding *finding, const sc_cause *cause, const sc_fact *facts);
/* The name to show: the module's as the user gave it, or else the library's path. */
const char *sc_name_of_library(const sc_diagnosis *diagnosis, const sc_library *library);
/* Says when the loader's failure comes, and through which chain. */
void sc_describe_load(const sc_diagnosis *diagnosis, sc_finding *finding, const sc_library *needer,
                      bool at_call);
/* One list after the other, without the libraries that were not found. */
sc_libraries sc_both(sc_arena *arena, sc_libraries first, sc_libraries second);
/* The undefined symbols that are not weak. */
sc_strings sc_strong_needs(sc_arena *arena, const sc_dso *dso);

typedef struct sc_missing {
    sc_name name;
    const sc_library *from; /* the library that its version ties it to */
    const char *via;
    bool at_call;
    const struct sc_sought *sought; /* what lookalikes.c has found of it */
} sc_missing;

/* The names that one file lacks. Each rule claims those that it explains. */
typedef struct sc_miss {
    const char *subject;
    const sc_library *needer; /* NULL for objects */
    const sc_opening *opening;
    SC_VEC(sc_missing) names;
    sc_libraries libraries; /* those in its scope, and then the rest of the process */
} sc_miss;

/* Takes the names out of the miss, and reports them as unresolved. For no names it gives NULL. */
sc_finding *sc_claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const sc_cause *cause,
                     const sc_fact *facts);
/* Each file claims the names that it defines, if the modules do better with it in the search path. */
void sc_claim_for_files(sc_diagnosis *diagnosis, sc_miss *miss, sc_places files, const sc_cause *cause,
                        const sc_fact *facts);
/* The missing names that match one of the patterns. */
sc_strings sc_missing_like(sc_arena *arena, const sc_miss *miss, sc_strings patterns);
#define SC_ANY_NAME SC_STRINGS("*")
/* Those that the file, a library or an archive, defines. */
sc_strings sc_defined_in(sc_arena *arena, const sc_miss *miss, const sc_file *file);
