#include "core/os/parallel.h"
#include "environment/graph/builder.h"
#include "environment/model/model.h"

typedef SC_VEC(const sc_record_row *) rows;

typedef struct search {
    const sc_package *package;
    rows sources;
    sc_strings words;
    bool *holds; /* beside the sources */
} search;

enum { FILES_IN_A_JOB = 32 };

static void search_batch(sc_arena *arena, void *context, size_t batch)
{
    const search *all = context;
    sc_arena *scratch = sc_scratch(arena);
    for (size_t i = batch * FILES_IN_A_JOB; i < SC_MIN((batch + 1) * FILES_IN_A_JOB, all->sources.count); i++)
        all->holds[i] =
            sc_may_hold_any(scratch, sc_place_of_row(scratch, all->package, all->sources.at[i]), all->words);
    sc_arena_release(scratch);
}

/* The package's Python files that hold one of the texts; with no texts, all of them. */
static rows sources_holding(const sc_model *model, const sc_package *package, sc_strings words)
{
    sc_arena *arena = model->arena;
    search all = {package, .words = words};
    SC_EACH (row, package->files)
        if (sc_ends(row->path, ".py"))
            SC_PUSH(arena, all.sources, row);
    if (!words.count)
        return all.sources;
    all.holds = sc_alloc(arena, all.sources.count, sizeof(bool));
    sc_parallel(arena, (all.sources.count + FILES_IN_A_JOB - 1) / FILES_IN_A_JOB, search_batch, &all);
    rows found = {0};
    for (size_t i = 0; i < all.sources.count; i++)
        if (all.holds[i])
            SC_PUSH(arena, found, all.sources.at[i]);
    return found;
}

void sc_read_sources(sc_graph_builder *builder, sc_graph_package *package, sc_strings words)
{
    sc_arena *arena = builder->arena;
    rows found = sources_holding(builder->model, package->is, words);
    sc_python_modules modules = {0};
    SC_EACH (row, found) {
        const char *name = sc_module_of_row(arena, package->is, (*row)->path);
        sc_python_module *module = name ? sc_find_module(builder, name) : NULL;
        if (module && module->path && !module->node->root) {
            module->node->root = SC_ON_REQUEST;
            SC_PUSH(arena, modules, module);
            SC_PUSH(arena, package->naming, module);
        }
    }
    sc_read_modules(builder, modules);
    SC_EACH (module, modules)
        sc_expand_whole(builder, *module);
}

/* Whether its source does anything, unlike the empty __init__.py of a wheel of libraries. */
static bool has_code(sc_arena *arena, const sc_package *package)
{
    SC_EACH (row, package->files) {
        sc_place place = sc_ends(row->path, ".py") ? sc_place_of_row(arena, package, row) : (sc_place){0};
        if (place.path && (!sc_ends(row->path, "/__init__.py") ||
                           sc_may_hold_any(arena, place, sc_list_of(arena, "import "))))
            return true;
    }
    return false;
}

/* That a helper library loads is worth nothing if all that links with it fails. */
static bool loads_nothing(const sc_graph_package *package, bool has_code)
{
    bool has_extension = false, any_fails = false;
    SC_EACH (load, package->files)
        has_extension |= (*load)->file->is_extension;
    SC_EACH (load, package->files) {
        const sc_native_file *file = (*load)->file;
        /* auditwheel puts helpers into NAME.libs, and what needed them may be gone. */
        bool is_helper = file->is_needed || strstr(file->item->place.path, ".libs/");
        bool counts = has_extension ? file->is_extension : !is_helper || !has_code;
        if (counts && !(*load)->fails && file->file && file->file->is.dso)
            return false;
        any_fails |= counts && (*load)->fails && !sc_ends(file->item->name, ".py");
    }
    return any_fails;
}

