#include "environment/graph/graph.h"

sc_load_node *sc_add_node(sc_graph *graph, sc_node_kind kind, const char *name, void *subject)
{
    sc_load_node *node = SC_NEW(graph->arena, sc_load_node);
    *node = (sc_load_node){.kind = kind, .name = name, .subject = subject};
    SC_PUSH(graph->arena, graph->nodes, node);
    return node;
}

sc_edge *sc_add_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach)
{
    sc_edge *edge = sc_copy(graph->arena, &(sc_edge){from, to, reach}, sizeof *edge);
    SC_PUSH(graph->arena, from->edges, edge);
    SC_PUSH(graph->arena, to->users, edge);
    return edge;
}

/* The exception that a node raises now that the end of this edge has failed; or 0. */
static unsigned failure_through(const sc_edge *edge)
{
    sc_load_node *user = edge->from;
    unsigned failure = edge->to->failure;
    if (!edge->is_one_of)
        return edge->reach == SC_ALWAYS ? failure : 0;
    /* A `try` guards only its first branch. */
    if (edge == user->edges.at[0] && (failure & user->passes))
        return failure;
    if (++user->failed_ways < user->ways)
        return 0;
    return user->raises ? user->raises : failure;
}

static void spread_failure(sc_graph *graph)
{
    sc_load_nodes failed = {0};
    SC_EACH (node, graph->nodes) {
        (*node)->failure = (*node)->fault;
        (*node)->failed_ways = 0;
        if ((*node)->failure)
            SC_PUSH(graph->arena, failed, *node);
    }
    for (size_t i = 0; i < failed.count; i++)
        SC_EACH (edge, failed.at[i]->users) {
            sc_load_node *user = (*edge)->from;
            if (user->failure)
                continue;
            user->failure = failure_through(*edge);
            if (user->failure)
                SC_PUSH(graph->arena, failed, user);
        }
}

/* The strongest reach is settled first, and breadth first, so each node is given its shortest path. */
static void spread_reach(sc_graph *graph)
{
    SC_VEC(sc_edge) waiting[SC_BY_ROOT + 1] = {0};
    SC_EACH (node, graph->nodes) {
        (*node)->reach = SC_UNREACHED;
        (*node)->via = NULL;
        if ((*node)->root)
            SC_PUSH(graph->arena, waiting[(*node)->root], {.to = *node});
    }
    for (sc_reach level = SC_BY_ROOT; level > SC_UNREACHED; level--)
        for (size_t i = 0; i < waiting[level].count; i++) {
            sc_load_node *node = waiting[level].at[i].to;
            if (node->reach)
                continue;
            node->reach = level;
            node->via = waiting[level].at[i].from;
            node->start = node->via ? node->via->start : node;
            SC_EACH (edge, node->edges) {
                sc_reach passed = (*edge)->is_one_of && node->failure ? level : SC_MIN(level, (*edge)->reach);
                if (!(*edge)->to->reach)
                    SC_PUSH(graph->arena, waiting[passed], **edge);
            }
        }
}

void sc_propagate(sc_graph *graph)
{
    spread_failure(graph);
    spread_reach(graph);
}

sc_load_nodes sc_path_to(sc_arena *arena, const sc_load_node *node, size_t most)
{
    size_t count = 0;
    for (const sc_load_node *at = node; at && count < most; at = at->via)
        count++;
    sc_load_nodes path = {sc_alloc(arena, count, sizeof(sc_load_node *)), count, count};
    for (; count; node = node->via)
        path.at[--count] = (sc_load_node *)node;
    return path;
}
