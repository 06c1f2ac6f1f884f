/* A Python environment: an interpreter, and all the sites of its sys.path. Each is worked out once. */
#pragma once

#include "check/target/target.h"

typedef struct sc_interpreter {
    sc_place place; /* its real path, which is NULL if there is none to read */
    const sc_file *file;
    const char *version; /* "3.11"; NULL if nothing says */
    const char *base;    /* the prefix of its standard library and its headers */
} sc_interpreter;

typedef struct sc_environment {
    sc_place site;      /* that it was found by */
    const char *prefix; /* NULL for a wheel, and for a directory of `pip install --target` */
    bool is_conda, is_virtual, is_windows;
    sc_places sites;
    sc_interpreter interpreter;
    const char *python; /* "3.11.7", or less; NULL if nothing says */
    /* Where its packages keep libraries that they load by their paths. */
    sc_places package_directories;
} sc_environment;

/* Those of a command. Threads may share them. */
sc_environments *sc_environments_new(sc_arena *arena);
/* The one that a site, or a wheel, belongs to. */
const sc_environment *sc_environment_of(sc_arena *arena, sc_target *target, sc_place site);
/* For what is slow to learn of the target's files. NULL if nothing was remembered. */
const char *sc_recall(const sc_target *target, const char *key);
/* Returns the copy that is kept. */
const char *sc_remember(sc_arena *arena, const sc_target *target, const char *key, const char *text);
/* A part of a file that each module of a command may ask for. */
typedef sc_bytes sc_part_reader(sc_arena *arena, sc_place file);
sc_bytes sc_read_once(sc_arena *arena, const sc_target *target, sc_place file, sc_part_reader *read);
/* sc_expand in the target's tree, for what is asked again for each GPU and driver. */
sc_strings sc_expand_once(sc_arena *arena, const sc_target *target, const char *directory,
                          const char *pattern);

/* The value of a key in lines of KEY=VALUE, as a pyvenv.cfg has them; or NULL. */
const char *sc_venv_setting(sc_arena *arena, const char *text, const char *key);
/* That of a prefix, or for a virtual environment that of its base. */
sc_interpreter sc_windows_interpreter(sc_arena *arena, const sc_target *target, sc_place prefix);
/* The one whose library directory holds the site, or the lib-dynload. */
sc_interpreter sc_interpreter_of_site(sc_arena *arena, const sc_target *target, sc_place site);
/* That of the target's sites. */
sc_interpreter sc_interpreter_of_target(sc_arena *arena, sc_target *target);
/* Adds the directories of tables/python_packages.json that the site has. */
void sc_add_package_directories(sc_arena *arena, sc_place site, sc_places *directories);

/* caches.c: What JITs leave on disk, by the "caches" of their profiles in docs/profiles.md. */
/* The row that the file belongs to, or NULL. */
const sc_value *sc_cache_of(sc_arena *arena, const sc_target *target, sc_place file);
/* Whether its owner would load the file. The others are steps on the way to it. */
bool sc_cache_loads(const sc_value *cache, const char *path);
/* The release that made the entry, if its path tells that this is not the installed one; else NULL. */
const char *sc_other_release_of_entry(sc_arena *arena, sc_target *target, const sc_value *cache,
                                      const char *path);

/* sites.c: sys.path as site.py makes it, without running Python. */
typedef struct sc_path_builder {
    sc_arena *arena;
    const sc_target *target; /* for its variables */
    sc_tree *tree;
    sc_strings sites;
} sc_path_builder;

/* site.addsitedir: the directory, and then each directory that a line of one of its .pth files names. */
void sc_add_site(sc_path_builder *builder, const char *path);
/* Each returns whether there is a site. `prefix` may be NULL. */
bool sc_add_prefix(sc_path_builder *builder, const char *prefix);
bool sc_add_sites_of_program(sc_path_builder *builder, const char *program);

/* The directories of PYTHONPATH, which come before every site. */
void sc_add_python_path(sc_path_builder *builder);
