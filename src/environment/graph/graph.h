/* The load graph: what loads what, and how surely. Failure travels up it, and reach travels down. */
#pragma once

#include "core/report/finding.h"
#include "environment/model/model.h"

/* An edge that passes any reach down, and failure up. */
#define SC_ALWAYS SC_BY_ROOT

typedef enum { SC_PACKAGE_NODE, SC_MODULE_NODE, SC_FILE_NODE, SC_BLOCK_NODE } sc_node_kind;

typedef struct sc_load_node sc_load_node;
typedef SC_VEC(sc_load_node *) sc_load_nodes;

typedef struct sc_edge {
    sc_load_node *from, *to;
    sc_reach reach; /* the most that it passes down; for one of several, unless they all fail */
    bool is_one_of, is_guessed;
} sc_edge;
typedef SC_VEC(sc_edge *) sc_edges;

struct sc_load_node {
    sc_node_kind kind;
    const char *name; /* NULL for a block of code, or a choice */
    void *subject;    /* the builder's own */
    bool is_followed; /* likewise */
    sc_edges edges, users;
    unsigned ways;           /* it fails once this many of its edges that are "one of" have */
    unsigned passes, raises; /* of a `try`: the exceptions that it lets through; and what it raises, or 0 */
    unsigned fault;          /* the exception that it raises by itself; 0 if it is sound */
    sc_reach root;           /* above SC_UNREACHED, the walk down starts here */
    bool is_passed_over;     /* a build that is not taken where the source leaves the choice open */

    /* Worked out by sc_propagate. */
    unsigned failure, failed_ways;
    sc_reach reach;
    bool is_guessed;                 /* a step on its path is */
    const sc_load_node *via, *start; /* the last step and the first of its shortest path */
};

typedef struct sc_graph {
    sc_arena *arena;
    sc_load_nodes nodes;
} sc_graph;

sc_load_node *sc_add_node(sc_graph *graph, sc_node_kind kind, const char *name, void *subject);
sc_edge *sc_add_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach);
/* An edge for which a name, or a string that looks like one, is the only evidence. */
sc_edge *sc_guess_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach);
/* May be called again after the graph has grown. */
void sc_propagate(sc_graph *graph);
/* The nodes from a root down to this one, or the last `most` of them. */
sc_load_nodes sc_path_to(sc_arena *arena, const sc_load_node *node, size_t most);

/* loads.c: How each native file of a model comes to be loaded. It does not depend on the GPU or the driver.
 */
/* Builds the model's graph, and sets each file's `use`. The model gains a file for each library of the system
 * that Python code opens in vain, and its report gains what else the graph shows. */
void sc_build_graph(sc_model *model);
/* All that a root always loads: files by sc_address_key of their `file`, and packages by their directory.
 * That takes far more source than the failing files do, so it is read on the first call. */
const sc_map *sc_always_loaded(struct sc_load_graph *all);
