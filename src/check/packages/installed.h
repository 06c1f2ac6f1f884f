/* Installed packages, of pip, conda and dpkg. */
#pragma once

#include "check/packages/requirement.h"
#include "core/base/value.h"
#include "core/fs/tree.h"

typedef enum { SC_PIP, SC_CONDA, SC_DPKG } sc_manager;

/* A line of a wheel's RECORD, which lists the files that it installed. */
typedef struct sc_record_row {
    const char *path;   /* from the site */
    const char *digest; /* SHA-256 in URL-safe base64; empty for another kind of hash, NULL for none */
    uint64_t size;
} sc_record_row;
typedef SC_VEC(sc_record_row) sc_record_rows;

/* Where an editable package keeps one of its modules. */
typedef struct sc_mount {
    const char *module, *path; /* the path has no suffix */
} sc_mount;
typedef SC_VEC(sc_mount) sc_mounts;

typedef struct sc_package {
    const char *name; /* for Python, in lower case with hyphens */
    const char *version;
    const char *site;      /* the site, the conda prefix, or "/" */
    const char *directory; /* its dist-info or egg-info, or the file that lists its files */
    sc_tree *tree;
    sc_manager manager;
    /* Filled in by packages/catalog.c. */
    const struct sc_catalog *catalog;
    sc_record_rows files;
    sc_requirements requirements;
    bool is_requested; /* its installer recorded that the user asked for it */
    bool is_editable;
    bool is_unreadable; /* its list of files is there, and cannot be read */
    sc_mounts mounts;
    bool is_root;                                  /* the user chose it; see packages/readers.h */
    SC_VEC(const struct sc_package *) required_by; /* also through an extra that nothing asks for */
} sc_package;
typedef SC_VEC(sc_package) sc_packages;

/* For SC_FACTS: the package that a finding is about, and the one that it does not fit. */
#define SC_PACKAGE_FACTS(of)                                                                                 \
    {"package", (of)->name},                                                                                 \
    {                                                                                                        \
        "package_version", (of)->version                                                                     \
    }
#define SC_OTHER_PACKAGE_FACTS(of)                                                                           \
    {"other_package", (of)->name},                                                                           \
    {                                                                                                        \
        "other_version", (of)->version                                                                       \
    }

/* By the names of their dist-info or egg-info. One that an earlier site shadows is left out. */
sc_packages sc_packages_in(sc_arena *arena, sc_tree *tree, sc_strings sites);
const sc_package *sc_package_named(sc_packages packages, const char *name);
/* Whether the row's "package", a pattern or a list of them, matches the name. */
bool sc_row_names(const sc_value *row, const char *package);
/* The one that a profile's row names with "package" and "versions", or NULL. */
const sc_package *sc_package_for(sc_arena *arena, sc_packages packages, const sc_value *row);
/* The value in the line "NAME: VALUE" of a package's description; empty if there is none. */
const char *sc_field_of(sc_arena *arena, const char *text, const char *name);
/* "torch 2.16.0" */
const char *sc_package_title(sc_arena *arena, const sc_package *package);
/* Its name and specifier, as an installer takes them. */
const char *sc_requirement_text(sc_arena *arena, const sc_requirement *requirement);
/* The site-packages directory that holds the path, or NULL. */
const char *sc_site_above(sc_arena *arena, const char *path);
/* By its layout or, where that says nothing, by the tags of its wheels. */
bool sc_is_windows_site(sc_arena *arena, sc_place site);
/* PREFIX, for a site in PREFIX/lib/pythonX.Y or PREFIX/Lib; else NULL. */
const char *sc_prefix_of_site(sc_arena *arena, const char *site);
/* "3.11" for a path that ends in python3.11; else NULL. */
const char *sc_python_named(const char *path);
/* For these three, the directory's path may be NULL. */
bool sc_holds_entry(sc_arena *arena, sc_place directory, const char *name);
char *sc_read_entry(sc_arena *arena, sc_place directory, const char *name);
bool sc_is_conda_prefix(sc_arena *arena, sc_place prefix);
/* What follows the directory in the path; NULL if the path is not below it. */
const char *sc_path_below(const char *path, const char *directory);
sc_place sc_place_of_row(sc_arena *arena, const sc_package *package, const sc_record_row *row);
/* The text of a file in its dist-info or egg-info, or NULL. */
char *sc_read_metadata(sc_arena *arena, const sc_package *package, const char *name);
/* The rows point into the text, which is changed. Python's caches are left out. */
sc_record_rows sc_record_parse(sc_arena *arena, char *text);
/* By its INSTALLER. */
bool sc_was_installed_by(sc_arena *arena, const sc_package *package, const char *installer);
/* conda patches and leaves out files after their RECORD is written. */
bool sc_is_from_conda(sc_arena *arena, const sc_package *package);
