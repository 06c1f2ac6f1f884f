/* Who owns each file, and who requires whom. A catalog is that of one site, one conda prefix, or dpkg. */
#pragma once

#include "check/packages/installed.h"

/* A package's claim to a path. */
typedef struct sc_owner {
    const sc_package *package;
    const sc_record_row *row;
    const struct sc_owner *next; /* another package that wrote the same path */
} sc_owner;

typedef struct sc_catalog {
    sc_place root;
    sc_manager manager;
    sc_packages packages;
    sc_map by_name;   /* to sc_package */
    sc_map users;     /* a name, installed or not, to the sc_package_list of its path that requires it */
    sc_map owners;    /* path to sc_owner: from the root, or absolute for one outside it */
    sc_map libraries; /* file name to sc_owners, of the shared libraries */
    sc_strings overwritten; /* the paths that packages wrote with different contents */
    sc_marker_values platform;
    SC_VEC(const struct sc_catalog *) path; /* the sites of its sys.path, itself among them */
} sc_catalog;
typedef SC_VEC(const sc_owner *) sc_owners;

/* The catalogs of a command. Each is read when it is first asked for; threads may share them. */
typedef struct sc_catalogs sc_catalogs;
/* `machine` decides the requirements that depend on platform_machine; 0 is this one's. */
sc_catalogs *sc_catalogs_new(sc_arena *arena, sc_machine machine);
/* Says that these sites are one sys.path, so a package of one meets the requirements of another. */
void sc_catalogs_join(sc_arena *arena, sc_catalogs *catalogs, sc_places sites, const char *python);
const sc_catalog *sc_catalog_at(sc_arena *arena, sc_catalogs *catalogs, sc_place root, sc_manager manager);

/* NULL if no package owns it. `site` is the one that holds the file, or NULL for one that its path shows. */
const sc_owner *sc_owners_of(sc_arena *arena, sc_catalogs *catalogs, sc_place file, const char *site);
/* Of a path's owners, the one whose contents are there; NULL if they are nobody's. */
const sc_owner *sc_owner_on_disk(sc_arena *arena, const sc_owner *owners);
/* The two together: the package that a file came from, or NULL. */
const sc_package *sc_package_of(sc_arena *arena, sc_catalogs *catalogs, sc_place file, const char *site);

/* These two look in every site of the catalog's path. */
const sc_package *sc_installed(const sc_catalog *catalog, const char *name);
sc_owners sc_holders_of(sc_arena *arena, const sc_catalog *catalog, const char *library);

typedef SC_VEC(const sc_package *) sc_package_list;
/* The package of the site that lists the path, even as source, which the index leaves out; or NULL. */
const sc_package *sc_package_listing(sc_arena *arena, sc_catalogs *catalogs, sc_place site, const char *path);
/* The package, and all that it requires, directly or not. `with_extras` adds what its own extras would. */
sc_package_list sc_requirement_closure(sc_arena *arena, const sc_package *package, bool with_extras);
bool sc_list_has_package(sc_package_list list, const sc_package *package);
/* What `package` requires of `other` and does not get, or NULL. Of several extras, one that gets its
 * release is enough. */
const sc_requirement *sc_unmet_requirement(sc_arena *arena, const sc_package *package,
                                           const sc_package *other);
/* Whether the requirement holds on this platform for some choice of extras. */
bool sc_may_apply(sc_arena *arena, const sc_package *package, const sc_requirement *requirement);
