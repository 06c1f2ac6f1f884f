#include "environment/graph/graph.h"

#include "core/format/file_names.h"
#include "environment/graph/builder.h"
#include "environment/model/model.h"

typedef struct sc_load_graph {
    sc_graph graph;
    sc_file_loads loads; /* of the files that were checked */
    SC_VEC(sc_graph_builder *) builders;
    sc_map *always_loaded; /* NULL until it is asked for */
} sc_load_graph;

/* Any module may import a part of the standard library. */
static void add_standard_library(sc_graph_builder *builder, const char *directory)
{
    sc_add_once(builder->arena, &builder->path, sc_dirname(builder->arena, directory));
    sc_add_once(builder->arena, &builder->path, directory);
    builder->follows_all = true;
}

static sc_graph_package *add_package(sc_graph_builder *builder, const sc_package *package)
{
    sc_arena *arena = builder->arena;
    sc_graph_package *own = sc_map_get(&builder->by_directory, package->directory);
    if (own)
        return own;
    own = SC_NEW(arena, sc_graph_package);
    *own = (sc_graph_package){package, sc_add_node(builder->graph, SC_PACKAGE_NODE, package->name, own),
                              sc_top_modules(arena, package)};
    /* conda's record of a package says whether it was chosen, and not the one that pip would read. */
    bool is_chosen =
        sc_is_root(builder->model, package) &&
        !(package->manager == SC_PIP && builder->environment->is_conda && sc_is_from_conda(arena, package));
    own->node->root = is_chosen ? SC_BY_ROOT : SC_BY_DEPENDENCY;
    SC_PUSH(arena, builder->packages, own);
    sc_map_set(arena, &builder->by_directory, package->directory, own);
    SC_EACH (mount, package->mounts)
        sc_map_add(arena, &builder->mounts, mount->module, mount->path);
    return own;
}

static void add_file(sc_graph_builder *builder, sc_file_load *load)
{
    const sc_native_file *file = load->file;
    builder->has_gone_files |= file->item->is_gone;
    sc_add_native_file(builder, load);
    if (load->fails && sc_is_standard_extension(file->item->place.path)) {
        add_standard_library(builder, sc_dirname(builder->arena, file->item->place.path));
    } else if (file->package) {
        sc_graph_package *package = add_package(builder, file->package);
        SC_PUSH(builder->arena, package->files, load);
        package->has_failing_file |= load->fails;
    }
}

