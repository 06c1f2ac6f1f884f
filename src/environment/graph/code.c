/* From a module's source to its edges. */
#include "environment/graph/builder.h"

typedef struct position {
    sc_python_module *module;
    sc_load_node *node;
    bool is_whole; /* functions are expanded too */
    bool is_guarded, is_in_loop;
} position;

static void add_uses(sc_graph_builder *builder, position at, const sc_python_block *block);

static const sc_python_source *source_of(sc_graph_builder *builder, sc_python_module *module)
{
    sc_read_modules(builder, (sc_python_modules){&module, 1});
    return module->source;
}

static sc_load_node *function_node(sc_graph_builder *builder, sc_python_module *module,
                                   const sc_python_block *block)
{
    const char *key = sc_address_key(builder->arena, block);
    if (!sc_map_get(&builder->functions, key))
        sc_map_set(
            builder->arena, &builder->functions, key,
            sc_add_node(builder->graph, SC_BLOCK_NODE, NULL,
                        sc_copy(builder->arena, &(sc_code_node){module, block}, sizeof(sc_code_node))));
    return sc_map_get(&builder->functions, key);
}

static void expand(sc_graph_builder *builder, sc_load_node *node, bool is_whole)
{
    sc_code_node *code = node->subject;
    const sc_python_source *source = code->module->source;
    if (code->is_expanded || !source)
        return;
    code->is_expanded = true;
    add_uses(builder, (position){code->module, node, is_whole}, code->block ? code->block : source->top);
}

static void add_import_edge(sc_graph_builder *builder, position at, sc_python_module *imported,
                            sc_reach reach)
{
    if (!imported || imported == at.module)
        return;
    imported->is_imported = true;
    imported->is_guarded |= at.is_guarded && at.module->directories.count && !strchr(at.module->name, '.');
    sc_add_edge(builder->graph, at.node, imported->node, reach);
}

static void add_import(sc_graph_builder *builder, position at, const sc_use *use, sc_reach reach)
{
    sc_python_module *module = sc_find_module(builder, use->module);
    /* A module that is not there is pip check's to find, but the packages above it are still imported. */
    for (char *name = module ? NULL : sc_format(builder->arena, "%s", use->module);
         name && strrchr(name, '.');) {
        *strrchr(name, '.') = '\0';
        if (sc_find_module(builder, name)) {
            add_import_edge(builder, at, sc_find_module(builder, name), reach);
            return;
        }
    }
    if (!module)
        SC_PUSH(builder->arena, builder->deferred, {at.module, at.node, use});
    add_import_edge(builder, at, module, reach);
    if (!module || !module->directories.count)
        return;
    SC_EACH (name, use->names) {
        sc_python_module *inner =
            sc_find_module(builder, sc_format(builder->arena, "%s.%s", module->name, *name));
        /* `from` takes an attribute if there is one, such as the None that stands for a failed import. */
        const sc_python_source *source = inner && module != at.module ? source_of(builder, module) : NULL;
        add_import_edge(builder, at, inner,
                        source && sc_contains(source->assigned, *name) ? SC_OPTIONAL : reach);
    }
}

static void add_call(sc_graph_builder *builder, position at, const sc_use *use, sc_reach reach)
{
    sc_python_module *module = use->block ? at.module : sc_find_module(builder, use->module);
    if (!module)
        SC_PUSH(builder->arena, builder->deferred, {at.module, at.node, use});
    const sc_python_source *source = module && !use->block ? source_of(builder, module) : NULL;
    const sc_python_block *function = source ? sc_map_get(&source->functions, use->names.at[0]) : use->block;
    if (function)
        sc_add_edge(builder->graph, at.node, function_node(builder, module, function), reach);
}

static position enter(sc_graph_builder *builder, position at, sc_reach reach)
{
    sc_load_node *node = sc_add_node(builder->graph, SC_BLOCK_NODE, NULL, NULL);
    sc_add_edge(builder->graph, at.node, node, reach);
    at.node = node;
    return at;
}

static void add_choice(sc_graph_builder *builder, position at, const sc_python_block *choice, sc_reach reach)
{
    bool is_try = choice->kind == SC_BLOCK_TRY;
    at = enter(builder, at, reach);
    at.node->ways = choice->ways;
    at.node->raises = choice->raises;
    at.is_in_loop &= !is_try;
    SC_EACH (use, choice->uses) {
        bool is_body = is_try && use->block->is_first;
        /* A handler runs only after a failure, and what is loaded on the way to a `raise` saves nothing. */
        bool counts = is_body || !use->block->ends_in_raise;
        position branch = enter(
            builder, at, !counts || (is_try && !(is_body && choice->may_raise)) ? SC_OPTIONAL : SC_POSSIBLY);
        at.node->edges.at[at.node->edges.count - 1]->is_one_of = counts;
        if (is_body)
            at.node->passes = SC_ANY_ERROR & ~choice->catches;
        /* Where nothing is caught, the body runs as surely as the `try`. */
        if (counts && choice->ways == 1)
            at.node->edges.at[at.node->edges.count - 1]->reach = SC_ALWAYS;
        branch.is_guarded |= is_body && choice->ways > 1 && (choice->catches & SC_IMPORT_ERROR);
        add_uses(builder, branch, use->block);
    }
}

