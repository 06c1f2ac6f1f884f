/* What the parts that build an environment's load graph share.
 *
 *   modules.c    finds a module along sys.path      code.c     turns its source into edges
 *   opens.c      ctypes, and computed imports       roots.c    packages, and their public modules
 *   references.c how little must be read            loads.c    puts those together */
#pragma once

#include "environment/graph/file_load.h"
#include "environment/imports/source.h"

typedef struct sc_python_module sc_python_module;
typedef SC_VEC(sc_python_module *) sc_python_modules;

/* A package that has a file with a fault. */
typedef struct sc_suspect {
    const sc_package *package;
    SC_VEC(sc_file_load *) files;
    sc_python_modules naming;    /* the modules that may import or name such a file */
    sc_load_nodes unnamed_opens; /* calls of which the source does not show what they open */
    bool has_code, none_loads;
    bool waits; /* its own imports cannot fail, so it is followed only for the sake of its users */
} sc_suspect;

struct sc_python_module {
    const char *name;
    sc_load_node *node;
    sc_strings directories; /* of a package */
    const char *path;       /* of its source; may be NULL, like the next four */
    sc_file_load *extension;
    sc_file_load *passed_over; /* an extension that cannot be used, so that the source is imported */
    const sc_python_source *source;
    sc_suspect *suspect;
    bool is_guarded; /* the __init__.py above it expects its import to fail */
    bool is_queued;
    bool is_imported; /* by a statement that has been read */
};

/* The subject of a module's node and of a function's. */
typedef struct sc_code_node {
    sc_python_module *module;
    const sc_python_block *block; /* NULL for the module */
    bool is_expanded;
} sc_code_node;

typedef struct sc_graph_builder {
    sc_arena *arena;
    sc_graph graph;
    const sc_model *model;
    const sc_environment *environment;
    sc_python_platform platform;
    sc_strings path;
    sc_map mounts;      /* a module's name to its path, for editable packages */
    sc_map directories; /* path to a map of the modules in it */
    sc_map modules;     /* by name */
    sc_map functions;   /* the address of a block to its node */
    sc_map loads_in;    /* a directory to the sc_file_load of each native file in it */
    sc_map relevant;    /* the top-level names that are worth following */
    sc_map suspects;    /* by the name of each of their top modules */
    sc_map packages;    /* the directory of a package to its node */
    /* Imports that found no module, which they may once more packages are relevant. */
    SC_VEC(struct sc_deferred_import {
        sc_python_module *module;
        sc_load_node *node;
        const sc_use *use;
        sc_reach reach;
    }) deferred;
    bool follows_all, has_gone_files;
} sc_graph_builder;

/* modules.c */
void sc_add_native_file(sc_graph_builder *builder, sc_file_load *load);
/* NULL if there is none, or it is not relevant. */
sc_python_module *sc_find_module(sc_graph_builder *builder, const char *name);
sc_python_modules sc_submodules(sc_graph_builder *builder, const sc_python_module *package);
/* Reads the source of each that has none yet, on all cores. */
void sc_read_modules(sc_graph_builder *builder, sc_python_modules modules);

/* code.c */
/* Adds the edges of all that may run when these are loaded, and so on. */
void sc_follow(sc_graph_builder *builder, sc_load_nodes nodes);
void sc_add_deferred_imports(sc_graph_builder *builder);
/* Whether a failure at its end could come back up the edge. */
bool sc_may_pass_failure(const sc_edge *edge);
/* Whether the module may open the file while it is imported, other than by an import. */
bool sc_opens_at_import(sc_arena *arena, const sc_python_module *module, const sc_load_node *file);
/* Adds the edges of all the module's code, and follows none. */
void sc_expand_whole(sc_graph_builder *builder, sc_python_module *module);

/* opens.c */
void sc_add_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                 const sc_use *use, bool is_in_loop);
/* Adds what the strings of the package and of its binaries tell of its failing files. */
void sc_add_mentions(sc_graph_builder *builder, sc_suspect *suspect);
bool sc_lacks_only_outside(const sc_native_file *file);
void sc_connect_unnamed_opens(sc_graph_builder *builder, sc_suspect *suspect);