void sc_read_references(sc_graph_builder *builder, sc_graph_package *package)
{
    sc_arena *arena = builder->arena;
    sc_strings words = {0};
    package->has_code = has_code(arena, package->is);
    package->none_loads = loads_nothing(package, package->has_code);
    SC_EACH (load, package->files) {
        if ((*load)->fails)
            sc_add_once(arena, &words, sc_word_for(arena, sc_basename((*load)->file->item->place.path)));
    }
    if (package->has_code && words.count)
        sc_read_sources(builder, package, package->none_loads ? (sc_strings){0} : words);
    sc_add_mentions(builder, package);
}

static const char *name_of_function(sc_arena *arena, const sc_code_node *code)
{
    const sc_map *functions = &code->module->source->functions;
    SC_EACH (name, sc_map_keys(arena, functions))
        if (sc_map_get(functions, *name) == code->block)
            return *name;
    return NULL;
}

/* Whether the top level of a module leads to the file. `functions` gains the functions that do. */
static bool is_loaded_by_module(sc_arena *arena, sc_load_node *file, sc_strings *functions)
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
            /* An extension's own module counts only if it is public. */
            bool is_own = i == 0 && user->kind == SC_MODULE_NODE && code && code->module->extension &&
                          code->module->extension->node == file &&
                          (code->module->is_imported || strstr(user->name, "._"));
            if (user->kind != SC_BLOCK_NODE && !is_own)
                return true;
            const char *name = code && code->block ? name_of_function(arena, code) : NULL;
            if (name)
                sc_add_once(arena, functions, name);
            SC_PUSH(arena, nodes, user);
        }
    return false;
}

static bool is_any_loaded_by_module(sc_graph_builder *builder, const sc_graph_package *package,
                                    sc_strings *functions)
{
    SC_EACH (at, package->files) {
        const sc_file_load *load = *at;
        if (!load->fails)
            continue;
        const char *name = sc_module_of_file(builder->arena, package->is, load->file->item->place.path);
        if (name)
            sc_find_module(builder, name);
        bool may_be_opened =
            load->is_named && !load->is_opened && !load->node->is_passed_over && !load->file->is_extension;
        if (may_be_opened || is_loaded_by_module(builder->arena, load->node, functions))
            return true;
    }
    return false;
}

bool sc_may_fail_at_import(sc_graph_builder *builder, sc_graph_package *package)
{
    sc_strings functions = {0};
    if (package->none_loads || is_any_loaded_by_module(builder, package, &functions))
        return true;
    if (!functions.count)
        return false;
    /* Another module may call one of them while it is imported. */
    sc_read_sources(builder, package, functions);
    return is_any_loaded_by_module(builder, package, &functions);
}

static bool is_named_by_user(const sc_model *model, const sc_package *package, sc_strings words)
{
    SC_EACH (user, package->required_by)
        if (words.count && sources_holding(model, *user, words).count)
            return true;
    return false;
}

bool sc_may_fail_for_users(sc_graph_builder *builder, const sc_graph_package *package)
{
    sc_arena *arena = builder->arena;
    sc_strings words = {0};
    SC_EACH (at, package->files) {
        const sc_file_load *load = *at;
        if (!load->fails || load->node->reach == SC_BY_ROOT)
            continue;
        /* A module of source that fails may be imported in many ways, and an extension only by its name. */
        sc_load_nodes failed = {0};
        sc_map seen = {0};
        SC_PUSH(arena, failed, load->node);
        for (size_t i = 0; i < failed.count; i++)
            SC_EACH (edge, failed.at[i]->users) {
                sc_load_node *user = (*edge)->from;
                if (!user->failure || !sc_map_add(arena, &seen, sc_address_key(arena, user), user))
                    continue;
                const sc_python_module *module =
                    user->kind == SC_MODULE_NODE ? ((const sc_code_node *)user->subject)->module : NULL;
                if (user->kind == SC_PACKAGE_NODE ||
                    (module && (module->extension != load || !strchr(module->name, '.'))))
                    return true;
                if (module && !(module->is_imported && strstr(module->name, "._")))
                    sc_add_once(arena, &words, strrchr(module->name, '.') + 1);
                SC_PUSH(arena, failed, user);
            }
    }
    return is_named_by_user(builder->model, package->is, words);
}
