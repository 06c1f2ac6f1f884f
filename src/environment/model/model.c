#include "environment/model/model.h"

#include "core/format/file_names.h"

typedef struct builder {
    symcheck_report *report;
    sc_model *model;
    const sc_selection *selection;
    sc_items items;
    sc_map listed; /* the paths of the items, and the directories of the packages that were added whole */
} builder;

static sc_selected_environment *select_environment(sc_model *model, sc_place site)
{
    const sc_environment *environment = sc_environment_of(model->arena, model->target, site);
    SC_EACH (known, model->environments)
        if ((*known)->is == environment)
            return *known;
    sc_selected_environment *new = SC_NEW(model->arena, sc_selected_environment);
    new->is = environment;
    SC_PUSH(model->arena, model->environments, new);
    return new;
}

static const sc_catalog *catalog_of(const sc_model *model, sc_place root, sc_manager manager)
{
    return sc_catalog_at(model->arena, model->target->catalogs, root, manager);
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

static const sc_item *directory_above(const builder *state, sc_place place)
{
    SC_EACH (directory, state->selection->directories)
        if (directory->place.tree == place.tree && sc_path_below(place.path, directory->place.path))
            return directory;
    return NULL;
}

/* `pip install` in a conda environment removes conda's release of the package, and leaves conda's record. */
static bool was_replaced_by_pip(const builder *state, const sc_package *package, const char *site)
{
    sc_arena *arena = state->model->arena;
    SC_EACH (row, package->files) {
        if (!site || !sc_glob("*/site-packages/*-info/*", row->path) ||
            !(sc_ends(row->path, "/METADATA") || sc_ends(row->path, "/PKG-INFO")))
            continue;
        const char *directory = strstr(row->path, "/site-packages/") + strlen("/site-packages/");
        const sc_package *wheel =
            sc_installed(catalog_of(state->model, (sc_place){package->tree, site}, SC_PIP),
                         sc_normal_name(arena, directory, strcspn(directory, "-/")));
        if (wheel && !sc_is_from_conda(arena, wheel))
            return true;
    }
    return false;
}

static void add_row(builder *state, const sc_package *package, const sc_record_row *row, bool only_if_gone)
{
    sc_arena *arena = state->model->arena;
    sc_place place = sc_place_of_row(arena, package, row);
    const sc_item *walked = directory_above(state, place);
    if ((only_if_gone && !walked) || sc_map_get(&state->listed, place.path))
        return;
    /* A link whose file is gone is told of through that file, and a link to a file is its second name. */
    sc_kind kind = sc_is_library_name(row->path) ? sc_open(arena, place.tree, place.path)->is.kind : SC_OTHER;
    bool is_gone = kind == SC_MISSING;
    if (kind == SC_DANGLING || (!is_gone && (walked || sc_is_link(arena, place))))
        return;
    const char *site = package->manager == SC_PIP ? package->site : sc_site_above(arena, place.path);
    /* What a wheel puts into the prefix is not Python's to load. */
    site = sc_starts(row->path, "../") ? NULL : site;
    /* The RECORD of one of conda's packages tells how it was built, and not what was installed. */
    const sc_package *owner = sc_package_of(arena, state->model->target->catalogs, place, site);
    if (is_gone && (!owner || owner->manager == SC_DPKG ||
                    (owner->manager == SC_PIP ? sc_is_from_conda(arena, owner)
                                              : was_replaced_by_pip(state, owner, site))))
        return;
    sc_item item = {place,
                    walked ? sc_path(arena, walked->name, sc_path_below(place.path, walked->place.path))
                           : place.path,
                    {site ? place.tree : NULL, site},
                    .is_gone = is_gone,
                    .package = owner};
    sc_map_add(arena, &state->listed, place.path, package);
    if (!sc_is_excluded(state->report, state->selection->excluded, walked ? walked->name : site, &item))
        SC_PUSH(arena, state->items, item);
}

typedef enum { WHAT_IS_GONE, LIBRARIES, LIBRARIES_AND_PROGRAMS } extent;

static void add_rows(builder *state, const sc_package *package, extent what)
{
    SC_EACH (row, package->files)
        if (sc_is_library_name(row->path) ||
            (what == LIBRARIES_AND_PROGRAMS && package->manager == SC_PIP &&
             !strchr(sc_basename(row->path), '.') && !strstr(row->path, ".dist-info/")))
            add_row(state, package, row, what == WHAT_IS_GONE);
}

/* All that these packages require, in whichever site, but for what is selected already. */
static void add_required(builder *state, sc_selected_environment *selected, sc_package_list packages)
{
    sc_arena *arena = state->model->arena;
    sc_map seen = {0};
    packages.capacity = packages.count;
    SC_EACH (package, packages)
        sc_map_add(arena, &seen, (*package)->directory, *package);
    for (size_t i = 0; i < packages.count; i++) {
        const sc_package *package = packages.at[i];
        SC_EACH (requirement, package->requirements) {
            const sc_package *other =
                requirement->active ? sc_installed(package->catalog, requirement->name) : NULL;
            if (!other || !sc_map_add(arena, &seen, other->directory, other))
                continue;
            SC_PUSH(arena, packages, other);
            if (!sc_contains(selected->sites, other->site) || state->selection->gpu_sites.count)
                add_rows(state, other, LIBRARIES);
        }
    }
}

static void add_whole_site(builder *state, sc_place site)
{
    sc_arena *arena = state->model->arena;
    sc_selected_environment *selected = select_environment(state->model, site);
    sc_add_once(arena, &selected->sites, site.path);
    SC_EACH (other, selected->is->sites) {
        /* `setup.py develop` and eggs put a directory of their own on sys.path. */
        bool is_own = sc_equal(other->path, site.path), is_project = !sc_ends(other->path, "-packages");
        const sc_catalog *catalog = catalog_of(state->model, *other, SC_PIP);
        SC_EACH (package, catalog->packages)
            if (is_own || (is_project && !sc_ends(package->directory, ".dist-info"))) {
                SC_PUSH(arena, selected->packages, package);
                add_rows(state, package, is_own && !package->is_editable ? WHAT_IS_GONE : LIBRARIES);
            }
    }
}

/* A virtual environment only links to its Python, which lies outside what was scanned. */
static void add_python(builder *state, const sc_environment *environment)
{
    sc_arena *arena = state->model->arena;
    const sc_interpreter *python = &environment->interpreter;
    if (!environment->is_virtual || environment->is_windows || !python->file || !python->version)
        return;
    sc_tree *tree = python->place.tree;
    sc_strings paths = sc_expand(arena, tree, python->base,
                                 sc_format(arena, "lib/python%s/lib-dynload/*.so", python->version));
    SC_PUSH(arena, paths, python->place.path);
    SC_EACH (path, paths)
        if (!directory_above(state, (sc_place){tree, *path}) &&
            sc_map_add(arena, &state->listed, *path, python))
            SC_PUSH(arena, state->items, {{tree, *path}, *path, .is_of_python = true});
}

static void add_gpu_packages(builder *state, sc_place site)
{
    sc_model *model = state->model;
    sc_selected_environment *selected = select_environment(model, site);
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
            add_rows(state, package, LIBRARIES_AND_PROGRAMS);
        }
    }
}

