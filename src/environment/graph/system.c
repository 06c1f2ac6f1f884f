#include "check/diagnose/diagnosers.h"
#include "environment/graph/graph.h"

/* ctypes.util.find_library takes any libNAME.so* that `ldconfig -p` lists. */
static bool is_in_cache(const sc_graph_builder *builder, const char *name)
{
    sc_ldcache cache = sc_target_loader(builder->arena, builder->model->target, 0).cache;
    const char *versioned = sc_format(builder->arena, "%s.", name);
    for (size_t i = 0; i < cache.count; i++)
        if (sc_starts(sc_ldcache_entry(&cache, i).name, versioned))
            return true;
    return false;
}

static bool is_at_hand(const sc_graph_builder *builder, const sc_package *opener, const char *name)
{
    /* The loader takes a library of that name which a package has opened by its path. */
    return sc_is_driver_library(name) || sc_holders_of(builder->arena, opener->catalog, name).count ||
           sc_loader_finds(builder->model, builder->environment, name);
}

static sc_load_node *add_absent(sc_graph_builder *builder, const sc_python_module *module, const char *name)
{
    sc_arena *arena = builder->arena;
    sc_place site = builder->environment->site;
    sc_native_file file = {SC_CLONE(arena, sc_item, {site.tree, name}, name, site, .is_gone = true),
                           builder->environment, module->owner->is, sc_report_in(arena)};
    sc_finding *finding = sc_report_add(file.report, &sc_cause_library_absent, SC_FAILS, name,
                                        SC_FACTS({"needer", module->name},
                                                 {"missing_libraries", .list = sc_list_of(arena, name)},
                                                 {"files", .list = sc_list_of(arena, module->path)}));
    finding->fault = SC_LACKS_OUTSIDE;
    sc_setup setup = {builder->model->target, .python.site = site};
    sc_diagnosis diagnosis = sc_diagnosis_of(file.report, &setup, NULL);
    sc_describe_outside_library(&diagnosis, name, finding);
    sc_load_node node = {name, .file = SC_COPY(arena, file), .fault = SC_OS_ERROR};
    SC_PUSH(arena, builder->absent, sc_add_node(builder->graph, node));
    return SC_LAST(builder->absent);
}

void sc_add_system_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                        const char *name)
{
    if (builder->checks_system && name && *name && !strchr(name, '/') &&
        !is_at_hand(builder, module->owner->is, name))
        sc_add_edge(builder->graph, from, add_absent(builder, module, name), SC_ALWAYS);
}

/* find_library only returns None, and what follows from that cannot be read. But a package that has no native
 * files, and finds none of the libraries that it looks for, is likely to need one. */
void sc_add_system_lookups(sc_graph_builder *builder)
{
    SC_EACH (name, sc_map_keys(builder->arena, &builder->modules)) {
        const sc_python_module *module = sc_map_get(&builder->modules, *name);
        if (!module->source || !module->owner || module->owner->files.count)
            continue;
        /* Deep in a root, a module that nothing is seen to import may be for another system. */
        bool is_near_top = module->node->root && strchr(*name, '.') == strrchr(*name, '.');
        if (!is_near_top && module->node->reach < SC_BY_DEPENDENCY)
            continue;
        sc_strings missed = {0};
        SC_EACH (bare, module->source->looks_for) {
            const char *library = sc_format(builder->arena, "lib%s.so", *bare);
            if (!is_at_hand(builder, module->owner->is, library) && !is_in_cache(builder, library))
                SC_PUSH(builder->arena, missed, library);
        }
        if (missed.count && missed.count == module->source->looks_for.count)
            sc_guess_edge(builder->graph, module->owner->node, add_absent(builder, module, missed.at[0]),
                          SC_POSSIBLY);
    }
}
