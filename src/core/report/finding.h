/* A finding is data: a cause, an effect, a subject, and named facts. No check writes a sentence. Each cause
 * has templates, from which report/prose.c makes the text once policy and grouping are done. */
#pragma once

#include "core/base/text.h"
#include "core/report/codes.h"

#include <symcheck/symcheck.h>

/* One way in which something fails. Each is a constant that the build makes from a causes.json. */
typedef struct sc_cause {
    const char *id; /* "cause_id" in JSON; it never changes its meaning */
    sc_code code;
    const char *message, *cause, *fix;
    const char *details; /* one template a line */
} sc_cause;

/* A text or a list. In JSON it is a member of the finding, unless its name starts with an underscore. */
typedef struct sc_fact {
    const char *name;
    const char *text;
    sc_strings list;
} sc_fact;
typedef SC_VEC(sc_fact) sc_facts;

/* A place in which symbols or a library were looked for. */
typedef struct sc_searched {
    symcheck_searched shown; /* the status is NULL for a directory in which the loader looked */
    bool of_host;
    bool absent;
} sc_searched;
typedef SC_VEC(sc_searched) sc_searched_places;

/* Who reads the prose: each is told how to set an option in their own terms. */
typedef enum { SC_C_CALLER, SC_COMMAND_USER, SC_PYTHON_CALLER } sc_audience;

/* What kind of fault a finding tells of. With the load graph, that decides how much it matters. */
typedef enum sc_fault_type {
    SC_OWN_FAULT,         /* any other */
    SC_LACKS_OUTSIDE,     /* it needs what no installed package brings, such as FFmpeg */
    SC_PACKAGES_DISAGREE, /* it was built for another release of an installed package */
    SC_FILE_GONE,         /* a package's record lists the file, or one that it needs */
    SC_FILE_DAMAGED,
    SC_FOR_OTHER_PYTHON,
    SC_ONLY_WITH_DLOPEN, /* it would load at the start of a process */
    SC_NO_KERNELS,       /* none for this GPU */
    SC_FEW_KERNELS,      /* some of its fatbins do not run, and others do */
    SC_NEEDS_NEWER_CUDA,
    SC_NEEDS_PTX_COMPILED,
    SC_WHEN_USED,    /* it loads, and fails later in whatever uses it */
    SC_OF_GPU_PART,  /* its package imports, and cannot use the GPU */
    SC_ONLY_FOR_CPU, /* its package also comes in builds for a GPU */
    SC_OF_JIT,       /* what a JIT needs to compile or to launch */
    SC_REGARDLESS    /* of what loads the file */
} sc_fault_type;

/* What a fault does to its own subject. How much that matters is for sc_severity to say. */
typedef enum { SC_FAILS, SC_MAY_FAIL, SC_HARMLESS } sc_effect;

/* How a fault or an edge of the load graph is known, from the strongest to the weakest. */
typedef enum { SC_SEEN = -1, SC_READ, SC_GUESSED } sc_evidence;
const char *sc_evidence_name(sc_evidence evidence);

/* How a root comes to need a fault's subject, from the weakest to the strongest. */
typedef enum sc_reach {
    SC_UNREACHED,
    SC_FOR_OTHER_SETUP, /* it is one of several builds, and another is taken */
    SC_OPTIONAL,        /* its failure is caught */
    SC_ON_REQUEST,
    SC_POSSIBLY,      /* under a condition that cannot be read, or by one of a package's public modules */
    SC_BY_DEPENDENCY, /* whenever a package is imported that no root is sure to import */
    SC_BY_ROOT
} sc_reach;

typedef struct sc_finding {
    sc_arena *arena;
    sc_cause cause;
    sc_effect effect;
    const char *subject;
    sc_facts facts;
    sc_searched_places searched;
    const char *checked; /* a template for how the fix was tried; NULL if it was not */
    /* What the fault comes from, such as a package or a library; may be NULL. Faults of one cause and origin
     * are shown as one finding: the most severe, and then the one of the highest rank. */
    const char *origin;
    int rank;
    sc_fault_type fault;
    sc_evidence evidence;
    sc_reach reach;      /* by a root, until the judge says otherwise */
    bool lacks_required; /* a library of a package that its own package requires */
    unsigned needs_cuda; /* it holds for every driver below this CUDA version; 0 if it says nothing of that */
    /* The file or the package that is at fault; may be NULL. A finding that `yields` is left out if another
     * has the same culprit and is as severe. */
    const char *culprit;
    bool yields;
    const char *accepted; /* the policy's reason */

    struct sc_prose {
        symcheck_finding shown;
        sc_strings details;
        const char *checked;
    } prose;
} sc_finding;
typedef SC_VEC(sc_finding *) sc_findings;

/* A list of facts for the calls that take one: SC_FACTS({"library", path}, {"symbols", .list = names}) */
#define SC_FACTS(...) ((const sc_fact[]){__VA_ARGS__, {0}})

/* Each replaces the fact of its name. An empty fact is left out. `facts` may be NULL. */
void sc_add_facts(sc_finding *finding, const sc_fact *facts);
/* An empty one if the finding has none of that name. */
sc_fact sc_fact_of(const sc_finding *finding, const char *name);
/* A deep copy. */
sc_finding *sc_finding_copy(sc_arena *arena, const sc_finding *finding);
sc_searched_places sc_searched_copy(sc_arena *arena, sc_searched_places places);
/* A job or a trial has used the subject, with this effect. That overrules what was read of it. */
void sc_mark_seen(sc_finding *finding, sc_effect effect);
/* severity.c: the one place where a fault is given its severity. */
symcheck_severity sc_severity(const sc_finding *finding);
const char *sc_severity_name(symcheck_severity severity);