static void add_block(sc_graph_builder *builder, position at, const sc_python_block *block, sc_reach reach)
{
    at.is_in_loop |= block->is_loop;
    switch (block->kind) {
    case SC_BLOCK_FUNCTION:
    case SC_BLOCK_CLASS:
        if (at.is_whole) {
            sc_load_node *function = function_node(builder, at.module, block);
            sc_add_edge(builder->graph, at.node, function, SC_ON_REQUEST);
            expand(builder, function, true);
        }
        break;
    case SC_BLOCK_IF:
    case SC_BLOCK_TRY:
        add_choice(builder, at, block, reach);
        break;
    case SC_BLOCK_DEAD:
        if (at.is_whole)
            add_uses(builder, enter(builder, at, SC_FOR_OTHER_SETUP), block);
        break;
    default:
        add_uses(builder, enter(builder, at, block->kind == SC_BLOCK_EACH ? reach : SC_POSSIBLY), block);
    }
}

static void add_use(sc_graph_builder *builder, position at, const sc_use *use)
{
    sc_reach reach = use->is_unsure ? SC_POSSIBLY : SC_ALWAYS;
    if (use->kind == SC_USE_IMPORT)
        add_import(builder, at, use, reach);
    else if (use->kind == SC_USE_CALL)
        add_call(builder, at, use, reach);
    else if (use->kind == SC_USE_BLOCK)
        add_block(builder, at, use->block, reach);
    else if (at.module->owner)
        sc_add_open(builder, enter(builder, at, reach).node, at.module, use, at.is_in_loop);
}

static void add_uses(sc_graph_builder *builder, position at, const sc_python_block *block)
{
    SC_EACH (use, block->uses)
        add_use(builder, at, use);
}

void sc_add_deferred_uses(sc_graph_builder *builder)
{
    __typeof__(builder->deferred) deferred = builder->deferred;
    builder->deferred = (__typeof__(deferred)){0};
    SC_EACH (each, deferred)
        add_use(builder, (position){each->module, each->node}, each->use);
}

void sc_expand_whole(sc_graph_builder *builder, sc_python_module *module)
{
    expand(builder, module->node, true);
}

bool sc_may_pass_failure(const sc_edge *edge)
{
    const sc_load_node *user = edge->from;
    return edge->reach > SC_ON_REQUEST ||
           (edge->is_one_of && (user->edges.count >= user->ways || (user->passes & SC_IMPORT_ERROR)));
}

bool sc_opens_at_import(sc_arena *arena, const sc_python_module *module, const sc_load_node *file)
{
    sc_load_nodes blocks = {0};
    sc_map seen = {0};
    SC_PUSH(arena, blocks, module->node);
    for (size_t i = 0; i < blocks.count; i++)
        SC_EACH (edge, blocks.at[i]->edges) {
            sc_load_node *to = (*edge)->to;
            if ((*edge)->reach < SC_POSSIBLY && !((*edge)->is_one_of && blocks.at[i]->failure))
                continue;
            if (to == file && i > 0)
                return true;
            if (to->kind == SC_BLOCK_NODE && sc_map_add(arena, &seen, sc_address_key(arena, to), to))
                SC_PUSH(arena, blocks, to);
        }
    return false;
}

void sc_follow(sc_graph_builder *builder, sc_load_nodes nodes, sc_reach least)
{
    sc_arena *arena = builder->arena;
    nodes.capacity = nodes.count;
    /* In rounds, so that the modules of each are read together. */
    while (nodes.count) {
        sc_load_nodes unread = {0};
        sc_python_modules modules = {0};
        while (nodes.count) {
            sc_load_node *node = nodes.at[--nodes.count];
            const sc_code_node *code =
                node->kind == SC_MODULE_NODE || node->kind == SC_BLOCK_NODE ? node->subject : NULL;
            if (node->is_followed || (code && code->module->owner && code->module->owner->waits))
                continue;
            if (code && code->module->path && !code->module->source) {
                if (!code->module->is_queued)
                    SC_PUSH(arena, modules, code->module);
                code->module->is_queued = true;
                SC_PUSH(arena, unread, node);
                continue;
            }
            node->is_followed = true;
            if (code)
                expand(builder, node, false);
            SC_EACH (edge, node->edges)
                if (!(*edge)->to->is_followed &&
                    (least == SC_ALWAYS ? (*edge)->reach == SC_ALWAYS : sc_may_pass_failure(*edge)))
                    SC_PUSH(arena, nodes, (*edge)->to);
        }
        sc_read_modules(builder, modules);
        nodes = unread;
    }
}
