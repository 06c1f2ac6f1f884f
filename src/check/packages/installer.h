/* Commands that change an environment or a system, for the installer that made it. Each can be pasted into
 * any shell. */
#pragma once

#include "check/packages/installed.h"

/* In the prefix of an environment that was only made to try a file of requirements: that file's name. */
#define SC_MADE_FROM ".symcheck-made-from"
/* In a printed `symcheck fix`, what it must find follows these words. */
#define SC_LOOKS_FOR "it looks for "

typedef enum { SC_BY_PIP, SC_BY_UV, SC_BY_CONDA } sc_installer;

sc_installer sc_installer_of(sc_arena *arena, const sc_package *package);
/* The program that made a conda environment, and its options for channels. */
sc_strings sc_conda_words(sc_arena *arena, sc_place prefix);
/* The text of its direct_url.json, which says that no index brought it (PEP 610); or NULL. */
const char *sc_direct_url(sc_arena *arena, const sc_package *package);
/* "name==version" */
const char *sc_pinned(sc_arena *arena, const sc_package *package, const char *version);

typedef enum { SC_ADD, SC_REINSTALL, SC_UNINSTALL } sc_action;
typedef struct sc_installing {
    sc_installer installer;
    sc_place prefix; /* its path may be NULL */
} sc_installing;
const char *sc_command_in(sc_arena *arena, sc_installing where, sc_action what, sc_strings words);

/* In each of these, `beside` is a package of the environment. Where the install would break a requirement of
 * an installed package, this one gives the next in its place. */
const char *sc_install_command(sc_arena *arena, const sc_package *beside, sc_strings requirements);
/* For where no release is known to fit: `symcheck fix`, with a comment. */
const char *sc_search_command(sc_arena *arena, const sc_package *beside, const char *what_must_hold);
/* The same as the first, from an index, which may be NULL. */
const char *sc_index_command(sc_arena *arena, const sc_package *beside, sc_strings requirements,
                             const char *index);
/* It was installed only to try a file of requirements. */
bool sc_is_only_tried(sc_arena *arena, const sc_package *package);
/* Writes their files again, and changes no other package. */
const char *sc_reinstall_command(sc_arena *arena, const sc_package *beside, sc_strings requirements);
/* The same, for the package as it is. */
const char *sc_restore_command(sc_arena *arena, const sc_package *package);
/* Removes a package that has overwritten another's files, and puts those back. */
const char *sc_overwrite_fix(sc_arena *arena, const sc_package *winner, const sc_package *victim);

/* For apt, dnf, zypper or apk, whichever the tree has. */
const char *sc_system_command(sc_arena *arena, sc_tree *tree, sc_strings debian_names);
/* For a library of a row of tables/outside_libraries.json. The prefix's path may be NULL. */
const char *sc_library_command(sc_arena *arena, sc_place prefix, const char *soname, const sc_value *row);
