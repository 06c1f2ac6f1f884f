#include "environment/graph/graph.h"

sc_reach sc_reach_from_outside(const sc_model *model, const sc_native_file *file)
{
    const sc_environment *environment = file->environment;
    if (file->item->is_named || file->used ||
        (environment && file->file && file->file == environment->interpreter.file))
        return SC_BY_ROOT;
    if (sc_is_command(model->arena, file) && file->package)
        return sc_is_root(model, file->package) ? SC_BY_ROOT : SC_BY_DEPENDENCY;
    if (sc_is_packaged(file) || file->is_intermediate)
        return SC_UNREACHED;
    sc_strings of_system =
        SC_STRINGS("/lib/*", "/lib32/*", "/lib64/*", "/usr/lib/*", "/usr/lib32/*", "/usr/lib64/*");
    bool is_spare = file->file && file->file->is.dso && !file->is_needed && !file->item->site.tree &&
                    sc_glob_any(of_system, file->item->place.path);
    return is_spare ? SC_UNREACHED : SC_BY_ROOT;
}

void sc_mark_followed(sc_graph_builder *builder, sc_graph_package *package)
{
    sc_arena *arena = builder->arena;
    SC_EACH (name, package->tops)
        sc_map_add(arena, &builder->followed, sc_until(arena, *name, "."), package);
    /* A namespace package may have no __init__.py at all. */
    SC_EACH (node, package->files)
        if ((*node)->file->item->site.tree)
            sc_map_add(arena, &builder->followed, sc_until(arena, (*node)->name, "/."), package);
}

/* PEP 8: a leading underscore marks what is internal. */
static bool is_private(const char *name)
{
    return *name == '_' || strstr(name, "._");
}

/* An extension that the package's own code imports is as important as that import says. */
static bool is_public(const sc_python_module *module)
{
    return !is_private(module->name) && !module->is_guarded &&
           (module->path || (module->file && !module->is_imported && module->file->file->is_extension));
}

static bool is_gone_source(const sc_python_module *module)
{
    return module->file && module->file->fault == SC_MODULE_NOT_FOUND;
}

static bool imports_native_code(const sc_python_module *package)
{
    SC_EACH (edge, package->node->edges)
        if ((*edge)->to->module && (*edge)->to->module->file)
            return true;
    return false;
}

/* No file says which public modules the user imports. If most of them fail, the guess is that one of those is
 * among them. Beside an __init__.py that imports the native core, an extension that nothing imports is a
 * plugin. */
static sc_load_node *add_public_modules(sc_graph_builder *builder, sc_load_node *package,
                                        const sc_python_module *top)
{
    sc_load_node *choice = sc_add_node(builder->graph, (sc_load_node){0});
    bool has_core = imports_native_code(top);
    SC_EACH (module, sc_submodules(builder, top))
        if (is_public(*module) && ((*module)->path || !has_core)) {
            sc_add_edge(builder->graph, package, (*module)->node, SC_POSSIBLY);
            sc_guess_edge(builder->graph, choice, (*module)->node, SC_POSSIBLY)->is_one_of = true;
        } else if (is_gone_source(*module) && !is_private((*module)->name) && !(*module)->directories.count) {
            /* A directory that is gone as a whole, such as one of tests, was rather meant to go. */
            sc_add_edge(builder->graph, package, (*module)->node, SC_POSSIBLY);
        }
    choice->ways = (unsigned)choice->edges.count / 2 + 1;
    sc_add_edge(builder->graph, package, choice, SC_ALWAYS);
    return choice;
}

static sc_python_modules tops_of(sc_graph_builder *builder, const sc_graph_package *package)
{
    sc_python_modules tops = {0}, others = {0};
    SC_EACH (name, package->tops) {
        sc_python_module *module = sc_find_module(builder, *name);
        if (module && is_gone_source(module))
            module->node->root = SC_MAX(module->node->root, SC_POSSIBLY);
        /* Where a package's __init__.py is gone, only its directory is left. */
        if (module && (is_public(module) || (!module->path && !module->file)))
            SC_PUSH(builder->arena, tops, module);
        else if (module && (is_gone_source(module) || (is_private(*name) && !module->is_imported)))
            SC_PUSH(builder->arena, others, module);
    }
    return tops.count ? tops : others;
}