static void add_recorded(builder *state)
{
    sc_model *model = state->model;
    const sc_selection *selection = state->selection;
    SC_EACH (prefix, selection->conda_prefixes)
        SC_EACH (package, catalog_of(model, prefix->place, SC_CONDA)->packages)
            add_rows(state, package, WHAT_IS_GONE);
    SC_EACH (site, selection->sites)
        add_whole_site(state, site->place);
    SC_EACH (site, selection->gpu_sites)
        add_gpu_packages(state, *site);
    SC_EACH (selected, model->environments) {
        add_required(state, *selected, (*selected)->packages);
        if ((*selected)->sites.count)
            add_python(state, (*selected)->is);
    }
    SC_EACH (directory, selection->directories) {
        if (!directory->site.tree || sc_equal(directory->site.path, directory->place.path))
            continue;
        select_environment(model, directory->site);
        SC_EACH (package, catalog_of(model, directory->site, SC_PIP)->packages)
            add_rows(state, package, WHAT_IS_GONE);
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
static sc_map add_usage(builder *state)
{
    sc_model *model = state->model;
    sc_arena *arena = model->arena;
    const symcheck_target *settings = model->command->settings;
    sc_map by_path = {0};
    model->imports = (sc_strings){settings->imports.at, settings->imports.count, settings->imports.count};
    model->used =
        sc_look_up_usage(arena, model->target,
                         model->environments.count ? model->environments.at[0]->is : NULL, settings->usage);
    SC_EACH (used, model->used) {
        const char *name = sc_get_text(used->entry, "name");
        /* Its file is a root by itself, and may be only one of several builds. */
        if (used->path && used->kind == SC_USED_MODULE)
            sc_add_once(arena, &model->imports,
                        strchr(name, '.') ? sc_dup_n(arena, name, (size_t)(strrchr(name, '.') - name))
                                          : name);
        sc_strings tops =
            used->is_outdated && used->package ? sc_top_modules(arena, used->package) : (sc_strings){0};
        SC_EACH (top, tops)
            sc_add_once(arena, &model->imports, *top);
        if (!used->path)
            continue;
        const char *path = sc_real_path(arena, model->target->tree, used->path);
        sc_map_add(arena, &by_path, path, used);
        if (!sc_site_above(arena, path) &&
            !directory_above(state, (sc_place){model->target->tree, used->path}) &&
            sc_open(arena, model->target->tree, path)->is.dso &&
            sc_map_add(arena, &state->listed, path, used))
            SC_PUSH(arena, state->items, {{model->target->tree, path}, path});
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
    /* A full vector, so that a push copies it: a fleet shares the selection. */
    builder state = {
        report, model, selection, {selection->items.at, selection->items.count, selection->items.count}};
    SC_EACH (item, selection->items)
        sc_map_add(arena, &state.listed, item->place.path, item);
    add_recorded(&state);
    sc_map used = add_usage(&state);
    SC_EACH (item, state.items)
        SC_PUSH(arena, model->files, {item, environment_of(model, item), item->package});
    SC_EACH (file, model->files)
        if (used.count && !file->item->is_gone)
            file->used =
                sc_map_get(&used, sc_real_path(arena, file->item->place.tree, file->item->place.path));
    return model;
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
    switch (finding->cause.code) {
    case SC_UNRESOLVED_SYMBOL:
    case SC_DEPENDENCY_NOT_FOUND:
    case SC_VERSION_NOT_FOUND:
    case SC_LIBRARY_IS_STUB:
    case SC_LIBRARY_UNUSABLE:
        return true;
    default:
        return finding->fault != SC_OWN_FAULT;
    }
}

bool sc_fails_to_load(const sc_native_file *file)
{
    if (file->report && (!file->file || file->file->is.dso))
        SC_EACH (finding, file->report->findings)
            if (sc_stops_load(*finding))
                return true;
    return false;
}

static bool has_finding(const sc_native_file *file, sc_effect least)
{
    if (file->report)
        SC_EACH (finding, file->report->findings)
            if ((*finding)->effect <= least)
                return true;
    return false;
}

bool sc_has_problem(const sc_native_file *file)
{
    return has_finding(file, SC_MAY_FAIL);
}

const char *sc_short_name(const sc_native_file *file)
{
    const sc_item *item = file->item;
    const char *top = item->site.tree || !file->environment ? item->site.path : file->environment->prefix;
    const char *below = top ? sc_path_below(item->place.path, top) : NULL;
    return below ? below : item->name;
}
