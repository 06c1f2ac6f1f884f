#include "environment/verdict/loading.h"

#include "core/format/file_names.h"
#include "environment/graph/builder.h"
#include "environment/graph/roots.h"

#define E SC_FAILS
#define W SC_MAY_FAIL
#define N SC_HARMLESS

/* By how the file is reached, and what is wrong with it. */
static const sc_effect severities[][SC_FILE_GONE + 1] = {
    /* SC_OWN_FAULT, SC_LACKS_OUTSIDE, SC_PACKAGES_DISAGREE, SC_FILE_GONE */
    [SC_BY_ROOT] = {E, E, E, E},    [SC_BY_DEPENDENCY] = {E, W, E, E}, [SC_POSSIBLY] = {W, W, E, W},
    [SC_ON_REQUEST] = {W, N, E, W}, [SC_OPTIONAL] = {W, N, E, W},      [SC_FOR_OTHER_SETUP] = {N, N, N, W},
    [SC_UNREACHED] = {N, N, N, N},
};

void sc_lower(sc_finding *finding, sc_effect effect)
{
    finding->effect = effect > finding->effect ? effect : finding->effect;
}

static bool is_command(const sc_model *model, const sc_native_file *file)
{
    return file->file && file->file->is.kind == SC_PROGRAM && !file->item->site.tree &&
           sc_ends(sc_dirname(model->arena, file->item->place.path), "bin");
}

/* The graph holds Python's loads. The interpreter and a package's commands are started by the user. */
static sc_reach reach_of(const sc_model *model, const sc_file_load *load, bool has_sound_twin)
{
    const sc_native_file *file = load->file;
    sc_reach reach = load->node ? load->node->reach : SC_UNREACHED;
    if (file->environment && file->file && file->file == file->environment->interpreter.file)
        return SC_BY_ROOT;
    if (is_command(model, file))
        return sc_is_root(model, file->package) ? SC_BY_ROOT : SC_BY_DEPENDENCY;
    if (reach < SC_BY_DEPENDENCY &&
        (has_sound_twin || (load->has_sound_peer && !load->is_opened && reach <= SC_OPTIONAL)))
        return SC_FOR_OTHER_SETUP;
    return reach;
}

static sc_effect severity_of(const sc_model *model, const sc_file_load *load, sc_reach reach,
                             sc_fault_type fault)
{
    const sc_native_file *file = load->file;
    if (fault == SC_ONLY_WITH_DLOPEN && load->is_preloaded && !load->is_opened)
        return N;
    /* A file that is cut short is never meant so, whatever loads it. */
    if (fault == SC_FILE_DAMAGED)
        return file->file && reach <= SC_FOR_OTHER_SETUP ? N : E;
    bool is_lost = fault == SC_FILE_GONE || fault == SC_FOR_OTHER_PYTHON;
    fault = fault > SC_FILE_GONE ? SC_OWN_FAULT : fault;
    if (reach >= SC_BY_DEPENDENCY || reach == SC_FOR_OTHER_SETUP)
        return severities[reach][fault];
    /* Much of the standard library is optional, and slim images leave out what it needs. */
    if (sc_is_standard_extension(file->item->place.path))
        return fault == SC_LACKS_OUTSIDE ? N : W;
    /* A package that picks among builds may know that none is meant for this set-up. */
    if (load->is_build && fault == SC_PACKAGES_DISAGREE)
        return reach == SC_UNREACHED ? N : W;
    if (load->none_loads && is_lost &&
        (reach >= SC_ON_REQUEST || (file->is_extension && reach != SC_OPTIONAL)))
        return E;
    if (fault == SC_LACKS_OUTSIDE &&
        ((load->none_loads && reach == SC_ON_REQUEST) || (load->is_build && load->is_opened && reach)))
        return W;
    /* Nothing rules out that a user imports an extension, or starts a program, that no source names. */
    bool is_library = !file->is_extension && !(file->file && file->file->is.kind == SC_PROGRAM);
    if (reach == SC_UNREACHED && !is_library && fault != SC_FILE_GONE &&
        !sc_is_test_module(sc_replace(model->arena, sc_short_name(file), "/", ".")))
        return severities[SC_ON_REQUEST][fault];
    /* A library that a string merely names may never be opened. */
    if (is_library && !load->is_opened && reach <= SC_OPTIONAL && fault != SC_FILE_GONE)
        return N;
    return severities[reach][fault];
}

/* The modules from the root down to the file. Those that only lie above a module are left out. */
static sc_strings names_along(sc_arena *arena, sc_load_nodes path)
{
    sc_strings names = {0};
    SC_EACH (at, path) {
        const sc_load_node *node = *at;
        const sc_code_node *code = node->kind == SC_MODULE_NODE ? node->subject : NULL;
        if (node->kind != SC_FILE_NODE && (!code || (code->module->extension && at > path.at)))
            continue;
        while (code && names.count > 1 &&
               sc_starts(names.at[names.count - 1], sc_format(arena, "%s.", node->name)))
            names.count--;
        SC_PUSH(arena, names, node->name);
    }
    return names;
}

static void describe_path(const sc_file_load *load, sc_finding *finding)
{
    enum { FAR = 64, MOST_STEPS = 128 };
    sc_arena *arena = finding->arena;
    sc_load_nodes path = sc_path_to(arena, load->node, MOST_STEPS);
    const sc_load_node *root = load->node->start;
    const sc_package *package = root->kind == SC_PACKAGE_NODE ? root->subject : NULL;
    sc_strings names = names_along(arena, path);
    if (path.at[0] != root && names.count > 2) {
        names.at[0] = root->name;
        names.at[1] = "…";
    }
    if (names.count > 1)
        sc_add_facts(finding, SC_FACTS({"load_path", .list = names}));
    if (load->node->reach < SC_BY_DEPENDENCY)
        return;
    bool is_by_most = package != NULL;
    SC_EACH (edge, root->edges)
        is_by_most &= (*edge)->to->kind == SC_BLOCK_NODE || !(*edge)->to->failure;
    bool has_no_module = package && path.count == 2 && !load->file->is_extension;
    sc_add_facts(finding, SC_FACTS({"root", root->name}, {"root_version", package ? package->version : NULL},
                                   {"_most_modules", is_by_most ? "" : NULL},
                                   {"_no_module", has_no_module ? "" : NULL}));
    /* Of the files that one cause breaks, the one to show is the nearest to the root. */
    finding->rank += 2 * (FAR - (int)SC_MIN(names.count, FAR - 1));
}

void sc_judge_load_failure(const sc_model *model, const sc_file_load *load, bool has_sound_twin,
                           sc_finding *finding)
{
    const sc_native_file *file = load->file;
    sc_reach reach = reach_of(model, load, has_sound_twin);
    sc_lower(finding, severity_of(model, load, reach, finding->fault));
    if (load->node && load->node->reach >= SC_POSSIBLY && finding->effect != N)
        describe_path(load, finding);
    bool no_build_loads = load->is_build && !load->has_sound_peer;
    if (no_build_loads && reach < SC_BY_DEPENDENCY && finding->effect != N)
        sc_add_facts(finding, SC_FACTS({"_no_build_loads", ""}));
    /* All that a package lacks from outside is one finding. */
    if (finding->fault == SC_LACKS_OUTSIDE && file->package &&
        (reach >= SC_POSSIBLY || load->none_loads || no_build_loads) && !is_command(model, file)) {
        finding->origin = file->package->name;
        sc_add_facts(finding, SC_FACTS({"_of_package", ""},
                                       {"_none_loads", load->none_loads || no_build_loads ? "" : NULL}));
    }
}
