#include "graph/loads.h"

#include "graph/builder.h"
#include "graph/roots.h"
#include "knowledge/tables.h"
#include "packages/sources.h"

typedef SC_VEC(sc_suspect *) suspects;

/* That a helper library loads is worth nothing if all that links with it fails. */
static bool loads_nothing(const sc_suspect *suspect, bool has_code)
{
    bool has_extension = false, any_fails = false;
    SC_EACH (load, suspect->files)
        has_extension |= (*load)->file->is_extension;
    SC_EACH (load, suspect->files) {
        const sc_native_file *file = (*load)->file;
        bool counts = has_extension ? file->is_extension : !file->is_needed || !has_code;
        if (counts && !(*load)->fails && file->file && file->file->is.dso)
            return false;
        any_fails |= counts && (*load)->fails;
    }
    return any_fails;
}

static sc_python_modules modules_of(sc_graph_builder *builder, sc_suspect *suspect)
{
    sc_arena *arena = builder->arena;
    const sc_package *package = suspect->package;
    sc_python_modules modules = {0};
    SC_EACH (row, package->files) {
        const char *name = sc_ends(row->path, ".py") ? sc_module_of_row(arena, package, row->path) : NULL;
        sc_python_module *module = name ? sc_find_module(builder, name) : NULL;
        if (module && module->path && !module->suspect && !sc_is_test_module(name)) {
            module->suspect = suspect;
            SC_PUSH(arena, modules, module);
        }
    }
    return modules;
}

/* Whether its source does anything, unlike the empty __init__.py of a wheel of libraries. */
static bool has_code(sc_graph_builder *builder, sc_python_modules modules)
{
    enum { FEW = 8 };
    if (modules.count > FEW)
        return true;
    sc_read_modules(builder, modules, (sc_strings){0});
    SC_EACH (module, modules)
        if ((*module)->source->top->uses.count || !(*module)->directories.count)
            return true;
    return false;
}

/* What tables/python_packages.json says that a package opens when it is imported. */
static void add_known_opens(sc_graph_builder *builder, const sc_suspect *suspect)
{
    SC_EACH (row, sc_known_python_packages.members)
        SC_EACH (load, suspect->files) {
            const char *path = sc_short_name((*load)->file);
            sc_python_module *top =
                sc_matches(row->value, "global", path)
                    ? sc_find_module(builder, sc_dup_n(builder->arena, path, strcspn(path, "/")))
                    : NULL;
            if (top)
                sc_add_edge(&builder->graph, top->node, (*load)->node, SC_ALWAYS);
        }
}

/* Reads those of the package's modules that may import or name a file with a fault. */
static void read_references(sc_graph_builder *builder, sc_suspect *suspect, sc_python_modules modules)
{
    sc_arena *arena = builder->arena;
    sc_strings clues = {0};
    suspect->has_code = has_code(builder, modules);
    suspect->none_loads = loads_nothing(suspect, suspect->has_code);
    SC_EACH (load, suspect->files) {
        (*load)->none_loads = suspect->none_loads;
        if ((*load)->fails || (*load)->wants_use)
            sc_add_once(arena, &clues, sc_clue_of(arena, sc_basename((*load)->file->item->place.path)));
    }
    sc_read_modules(builder, modules, suspect->none_loads ? (sc_strings){0} : clues);
    SC_EACH (module, modules)
        if ((*module)->source)
            SC_PUSH(arena, suspect->naming, *module);
    SC_EACH (module, suspect->naming) {
        (*module)->node->root = SC_ON_REQUEST;
        sc_expand_whole(builder, *module);
    }
    add_known_opens(builder, suspect);
    sc_add_mentions(builder, suspect);
}

