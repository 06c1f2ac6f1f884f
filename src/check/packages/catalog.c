#include "check/packages/catalog.h"

#include "check/packages/readers.h"
#include "check/supplied.h"
#include "core/format/file_names.h"

struct sc_catalogs {
    sc_machine machine;
    sc_arena arena; /* its lock is over all that follows */
    SC_VEC(sc_catalog *) read;
    SC_VEC(struct python_path {
        sc_places sites;
        const char *python;
        bool is_read;
    }) paths;
};

sc_catalogs *sc_catalogs_new(sc_arena *arena, sc_machine machine)
{
    sc_catalogs *catalogs = SC_NEW(arena, sc_catalogs);
    catalogs->machine = machine ? machine : SC_NATIVE_MACHINE;
    sc_share(arena, &catalogs->arena);
    return catalogs;
}

static const char *library_key(sc_arena *arena, const char *name)
{
    return sc_is_dll_name(name) ? sc_lower_case(arena, name) : name;
}

static void add_owner(sc_arena *arena, sc_catalog *catalog, sc_owner *owner)
{
    const char *path = owner->row->path;
    if (sc_starts(path, "../"))
        path = sc_place_of_row(arena, owner->package, owner->row).path;
    if (!sc_map_add(arena, &catalog->owners, path, owner)) {
        sc_owner *first = sc_map_get(&catalog->owners, path);
        if (first->package == owner->package)
            return;
        if (first->row->digest && owner->row->digest && !sc_equal(first->row->digest, owner->row->digest) &&
            !first->next)
            SC_PUSH(arena, catalog->overwritten, path);
        owner->next = first->next;
        first->next = owner;
    }
    const char *name = library_key(arena, sc_basename(path));
    if (sc_is_dll_name(name) || (sc_starts(name, "lib") && sc_is_library_name(name))) {
        sc_owners *holders = SC_MAP_ENTRY(arena, &catalog->libraries, name, sc_owners);
        SC_PUSH(arena, *holders, owner);
    }
}

/* The first component of the row's path, unless that of the row before it is the same; then NULL. */
static const char *new_top(sc_arena *arena, const sc_package *package, const sc_record_row *row)
{
    bool is_same =
        row > package->files.at && strncmp(row->path, row[-1].path, strcspn(row->path, "/") + 1) == 0;
    return is_same ? NULL : sc_until(arena, row->path, "/");
}

/* Source and data are nine rows in ten, and their owner matters only in a directory of a site into which
 * several packages write. */
static void index_files(sc_arena *arena, sc_catalog *catalog)
{
    sc_map first = {0}, shared = {0};
    SC_EACH (package, catalog->packages)
        SC_EACH (row, package->files) {
            const char *top = catalog->manager == SC_PIP ? new_top(arena, package, row) : NULL;
            if (top && !sc_map_add(arena, &first, top, package) && sc_map_get(&first, top) != package)
                sc_map_add(arena, &shared, top, package);
        }
    bool is_shared = false;
    SC_EACH (package, catalog->packages)
        SC_EACH (row, package->files) {
            const char *top = shared.count ? new_top(arena, package, row) : NULL;
            is_shared = top ? sc_map_get(&shared, top) != NULL : is_shared;
            if (is_shared || !sc_is_named_as_data(row->path))
                add_owner(arena, catalog, SC_CLONE(arena, sc_owner, package, row));
        }
}

static sc_catalog *read_catalog(sc_catalogs *catalogs, sc_place root, sc_manager manager)
{
    static sc_packages (*const readers[])(sc_arena *, sc_place) = {sc_read_distributions, sc_read_conda,
                                                                   sc_read_dpkg};
    SC_EACH (known, catalogs->read)
        if ((*known)->manager == manager && sc_is_same_place((*known)->root, root))
            return *known;
    sc_arena *arena = &catalogs->arena;
    root.path = sc_dup(arena, root.path);
    sc_catalog *catalog = SC_CLONE(arena, sc_catalog, root, manager, readers[manager](arena, root));
    catalog->platform =
        (sc_marker_values){sc_python_named(sc_dirname(arena, root.path)),
                           sc_machine_name(arena, catalogs->machine & ~SC_WINDOWS),
                           .is_windows = manager == SC_PIP && sc_is_windows_site(arena, root)};
    SC_EACH (package, catalog->packages) {
        package->catalog = catalog;
        sc_map_add(arena, &catalog->by_name, package->name, package);
    }
    index_files(arena, catalog);
    SC_PUSH(arena, catalogs->read, catalog);
    return catalog;
}

