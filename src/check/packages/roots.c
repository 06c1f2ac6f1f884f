#include "check/packages/readers.h"

typedef struct vertex vertex;
typedef SC_VEC(vertex *) vertices;

struct vertex {
    sc_package *package;
    vertices
        requires,
    required_by;
    size_t next; /* of `requires`, while it is being visited */
    bool is_visited;
    const vertex *cycle; /* one that stands for its strongly connected component */
};

/* No file says which extras the user asked for, so only those that other packages ask for count. */
static void activate(sc_arena *arena, sc_package *package, const sc_map *by_name, sc_marker_values values)
{
    SC_EACH (requirement, package->requirements) {
        if (requirement->active || !sc_marker_holds(arena, requirement->marker, &values))
            continue;
        requirement->active = true;
        sc_package *other = sc_map_get(by_name, requirement->name);
        sc_marker_values asked = values;
        asked.extras = requirement->extras;
        if (other && asked.extras.count)
            activate(arena, other, by_name, asked);
    }
}

static vertex *make_graph(sc_arena *arena, sc_package **packages, size_t count, const sc_map *by_name)
{
    vertex *all = sc_alloc(arena, count, sizeof *all);
    sc_map vertex_of = {0};
    for (size_t i = 0; i < count; i++) {
        all[i].package = packages[i];
        sc_map_add(arena, &vertex_of, packages[i]->name, &all[i]);
    }
    for (vertex *own = all; own < all + count; own++)
        SC_EACH (requirement, own->package->requirements) {
            sc_package *package = sc_map_get(by_name, requirement->name);
            vertex *other = sc_map_get(&vertex_of, requirement->name);
            if (package && package != own->package)
                SC_PUSH(arena, package->required_by, own->package);
            if (other && requirement->active) {
                SC_PUSH(arena, own->requires, other);
                SC_PUSH(arena, other->required_by, own);
            }
        }
    return all;
}

/* The first pass of Kosaraju's algorithm: in the order in which a depth-first search leaves them. */
static vertices in_finishing_order(sc_arena *arena, vertex *all, size_t count)
{
    vertices finished = {0}, stack = {0};
    for (vertex *start = all; start < all + count; start++) {
        if (!start->is_visited)
            SC_PUSH(arena, stack, start);
        while (stack.count) {
            vertex *top = stack.at[stack.count - 1];
            top->is_visited = true;
            if (top->next == top->requires.count)
                SC_PUSH(arena, finished, stack.at[--stack.count]);
            else if (!top->requires.at[top->next++]->is_visited)
                SC_PUSH(arena, stack, top->requires.at[top->next - 1]);
        }
    }
    return finished;
}

static void mark_cycle(sc_arena *arena, vertex *first)
{
    vertices members = {0};
    bool is_required = false;
    first->cycle = first;
    SC_PUSH(arena, members, first);
    for (size_t i = 0; i < members.count; i++)
        SC_EACH (other, members.at[i]->required_by) {
            if (!(*other)->cycle) {
                (*other)->cycle = first;
                SC_PUSH(arena, members, *other);
            }
            is_required |= (*other)->cycle != first;
        }
    SC_EACH (member, members)
        (*member)->package->is_root = (*member)->package->is_requested || !is_required;
}

void sc_find_roots(sc_arena *arena, sc_package **packages, size_t count, const sc_map *by_name,
                   const sc_marker_values *platform)
{
    for (size_t i = 0; i < count; i++)
        activate(arena, packages[i], by_name, *platform);
    vertices finished = in_finishing_order(arena, make_graph(arena, packages, count, by_name), count);
    while (finished.count--)
        if (!finished.at[finished.count]->cycle)
            mark_cycle(arena, finished.at[finished.count]);
}
