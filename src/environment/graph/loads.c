#include "core/format/file_names.h"
#include "environment/graph/graph.h"

/* Any module may import a part of the standard library. */
static void add_standard_library(sc_graph_builder *builder, const char *directory)
{
    sc_add_all_once(builder->arena, &builder->path,
                    SC_STRINGS(sc_dirname(builder->arena, directory), directory));
    builder->follows_all = true;
}

static sc_graph_package *add_package(sc_graph_builder *builder, const sc_package *package)
{
    sc_arena *arena = builder->arena;
    sc_graph_package *own = SC_MAP_ENTRY(arena, &builder->by_directory, package->directory, sc_graph_package);
    if (own->is)
        return own;
    *own = (sc_graph_package){package, sc_add_node(builder->graph, (sc_load_node){package->name, own}),
                              sc_top_modules(arena, package)};
    /* conda's record of a package says whether it was chosen, and not the one that pip would read. */
    bool is_chosen =
        sc_is_root(builder->model, package) &&
        !(package->manager == SC_PIP && builder->environment->is_conda && sc_is_from_conda(arena, package));
    own->node->root = is_chosen ? SC_BY_ROOT : SC_BY_DEPENDENCY;
    SC_PUSH(arena, builder->packages, own);
    SC_EACH (mount, package->mounts)
        sc_map_add(arena, &builder->mounts, mount->module, mount->path);
    return own;
}

static void add_file(sc_graph_builder *builder, sc_load_node *node)
{
    const sc_native_file *file = node->file;
    sc_add_to_directory(builder, node);
    if (node->fault && sc_is_standard_extension(file->item->place.path)) {
        add_standard_library(builder, sc_dirname(builder->arena, file->item->place.path));
    } else if (file->package) {
        sc_graph_package *package = add_package(builder, file->package);
        package->has_failing_file |= node->fault;
        package->has_extension |= file->is_extension;
        if (sc_is_source(node->name))
            package->has_lost_source |= node->fault;
        else
            SC_PUSH(builder->arena, package->files, node);
    }
}

static sc_graph_builder *builder_for(const sc_model *model, const sc_selected_environment *selected)
{
    sc_arena *arena = model->arena;
    const sc_target *target = model->target;
    const sc_environment *environment = selected->is;
    sc_graph_builder *builder = SC_CLONE(arena, sc_graph_builder, arena, model->graph, model, environment);
    sc_map *variables = SC_NEW(arena, sc_map);
    SC_EACH (variable, target->environment)
        sc_map_set(arena, variables, variable->name, variable->value);
    builder->platform = (sc_python_platform){
        environment->python, sc_machine_name(arena, target->machine ? target->machine : SC_NATIVE_MACHINE),
        variables, environment->is_windows};
    builder->checks_system = selected->sites.count && !sc_is_only_for_gpu(model) && !environment->is_windows;
    builder->follows_all = model->imports.count;

    SC_EACH (package, sc_packages_of_environment(arena, target, environment))
        add_package(builder, *package);
    SC_EACH (node, model->graph->files)
        if ((*node)->file->environment == environment)
            add_file(builder, *node);
    /* Of several records of one module, the one with the failing file counts. */
    SC_EACH (package, builder->packages)
        SC_EACH (top, (*package)->tops)
            if ((*package)->has_failing_file || !sc_map_get(&builder->owners, *top))
                sc_map_set(arena, &builder->owners, *top, *package);

    const sc_interpreter *python = &environment->interpreter;
    SC_EACH (site, environment->sites)
        SC_PUSH(arena, builder->path, site->path);
    if (model->imports.count && python->base && python->version)
        add_standard_library(builder,
                             sc_format(arena, "%s/lib/python%s/lib-dynload", python->base, python->version));
    return builder;
}

static bool is_lost(const sc_native_file *file)
{
    SC_EACH (finding, file->report->findings)
        if ((*finding)->fault == SC_FILE_GONE || (*finding)->fault == SC_FOR_OTHER_PYTHON)
            return true;
    return false;
}

/* Other than by an import. */
static bool may_open_at_import(const sc_edge *edge)
{
    return !(edge->from->name && edge->to->file) &&
           (edge->reach >= SC_POSSIBLY || (edge->is_one_of && edge->from->failure));
}

/* Packages open their library in loops, handlers and methods that cannot be followed. Where a failing file
 * has nothing beside it that would load, the guess is that the package needs it. */
static void guess_need(sc_graph *graph, const sc_graph_package *package, sc_load_node *node)
{
    if (node->reach == SC_POSSIBLY)
        SC_EACH (user, sc_users_of_file(graph->arena, node, may_open_at_import))
            if (SC_HOLDS(package->naming, (*user)->module))
                sc_guess_edge(graph, *user, node, SC_ALWAYS);
    bool may_be_asked_for =
        node->reach >= SC_ON_REQUEST || (node->file->is_extension && node->reach != SC_OPTIONAL);
    if (package->none_loads && is_lost(node->file) && may_be_asked_for)
        sc_guess_edge(graph, package->node, node, SC_BY_DEPENDENCY);
    else if (node->reach == SC_ON_REQUEST)
        sc_guess_edge(graph, package->node, node, SC_POSSIBLY);
}