/* Whether code that runs at some import, or that another module may call then, leads to the node. */
static bool may_load_at_import(sc_arena *arena, sc_load_node *file)
{
    sc_load_nodes nodes = {0};
    sc_map seen = {0};
    SC_PUSH(arena, nodes, file);
    for (size_t i = 0; i < nodes.count; i++)
        SC_EACH (edge, nodes.at[i]->users) {
            sc_load_node *user = (*edge)->from;
            const sc_code_node *code = user->kind == SC_FILE_NODE ? NULL : user->subject;
            if (!sc_may_pass_failure(*edge) || !sc_map_add(arena, &seen, sc_address_key(arena, user), user))
                continue;
            /* An extension's own module matters if it is public, or if only other packages can be its users.
             */
            bool is_own = i == 0 && code && !code->block && code->module->extension &&
                          code->module->extension->node == file;
            if (user->kind == SC_FILE_NODE || (code && (!is_own || !code->module->is_imported)))
                return true;
            SC_PUSH(arena, nodes, user);
        }
    return false;
}

static bool may_fail_at_import(sc_graph_builder *builder, const sc_suspect *suspect)
{
    SC_EACH (load, suspect->files) {
        const char *name = (*load)->fails ? sc_module_of_file(builder->arena, suspect->package,
                                                              (*load)->file->item->place.path)
                                          : NULL;
        if (name)
            sc_find_module(builder, name);
        if ((*load)->wants_use || ((*load)->fails && may_load_at_import(builder->arena, (*load)->node)) ||
            ((*load)->fails && (*load)->is_named && !(*load)->is_opened && !(*load)->has_sound_peer &&
             !(*load)->file->is_extension))
            return true;
    }
    return suspect->none_loads;
}

static bool lacks_only_outside(const sc_native_file *file)
{
    SC_EACH (finding, file->report->findings)
        if (sc_stops_load(*finding) && (*finding)->fault != SC_LACKS_OUTSIDE)
            return false;
    return true;
}

/* Packages open their one library in loops, handlers and methods that cannot be followed. If a module may
 * open a library while it is imported, and the package has none that would load, then that import fails. */
static bool settle_opens(sc_graph_builder *builder, const sc_suspect *suspect)
{
    bool any = false;
    SC_EACH (at, suspect->files) {
        const sc_file_load *load = *at;
        if (!load->fails || load->node->reach != SC_POSSIBLY || load->has_sound_peer ||
            !(load->is_build ? lacks_only_outside(load->file) : suspect->none_loads))
            continue;
        SC_EACH (module, suspect->naming)
            if (sc_opens_at_import(builder->arena, *module, load->node)) {
                sc_add_edge(&builder->graph, (*module)->node, load->node, SC_ALWAYS);
                any = true;
            }
    }
    return any;
}

static void set_up(sc_graph_builder *builder, sc_package_list packages)
{
    sc_arena *arena = builder->arena;
    const sc_target *target = builder->model->target;
    const sc_environment *environment = builder->environment;
    sc_map *variables = SC_NEW(arena, sc_map);
    SC_EACH (variable, target->environment)
        sc_map_set(arena, variables, variable->name, variable->value);
    builder->platform = (sc_python_platform){
        environment->python, sc_machine_name(arena, target->machine ? target->machine : SC_NATIVE_MACHINE),
        variables};
    builder->follows_all |= builder->model->command->settings->imports.count > 0;
    SC_EACH (site, environment->sites)
        SC_PUSH(arena, builder->path, site->path);
    SC_EACH (package, packages)
        SC_EACH (mount, (*package)->mounts)
            sc_map_add(arena, &builder->mounts, mount->module, mount->path);
}

/* Any module may import a part of the standard library. */
static void add_standard_library(sc_graph_builder *builder, const char *extension)
{
    const char *directory = sc_dirname(builder->arena, extension);
    sc_add_once(builder->arena, &builder->path, sc_dirname(builder->arena, directory));
    sc_add_once(builder->arena, &builder->path, directory);
    builder->follows_all = true;
}

