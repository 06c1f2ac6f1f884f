#include "commands/fix/installers.h"

#include "core/fs/overlay.h"
#include "core/knowledge/packages.h"
#include "core/os/scratch.h"

static void read_catalogs(sc_arena *arena, sc_variant *variant)
{
    const sc_environment *environment = variant->of;
    sc_catalogs *catalogs = sc_catalogs_new(arena, 0);
    sc_places sites = {0};
    SC_EACH (site, environment->sites)
        SC_PUSH(arena, sites, {variant->tree, site->path});
    sc_catalogs_join(arena, catalogs, sites, environment->python);
    variant->python =
        sc_catalog_at(arena, catalogs, (sc_place){variant->tree, environment->site.path}, SC_PIP);
    if (environment->is_conda)
        variant->conda =
            sc_catalog_at(arena, catalogs, (sc_place){variant->tree, environment->prefix}, SC_CONDA);
}

sc_variant sc_variant_as_is(sc_arena *arena, const sc_environment *environment)
{
    sc_variant variant = {environment, environment->site.tree};
    read_catalogs(arena, &variant);
    size_t by_uv = 0, others = 0;
    SC_EACH (package, variant.python->packages)
        if (!sc_is_from_conda(arena, package))
            *(sc_installer_of(arena, package) == SC_BY_UV ? &by_uv : &others) += 1;
    variant.installer =
        by_uv > others || (by_uv && !sc_installed(variant.python, "pip")) ? SC_BY_UV : SC_BY_PIP;
    return variant;
}

static void take_away(sc_arena *arena, const sc_package *package, sc_map *gone)
{
    sc_map_add(arena, gone, package->directory, package);
    SC_EACH (row, package->files)
        sc_map_add(arena, gone, sc_normalize(arena, sc_place_of_row(arena, package, row).path), package);
}

sc_variant sc_variant_with(sc_arena *arena, const sc_variant *base, sc_manager manager, sc_strings gone,
                           sc_place layer)
{
    const sc_environment *environment = base->of;
    sc_overlay overlay = {base->tree, layer.tree, environment->prefix, layer.path};
    /* Debian's Python has its site elsewhere than an installer's --prefix does. */
    if (!sc_glob("lib/python*/site-packages", sc_path_below(environment->site.path, environment->prefix))) {
        sc_strings sites = sc_expand(arena, layer.tree, layer.path, "lib/python*/site-packages");
        overlay.top = environment->site.path;
        overlay.upper = sites.count ? sites.at[0] : layer.path;
    }
    /* By name, since an installer that was cut short leaves two releases. */
    SC_EACH (package, sc_catalog_in(base, manager)->packages)
        if (sc_contains(gone, package->name))
            take_away(arena, package, &overlay.gone);
    sc_variant variant = *base;
    variant.tree = sc_tree_overlaid(arena, overlay);
    /* Full vectors, so that a push copies them. */
    variant.asked.capacity = variant.asked.count;
    variant.restored.capacity = variant.restored.count;
    variant.noarch.capacity = variant.noarch.count;
    read_catalogs(arena, &variant);
    return variant;
}

void sc_write_variant(sc_arena *arena, const sc_variant *variant, const char *top, const char *below)
{
    const char *from = *below ? sc_path(arena, variant->of->prefix, below) : variant->of->prefix;
    SC_EACH (name, sc_list(arena, variant->tree, from)) {
        const char *path = sc_path(arena, from, *name),
                   *copy = sc_path(arena, top, sc_path(arena, below, *name)),
                   *target = sc_where_link_leads(arena, (sc_place){variant->tree, path});
        if (target) {
            const char *inside = sc_path_below(sc_normalize(arena, target), variant->of->prefix);
            sc_scratch_link(arena, copy, inside ? sc_path(arena, top, inside) : target);
        } else if (sc_is_directory(arena, variant->tree, path)) {
            sc_write_variant(arena, variant, top, sc_path(arena, below, *name));
        } else if (sc_exists(arena, variant->tree, path)) {
            sc_scratch_copy(arena, copy, sc_disk_path(arena, variant->tree, path));
        }
    }
}

