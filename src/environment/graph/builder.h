/* What the parts that build the load graph share.
 *
 *   modules.c    finds a module along sys.path      code.c     turns its source into edges
 *   opens.c      ctypes, and computed imports       roots.c    packages, and their public modules
 *   builds.c     the choice among builds            system.c   the system's libraries, opened by name
 *   references.c how little must be read            loads.c    puts those together */
#pragma once

#include "environment/graph/graph.h"
#include "environment/imports/summary.h"
#include "environment/model/model.h"

/* The subject of a file's node. */
typedef struct sc_file_load {
    sc_native_file *file;
    sc_load_node *node;
    bool fails;
    bool is_named;     /* by a string of its package */
    bool is_opened;    /* by a call that names it */
    bool is_preloaded; /* the source that names it sets LD_PRELOAD */
} sc_file_load;
typedef SC_VEC(sc_file_load *) sc_file_loads;

typedef struct sc_python_module sc_python_module;
typedef SC_VEC(sc_python_module *) sc_python_modules;

/* The subject of a package's node. */
typedef struct sc_graph_package {
    const sc_package *is;
    sc_load_node *node;
    sc_strings tops; /* its top modules */
    sc_file_loads files;
    bool has_tops, has_public_modules; /* among the edges of its node */
    bool has_failing_file;

    /* Only with a failing file. */
    sc_python_modules naming;    /* the modules that may import or name such a file */
    sc_load_nodes unnamed_opens; /* calls of which the source does not show what they open */
    bool has_code, none_loads;
    bool waits; /* its own imports cannot fail, so it is followed only for the sake of its users */
} sc_graph_package;
typedef SC_VEC(sc_graph_package *) sc_graph_packages;

struct sc_python_module {
    const char *name;
    sc_load_node *node;
    sc_strings directories; /* of a package */
    const char *path;       /* of its source; may be NULL, like the next four */
    sc_file_load *extension;
    sc_file_load *passed_over; /* an extension that cannot be used, so that the source is imported */
    const sc_python_source *source;
    sc_graph_package *owner;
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

/* One environment's part of the graph. */
typedef struct sc_graph_builder {
    sc_arena *arena;
    sc_graph *graph;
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
    sc_map functions;     /* the address of a block to its node */
    sc_map loads_in;      /* a directory to the sc_file_loads of the native files in it */
    sc_map followed;      /* the top-level names that are worth following */
    sc_file_loads absent; /* libraries of the system that its source opens */
    /* Imports and calls that found no module, which they may once more packages are followed. */
    SC_VEC(struct sc_deferred_use {
        sc_python_module *module;
        sc_load_node *node;
        const sc_use *use;
    }) deferred;
    bool follows_all, has_gone_files, reads_references;
    bool checks_system; /* all the packages were selected, and they are for Linux */
} sc_graph_builder;

/* modules.c */
void sc_add_native_file(sc_graph_builder *builder, sc_file_load *load);
/* NULL if there is none, or its package is not followed. */
sc_python_module *sc_find_module(sc_graph_builder *builder, const char *name);
sc_python_modules sc_submodules(sc_graph_builder *builder, const sc_python_module *package);
/* Reads the source of each that has none yet, on all cores. */
void sc_read_modules(sc_graph_builder *builder, sc_python_modules modules);

/* code.c */
/* Adds the edges of all that these nodes lead to: along the edges that say "always" if `least` is SC_ALWAYS,
 * and else along all that could pass a failure up. */
void sc_follow(sc_graph_builder *builder, sc_load_nodes nodes, sc_reach least);
void sc_add_deferred_uses(sc_graph_builder *builder);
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
void sc_add_mentions(sc_graph_builder *builder, sc_graph_package *package);
void sc_connect_unnamed_opens(sc_graph_builder *builder, sc_graph_package *package);

/* system.c. Each adds an edge to a library that the system does not have. `name` may be NULL. */
void sc_add_system_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                        const char *name);
void sc_add_system_lookups(sc_graph_builder *builder);

/* builds.c */
/* Says that only one of these files is loaded, and passes over those that it will not be. */
void sc_choose_among(sc_file_loads builds);
/* Does so for the files whose names show them to be builds of one library. */
void sc_choose_by_names(sc_graph_builder *builder);

/* references.c. Most modules do not refer to a failing file, and a look for its name spares them the parser.
 */
/* Reads the modules that hold one of the words, or all with no words, and adds the edges of all their code.
 */
void sc_read_sources(sc_graph_builder *builder, sc_graph_package *package, sc_strings words);
/* The same for those that refer to a failing file. */
void sc_read_references(sc_graph_builder *builder, sc_graph_package *package);
/* Whether those edges leave it open that one of the package's modules fails when it is imported. */
bool sc_may_fail_at_import(sc_graph_builder *builder, sc_graph_package *package);
/* Whether a package that requires this one may import a module of it that fails. */
bool sc_may_fail_for_users(sc_graph_builder *builder, const sc_graph_package *package);

/* roots.c */
/* How the user comes to load a file without Python: by naming it, or by starting it. */
sc_reach sc_reach_from_outside(const sc_model *model, const sc_native_file *file);
void sc_mark_followed(sc_graph_builder *builder, sc_graph_package *package);
/* Adds the edges from these packages to their modules, public ones too, and follows them. */
void sc_follow_packages(sc_graph_builder *builder, sc_graph_packages packages);
/* Follows the roots through the packages that may lead to one of `failing`. */
void sc_follow_roots_to(sc_graph_builder *builder, sc_graph_packages failing);
/* Follows the roots through the packages that are marked. */
void sc_follow_roots(sc_graph_builder *builder, sc_reach least);
/* The module that `--import` names, or the nearest above it; NULL if there is none. */
sc_python_module *sc_module_to_import(sc_graph_builder *builder, const char *name);