static void add_tops(sc_graph_builder *builder, sc_graph_package *package)
{
    if (package->has_tops)
        return;
    package->has_tops = true;
    SC_EACH (top, tops_of(builder, package))
        sc_add_edge(builder->graph, package->node, (*top)->node, SC_ALWAYS);
    /* A wheel of libraries or programs has nothing to import, and fails if they all do. */
    if (!package->none_loads || package->has_code)
        return;
    SC_EACH (node, package->files) {
        const sc_native_file *file = (*node)->file;
        bool may_be_trimmed = !file->file && !file->is_extension && package->node->root != SC_BY_ROOT;
        if ((*node)->fault && file->item->site.tree && !may_be_trimmed)
            sc_add_edge(builder->graph, package->node, *node, SC_ALWAYS);
    }
}

void sc_follow_packages(sc_graph_builder *builder, sc_graph_packages packages)
{
    sc_load_nodes starts = {0};
    SC_EACH (package, packages) {
        add_tops(builder, *package);
        SC_PUSH(builder->arena, starts, (*package)->node);
    }
    sc_follow(builder, starts, SC_POSSIBLY);

    /* Which modules are public is known only once each __init__.py has been read. */
    starts.count = 0;
    SC_EACH (at, packages) {
        sc_graph_package *package = *at;
        SC_EACH (top, tops_of(builder, package))
            if ((*top)->directories.count && !package->has_public_modules)
                SC_PUSH(builder->arena, starts, add_public_modules(builder, package->node, *top));
        package->has_public_modules = true;
    }
    sc_follow(builder, starts, SC_POSSIBLY);
}

void sc_follow_roots(sc_graph_builder *builder, sc_reach least)
{
    sc_load_nodes starts = {0};
    SC_EACH (package, builder->packages)
        if ((*package)->node->root == SC_BY_ROOT)
            sc_mark_followed(builder, *package);
    sc_add_deferred_uses(builder);
    SC_EACH (node, builder->graph->nodes)
        (*node)->is_followed = false;
    SC_EACH (package, builder->packages) {
        if ((*package)->node->root == SC_BY_ROOT)
            add_tops(builder, *package);
        SC_PUSH(builder->arena, starts, (*package)->node);
    }
    SC_EACH (name, builder->model->imports) {
        sc_python_module *module = sc_nearest_module(builder, *name);
        if (module) {
            module->node->root = SC_BY_ROOT;
            SC_PUSH(builder->arena, starts, module->node);
        }
    }
    sc_follow(builder, starts, least);
}

void sc_follow_roots_to(sc_graph_builder *builder, sc_graph_packages failing)
{
    sc_arena *arena = builder->arena;
    /* conda and pip may each have a record of one package, so they are told by name. */
    sc_map seen = {0}, of_pip = {0};
    SC_EACH (package, builder->packages)
        if ((*package)->is->manager == SC_PIP)
            sc_map_add(arena, &of_pip, (*package)->is->name, *package);
    sc_graph_packages roots = {0};
    for (size_t i = 0; i < failing.count; i++) {
        sc_graph_package *package = failing.at[i];
        if (!package || !sc_map_add(arena, &seen, package->is->directory, package))
            continue;
        sc_mark_followed(builder, package);
        if (package->node->root == SC_BY_ROOT)
            SC_PUSH(arena, roots, package);
        SC_PUSH(arena, failing, sc_map_get(&of_pip, package->is->name));
        SC_EACH (user, package->is->required_by)
            SC_PUSH(arena, failing, sc_map_get(&builder->by_directory, (*user)->directory));
    }
    sc_follow_roots(builder, SC_POSSIBLY);
    sc_follow_packages(builder, roots);
}