static suspects add_files(sc_graph_builder *builder, sc_file_load *loads)
{
    sc_arena *arena = builder->arena;
    size_t count = builder->model->files.count;
    suspects all = {0};
    sc_map by_package = {0};
    for (sc_file_load *load = loads; load < loads + count; load++) {
        const sc_native_file *file = load->file;
        if (file->environment != builder->environment || !file->report)
            continue;
        load->node = sc_add_node(&builder->graph, SC_FILE_NODE, sc_short_name(file), load);
        load->node->fault = load->fails ? SC_IMPORT_ERROR : 0;
        builder->has_gone_files |= file->item->is_gone;
        sc_add_native_file(builder, load);
        if (load->fails && strstr(file->item->place.path, "/lib-dynload/")) {
            add_standard_library(builder, file->item->place.path);
        } else if ((load->fails || load->wants_use) && file->package &&
                   !sc_map_get(&by_package, file->package->directory)) {
            SC_PUSH(arena, all, sc_copy(arena, &(sc_suspect){file->package}, sizeof(sc_suspect)));
            sc_map_set(arena, &by_package, file->package->directory, all.at[all.count - 1]);
        }
    }
    for (sc_file_load *load = loads; load < loads + count; load++) {
        sc_suspect *suspect = load->node && load->file->package
                                  ? sc_map_get(&by_package, load->file->package->directory)
                                  : NULL;
        if (suspect)
            SC_PUSH(arena, suspect->files, load);
    }
    return all;
}

static void mark_use(const sc_graph_builder *builder, suspects all, sc_file_load *loads)
{
    sc_arena *arena = builder->arena;
    sc_map linked = {0};
    for (const sc_file_load *load = loads; load < loads + builder->model->files.count; load++)
        if (sc_is_root(builder->model, load->file->package) ||
            (load->node && load->node->reach == SC_BY_ROOT))
            SC_EACH (library, load->file->closure)
                sc_map_add(arena, &linked, sc_address_key(arena, library->file), load);
    SC_EACH (suspect, all) {
        /* A file that stops the import is the reason why nothing loads, and the others matter no more for it.
         */
        bool is_explained = false;
        SC_EACH (load, (*suspect)->files)
            is_explained |= (*load)->fails && (*load)->node->reach >= SC_BY_DEPENDENCY;
        SC_EACH (load, (*suspect)->files)
            (*load)->none_loads &= !is_explained || (*load)->node->reach >= SC_BY_DEPENDENCY;
        bool is_imported = false;
        SC_EACH (top, (*suspect)->tops)
            is_imported |= (*top)->node->reach == SC_BY_ROOT;
        SC_EACH (load, (*suspect)->files)
            (*load)->is_in_use =
                is_imported || sc_map_get(&linked, sc_address_key(arena, (*load)->file->file));
    }
}

static void build(sc_model *model, const sc_environment *environment, sc_file_load *loads,
                  sc_map *found_imports)
{
    sc_arena *arena = model->arena;
    sc_graph_builder builder = {arena, {arena}, model, environment};
    suspects all = add_files(&builder, loads);
    if (!all.count && !builder.follows_all && !model->command->settings->imports.count)
        return;
    sc_package_list packages = sc_packages_of_environment(arena, model->target, environment), failing = {0};
    set_up(&builder, packages);

    sc_python_modules *modules = sc_alloc(arena, all.count, sizeof *modules);
    SC_EACH (suspect, all)
        sc_mark_relevant(&builder, (*suspect)->package);
    SC_EACH (suspect, all)
        modules[suspect - all.at] = modules_of(&builder, *suspect);
    SC_EACH (suspect, all)
        read_references(&builder, *suspect, modules[suspect - all.at]);
    SC_EACH (suspect, all)
        if (may_fail_at_import(&builder, *suspect))
            SC_PUSH(arena, failing, (*suspect)->package);
    sc_add_roots(&builder, packages, failing, all.at, all.count, found_imports);
    SC_EACH (suspect, all)
        sc_connect_unnamed_opens(&builder, *suspect);
    sc_propagate(&builder.graph);
    bool has_grown = false;
    SC_EACH (suspect, all)
        has_grown |= settle_opens(&builder, *suspect);
    if (has_grown)
        sc_propagate(&builder.graph);
    mark_use(&builder, all, loads);
}

void sc_find_loads(sc_model *model, sc_file_load *loads, sc_map *found_imports)
{
    SC_EACH (selected, model->environments)
        build(model, (*selected)->is, loads, found_imports);
}