/* A site that two environments share keeps the path of the first. */
static void read_together(sc_catalogs *catalogs, const struct python_path *joined, sc_manager manager)
{
    sc_arena *arena = &catalogs->arena;
    __typeof__((sc_catalog){0}.path) path = {0};
    sc_package_pointers packages = {0};
    sc_map by_name = {0}, users = {0};
    SC_EACH (site, joined->sites) {
        SC_PUSH(arena, path, read_catalog(catalogs, *site, manager));
        SC_EACH (package, SC_LAST(path)->packages) {
            sc_map_add(arena, &by_name, package->name, package);
            if (package->catalog->path.count <= 1)
                SC_PUSH(arena, packages, package);
            SC_EACH (requirement, package->requirements) {
                sc_package_list *list = SC_MAP_ENTRY(arena, &users, requirement->name, sc_package_list);
                SC_PUSH(arena, *list, package);
            }
        }
    }
    SC_EACH (site, path) {
        sc_catalog *catalog = (sc_catalog *)*site;
        if (catalog->path.count > 1)
            continue;
        catalog->path = path;
        catalog->users = users;
        catalog->platform.python = joined->python ? joined->python : catalog->platform.python;
    }
    sc_find_roots(arena, packages, &by_name, &path.at[0]->platform);
}

const sc_catalog *sc_catalog_at(sc_arena *arena, sc_catalogs *catalogs, sc_place root, sc_manager manager)
{
    sc_lock(arena, &catalogs->arena);
    SC_EACH (path, catalogs->paths)
        SC_EACH (site, path->sites)
            if (!path->is_read && manager == SC_PIP && sc_is_same_place(*site, root)) {
                read_together(catalogs, path, SC_PIP);
                path->is_read = true;
            }
    const sc_catalog *catalog = read_catalog(catalogs, root, manager);
    if (!catalog->path.count)
        read_together(catalogs, &(struct python_path){{&root, 1}}, manager);
    sc_unlock(&catalogs->arena);
    return catalog;
}

void sc_catalogs_join(sc_arena *arena, sc_catalogs *catalogs, sc_places sites, const char *python)
{
    sc_arena *kept = sc_lock(arena, &catalogs->arena);
    struct python_path path = {.python = sc_dup(kept, python)};
    SC_EACH (site, sites)
        SC_PUSH(kept, path.sites, {site->tree, sc_dup(kept, site->path)});
    SC_PUSH(kept, catalogs->paths, path);
    sc_unlock(kept);
}

/* The catalog's root may be NULL. */
static const sc_owner *look_up(sc_arena *arena, sc_catalogs *catalogs, sc_place root, sc_manager manager,
                               const char *path)
{
    if (!root.path)
        return NULL;
    const char *below = sc_path_below(path, root.path);
    return sc_map_get(&sc_catalog_at(arena, catalogs, root, manager)->owners, below ? below : path);
}

static const sc_owner *owner_in_prefix(sc_arena *arena, sc_catalogs *catalogs, sc_place file)
{
    for (sc_place prefix = file; prefix.path[0] == '/' && prefix.path[1];) {
        prefix.path = sc_dirname(arena, prefix.path);
        bool is_conda = sc_is_conda_prefix(arena, prefix);
        if (!is_conda && !sc_holds_entry(arena, prefix, "pyvenv.cfg"))
            continue;
        const sc_owner *owner = is_conda ? look_up(arena, catalogs, prefix, SC_CONDA, file.path) : NULL;
        if (owner)
            return owner;
        /* A wheel may put programs and libraries into the prefix. */
        sc_strings sites = sc_expand(arena, file.tree, prefix.path, "Lib/site-packages");
        SC_APPEND(arena, sites, sc_expand(arena, file.tree, prefix.path, "lib/python3*/site-packages"));
        sc_place site = {file.tree, sites.count ? SC_LAST(sites) : NULL};
        return look_up(arena, catalogs, site, SC_PIP, file.path);
    }
    return NULL;
}

/* With /usr merged, dpkg may list /lib/x for /usr/lib/x, or the other way round. */
static const sc_owner *owner_in_system(sc_arena *arena, sc_catalogs *catalogs, sc_place file)
{
    if (!sc_glob_any(SC_STRINGS("/usr/*", "/lib*", "/bin/*", "/sbin/*", "/opt/*"), file.path))
        return NULL;
    sc_place root = {file.tree, "/"};
    const sc_owner *owner = look_up(arena, catalogs, root, SC_DPKG, file.path);
    const char *other =
        sc_starts(file.path, "/usr/") ? file.path + strlen("/usr") : sc_format(arena, "/usr%s", file.path);
    return owner ? owner : look_up(arena, catalogs, root, SC_DPKG, other);
}

const sc_owner *sc_owners_of(sc_arena *arena, sc_catalogs *catalogs, sc_place file, const char *site)
{
    if (!file.path)
        return NULL;
    file.path = sc_tidy_path(arena, file);
    const sc_owner *of_wheel = look_up(arena, catalogs, (sc_place){file.tree, site}, SC_PIP, file.path);
    if (!site || !sc_path_below(file.path, site)) {
        /* An editable package's files lie outside its site. */
        if (of_wheel)
            return of_wheel;
        site = sc_site_above(arena, file.path);
        of_wheel = look_up(arena, catalogs, (sc_place){file.tree, site}, SC_PIP, file.path);
    }
    /* Debian's own site belongs to dpkg, whatever metadata its packages bring. */
    const sc_owner *of_system =
        sc_equal(site, "/usr/lib/python3/dist-packages") ? owner_in_system(arena, catalogs, file) : NULL;
    if (of_system)
        return of_system;
    /* conda's Python packages have a RECORD too, but it is conda that knows what they need. */
    if (of_wheel && !sc_is_conda_prefix(arena, (sc_place){file.tree, sc_prefix_of_site(arena, site)}))
        return of_wheel;
    const sc_owner *owner = owner_in_prefix(arena, catalogs, file);
    if (of_wheel && (!owner || !sc_equal(owner->package->version, of_wheel->package->version)))
        return of_wheel;
    return owner ? owner : owner_in_system(arena, catalogs, file);
}

