/* The load graph: what loads what, and how surely. Failure travels up it, and reach travels down. It does not
 * depend on the GPU or the driver. */
#pragma once

#include "environment/imports/summary.h"
#include "environment/model/model.h"

typedef struct sc_load_node sc_load_node;
typedef SC_VEC(sc_load_node *) sc_load_nodes;
typedef struct sc_python_module sc_python_module;
typedef SC_VEC(sc_python_module *) sc_python_modules;
typedef struct sc_graph_package sc_graph_package;
typedef SC_VEC(sc_graph_package *) sc_graph_packages;

typedef struct sc_edge {
    sc_load_node *from, *to;
    sc_reach reach;  /* the most that it passes down; for one of several, unless they all fail */
    unsigned passes; /* of one of several: the exceptions that end the choice at once */
    bool is_one_of, is_guessed;
} sc_edge;

/* A package, a module or a file; or else a function, a block of code or a choice, which has no name. */
struct sc_load_node {
    const char *name;
    sc_graph_package *package;
    sc_python_module *module;
    sc_native_file *file;
    sc_python_module *home; /* of a module or a function: whose source gives it its edges */
    sc_python_block *function;
    SC_VEC(sc_edge *) edges, users;
    unsigned ways;   /* it fails once this many of its edges that are "one of" have */
    unsigned raises; /* then; 0 for the same exception */
    unsigned fault;  /* the exception that it raises by itself; 0 if it is sound */
    sc_reach root;   /* above SC_UNREACHED, the walk down starts here */
    bool is_expanded, is_followed;

    /* Of a file. */
    bool is_passed_over; /* a build that is not taken where the source leaves the choice open */
    bool is_named;       /* by a string of its package */
    bool is_opened;      /* by a call that names it */
    bool is_preloaded;   /* the source that names it sets LD_PRELOAD */

    /* Worked out by sc_propagate. */
    bool is_guessed; /* a step on its path is */
    unsigned failure, failed_ways;
    sc_reach reach;
    const sc_load_node *via, *start; /* the last step and the first of its shortest path */
};

struct sc_graph_package {
    const sc_package *is;
    sc_load_node *node;
    sc_strings tops;                   /* its top modules */
    sc_load_nodes files;               /* its native ones */
    bool has_tops, has_public_modules; /* among the edges of its node */
    bool has_failing_file, has_lost_source, has_extension;

    /* Only with a failing file. */
    sc_python_modules naming;    /* the modules that may import or name such a file */
    sc_load_nodes unnamed_opens; /* calls of which the source does not show what they open */
    bool has_code, none_loads;
    bool waits; /* its own imports cannot fail, so it is followed only for the sake of its users */
};

struct sc_python_module {
    const char *name;
    sc_load_node *node;
    sc_strings directories;    /* of a package */
    const char *path;          /* of its source; may be NULL, like the next four */
    sc_load_node *file;        /* an extension, or source that is lost */
    sc_load_node *passed_over; /* one of those that cannot be used, so that Python takes something else */
    const sc_python_source *source;
    sc_graph_package *owner;
    bool is_guarded; /* the __init__.py above it expects its import to fail */
    bool is_queued;
    bool is_imported; /* by a statement that has been read */
    bool is_naming;   /* so all its code has edges, and not only what its import runs */
};

/* One environment's part of the graph. */
typedef struct sc_graph_builder {
    sc_arena *arena;
    struct sc_graph *graph;
    const sc_model *model;
    const sc_environment *environment;
    sc_python_platform platform;
    sc_strings path;
    sc_graph_packages packages;
    sc_map by_directory;  /* of a package, to its sc_graph_package */
    sc_map owners;        /* the name of a top module, to the same */
    sc_map mounts;        /* a module's name to its path, for editable packages */
    sc_map directories;   /* path to a map of the modules in it */
    sc_map modules;       /* by name */
    sc_map files_in;      /* a directory to the nodes of the files in it */
    sc_map followed;      /* the top-level names that are worth following */
    sc_load_nodes absent; /* libraries of the system that its source opens */
    /* Imports and calls that found no module, which they may once more packages are followed. */
    SC_VEC(struct sc_deferred_use {
        sc_python_module *module;
        sc_load_node *node;
        const sc_use *use;
    }) deferred;
    bool follows_all, has_gone_files;
    bool checks_system; /* all the packages were selected, and they are for Linux */
} sc_graph_builder;

typedef struct sc_graph {
    sc_arena *arena;
    sc_load_nodes nodes, files;
    SC_VEC(sc_graph_builder *) builders;
    sc_map *always_loaded; /* NULL until it is asked for */
} sc_graph;

