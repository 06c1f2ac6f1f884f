#include "check/packages/readers.h"

/* Three searches find the roots. The first two go down the requirements, and the last goes up. */
enum { IN_ORDER, IN_REVERSE, UPWARDS, SEARCHES };

typedef SC_VEC(struct vertex *) vertices;
typedef struct vertex {
    sc_package *package;
    vertices below, above;
    bool is_met[SEARCHES];
} vertex;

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

/* Returns whether the search had not yet met the start. */
static bool spread(sc_arena *arena, vertex *start, int search)
{
    if (start->is_met[search])
        return false;
    for (vertices stack = {&start, 1, 1}; stack.count;) {
        vertex *top = stack.at[--stack.count];
        if (!top->is_met[search])
            SC_APPEND(arena, stack, search == UPWARDS ? top->above : top->below);
        top->is_met[search] = true;
    }
    return true;
}

void sc_find_roots(sc_arena *arena, sc_package_pointers packages, const sc_map *by_name,
                   const sc_marker_values *platform)
{
    vertices all = {0};
    sc_map vertex_of = {0};
    SC_EACH (package, packages) {
        activate(arena, *package, by_name, *platform);
        (*package)->required_by.count = 0;
        SC_PUSH(arena, all, SC_CLONE(arena, vertex, *package));
        sc_map_add(arena, &vertex_of, (*package)->name, SC_LAST(all));
    }
    SC_EACH (own, all)
        SC_EACH (requirement, (*own)->package->requirements) {
            sc_package *package = sc_map_get(by_name, requirement->name);
            vertex *other = sc_map_get(&vertex_of, requirement->name);
            if (package && package != (*own)->package)
                SC_PUSH(arena, package->required_by, (*own)->package);
            if (other && requirement->active) {
                SC_PUSH(arena, (*own)->below, other);
                SC_PUSH(arena, other->above, *own);
            }
        }
    /* No start lies below an earlier one. If it lies below no later one either, only its cycle is above it.
     */
    vertices starts = {0};
    SC_EACH (each, all)
        if (spread(arena, *each, IN_ORDER))
            SC_PUSH(arena, starts, *each);
    while (starts.count--)
        if (spread(arena, starts.at[starts.count], IN_REVERSE))
            spread(arena, starts.at[starts.count], UPWARDS);
    SC_EACH (each, all)
        (*each)->package->is_root = (*each)->package->is_requested || (*each)->is_met[UPWARDS];
}
