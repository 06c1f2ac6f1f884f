#include "environment/model/model.h"

#include "core/format/file_names.h"
#include "environment/imports/summary.h"

static sc_selected_environment *select_environment(sc_model *model, sc_place site)
{
    sc_arena *arena = model->arena;
    const sc_environment *environment = sc_environment_of(arena, model->target, site);
    SC_EACH (known, model->environments)
        if ((*known)->is == environment)
            return *known;
    SC_PUSH(arena, model->environments,
            SC_CLONE(arena, sc_selected_environment, environment, .jits = SC_NEW(arena, sc_jits)));
    return SC_LAST(model->environments);
}

const sc_catalog *sc_catalog_of(const sc_model *model, sc_place site)
{
    return sc_catalog_at(model->arena, model->target->catalogs, site, SC_PIP);
}

static void add_packages(sc_arena *arena, sc_package_list *list, const sc_catalog *catalog)
{
    SC_EACH (package, catalog->packages)
        SC_PUSH(arena, *list, package);
}

sc_package_list sc_packages_of_environment(sc_arena *arena, const sc_target *target,
                                           const sc_environment *environment)
{
    sc_package_list packages = {0};
    if (environment->is_conda)
        add_packages(arena, &packages,
                     sc_catalog_at(arena, target->catalogs,
                                   (sc_place){environment->site.tree, environment->prefix}, SC_CONDA));
    SC_EACH (site, environment->sites)
        add_packages(arena, &packages, sc_catalog_at(arena, target->catalogs, *site, SC_PIP));
    return packages;
}

static const sc_item *directory_above(const sc_model *model, sc_place place)
{
    SC_EACH (directory, model->selection->directories)
        if (directory->place.tree == place.tree && sc_path_below(place.path, directory->place.path))
            return directory;
    return NULL;
}

static void add_item(sc_model *model, sc_item item)
{
    if (sc_map_add(model->arena, &model->listed, item.place.path, model))
        SC_PUSH(model->arena, model->files, {SC_COPY(model->arena, item), .package = item.package});
}

/* Whether what its record lists was meant to be there. */
static bool has_true_record(const sc_model *model, const sc_package *package, const char *site)
{
    /* The RECORD of one of conda's packages tells how it was built, and not what was installed. */
    if (package->manager != SC_CONDA)
        return package->manager == SC_PIP && !sc_is_from_conda(model->arena, package);
    /* `pip install` in a conda environment removes conda's release of the package, and leaves its record. */
    SC_EACH (row, package->files) {
        if (!site || !sc_glob("*/site-packages/*-info/*", row->path) ||
            !(sc_ends(row->path, "/METADATA") || sc_ends(row->path, "/PKG-INFO")))
            continue;
        const char *directory = sc_after(strstr(row->path, "/site-packages/"), "/site-packages/");
        const sc_package *wheel =
            sc_installed(sc_catalog_of(model, (sc_place){package->tree, site}),
                         sc_normal_name(model->arena, directory, strcspn(directory, "-/")));
        if (wheel && has_true_record(model, wheel, site))
            return false;
    }
    return true;
}

static void add_row(sc_model *model, const sc_package *package, const sc_record_row *row, bool only_if_gone)
{
    sc_arena *arena = model->arena;
    sc_place place = sc_place_of_row(arena, package, row);
    const sc_item *walked = directory_above(model, place);
    if ((only_if_gone && !walked) || sc_map_get(&model->listed, place.path))
        return;
    /* A link whose file is gone is told of through that file, and a link to a file is its second name. */
    bool is_source = sc_is_source(row->path);
    sc_kind kind = is_source || sc_is_library_name(row->path)
                       ? sc_open(arena, place.tree, place.path)->is.kind
                       : SC_OTHER;
    bool is_gone = kind == SC_MISSING;
    if (kind == SC_DANGLING || (!is_gone && (walked || is_source || sc_is_link(arena, place))))
        return;
    const char *site = package->manager == SC_PIP ? package->site : sc_site_above(arena, place.path);
    /* What a wheel puts into the prefix is not Python's to load. */
    site = sc_starts(row->path, "../") ? NULL : site;
    /* A catalog's index leaves source out. */
    sc_place indexed = {place.tree, is_source ? sc_path(arena, package->directory, "RECORD") : place.path};
    const sc_package *owner = sc_package_of(arena, model->target->catalogs, indexed, site);
    owner = owner || !is_source ? owner : package;
    if (is_gone && !(owner && has_true_record(model, owner, site)))
        return;
    const char *name =
        walked ? sc_path(arena, walked->name, sc_path_below(place.path, walked->place.path)) : place.path;
    sc_item item = {place, name, {site ? place.tree : NULL, site}, .is_gone = is_gone, .package = owner};
    if (sc_is_excluded(model->report, model->selection->excluded, walked ? walked->name : site, &item))
        sc_map_add(arena, &model->listed, place.path, model);
    else
        add_item(model, item);
}