const sc_owner *sc_owner_on_disk(sc_arena *arena, const sc_owner *owners)
{
    sc_place place = sc_place_of_row(arena, owners->package, owners->row);
    const char *path = sc_disk_path(arena, place.tree, place.path);
    sc_bytes in_layers = sc_bytes_in_layers(arena, place.tree, place.path);
    struct stat status = {.st_size = (off_t)in_layers.size};
    if (!in_layers.data && (!path || stat(path, &status) != 0))
        return NULL;
    /* The size nearly always tells, and spares hashing a library of 400 MB. */
    const sc_owner *fitting = NULL;
    size_t count = 0;
    for (const sc_owner *owner = owners; owner; owner = owner->next)
        if (owner->row->size == (uint64_t)status.st_size && count++ == 0)
            fitting = owner;
    char digest[SC_DIGEST_SIZE + 2];
    if (count < 2 || sc_hash_file(arena, place, digest) != 0)
        return fitting;
    while (owners && !(owners->row->digest && sc_starts(owners->row->digest, digest)))
        owners = owners->next;
    return owners;
}

const sc_package *sc_package_of(sc_arena *arena, sc_catalogs *catalogs, sc_place file, const char *site)
{
    const sc_owner *owners = sc_owners_of(arena, catalogs, file, site);
    if (!owners)
        return NULL;
    bool is_in_doubt = owners->next && !sc_equal(owners->row->digest, owners->next->row->digest);
    const sc_owner *on_disk = is_in_doubt ? sc_owner_on_disk(arena, owners) : NULL;
    return (on_disk ? on_disk : owners)->package;
}

const sc_package *sc_package_listing(sc_arena *arena, sc_catalogs *catalogs, sc_place site, const char *path)
{
    const char *below = sc_path_below(path, site.path);
    SC_EACH (package, sc_catalog_at(arena, catalogs, site, SC_PIP)->packages)
        SC_EACH (row, package->files)
            if (sc_equal(row->path, below))
                return package;
    return NULL;
}

const sc_package *sc_installed(const sc_catalog *catalog, const char *name)
{
    SC_EACH (site, catalog->path) {
        const sc_package *package = sc_map_get(&(*site)->by_name, name);
        if (package)
            return package;
    }
    return NULL;
}

sc_owners sc_holders_of(sc_arena *arena, const sc_catalog *catalog, const char *library)
{
    sc_owners all = {0};
    SC_EACH (site, catalog->path)
        SC_APPEND(arena, all, SC_MAP_LIST(&(*site)->libraries, library_key(arena, library), sc_owners));
    return all;
}

bool sc_list_has_package(sc_package_list list, const sc_package *package)
{
    return SC_HOLDS(list, package);
}

bool sc_may_apply(sc_arena *arena, const sc_package *package, const sc_requirement *requirement)
{
    sc_marker_values values = package->catalog->platform;
    values.any_extra = true;
    return requirement->active || sc_marker_holds(arena, requirement->marker, &values);
}

sc_package_list sc_requirement_closure(sc_arena *arena, const sc_package *package, bool with_extras)
{
    sc_package_list closure = {0};
    sc_map listed = {0};
    SC_PUSH(arena, closure, package);
    sc_map_add(arena, &listed, package->name, package);
    for (size_t i = 0; i < closure.count; i++)
        SC_EACH (requirement, closure.at[i]->requirements) {
            bool counts =
                with_extras && i == 0 ? sc_may_apply(arena, package, requirement) : requirement->active;
            const sc_package *other = counts ? sc_installed(package->catalog, requirement->name) : NULL;
            if (other && sc_map_add(arena, &listed, other->name, other))
                SC_PUSH(arena, closure, other);
        }
    return closure;
}

const sc_requirement *sc_unmet_requirement(sc_arena *arena, const sc_package *package,
                                           const sc_package *other)
{
    const sc_requirement *of_extra = NULL;
    bool suits_one = false;
    SC_EACH (requirement, package->requirements) {
        if (!sc_equal(requirement->name, other->name) || !sc_may_apply(arena, package, requirement))
            continue;
        bool fits = sc_version_against(arena, other->version, requirement->specifier) == SC_VERSION_FITS;
        if (!fits && requirement->active)
            return requirement;
        suits_one |= fits;
        of_extra = requirement;
    }
    return suits_one ? NULL : of_extra;
}