static sc_graph_builder *builder_for(sc_load_graph *all, const sc_model *model,
                                     const sc_environment *environment)
{
    sc_arena *arena = model->arena;
    const sc_target *target = model->target;
    sc_graph_builder *builder = SC_CLONE(arena, sc_graph_builder, arena, &all->graph, model, environment);
    sc_map *variables = SC_NEW(arena, sc_map);
    SC_EACH (variable, target->environment)
        sc_map_set(arena, variables, variable->name, variable->value);
    builder->platform = (sc_python_platform){
        environment->python, sc_machine_name(arena, target->machine ? target->machine : SC_NATIVE_MACHINE),
        variables, environment->is_windows};

    SC_EACH (package, sc_packages_of_environment(arena, target, environment))
        add_package(builder, *package);
    SC_EACH (load, all->loads)
        if ((*load)->file->environment == environment)
            add_file(builder, *load);
    /* Of several records of one module, the one with the failing file counts. */
    SC_EACH (package, builder->packages)
        SC_EACH (top, (*package)->tops)
            if ((*package)->has_failing_file || !sc_map_get(&builder->owners, *top))
                sc_map_set(arena, &builder->owners, *top, *package);

    const sc_interpreter *python = &environment->interpreter;
    SC_EACH (site, environment->sites)
        SC_PUSH(arena, builder->path, site->path);
    builder->follows_all |= model->imports.count > 0;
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

/* Packages open their library in loops, handlers and methods that cannot be followed. Where a failing file
 * has nothing beside it that would load, the guess is that the package needs it. */
static void guess_need(sc_graph_builder *builder, const sc_graph_package *package, const sc_file_load *load)
{
    sc_load_node *node = load->node;
    if (node->reach == SC_POSSIBLY)
        SC_EACH (module, package->naming)
            if (sc_opens_at_import(builder->arena, *module, node))
                sc_guess_edge(builder->graph, (*module)->node, node, SC_ALWAYS);
    bool may_be_asked_for =
        node->reach >= SC_ON_REQUEST || (load->file->is_extension && node->reach != SC_OPTIONAL);
    if (package->none_loads && is_lost(load->file) && may_be_asked_for)
        sc_guess_edge(builder->graph, package->node, node, SC_BY_DEPENDENCY);
    else if (node->reach == SC_ON_REQUEST)
        sc_guess_edge(builder->graph, package->node, node, SC_POSSIBLY);
}

static void settle(sc_graph_builder *builder, sc_graph_packages failing)
{
    SC_EACH (package, failing)
        sc_connect_unnamed_opens(builder, *package);
    sc_propagate(builder->graph);
    SC_EACH (at, failing) {
        const sc_graph_package *package = *at;
        /* A file that stops the import is the reason why nothing loads, and the others matter no more for it.
         */
        bool is_explained = false;
        SC_EACH (load, package->files)
            is_explained |= (*load)->fails && (*load)->node->reach >= SC_BY_DEPENDENCY;
        SC_EACH (load, package->files) {
            sc_file_use *use = &(*load)->file->use;
            if (!(*load)->fails || (*load)->node->is_passed_over)
                continue;
            use->none_loads = package->none_loads || use->builds;
            if (!is_explained && (package->none_loads || (use->builds && (*load)->is_opened)))
                guess_need(builder, package, *load);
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
    builder->reads_references = true;
    SC_EACH (package, failing)
        sc_read_references(builder, *package);
    SC_EACH (package, failing) {
        (*package)->waits = !sc_may_fail_at_import(builder, *package);
        if (!(*package)->waits)
            SC_PUSH(builder->arena, open, *package);
    }
    builder->reads_references = false;
    sc_follow_packages(builder, open);
    SC_EACH (package, failing)
        (*package)->waits = false;
    settle(builder, failing);
    SC_EACH (package, failing)
        if (sc_may_fail_for_users(builder, *package))
            SC_PUSH(builder->arena, for_users, *package);
    if (for_users.count || builder->follows_all)
        sc_follow_roots_to(builder, for_users);
}

/* A package without native files may have its native code in the system, and only its source shows that. */
static void follow_to_system(sc_graph_builder *builder)
{
    SC_EACH (package, builder->packages)
        if (!(*package)->files.count)
            sc_mark_followed(builder, *package);
    SC_EACH (package, builder->packages)
        if (!(*package)->files.count && (*package)->node->root == SC_BY_ROOT)
            sc_read_sources(builder, *package, sc_list_of(builder->arena, "find_library"));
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
    if (failing.count || builder->follows_all)
        follow_failures(builder, failing);
    if (builder->checks_system)
        follow_to_system(builder);
    settle(builder, failing);
}

/* The modules from the root down to the file. Those that only lie above a module are left out. */
static sc_strings names_along(sc_arena *arena, sc_load_nodes path)
{
    sc_strings names = {0};
    SC_EACH (at, path) {
        const sc_load_node *node = *at;
        const sc_code_node *code = node->kind == SC_MODULE_NODE ? node->subject : NULL;
        if (node->kind != SC_FILE_NODE && (!code || (code->module->extension && at > path.at)))
            continue;
        while (code && names.count > 1 &&
               sc_starts(names.at[names.count - 1], sc_format(arena, "%s.", node->name)))
            names.count--;
        SC_PUSH(arena, names, node->name);
    }
    return names;
}

static void record_path(sc_arena *arena, const sc_file_load *load)
{
    enum { MOST_STEPS = 128 };
    sc_file_use *use = &load->file->use;
    sc_load_nodes path = sc_path_to(arena, load->node, MOST_STEPS);
    const sc_load_node *start = load->node->start;
    use->path = names_along(arena, path);
    if (path.at[0] != start && start->name && use->path.count > 2) {
        use->path.at[0] = start->name;
        use->path.at[1] = "…";
    }
    if (load->node->reach < SC_BY_DEPENDENCY || start == load->node || !start->failure || !start->name)
        return;
    use->root = start->name;
    if (start->kind != SC_PACKAGE_NODE)
        return;
    use->root_version = ((const sc_graph_package *)start->subject)->is->version;
    use->is_by_public_modules = path.at[0] == start && path.at[1]->kind == SC_BLOCK_NODE;
    use->is_without_module = path.count == 2 && !load->file->is_extension;
}

static void record_use(sc_arena *arena, const sc_file_load *load)
{
    const sc_load_node *node = load->node;
    sc_native_file *file = load->file;
    file->use.reach = node->reach;
    file->use.evidence = node->is_guessed ? SC_GUESSED : SC_READ;
    file->use.is_passed_over = node->is_passed_over && node->reach <= SC_FOR_OTHER_SETUP;
    /* Nothing rules out that a user imports an extension, or starts a program, that no source names. */
    bool is_entry = file->is_extension || (file->file && file->file->is.kind == SC_PROGRAM);
    if (node->reach == SC_UNREACHED && node->is_passed_over)
        file->use.reach = SC_FOR_OTHER_SETUP;
    else if (node->reach == SC_UNREACHED && is_entry && !file->item->is_gone && sc_is_packaged(file))
        file->use.reach = SC_ON_REQUEST;
    if (load->fails && node->reach >= SC_POSSIBLY)
        record_path(arena, load);
}

static void find_chosen(const sc_load_graph *all, sc_model *model)
{
    SC_EACH (builder, all->builders)
        SC_EACH (package, (*builder)->packages)
            if ((*package)->node->root == SC_BY_ROOT)
                SC_PUSH(model->arena, model->chosen, (*package)->is);
    SC_EACH (name, model->imports) {
        const sc_python_module *nearest = NULL;
        SC_EACH (builder, all->builders)
            nearest = nearest ? nearest : sc_module_to_import(*builder, *name);
        if (nearest && nearest->owner) {
            SC_PUSH(model->arena, model->chosen, nearest->owner->is);
            sc_map_add(model->arena, &model->holds_import, nearest->owner->is->directory, nearest);
        }
        if (!sc_contains(model->command->settings->imports, *name))
            continue;
        if (nearest && !sc_equal(nearest->name, *name)) {
            sc_report_add(model->report, &sc_cause_module_without_file, SC_MAY_FAIL, *name,
                          SC_FACTS({"module", nearest->name}));
        } else if (!nearest) {
            sc_report_add(model->report, &sc_cause_module_not_found, SC_FAILS, *name, NULL);
            model->report->bad_input = true;
        }
    }
}

void sc_build_graph(sc_model *model)
{
    sc_arena *arena = model->arena;
    sc_load_graph *all = model->graph = SC_NEW(arena, sc_load_graph);
    all->graph.arena = arena;
    SC_EACH (file, model->files) {
        if (!file->report)
            continue;
        sc_file_load *load = SC_NEW(arena, sc_file_load);
        *load = (sc_file_load){file, sc_add_node(&all->graph, SC_FILE_NODE, sc_short_name(file), load),
                               sc_fails_to_load(file)};
        load->node->fault = load->fails ? SC_IMPORT_ERROR : 0;
        load->node->root = sc_reach_from_outside(model, file);
        SC_PUSH(arena, all->loads, load);
    }
    SC_EACH (selected, model->environments) {
        sc_graph_builder *builder = builder_for(all, model, (*selected)->is);
        bool is_whole =
            (*selected)->sites.count && (!model->selection->gpu_sites.count || sc_has_named_roots(model));
        builder->checks_system = is_whole && !(*selected)->is->is_windows;
        SC_PUSH(arena, all->builders, builder);
        build(builder);
    }
    if (!all->builders.count)
        sc_propagate(&all->graph);
    find_chosen(all, model);
    SC_EACH (load, all->loads)
        record_use(arena, *load);
    /* Source names many libraries for other set-ups, so only a call that an import is sure to make counts. */
    SC_EACH (builder, all->builders)
        SC_EACH (load, (*builder)->absent)
            if ((*load)->node->via && (*load)->node->via->reach >= SC_BY_DEPENDENCY) {
                record_use(arena, *load);
                SC_PUSH(arena, model->files, *(*load)->file);
            }
}

/* A library that does not load is reported through the file that needs it, so it gets no edge. */
static void add_needed_libraries(sc_load_graph *all)
{
    sc_arena *arena = all->graph.arena;
    sc_map nodes = {0};
    SC_EACH (load, all->loads)
        if ((*load)->file->file && !(*load)->fails)
            sc_map_add(arena, &nodes, sc_address_key(arena, (*load)->file->file), (*load)->node);
    SC_EACH (load, all->loads)
        SC_EACH (library, (*load)->file->closure) {
            sc_load_node *node = sc_map_get(&nodes, sc_address_key(arena, library->file));
            if (node)
                sc_add_edge(&all->graph, (*load)->node, node, SC_ALWAYS);
        }
}

const sc_map *sc_always_loaded(sc_load_graph *all)
{
    sc_arena *arena = all->graph.arena;
    if (all->always_loaded)
        return all->always_loaded;
    SC_EACH (builder, all->builders) {
        (*builder)->follows_all = true;
        sc_follow_roots(*builder, SC_ALWAYS);
    }
    add_needed_libraries(all);
    sc_propagate(&all->graph);
    sc_map *loaded = SC_NEW(arena, sc_map);
    SC_EACH (at, all->graph.nodes) {
        const sc_load_node *node = *at;
        if (node->reach != SC_BY_ROOT)
            continue;
        const sc_file_load *load = node->kind == SC_FILE_NODE ? node->subject : NULL;
        const sc_code_node *code = node->kind == SC_MODULE_NODE ? node->subject : NULL;
        if (load && load->file->file)
            sc_map_add(arena, loaded, sc_address_key(arena, load->file->file), node);
        else if (code && code->module->owner)
            sc_map_add(arena, loaded, code->module->owner->is->directory, node);
    }
    return all->always_loaded = loaded;
}