/* Python also imports NAME.pyc, and a directory needs no empty __init__.py. */
static bool lacks_source(sc_arena *arena, const sc_package *package, const sc_record_row *row)
{
    sc_place place = sc_place_of_row(arena, package, row);
    if (sc_exists(arena, place.tree, place.path) ||
        sc_exists(arena, place.tree, sc_format(arena, "%sc", place.path)) ||
        (!row->size && sc_ends(row->path, "/__init__.py") &&
         sc_exists(arena, place.tree, sc_dirname(arena, place.path))))
        return false;
    /* An upgrade may leave the record of the earlier release behind. */
    SC_EACH (other, package->catalog->packages)
        if (other != package && sc_equal(other->name, package->name))
            return false;
    return sc_module_of_file(arena, package, row->path);
}

/* The walk has met nearly all of them. A record has the rows of a directory together. */
static void add_gone_sources(sc_model *model, const sc_package *package, bool only_if_walked)
{
    sc_arena *arena = model->arena;
    const sc_map *met = NULL;
    const char *directory = NULL;
    SC_EACH (row, package->files) {
        if (!sc_is_source(row->path))
            continue;
        const char *name = sc_basename(row->path);
        if (sc_after(row->path, directory ? directory : "/") != name) {
            directory = sc_between(arena, row->path, name);
            met = sc_map_get(&model->selection->sources,
                             sc_dirname(arena, sc_place_of_row(arena, package, row).path));
        }
        if (met && sc_map_get(met, name))
            continue;
        if ((!only_if_walked || directory_above(model, sc_place_of_row(arena, package, row))) &&
            lacks_source(arena, package, row))
            add_row(model, package, row, false);
    }
}

typedef enum { WHAT_IS_GONE, LIBRARIES, LIBRARIES_AND_PROGRAMS } extent;

static void add_rows(sc_model *model, const sc_package *package, extent what)
{
    bool is_wheel = package->manager == SC_PIP;
    SC_EACH (row, package->files)
        if (sc_is_library_name(row->path) ||
            (what == LIBRARIES_AND_PROGRAMS && is_wheel && !strchr(sc_basename(row->path), '.') &&
             !strstr(row->path, ".dist-info/")))
            add_row(model, package, row, what == WHAT_IS_GONE);
    if (is_wheel)
        add_gone_sources(model, package, what == WHAT_IS_GONE);
}

/* All that the selected packages require, in whichever site, but for what is selected already. */
static void add_required(sc_model *model, const sc_selected_environment *selected)
{
    sc_package_list packages = {selected->packages.at, selected->packages.count, selected->packages.count};
    sc_map seen = {0};
    SC_EACH (package, packages)
        sc_map_add(model->arena, &seen, (*package)->directory, *package);
    for (size_t i = 0; i < packages.count; i++)
        SC_EACH (requirement, packages.at[i]->requirements) {
            const sc_package *other = sc_installed(packages.at[i]->catalog, requirement->name);
            if (!requirement->active || !other || !sc_map_add(model->arena, &seen, other->directory, other))
                continue;
            SC_PUSH(model->arena, packages, other);
            if (!sc_contains(selected->sites, other->site) || model->selection->gpu_sites.count)
                add_rows(model, other, LIBRARIES);
        }
}

static void add_whole_site(sc_model *model, sc_place site)
{
    sc_selected_environment *selected = select_environment(model, site);
    sc_add_once(model->arena, &selected->sites, site.path);
    SC_EACH (other, selected->is->sites) {
        /* `setup.py develop` and eggs put a directory of their own on sys.path. */
        bool is_own = sc_equal(other->path, site.path), is_project = !sc_ends(other->path, "-packages");
        SC_EACH (package, sc_catalog_of(model, *other)->packages)
            if (is_own || (is_project && !sc_ends(package->directory, ".dist-info"))) {
                SC_PUSH(model->arena, selected->packages, package);
                add_rows(model, package, is_own && !package->is_editable ? WHAT_IS_GONE : LIBRARIES);
            }
    }
}

