/* Machines of which only the driver and the GPUs are known: a list of drivers, or a fleet as a table. */
#pragma once

#include "gpu/driver.h"

typedef struct sc_stated_node {
    const char *name;
    sc_driver driver;
} sc_stated_node;
typedef SC_VEC(sc_stated_node) sc_stated_nodes;

/* Each adds to `nodes`, and returns NULL or what is wrong. */
const char *sc_add_drivers(sc_arena *arena, const char *list, sc_stated_nodes *nodes);
const char *sc_add_node_table(sc_arena *arena, sc_bytes text, sc_stated_nodes *nodes);
/* By its name, or else by its first line. */
bool sc_is_node_table(sc_arena *arena, const char *path, sc_bytes text);
