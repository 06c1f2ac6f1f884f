#include "check/target/node.h"

#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

#define OF_NODES "SYMCHECK_NODE_TOOLKIT"

void sc_leave_out_toolkit(sc_arena *arena, sc_target *target)
{
    const char *named = sc_target_value(target, OF_NODES);
    const char *earlier = sc_target_value(target, "LD_LIBRARY_PATH");
    named = named ? sc_normalize(arena, sc_absolute(arena, named)) : NULL;
    target->is_node_of_table = true;
    SC_EACH (row, sc_known_toolkits.members)
        SC_EACH (name, sc_get_strings(arena, row->value, "variables"))
            SC_PUSH(arena, target->environment, {*name, named});
    SC_PUSH(arena, target->environment, {OF_NODES, named});
    if (named)
        SC_PUSH(arena, target->environment,
                {"LD_LIBRARY_PATH",
                 sc_format(arena, "%s%s%s/lib64", earlier ? earlier : "", earlier ? ":" : "", named)});
}

/* A Python environment goes to the nodes whole, and so does the toolkit that the user names. */
static bool is_on_nodes(sc_arena *arena, const sc_target *target, const char *path)
{
    for (sc_place at = {target->tree, path}; at.path[0] == '/' && at.path[1];
         at.path = sc_dirname(arena, at.path))
        if (sc_equal(at.path, sc_target_variable(target, OF_NODES)) || sc_is_conda_prefix(arena, at) ||
            sc_holds_entry(arena, at, "pyvenv.cfg"))
            return true;
    return sc_site_above(arena, path);
}

bool sc_nodes_lack(sc_arena *arena, const sc_target *target, const char *path, bool is_own)
{
    if (!target->is_node_of_table)
        return false;
    const char *name = sc_basename(path);
    bool is_toolkit = !is_own && sc_is_wheel_library(name, SC_VENDOR_LIBRARY);
    SC_EACH (row, sc_known_toolkits.members)
        is_toolkit |=
            sc_matches(row->value, "directories", path) || (!is_own && sc_matches(row->value, "files", name));
    return is_toolkit && !sc_is_driver_library(name) &&
           !is_on_nodes(arena, target, sc_normalize(arena, path));
}

void sc_mention_toolkit(sc_finding *finding, const sc_target *target, const char *missing)
{
    if (sc_nodes_lack(finding->arena, target, missing, false))
        sc_add_facts(finding, SC_FACTS({"_no_toolkit", ""}));
}