/* A virtual environment only links to its Python, which lies outside what was scanned. */
static void add_python(sc_model *model, const sc_environment *environment)
{
    sc_arena *arena = model->arena;
    const sc_interpreter *python = &environment->interpreter;
    if (!environment->is_virtual || environment->is_windows || !python->file || !python->version)
        return;
    sc_tree *tree = python->place.tree;
    sc_strings paths = sc_expand(arena, tree, python->base,
                                 sc_format(arena, "lib/python%s/lib-dynload/*.so", python->version));
    SC_PUSH(arena, paths, python->place.path);
    SC_EACH (path, paths)
        if (!directory_above(model, (sc_place){tree, *path}))
            add_item(model, (sc_item){{tree, *path}, *path, .is_of_python = true});
}

static void add_gpu_packages(sc_model *model, sc_selected_environment *selected)
{
    if (selected->sites.count)
        return;
    SC_EACH (each, selected->is->sites)
        SC_PUSH(model->arena, selected->sites, each->path);
    SC_EACH (at, sc_packages_of_environment(model->arena, model->target, selected->is)) {
        const sc_package *package = *at;
        bool uses_gpu = sc_package_uses_gpu(model->arena, model->target, package);
        if (uses_gpu)
            sc_map_add(model->arena, &model->gpu_packages, package->directory, package);
        if (uses_gpu || package->is_unreadable || package->is_editable || sc_has_named_roots(model)) {
            SC_PUSH(model->arena, selected->packages, package);
            add_rows(model, package, LIBRARIES_AND_PROGRAMS);
        }
    }
}

static void add_gone(sc_model *model, sc_place root, sc_manager manager)
{
    SC_EACH (package, sc_catalog_at(model->arena, model->target->catalogs, root, manager)->packages)
        add_rows(model, package, WHAT_IS_GONE);
}

static void add_recorded(sc_model *model)
{
    const sc_selection *selection = model->selection;
    SC_EACH (prefix, selection->conda_prefixes)
        add_gone(model, prefix->place, SC_CONDA);
    SC_EACH (site, selection->sites)
        add_whole_site(model, site->place);
    SC_EACH (site, selection->gpu_sites)
        add_gpu_packages(model, select_environment(model, *site));
    SC_EACH (selected, model->environments) {
        add_required(model, *selected);
        if ((*selected)->sites.count)
            add_python(model, (*selected)->is);
    }
    SC_EACH (directory, selection->directories)
        if (directory->site.tree && !sc_equal(directory->site.path, directory->place.path)) {
            select_environment(model, directory->site);
            add_gone(model, directory->site, SC_PIP);
        }
}

/* A file outside any site belongs to the environment whose prefix or whose standard library holds it. */
static const sc_environment *environment_of(sc_model *model, const sc_item *item)
{
    if (item->site.tree)
        return select_environment(model, item->site)->is;
    const sc_environment *found = NULL;
    SC_EACH (selected, model->environments) {
        const sc_environment *each = (*selected)->is;
        bool is_in_prefix =
            (each->is_conda || each->is_virtual) && sc_path_below(item->place.path, each->prefix);
        bool is_standard = each->interpreter.base &&
                           (item->is_of_python || sc_is_standard_extension(item->place.path)) &&
                           sc_path_below(item->place.path, each->interpreter.base);
        if (each->site.tree == item->place.tree && (is_in_prefix || is_standard) &&
            (!found || !found->prefix || (each->prefix && strlen(each->prefix) > strlen(found->prefix))))
            found = each;
    }
    return found;
}

/* What a job has used is checked wherever it lies. Returns it by its real paths. */
static sc_map add_usage(sc_model *model)
{
    sc_arena *arena = model->arena;
    sc_tree *tree = model->target->tree;
    const symcheck_target *settings = model->command->settings;
    sc_map by_path = {0};
    SC_APPEND(arena, model->imports, settings->imports);
    model->used =
        sc_look_up_usage(arena, model->target,
                         model->environments.count ? model->environments.at[0]->is : NULL, settings->usage);
    SC_EACH (used, model->used) {
        if (used->is_outdated && used->package)
            sc_add_all_once(arena, &model->imports, sc_top_modules(arena, used->package));
        if (!used->path)
            continue;
        const char *name = sc_get_text(used->entry, "name"), *path = sc_real_path(arena, tree, used->path);
        /* Its file is a root by itself, and may be only one of several builds. */
        if (used->kind == SC_USED_MODULE)
            sc_add_once(arena, &model->imports, strchr(name, '.') ? sc_module_above(arena, name) : name);
        sc_map_add(arena, &by_path, path, used);
        if (!sc_site_above(arena, path) && !directory_above(model, (sc_place){tree, used->path}) &&
            sc_open(arena, tree, path)->is.dso)
            add_item(model, (sc_item){{tree, path}, path});
    }
    return by_path;
}