/* loads.c: Puts the rest together. */
/* Builds the model's graph, and sets each file's `use`. The model gains a file for each library of the system
 * that Python code opens in vain, and its report gains what else the graph shows. */
void sc_build_graph(sc_model *model);
/* All that a root always loads: files by sc_address_key of their `file`, and packages by their directory.
 * That takes far more source than the failing files do, so it is read on the first call. */
const sc_map *sc_always_loaded(sc_graph *graph);

/* graph.c */
sc_load_node *sc_add_node(sc_graph *graph, sc_load_node node);
sc_edge *sc_add_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach);
/* An edge for which a name, or a string that looks like one, is the only evidence. */
sc_edge *sc_guess_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach);
/* May be called again after the graph has grown. */
void sc_propagate(sc_graph *graph);
/* Whether a failure at its end could come back up the edge. */
bool sc_may_pass_failure(const sc_edge *edge);
/* All that leads to the file along such edges, up to the first packages and the first modules but its own. */
sc_load_nodes sc_users_of_file(sc_arena *arena, sc_load_node *file, bool (*takes)(const sc_edge *edge));

/* modules.c: Finds a module along sys.path. */
void sc_add_to_directory(sc_graph_builder *builder, sc_load_node *file);
/* NULL if there is none, or its package is not followed. */
sc_python_module *sc_find_module(sc_graph_builder *builder, const char *name);
/* The same, or else the nearest above it. A package may make a module while it runs, as six.moves. */
sc_python_module *sc_nearest_module(sc_graph_builder *builder, const char *name);
sc_python_modules sc_submodules(sc_graph_builder *builder, const sc_python_module *package);
/* Reads the source of each that has none yet, on all cores. */
void sc_read_modules(sc_graph_builder *builder, sc_python_modules modules);

/* code.c: Turns source into edges. */
/* Adds those of a module that has been read, or of a function, and follows none. */
void sc_add_code(sc_graph_builder *builder, sc_load_node *node);
/* Adds the edges of all that these nodes lead to: along the edges that say "always" if `least` is SC_ALWAYS,
 * and else along all that could pass a failure up. */
void sc_follow(sc_graph_builder *builder, sc_load_nodes nodes, sc_reach least);
void sc_add_deferred_uses(sc_graph_builder *builder);

/* opens.c: Files that are loaded by a name in a string: by ctypes, by importlib, or by a native file. */
void sc_add_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                 const sc_use *use);
/* Adds what the strings of the package and of its binaries tell of its failing files. */
void sc_add_mentions(sc_graph_builder *builder, sc_graph_package *package);
void sc_connect_unnamed_opens(sc_graph_builder *builder, sc_graph_package *package);

/* system.c: Libraries of the system that Python code opens by their bare names. */
/* Each adds an edge to one that the system does not have. `name` may be NULL. */
void sc_add_system_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                        const char *name);
void sc_add_system_lookups(sc_graph_builder *builder);

/* builds.c: Packages that hold one library in several builds. */
/* Says that only one of these files is loaded, and passes over those that it will not be. */
void sc_choose_among(sc_load_nodes builds);
/* Does so for the files whose names show them to be builds of one library. */
void sc_choose_by_names(sc_graph_builder *builder);

/* references.c: Most modules do not refer to a failing file, and a look for its name spares the parser. */
/* Marks as `is_naming` the modules that hold one of the words, or all with no words. */
void sc_find_naming(sc_graph_builder *builder, sc_graph_package *package, sc_strings words);
/* Reads those of each package, and adds the edges of all their code. */
void sc_read_naming(sc_graph_builder *builder, sc_graph_packages packages);
/* Does both for the failing files of these packages, and sets their `waits`. */
void sc_read_references(sc_graph_builder *builder, sc_graph_packages failing);
/* Whether a package that requires this one may import a module of it that fails. */
bool sc_may_fail_for_users(sc_graph_builder *builder, const sc_graph_package *package);

/* roots.c: Where the graph starts: at files, at packages, or at the modules that the user has named. */
/* How the user comes to load a file without Python: by naming it, or by starting it. */
sc_reach sc_reach_from_outside(const sc_model *model, const sc_native_file *file);
void sc_mark_followed(sc_graph_builder *builder, sc_graph_package *package);
/* Adds the edges from these packages to their modules, public ones too, and follows them. */
void sc_follow_packages(sc_graph_builder *builder, sc_graph_packages packages);
/* Follows the roots through the packages that may lead to one of `failing`. */
void sc_follow_roots_to(sc_graph_builder *builder, sc_graph_packages failing);
/* Follows the roots through the packages that are marked. */
void sc_follow_roots(sc_graph_builder *builder, sc_reach least);
