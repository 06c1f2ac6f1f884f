/* What a command has chosen to look at. Commands differ in this, and in what they print. */
#pragma once

#include "check/target/target.h"
#include "core/report/report.h"

typedef struct sc_item {
    sc_place place;
    const char *name; /* to show */
    sc_place site;    /* the Python site or the wheel that holds it; the tree is NULL if none does */
    bool is_link;
    bool is_named;             /* by the user, so it is meant to load */
    bool is_gone;              /* a package's record lists it, and it is not there */
    bool is_of_python;         /* a virtual environment's interpreter, or one of its own extensions */
    const sc_package *package; /* if it was selected from that one's record */
} sc_item;
typedef SC_VEC(sc_item) sc_items;

typedef struct sc_selection {
    sc_strings excluded; /* patterns */
    sc_items items;
    sc_items directories;    /* that were walked */
    sc_items sites;          /* the Python sites among those, or below them */
    sc_items conda_prefixes; /* likewise */
    sc_map sources;          /* a directory that was walked, to a map of the names of its Python files */
    /* For the doctor: each package of these sites that uses a GPU, with all that it requires. */
    sc_places gpu_sites;
    sc_map *models; /* NULL, unless it will be judged for many GPUs and drivers; see commands/rules.c */
    struct sc_wheel_sites *wheels; /* NULL until one is met */
} sc_selection;

/* Whether a pattern leaves the item out, which the report then says. `top` is the name of the directory that
 * it was found under. */
bool sc_is_excluded(symcheck_report *report, sc_strings patterns, const char *top, const sc_item *item);
