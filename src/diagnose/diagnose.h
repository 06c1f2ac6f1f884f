/* Turns a resolution into findings. The search for a cause runs only after a failure. */
#pragma once

#include "report/report.h"
#include "resolve/resolve.h"

#define SC_HOST_ORIGIN "host"
#define SC_NOT_FOUND "was not found"

typedef struct sc_missing {
    sc_name name;
    const sc_library *from; /* the library that its version ties it to */
    const char *via;
    bool at_call;
} sc_missing;

/* The names that one file lacks. Each cause claims those that it explains. */
typedef struct sc_miss {
    const char *subject;
    const sc_library *needer; /* NULL for objects */
    const sc_opening *opening;
    SC_VEC(sc_missing) names;
} sc_miss;

typedef struct sc_fix {
    const char *text; /* NULL if the change did not help */
    const char *checked;
} sc_fix;

typedef struct sc_diagnosis sc_diagnosis;
struct sc_diagnosis {
    symcheck_report *report;
    sc_arena *arena;
    sc_resolution *resolution;
    const char *home;
    /* What the layers above know. Each may be NULL. */
    void (*claim_known)(sc_diagnosis *diagnosis, sc_miss *miss);
    void (*amend_library)(sc_diagnosis *diagnosis, const char *name, sc_finding *finding);
    sc_places (*known_directories)(sc_diagnosis *diagnosis);
    void *context;

    sc_fix path_fix; /* the last search path that was seen to work */
    bool searched_shown;
    sc_map told;
};

/* Adds the modules, their needs and the search path to the report. */
void sc_report_bindings(symcheck_report *report, sc_resolution *resolution);
void sc_diagnose(sc_diagnosis *diagnosis);
void sc_check_entry_points(symcheck_report *report, sc_modules modules, const char *const *entries);
/* Adds the section "why": every place that was looked at for the symbol. */
void sc_trace(symcheck_report *report, sc_resolution *resolution, const char *symbol);

/* For causes. */

/* Takes the names out of the miss, and reports them as unresolved. */
sc_finding *sc_claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const char *cause);
/* Those of the missing names that the file, a library or an archive, defines. */
sc_strings sc_defined_in(sc_arena *arena, const sc_miss *miss, const sc_file *file);
void sc_set_fix(sc_finding *finding, sc_fix fix, const char *otherwise);
/* "it", or "them" for several. */
const char *sc_them(size_t count);
/* Directories where a library that was left out is likely to be. */
sc_places sc_nearby_directories(sc_diagnosis *diagnosis);

/* Each fix resolves again with its change, and holds only if `cured` fail no more and nothing new does. */

enum { SC_KEEP_IDLE = 1 }; /* keep entries that met no need here */
/* The search path with these files first, less its broken entries and those of the same name. */
sc_fix sc_fix_search_path(sc_diagnosis *diagnosis, sc_places files, const char *variable, unsigned how,
                          sc_strings cured);
/* The search path with each broken entry replaced by what it meant, or left out. */
sc_fix sc_fix_entries(sc_diagnosis *diagnosis);
/* Makes the loader take `good`. `bad` is the copy that it takes now, or NULL. */
sc_fix sc_fix_loader(sc_diagnosis *diagnosis, const sc_candidate *bad, sc_place good, sc_strings cured);
/* Other usable files of a library's name, along the loader's paths and nearby. */
sc_places sc_other_copies(sc_diagnosis *diagnosis, const sc_library *needer, const char *name,
                          const sc_file *loaded);

/* The parts of sc_diagnose. */

void sc_explain_miss(sc_diagnosis *diagnosis, sc_miss *miss);
void sc_claim_lookalikes(sc_diagnosis *diagnosis, sc_miss *miss);
void sc_report_faults(sc_diagnosis *diagnosis, const sc_opening *opening);
void sc_report_sources(sc_diagnosis *diagnosis);

/* "a.so -> libb.so", from the file that was opened down to this one. */
const char *sc_chain(sc_arena *arena, const sc_library *library);
/* Why the loader does not bind a name that the file has in some form; NULL if it has none. */
const char *sc_why_unbound(sc_arena *arena, const sc_file *file, const sc_name *name);