static void settle(sc_graph_builder *builder, sc_graph_packages failing)
{
    SC_EACH (package, failing)
        sc_connect_unnamed_opens(builder, *package);
    sc_propagate(builder->graph);
    SC_EACH (at, failing) {
        const sc_graph_package *package = *at;
        /* A file that stops the import is why nothing loads, and the others matter no more for it. */
        bool is_explained = false;
        SC_EACH (node, package->files)
            is_explained |= (*node)->fault && (*node)->reach >= SC_BY_DEPENDENCY;
        SC_EACH (node, package->files) {
            sc_file_use *use = &(*node)->file->use;
            if (!(*node)->fault || (*node)->is_passed_over)
                continue;
            use->none_loads = package->none_loads || use->builds;
            if (!is_explained && (package->none_loads || (use->builds && (*node)->is_opened)))
                guess_need(builder->graph, package, *node);
        }
    }
    sc_propagate(builder->graph);
}

/* First each package by itself. Only a failure that is left then sends us through those that use it. */
static void follow_failures(sc_graph_builder *builder, sc_graph_packages failing)
{
    sc_graph_packages open = {0}, for_users = {0};
    SC_EACH (package, failing)
        sc_mark_followed(builder, *package);
    sc_read_references(builder, failing);
    SC_EACH (package, failing)
        if (!(*package)->waits)
            SC_PUSH(builder->arena, open, *package);
    sc_follow_packages(builder, open);
    settle(builder, failing);
    SC_EACH (package, failing) {
        (*package)->waits = false;
        if (sc_may_fail_for_users(builder, *package))
            SC_PUSH(builder->arena, for_users, *package);
    }
    if (for_users.count || builder->follows_all)
        sc_follow_roots_to(builder, for_users);
}

/* A package without native files may have its native code in the system, and only its source shows that. */
static void follow_to_system(sc_graph_builder *builder)
{
    SC_EACH (package, builder->packages) {
        if ((*package)->files.count)
            continue;
        sc_mark_followed(builder, *package);
        if ((*package)->node->root == SC_BY_ROOT)
            sc_find_naming(builder, *package, SC_STRINGS("find_library"));
    }
    sc_read_naming(builder, builder->packages);
    sc_follow_roots(builder, SC_ALWAYS);
    sc_propagate(builder->graph);
    sc_add_system_lookups(builder);
}

static void build(sc_graph_builder *builder)
{
    sc_graph_packages failing = {0};
    sc_choose_by_names(builder);
    SC_EACH (package, builder->packages)
        if ((*package)->has_failing_file)
            SC_PUSH(builder->arena, failing, *package);
    follow_failures(builder, failing);
    if (builder->checks_system)
        follow_to_system(builder);
    settle(builder, failing);
}

/* The modules from the root down to the file. Those that only lie above a module are left out. */
static void record_path(sc_arena *arena, const sc_load_node *file)
{
    enum { MOST_STEPS = 128 };
    sc_file_use *use = &file->file->use;
    const sc_load_node *path[MOST_STEPS], *start = file->start;
    size_t count = 0;
    for (const sc_load_node *node = file; node && count < MOST_STEPS; node = node->via)
        path[count++] = node;
    for (size_t i = count; i--;) {
        const sc_python_module *module = path[i]->module;
        while (module && !module->file && use->path.count > 1 &&
               sc_starts(SC_LAST(use->path), sc_format(arena, "%s.", module->name)))
            use->path.count--;
        if (path[i]->file || (module && (!module->file || i + 1 == count)))
            SC_PUSH(arena, use->path, path[i]->name);
    }
    bool is_whole = path[count - 1] == start;
    if (!is_whole && start->name && use->path.count > 2) {
        use->path.at[0] = start->name;
        use->path.at[1] = "…";
    }
    if (file->reach < SC_BY_DEPENDENCY || start == file || !start->failure)
        return;
    use->root = start->name;
    use->root_version = start->package ? start->package->is->version : NULL;
    use->is_by_public_modules = start->package && is_whole && !path[count - 2]->name;
    use->is_without_module = start->package && count == 2 && !file->file->is_extension;
}

