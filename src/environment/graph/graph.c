#include "environment/graph/graph.h"

sc_load_node *sc_add_node(sc_graph *graph, sc_load_node node)
{
    SC_PUSH(graph->arena, graph->nodes, SC_COPY(graph->arena, node));
    return SC_LAST(graph->nodes);
}

sc_edge *sc_add_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach)
{
    sc_edge *edge = SC_CLONE(graph->arena, sc_edge, from, to, reach);
    SC_PUSH(graph->arena, from->edges, edge);
    SC_PUSH(graph->arena, to->users, edge);
    return edge;
}

sc_edge *sc_guess_edge(sc_graph *graph, sc_load_node *from, sc_load_node *to, sc_reach reach)
{
    sc_edge *edge = sc_add_edge(graph, from, to, reach);
    edge->is_guessed = true;
    return edge;
}

/* The exception that a node raises now that the end of this edge has failed; or 0. */
static unsigned failure_through(const sc_edge *edge)
{
    sc_load_node *user = edge->from;
    unsigned failure = edge->to->failure;
    if (!edge->is_one_of)
        return edge->reach == SC_ALWAYS ? failure : 0;
    if (failure & edge->passes)
        return failure;
    /* The handler is for a module that is gone, and for no other failure. */
    if (failure == SC_MODULE_NOT_FOUND && edge->passes & SC_IMPORT_ERROR)
        return 0;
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
            if (!user->failure && (user->failure = failure_through(*edge)))
                SC_PUSH(graph->arena, failed, user);
        }
}

static sc_reach reach_through(const sc_edge *edge, sc_reach level)
{
    sc_reach reach = edge->is_one_of && edge->from->failure ? level : SC_MIN(level, edge->reach);
    /* A guess at the build that is taken never overrules a load that was read. */
    bool is_sure = edge->reach == SC_ALWAYS && !edge->is_guessed && level >= SC_BY_DEPENDENCY;
    return edge->to->is_passed_over && !is_sure ? SC_MIN(reach, SC_FOR_OTHER_SETUP) : reach;
}

typedef SC_VEC(sc_edge) steps;

static void take_step(sc_graph *graph, sc_edge step, steps waiting[][2])
{
    sc_load_node *node = step.to;
    if (node->reach)
        return;
    node->reach = step.reach;
    node->is_guessed = step.is_guessed;
    node->via = step.from;
    node->start = step.from ? step.from->start : node;
    SC_EACH (edge, node->edges) {
        sc_edge next = {node, (*edge)->to, reach_through(*edge, node->reach),
                        .is_guessed = node->is_guessed || (*edge)->is_guessed};
        if (!next.to->reach)
            SC_PUSH(graph->arena, waiting[next.reach][next.is_guessed], next);
    }
}

/* The strongest reach is settled first, what was read before what is guessed, and then breadth first. So each
 * node is given its best and shortest path. */
static void spread_reach(sc_graph *graph)
{
    steps waiting[SC_BY_ROOT + 1][2] = {0};
    SC_EACH (node, graph->nodes) {
        (*node)->reach = SC_UNREACHED;
        (*node)->via = NULL;
        if ((*node)->root)
            SC_PUSH(graph->arena, waiting[(*node)->root][false], {NULL, *node, (*node)->root});
    }
    for (sc_reach level = SC_BY_ROOT; level > SC_UNREACHED; level--)
        for (size_t is_guessed = 0; is_guessed < 2; is_guessed++)
            for (size_t i = 0; i < waiting[level][is_guessed].count; i++)
                take_step(graph, waiting[level][is_guessed].at[i], waiting);
}

void sc_propagate(sc_graph *graph)
{
    spread_failure(graph);
    spread_reach(graph);
}

bool sc_may_pass_failure(const sc_edge *edge)
{
    return edge->reach > SC_ON_REQUEST || (edge->is_one_of && (edge->from->edges.count >= edge->from->ways ||
                                                               edge->passes & SC_IMPORT_ERROR));
}

sc_load_nodes sc_users_of_file(sc_arena *arena, sc_load_node *file, bool (*takes)(const sc_edge *edge))
{
    sc_load_nodes users = {0};
    sc_map seen = {0};
    for (size_t i = 0; i <= users.count; i++) {
        const sc_load_node *node = i ? users.at[i - 1] : file;
        if (node->package || (node->module && node->module->file != file))
            continue;
        SC_EACH (edge, node->users)
            if (takes(*edge) && sc_map_add(arena, &seen, sc_address_key(arena, (*edge)->from), *edge))
                SC_PUSH(arena, users, (*edge)->from);
    }
    return users;
}
