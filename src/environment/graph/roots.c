#include "environment/graph/roots.h"

#include "environment/model/sources.h"

bool sc_is_test_module(const char *name)
{
    static const char *parts[] = {"test",    "tests",    "conftest",   "setup",
                                  "example", "examples", "benchmarks", "docs"};
    for (const char *at = name; *at; at += *at == '.') {
        size_t size = strcspn(at, ".");
        for (size_t i = 0; i < SC_COUNT(parts); i++)
            if (size == strlen(parts[i]) && sc_starts(at, parts[i]))
                return true;
        if (sc_starts(at, "test_"))
            return true;
        at += size;
    }
    return false;
}

static void mark_relevant(sc_graph_builder *builder, const sc_package *package)
{
    const char *last = NULL;
    SC_EACH (row, package->files) {
        if (last && package->manager == SC_PIP && *last != '/' &&
            strncmp(row->path, last, strcspn(last, "/") + 1) == 0)
            continue;
        const char *module = sc_module_of_row(builder->arena, package, row->path);
        last = module ? row->path : last;
        if (module)
            sc_map_add(builder->arena, &builder->relevant,
                       sc_dup_n(builder->arena, module, strcspn(module, ".")), package);
    }
}

void sc_mark_suspect(sc_graph_builder *builder, sc_suspect *suspect)
{
    sc_strings tops = sc_top_modules(builder->arena, suspect->package);
    SC_EACH (name, tops)
        sc_map_add(builder->arena, &builder->suspects, *name, suspect);
    mark_relevant(builder, suspect->package);
}

static bool is_private(const char *name)
{
    return *name == '_' || strstr(name, "._");
}

/* An extension that the package's own code imports is as important as that import says. */
static bool is_public(const sc_python_module *module)
{
    return !is_private(module->name) && !sc_is_test_module(module->name) && !module->is_guarded &&
           (module->path ||
            (module->extension && !module->is_imported && module->extension->file->is_extension));
}

static bool imports_native_code(const sc_python_module *package)
{
    SC_EACH (edge, package->node->edges) {
        const sc_load_node *to = (*edge)->to;
        if (to->kind == SC_MODULE_NODE && ((const sc_code_node *)to->subject)->module->extension)
            return true;
    }
    return false;
}

/* A package fails if most of its public modules do. Beside an __init__.py that imports the package's native
 * core, an extension that nothing imports is a plugin, and no public module. */
static void add_public_modules(sc_graph_builder *builder, sc_load_node *package, const sc_python_module *top)
{
    sc_python_modules modules = sc_submodules(builder, top);
    sc_load_node *most = sc_add_node(&builder->graph, SC_BLOCK_NODE, NULL, NULL);
    bool has_core = imports_native_code(top);
    SC_EACH (module, modules)
        if (is_public(*module) && ((*module)->path || !has_core))
            sc_add_edge(&builder->graph, most, (*module)->node, SC_POSSIBLY)->is_one_of = true;
    most->ways = (unsigned)most->edges.count / 2 + 1;
    sc_add_edge(&builder->graph, package, most, SC_ALWAYS);
}

static sc_python_modules tops_of(sc_graph_builder *builder, const sc_package *package)
{
    sc_strings names = sc_top_modules(builder->arena, package);
    sc_python_modules tops = {0}, private = {0};
    SC_EACH (name, names) {
        sc_python_module *module = sc_is_test_module(*name) ? NULL : sc_find_module(builder, *name);
        /* Where a package's source is gone with its native code, only its directory is left to stand for it.
         */
        if (module && (is_public(module) || (!module->path && !module->extension)))
            SC_PUSH(builder->arena, tops, module);
        else if (module && is_private(*name) && !module->is_imported)
            SC_PUSH(builder->arena, private, module);
    }
    return tops.count ? tops : private;
}

typedef struct entry {
    sc_load_node *node;
    sc_python_modules tops;
    bool is_related; /* by its requirements, to a package that fails */
} entry;

static entry add_package(sc_graph_builder *builder, const sc_package *package, bool is_related)
{
    entry new = {sc_add_node(&builder->graph, SC_PACKAGE_NODE, package->name, (void *)package),
                 tops_of(builder, package), is_related};
    new.node->root = sc_is_root(builder->model, package) ? SC_BY_ROOT : SC_BY_DEPENDENCY;
    sc_map_add(builder->arena, &builder->packages, package->directory, new.node);
    SC_EACH (top, new.tops)
        sc_add_edge(&builder->graph, new.node, (*top)->node, SC_ALWAYS);
    return new;
}