const sc_catalog *sc_catalog_in(const sc_variant *variant, sc_manager manager)
{
    return manager == SC_CONDA ? variant->conda : variant->python;
}

const sc_package *sc_package_to_change(sc_arena *arena, const sc_variant *variant, const char *name)
{
    const sc_package *package = name ? sc_map_get(&variant->python->by_name, name) : NULL;
    if (!name || !variant->conda || (package && !sc_is_from_conda(arena, package)))
        return package && !package->is_editable ? package : NULL;
    /* conda may have another name for it: pytorch for torch. */
    const char *metadata =
        package ? sc_path_below(sc_path(arena, package->directory, "METADATA"), variant->of->prefix) : NULL;
    const sc_owner *owner = metadata ? sc_map_get(&variant->conda->owners, metadata) : NULL;
    return owner ? owner->package : sc_map_get(&variant->conda->by_name, name);
}

bool sc_is_met(sc_arena *arena, const sc_catalog *catalog, const sc_requirement *requirement)
{
    const sc_package *other = sc_installed(catalog, requirement->name);
    return other && sc_version_against(arena, other->version, requirement->specifier) == SC_VERSION_FITS;
}

/* What `pip check` says, by who requires which package, and what release of that is there. */
static sc_map complaints_of(sc_arena *arena, const sc_catalog *catalog)
{
    sc_map complaints = {0};
    SC_EACH (package, catalog->packages)
        SC_EACH (wanted, package->requirements) {
            if (!wanted->active || sc_is_met(arena, catalog, wanted) || sc_is_from_conda(arena, package))
                continue;
            const sc_package *other = sc_installed(catalog, wanted->name);
            sc_map_add(arena, &complaints,
                       sc_format(arena, "%s %s %s", package->name, wanted->name, other ? other->version : ""),
                       sc_format(arena, "%s requires %s%s", sc_package_title(arena, package), wanted->name,
                                 wanted->specifier));
        }
    return complaints;
}

const char *sc_new_complaint(sc_arena *arena, const sc_variant *before, const sc_variant *after)
{
    sc_map old = complaints_of(arena, before->python), new = complaints_of(arena, after->python);
    SC_EACH (key, sc_map_keys(arena, &new))
        if (!sc_map_get(&old, *key))
            return sc_map_get(&new, *key);
    return NULL;
}

/* Nothing records which extras were asked for, so one that names an installed wheel of NVIDIA's counts. */
static void add_required(sc_arena *arena, const sc_catalog *catalog, const sc_package *package, sc_map *names)
{
    SC_EACH (requirement, package->requirements) {
        const sc_package *other = sc_installed(catalog, requirement->name);
        if (other && (requirement->active || sc_package_is(other->name, SC_VENDOR)) &&
            sc_map_add(arena, names, other->name, other))
            add_required(arena, catalog, other, names);
    }
}

sc_strings sc_orphans(sc_arena *arena, const sc_variant *before, const sc_variant *after, sc_strings names)
{
    sc_map required = {0}, needed = {0};
    sc_strings orphans = {0};
    SC_EACH (name, names)
        if (sc_installed(before->python, *name))
            add_required(arena, before->python, sc_installed(before->python, *name), &required);
    SC_EACH (package, after->python->packages)
        if (!sc_package_is(package->name, SC_VENDOR) || !sc_map_get(&required, package->name) ||
            sc_contains(names, package->name)) {
            sc_map_add(arena, &needed, package->name, package);
            add_required(arena, after->python, package, &needed);
        }
    SC_EACH (name, sc_map_keys(arena, &required))
        if (sc_package_is(*name, SC_VENDOR) && !sc_map_get(&needed, *name))
            SC_PUSH(arena, orphans, *name);
    return orphans;
}