sc_model *sc_model_of(symcheck_report *report, const sc_command *command, sc_target *target,
                      const sc_selection *selection)
{
    sc_arena *arena = report->arena;
    sc_model *model = SC_CLONE(arena, sc_model, arena, command, target, selection, report);
    model->memory = selection->models ? SC_NEW(arena, sc_map) : NULL;
    sc_sites(arena, target);
    SC_EACH (item, selection->items) {
        sc_map_add(arena, &model->listed, item->place.path, item);
        SC_PUSH(arena, model->files, {item});
    }
    add_recorded(model);
    sc_map used = add_usage(model);
    SC_EACH (file, model->files) {
        sc_place place = file->item->place;
        file->environment = environment_of(model, file->item);
        if (used.count && !file->item->is_gone)
            file->used = sc_map_get(&used, sc_real_path(arena, place.tree, place.path));
    }
    return model;
}

bool sc_loader_finds(const sc_model *model, const sc_environment *environment, const char *name)
{
    sc_arena *arena = model->arena;
    sc_loader loader = sc_target_loader(arena, model->target, 0);
    /* conda's programs and libraries have its lib directory in their RPATH. */
    return sc_locate(arena, &loader, NULL, name, &(sc_candidate){0}) ||
           (environment->is_conda && sc_exists(arena, environment->site.tree,
                                               sc_format(arena, "%s/lib/%s", environment->prefix, name)));
}

void sc_find_owners(sc_model *model)
{
    bool any_fault = model->memory;
    SC_EACH (file, model->files)
        any_fault = any_fault || sc_has_problem(file);
    SC_EACH (file, model->files)
        if (any_fault && file->report && !file->package)
            file->package = sc_package_of(model->arena, model->target->catalogs, file->item->place,
                                          file->item->site.path);
}

bool sc_is_root(const sc_model *model, const sc_package *package)
{
    return package && package->is_root && !sc_has_named_roots(model);
}

bool sc_has_named_roots(const sc_model *model)
{
    return model->command->settings->imports.count || model->command->settings->usage.count;
}

bool sc_is_only_for_gpu(const sc_model *model)
{
    return model->selection->gpu_sites.count && !sc_has_named_roots(model);
}

bool sc_is_chosen(const sc_model *model, const sc_package *package)
{
    return sc_is_root(model, package) || sc_map_get(&model->holds_import, package->directory);
}

bool sc_is_packaged(const sc_native_file *file)
{
    return file->package || (file->environment && sc_is_standard_extension(file->item->place.path));
}

bool sc_is_command(sc_arena *arena, const sc_native_file *file)
{
    return file->file && file->file->is.kind == SC_PROGRAM && !file->item->site.tree &&
           sc_ends(sc_dirname(arena, file->item->place.path), "bin");
}

bool sc_stops_load(const sc_finding *finding)
{
    if (finding->effect != SC_FAILS || finding->fault > SC_ONLY_WITH_DLOPEN)
        return false;
    sc_code code = finding->cause.code;
    return finding->fault != SC_OWN_FAULT || code == SC_UNRESOLVED_SYMBOL ||
           code == SC_DEPENDENCY_NOT_FOUND || code == SC_VERSION_NOT_FOUND || code == SC_LIBRARY_IS_STUB ||
           code == SC_LIBRARY_UNUSABLE;
}

bool sc_fails_to_load(const sc_native_file *file)
{
    if (file->report && (!file->file || file->file->is.dso))
        SC_EACH (finding, file->report->findings)
            if (sc_stops_load(*finding))
                return true;
    return false;
}

bool sc_has_problem(const sc_native_file *file)
{
    if (file->report)
        SC_EACH (finding, file->report->findings)
            if ((*finding)->effect != SC_HARMLESS)
                return true;
    return false;
}

const char *sc_short_name(const sc_native_file *file)
{
    const sc_item *item = file->item;
    const char *top = item->site.tree || !file->environment ? item->site.path : file->environment->prefix;
    const char *below = top ? sc_path_below(item->place.path, top) : NULL;
    return below ? below : item->name;
}
