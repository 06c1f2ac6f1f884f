#include "environment/graph/loads.h"

#include "core/format/file_names.h"
#include "environment/graph/builder.h"
#include "environment/graph/references.h"
#include "environment/graph/roots.h"
#include "environment/model/sources.h"

typedef SC_VEC(sc_suspect *) suspects;

/* Packages open their one library in loops, handlers and methods that cannot be followed. If a module may
 * open a library while it is imported, and the package has none that would load, then that import fails. */
static bool settle_opens(sc_graph_builder *builder, const sc_suspect *suspect)
{
    bool any = false;
    SC_EACH (at, suspect->files) {
        const sc_file_load *load = *at;
        if (!load->fails || load->node->reach != SC_POSSIBLY || load->has_sound_peer ||
            !(load->is_build ? sc_lacks_only_outside(load->file) : suspect->none_loads))
            continue;
        SC_EACH (module, suspect->naming)
            if (sc_opens_at_import(builder->arena, *module, load->node)) {
                sc_add_edge(&builder->graph, (*module)->node, load->node, SC_ALWAYS);
                any = true;
            }
    }
    return any;
}

/* Any module may import a part of the standard library. */
static void add_standard_library(sc_graph_builder *builder, const char *directory)
{
    sc_add_once(builder->arena, &builder->path, sc_dirname(builder->arena, directory));
    sc_add_once(builder->arena, &builder->path, directory);
    builder->follows_all = true;
}

static void set_up(sc_graph_builder *builder, sc_package_list packages)
{
    sc_arena *arena = builder->arena;
    const sc_target *target = builder->model->target;
    const sc_environment *environment = builder->environment;
    sc_map *variables = SC_NEW(arena, sc_map);
    SC_EACH (variable, target->environment)
        sc_map_set(arena, variables, variable->name, variable->value);
    builder->platform = (sc_python_platform){
        environment->python, sc_machine_name(arena, target->machine ? target->machine : SC_NATIVE_MACHINE),
        variables, environment->is_windows};
    builder->follows_all |= builder->model->command->settings->imports.count > 0;
    SC_EACH (site, environment->sites)
        SC_PUSH(arena, builder->path, site->path);
    const sc_interpreter *python = &environment->interpreter;
    if (builder->model->command->settings->imports.count && python->base && python->version)
        add_standard_library(builder,
                             sc_format(arena, "%s/lib/python%s/lib-dynload", python->base, python->version));
    SC_EACH (package, packages)
        SC_EACH (mount, (*package)->mounts)
            sc_map_add(arena, &builder->mounts, mount->module, mount->path);
}

static suspects add_files(sc_graph_builder *builder, sc_file_load *loads)
{
    sc_arena *arena = builder->arena;
    size_t count = builder->model->files.count;
    suspects all = {0};
    sc_map by_package = {0};
    for (sc_file_load *load = loads; load < loads + count; load++) {
        const sc_native_file *file = load->file;
        if (file->environment != builder->environment || !file->report)
            continue;
        load->node = sc_add_node(&builder->graph, SC_FILE_NODE, sc_short_name(file), load);
        load->node->fault = load->fails ? SC_IMPORT_ERROR : 0;
        builder->has_gone_files |= file->item->is_gone;
        sc_add_native_file(builder, load);
        if (load->fails && sc_is_standard_extension(file->item->place.path)) {
            add_standard_library(builder, sc_dirname(arena, file->item->place.path));
        } else if ((load->fails || load->wants_use || load->wants_peers) && file->package &&
                   !sc_map_get(&by_package, file->package->directory)) {
            SC_PUSH(arena, all, sc_copy(arena, &(sc_suspect){file->package}, sizeof(sc_suspect)));
            sc_map_set(arena, &by_package, file->package->directory, all.at[all.count - 1]);
        }
    }
    for (sc_file_load *load = loads; load < loads + count; load++) {
        sc_suspect *suspect = load->node && load->file->package
                                  ? sc_map_get(&by_package, load->file->package->directory)
                                  : NULL;
        if (suspect)
            SC_PUSH(arena, suspect->files, load);
    }
    return all;
}

static void settle(sc_graph_builder *builder, suspects all)
{
    SC_EACH (suspect, all)
        sc_connect_unnamed_opens(builder, *suspect);
    sc_propagate(&builder->graph);
    bool has_grown = false;
    SC_EACH (suspect, all)
        has_grown |= settle_opens(builder, *suspect);
    if (has_grown)
        sc_propagate(&builder->graph);
}

static void mark_use(const sc_graph_builder *builder, suspects all, sc_file_load *loads)
{
    sc_arena *arena = builder->arena;
    sc_map linked = {0};
    for (const sc_file_load *load = loads; load < loads + builder->model->files.count; load++)
        if (sc_is_root(builder->model, load->file->package) ||
            (load->node && load->node->reach == SC_BY_ROOT))
            SC_EACH (library, load->file->closure)
                sc_map_add(arena, &linked, sc_address_key(arena, library->file), load);
    SC_EACH (suspect, all) {
        /* A file that stops the import is the reason why nothing loads, and the others matter no more for it.
         */
        bool is_explained = false;
        SC_EACH (load, (*suspect)->files)
            is_explained |= (*load)->fails && (*load)->node->reach >= SC_BY_DEPENDENCY;
        SC_EACH (load, (*suspect)->files)
            (*load)->none_loads &= !is_explained || (*load)->node->reach >= SC_BY_DEPENDENCY;
        bool is_imported = false;
        sc_strings tops = sc_top_modules(arena, (*suspect)->package);
        SC_EACH (name, tops) {
            const sc_python_module *top = sc_map_get(&builder->modules, *name);
            is_imported |= top && top->node->reach == SC_BY_ROOT;
        }
        SC_EACH (load, (*suspect)->files)
            (*load)->is_in_use =
                is_imported || sc_map_get(&linked, sc_address_key(arena, (*load)->file->file));
    }
}

static void build(sc_model *model, const sc_environment *environment, sc_file_load *loads,
                  sc_map *found_imports)
{
    sc_arena *arena = model->arena;
    sc_graph_builder builder = {arena, {arena}, model, environment};
    suspects all = add_files(&builder, loads);
    if (!all.count && !builder.follows_all && !model->command->settings->imports.count)
        return;
    sc_package_list packages = sc_packages_of_environment(arena, model->target, environment), failing = {0};
    set_up(&builder, packages);

    SC_EACH (suspect, all)
        sc_mark_suspect(&builder, *suspect);
    SC_EACH (suspect, all)
        sc_read_references(&builder, *suspect);

    /* First each package by itself. Only a failure that is left then sends us through those that use it. */
    suspects open = {0};
    SC_EACH (suspect, all) {
        (*suspect)->waits = !sc_may_fail_at_import(&builder, *suspect);
        if (!(*suspect)->waits)
            SC_PUSH(arena, open, *suspect);
    }
    sc_add_suspects(&builder, open.at, open.count);
    SC_EACH (suspect, all)
        (*suspect)->waits = false;
    settle(&builder, all);
    SC_EACH (suspect, all)
        if (sc_may_fail_for_users(&builder, *suspect))
            SC_PUSH(arena, failing, (*suspect)->package);
    if (failing.count || builder.follows_all) {
        sc_add_roots(&builder, packages, failing, found_imports);
        settle(&builder, all);
    }
    mark_use(&builder, all, loads);
}

void sc_find_loads(sc_model *model, sc_file_load *loads, sc_map *found_imports)
{
    SC_EACH (selected, model->environments)
        build(model, (*selected)->is, loads, found_imports);
}
