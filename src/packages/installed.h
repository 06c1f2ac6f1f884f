/* Installed Python packages, read from their dist-info directories. */
#pragma once

#include "fs/tree.h"
#include "knowledge/profile.h"
#include "report/report.h"

#include <symcheck/symcheck.h>

typedef struct sc_package {
    const char *name; /* in lower case, with hyphens */
    const char *version, *site, *directory;
} sc_package;
typedef SC_VEC(sc_package) sc_packages;

/* One that an earlier site shadows is left out. */
sc_packages sc_packages_in(sc_arena *arena, sc_tree *tree, sc_strings sites);
const sc_package *sc_package_named(sc_packages packages, const char *name);
/* The one that a profile's row names with "package" and "versions", or NULL. */
const sc_package *sc_package_for(sc_packages packages, const sc_value *row);
/* "name==version", as a shell word. */
const char *sc_pinned(sc_arena *arena, const sc_package *package, const char *version);
/* `own` are the profile's packages. */
void sc_check_versions(symcheck_report *report, const sc_profile *profile, sc_packages own);

/* Hashes each file that the packages' RECORDs list. Returns how many there were. */
size_t sc_check_records(symcheck_report *report, sc_tree *tree, sc_packages packages);

typedef struct sc_record_row {
    const char *path;
    const char *digest; /* SHA-256 in URL-safe base64; NULL for another hash */
} sc_record_row;
typedef SC_VEC(sc_record_row) sc_record_rows;

/* Only rows with a hash, for paths inside the site. */
sc_record_rows sc_record_parse(sc_arena *arena, const char *text);
