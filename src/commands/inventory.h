/* The files that a scan has to look at. */
#pragma once

#include "loader/loader.h"
#include "report/report.h"

#include <symcheck/symcheck.h>

typedef struct sc_item {
    sc_place place;
    const char *name;          /* to show */
    sc_place site;             /* the Python site or the wheel that holds it; the tree is NULL if none does */
    const sc_places *siblings; /* the directories in which its package has libraries; may be NULL */
    bool is_link;
} sc_item;
typedef SC_VEC(sc_item) sc_items;

/* Adds each file under the path that may be ELF, or is named like a library. */
void sc_take_inventory(symcheck_report *report, sc_place place, const char *name, sc_items *items);
void sc_take_wheel(symcheck_report *report, const char *name, sc_bytes bytes, sc_items *items);
/* Reads only its first bytes. */
bool sc_may_be_elf(sc_arena *arena, sc_place place);
