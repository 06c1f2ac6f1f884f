/* A snapshot as a flat list of what machines may differ in. */
#pragma once

#include "core/base/map.h"
#include "core/base/value.h"

/* One part of a snapshot, such as its packages. */
typedef struct sc_traits {
    sc_map values;    /* "packages: torch" to "2.9.0" */
    bool is_complete; /* what it does not list is absent, and not just unknown */
} sc_traits;
typedef SC_VEC(sc_traits) sc_trait_groups;

/* The same groups for every snapshot, with what can change a result first. The files come last. */
sc_trait_groups sc_traits_of(sc_arena *arena, const sc_value *snapshot);
#define SC_FILE_TRAIT "file: "