static void record_use(sc_arena *arena, const sc_load_node *node)
{
    sc_native_file *file = node->file;
    file->use.reach = node->reach;
    file->use.evidence = node->is_guessed ? SC_GUESSED : SC_READ;
    file->use.is_passed_over = node->is_passed_over && node->reach <= SC_FOR_OTHER_SETUP;
    /* Nothing rules out that a user imports an extension, or starts a program, that no source names. */
    bool is_entry = file->is_extension || (file->file && file->file->is.kind == SC_PROGRAM);
    if (node->reach == SC_UNREACHED && node->is_passed_over)
        file->use.reach = SC_FOR_OTHER_SETUP;
    else if (node->reach == SC_UNREACHED && is_entry && !file->item->is_gone && sc_is_packaged(file))
        file->use.reach = SC_ON_REQUEST;
    if (node->fault && node->reach >= SC_POSSIBLY)
        record_path(arena, node);
    /* Images are slimmed of source on purpose, so that is an error only where an import is sure to fail. */
    if (node->fault == SC_MODULE_NOT_FOUND && !file->use.root)
        file->use.reach = SC_MIN(node->reach, SC_ON_REQUEST);
}

static void add_named_import(sc_model *model, const char *name)
{
    const sc_python_module *nearest = NULL;
    SC_EACH (builder, model->graph->builders)
        nearest = nearest ? nearest : sc_nearest_module(*builder, name);
    if (nearest && nearest->owner) {
        SC_PUSH(model->arena, model->chosen, nearest->owner->is);
        sc_map_add(model->arena, &model->holds_import, nearest->owner->is->directory, nearest);
    }
    if (!sc_contains(model->command->settings->imports, name))
        return;
    if (!nearest) {
        sc_report_add(model->report, &sc_cause_module_not_found, SC_FAILS, name, NULL);
        model->report->bad_input = true;
    } else if (!sc_equal(nearest->name, name)) {
        sc_report_add(model->report, &sc_cause_module_without_file, SC_MAY_FAIL, name,
                      SC_FACTS({"module", nearest->name}));
    }
}

void sc_build_graph(sc_model *model)
{
    sc_arena *arena = model->arena;
    sc_graph *graph = model->graph = SC_CLONE(arena, sc_graph, arena);
    SC_EACH (file, model->files) {
        if (!file->report)
            continue;
        sc_load_node node = {sc_short_name(file), .file = file, .root = sc_reach_from_outside(model, file)};
        if (sc_fails_to_load(file))
            node.fault =
                file->item->is_gone && sc_is_source(node.name) ? SC_MODULE_NOT_FOUND : SC_IMPORT_ERROR;
        SC_PUSH(arena, graph->files, sc_add_node(graph, node));
    }
    sc_propagate(graph);
    SC_EACH (selected, model->environments) {
        SC_PUSH(arena, graph->builders, builder_for(model, *selected));
        build(SC_LAST(graph->builders));
        SC_EACH (package, SC_LAST(graph->builders)->packages)
            if ((*package)->node->root == SC_BY_ROOT)
                SC_PUSH(arena, model->chosen, (*package)->is);
    }
    SC_EACH (name, model->imports)
        add_named_import(model, *name);
    SC_EACH (node, graph->files)
        record_use(arena, *node);
    /* Source names many libraries for other set-ups, so only a call that an import is sure to make counts. */
    SC_EACH (builder, graph->builders)
        SC_EACH (node, (*builder)->absent)
            if ((*node)->via && (*node)->via->reach >= SC_BY_DEPENDENCY) {
                record_use(arena, *node);
                SC_PUSH(arena, model->files, *(*node)->file);
            }
}

/* A library that does not load is reported through the file that needs it, so it gets no edge. */
static void add_needed_libraries(sc_graph *graph)
{
    sc_map nodes = {0};
    SC_EACH (node, graph->files)
        if ((*node)->file->file && !(*node)->fault)
            sc_map_add(graph->arena, &nodes, sc_address_key(graph->arena, (*node)->file->file), *node);
    SC_EACH (node, graph->files)
        SC_EACH (library, (*node)->file->closure) {
            sc_load_node *needed = sc_map_get(&nodes, sc_address_key(graph->arena, library->file));
            if (needed)
                sc_add_edge(graph, *node, needed, SC_ALWAYS);
        }
}

const sc_map *sc_always_loaded(sc_graph *graph)
{
    sc_arena *arena = graph->arena;
    if (graph->always_loaded)
        return graph->always_loaded;
    SC_EACH (builder, graph->builders) {
        (*builder)->follows_all = true;
        sc_follow_roots(*builder, SC_ALWAYS);
    }
    add_needed_libraries(graph);
    sc_propagate(graph);
    sc_map *loaded = SC_NEW(arena, sc_map);
    SC_EACH (at, graph->nodes) {
        const sc_load_node *node = *at;
        if (node->reach == SC_BY_ROOT && node->file && node->file->file)
            sc_map_add(arena, loaded, sc_address_key(arena, node->file->file), node);
        else if (node->reach == SC_BY_ROOT && node->module && node->module->owner)
            sc_map_add(arena, loaded, node->module->owner->is->directory, node);
    }
    return graph->always_loaded = loaded;
}
