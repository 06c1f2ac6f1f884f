#include "environment/graph/graph.h"

typedef struct position {
    sc_python_module *module;
    sc_load_node *node;
    bool is_guarded;
} position;

static void add_use(sc_graph_builder *builder, position at, const sc_use *use);

static const sc_python_source *source_of(sc_graph_builder *builder, sc_python_module *module)
{
    if (module->path && !module->source)
        sc_read_modules(builder, (sc_python_modules){&module, 1});
    return module->source;
}

static void add_import_edge(sc_graph_builder *builder, position at, sc_python_module *imported,
                            sc_reach reach)
{
    if (imported == at.module)
        return;
    imported->is_imported = true;
    imported->is_guarded |= at.is_guarded && imported->owner == at.module->owner &&
                            at.module->directories.count && !strchr(at.module->name, '.');
    sc_add_edge(builder->graph, at.node, imported->node, reach);
}

static void add_import(sc_graph_builder *builder, position at, sc_python_module *module, const sc_use *use)
{
    add_import_edge(builder, at, module, use->reach);
    if (!module->directories.count || !sc_equal(module->name, use->module))
        return;
    SC_EACH (name, use->names) {
        sc_python_module *inner =
            sc_find_module(builder, sc_join(builder->arena, SC_STRINGS(module->name, *name), "."));
        /* `from` takes an attribute if there is one, such as the None that stands for a failed import. */
        const sc_python_source *source = inner && module != at.module ? source_of(builder, module) : NULL;
        if (inner)
            add_import_edge(builder, at, inner,
                            source && sc_contains(source->assigned, *name) ? SC_OPTIONAL : use->reach);
        /* A directory whose __init__.py is gone can be imported, and has no attributes. */
        else if (module->passed_over && !module->path)
            sc_add_edge(builder->graph, at.node, module->passed_over, use->reach);
    }
}

static void add_function(sc_graph_builder *builder, position at, sc_python_module *home,
                         sc_python_block *function, sc_reach reach)
{
    if (!function->node)
        function->node = sc_add_node(builder->graph, (sc_load_node){.home = home, .function = function});
    sc_add_edge(builder->graph, at.node, function->node, reach);
    if (reach == SC_ON_REQUEST)
        sc_add_code(builder, function->node);
}

static void add_call(sc_graph_builder *builder, position at, sc_python_module *home, const sc_use *use)
{
    const sc_python_source *source = source_of(builder, home);
    sc_python_block *function =
        use->block || !source ? use->block : sc_map_get(&source->functions, use->names.at[0]);
    if (!function)
        return;
    sc_read_function(source->parser, function);
    if (function->uses.count && !function->is_generator)
        add_function(builder, at, home, function, use->reach);
}

static void add_block(sc_graph_builder *builder, position at, const sc_use *use)
{
    const sc_python_block *block = use->block;
    size_t deferred = builder->deferred.count;
    bool is_guard = use->is_try && !(use->passes & SC_IMPORT_ERROR) && at.node->ways > 1;
    position inner = {
        at.module, sc_add_node(builder->graph, (sc_load_node){.ways = block->ways, .raises = block->raises}),
        at.is_guarded || is_guard};
    SC_EACH (each, block->uses)
        add_use(builder, inner, each);
    if (!inner.node->edges.count && builder->deferred.count == deferred)
        return;
    sc_edge *edge = sc_add_edge(builder->graph, at.node, inner.node, use->reach);
    edge->passes = use->passes;
    edge->is_one_of = use->is_one_of;
}

static void add_use(sc_graph_builder *builder, position at, const sc_use *use)
{
    if (!at.module->is_naming && (use->reach == SC_ON_REQUEST || use->reach == SC_FOR_OTHER_SETUP))
        return;
    if (use->kind == SC_USE_IMPORT || use->kind == SC_USE_CALL) {
        /* A module that is not there is pip check's to find, but the packages above it are still imported. */
        sc_python_module *module = use->module ? sc_nearest_module(builder, use->module) : at.module;
        if (!module)
            SC_PUSH(builder->arena, builder->deferred, {at.module, at.node, use});
        else if (use->kind == SC_USE_IMPORT)
            add_import(builder, at, module, use);
        else if (!use->module || sc_equal(module->name, use->module))
            add_call(builder, at, module, use);
    } else if (use->kind == SC_USE_BLOCK && use->block->is_function) {
        add_function(builder, at, at.module, use->block, use->reach);
    } else if (use->kind == SC_USE_BLOCK) {
        add_block(builder, at, use);
    } else if (at.module->owner) {
        sc_load_node *call = sc_add_node(builder->graph, (sc_load_node){0});
        sc_add_edge(builder->graph, at.node, call, use->reach);
        sc_add_open(builder, call, at.module, use);
    }
}

void sc_add_code(sc_graph_builder *builder, sc_load_node *node)
{
    const sc_python_source *source = node->home ? node->home->source : NULL;
    if (node->is_expanded || !source)
        return;
    node->is_expanded = true;
    if (node->function)
        sc_read_function(source->parser, node->function);
    SC_EACH (use, node->function ? node->function->uses : source->top.uses)
        add_use(builder, (position){node->home, node}, use);
}

void sc_add_deferred_uses(sc_graph_builder *builder)
{
    __typeof__(builder->deferred) deferred = builder->deferred;
    builder->deferred = (__typeof__(deferred)){0};
    SC_EACH (each, deferred)
        add_use(builder, (position){each->module, each->node}, each->use);
}

/* In rounds, so that the modules of each are read together. */
void sc_follow(sc_graph_builder *builder, sc_load_nodes nodes, sc_reach least)
{
    sc_arena *arena = builder->arena;
    while (nodes.count) {
        sc_python_modules unread = {0};
        while (nodes.count) {
            sc_load_node *node = nodes.at[--nodes.count];
            sc_python_module *home = node->home;
            if (node->is_followed || (home && home->owner && home->owner->waits))
                continue;
            if (home && home->path && !home->source) {
                if (!home->is_queued)
                    SC_PUSH(arena, unread, home);
                home->is_queued = true;
                continue;
            }
            node->is_followed = true;
            sc_add_code(builder, node);
            SC_EACH (edge, node->edges)
                if (least == SC_ALWAYS ? (*edge)->reach == SC_ALWAYS : sc_may_pass_failure(*edge))
                    SC_PUSH(arena, nodes, (*edge)->to);
        }
        sc_read_modules(builder, unread);
        SC_EACH (module, unread)
            SC_PUSH(arena, nodes, (*module)->node);
    }
}