/* A wheel of libraries or programs has nothing to import, and fails if they all do. */
static void add_files_of(sc_graph_builder *builder, sc_load_node *package, const sc_suspect *suspect)
{
    if (!suspect->none_loads || suspect->has_code)
        return;
    SC_EACH (load, suspect->files)
        if ((*load)->fails && (*load)->file->item->site.tree &&
            (package->root == SC_BY_ROOT || (*load)->file->file || (*load)->file->is_extension))
            sc_add_edge(&builder->graph, package, (*load)->node, SC_ALWAYS);
}

/* conda and pip may each have a record of one package, so they are told by name. */
static sc_map users_of(sc_arena *arena, sc_package_list installed, sc_package_list failing)
{
    sc_map related = {0}, namesakes = {0};
    SC_EACH (package, installed)
        if ((*package)->manager == SC_PIP)
            sc_map_add(arena, &namesakes, (*package)->name, *package);
    failing.capacity = failing.count;
    for (size_t i = 0; i < failing.count; i++) {
        const sc_package *package = failing.at[i], *namesake = sc_map_get(&namesakes, package->name);
        if (!sc_map_add(arena, &related, package->directory, package))
            continue;
        if (namesake)
            SC_PUSH(arena, failing, namesake);
        SC_EACH (user, package->required_by)
            SC_PUSH(arena, failing, *user);
    }
    return related;
}

static bool is_chosen(const sc_graph_builder *builder, const sc_package *package)
{
    return sc_is_root(builder->model, package) &&
           !(package->manager == SC_PIP && builder->environment->is_conda &&
             sc_is_from_conda(builder->arena, package));
}

typedef SC_VEC(entry) entries;

static void follow_entries(sc_graph_builder *builder, entries all, sc_load_nodes starts)
{
    sc_arena *arena = builder->arena;
    SC_EACH (each, all)
        SC_PUSH(arena, starts, each->node);
    sc_follow(builder, starts);

    /* Which modules are public is known only once each __init__.py has been read. */
    starts = (sc_load_nodes){0};
    SC_EACH (each, all)
        SC_EACH (top, each->tops)
            if (each->is_related && (*top)->directories.count) {
                add_public_modules(builder, each->node, *top);
                SC_PUSH(arena, starts, each->node->edges.at[each->node->edges.count - 1]->to);
            }
    sc_follow(builder, starts);
}

void sc_add_suspects(sc_graph_builder *builder, sc_suspect **suspects, size_t count)
{
    entries all = {0};
    for (size_t i = 0; i < count; i++) {
        SC_PUSH(builder->arena, all, add_package(builder, suspects[i]->package, true));
        add_files_of(builder, all.at[i].node, suspects[i]);
    }
    follow_entries(builder, all, (sc_load_nodes){0});
}

void sc_add_roots(sc_graph_builder *builder, sc_package_list installed, sc_package_list failing,
                  sc_map *found_imports)
{
    sc_arena *arena = builder->arena;
    sc_map related = users_of(arena, installed, failing);
    SC_EACH (package, installed)
        if (sc_map_get(&related, (*package)->directory) || is_chosen(builder, *package))
            mark_relevant(builder, *package);
    sc_add_deferred_imports(builder);

    entries all = {0};
    SC_EACH (package, installed)
        if (is_chosen(builder, *package) && !sc_map_get(&builder->packages, (*package)->directory))
            SC_PUSH(arena, all, add_package(builder, *package, sc_map_get(&related, (*package)->directory)));
    sc_load_nodes starts = {0};
    SC_EACH (node, builder->graph.nodes) {
        (*node)->is_followed = false;
        if ((*node)->kind == SC_PACKAGE_NODE)
            SC_PUSH(arena, starts, *node);
    }
    SC_EACH (name, builder->model->command->settings->imports) {
        sc_python_module *module = sc_find_module(builder, *name);
        /* A package may make a module while it runs, as six.moves. */
        for (const char *above = *name; !module && strchr(above, '.');) {
            above = sc_dup_n(arena, above, (size_t)(strrchr(above, '.') - above));
            module = sc_find_module(builder, above);
        }
        if (!module)
            continue;
        module->node->root = SC_BY_ROOT;
        sc_map_add(arena, found_imports, *name, module->name);
        SC_PUSH(arena, starts, module->node);
    }
    follow_entries(builder, all, starts);
}
