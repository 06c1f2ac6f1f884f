#include "core/os/parallel.h"
#include "environment/graph/graph.h"

typedef struct search {
    const sc_package *package;
    sc_strings words;
    bool *holds; /* beside its files */
} search;

enum { FILES_IN_A_JOB = 64 };

static void search_batch(sc_arena *arena, void *context, size_t batch)
{
    const search *all = context;
    sc_record_rows rows = all->package->files;
    sc_arena *scratch = sc_scratch(arena);
    for (size_t i = batch * FILES_IN_A_JOB; i < SC_MIN((batch + 1) * FILES_IN_A_JOB, rows.count); i++)
        all->holds[i] =
            sc_is_source(rows.at[i].path) &&
            (!all->words.count ||
             sc_may_hold_any(scratch, sc_place_of_row(scratch, all->package, &rows.at[i]), all->words));
    sc_arena_release(scratch);
}

/* The package's Python files that hold one of the words; with no words, all of them. */
static sc_strings sources_holding(sc_arena *arena, const sc_package *package, sc_strings words)
{
    search all = {package, words, sc_alloc(arena, package->files.count, sizeof(bool))};
    sc_parallel(arena, (package->files.count + FILES_IN_A_JOB - 1) / FILES_IN_A_JOB, search_batch, &all);
    sc_strings found = {0};
    SC_EACH (row, package->files)
        if (all.holds[row - package->files.at])
            SC_PUSH(arena, found, row->path);
    return found;
}

void sc_find_naming(sc_graph_builder *builder, sc_graph_package *package, sc_strings words)
{
    SC_EACH (path, sources_holding(builder->arena, package->is, words)) {
        const char *name = sc_module_of_file(builder->arena, package->is, *path);
        sc_python_module *module = name ? sc_find_module(builder, name) : NULL;
        if (!module || !module->path || module->node->root)
            continue;
        module->node->root = SC_ON_REQUEST;
        module->is_naming = true;
        /* What was read only for another module's sake lacks the functions that nothing calls. */
        module->source = module->node->is_expanded ? module->source : NULL;
        SC_PUSH(builder->arena, package->naming, module);
    }
}

void sc_read_naming(sc_graph_builder *builder, sc_graph_packages packages)
{
    sc_python_modules modules = {0};
    SC_EACH (package, packages)
        SC_APPEND(builder->arena, modules, (*package)->naming);
    sc_read_modules(builder, modules);
    SC_EACH (module, modules)
        sc_add_code(builder, (*module)->node);
}

/* Whether its source does anything, unlike the empty __init__.py of a wheel of libraries. */
static bool has_code(sc_arena *arena, const sc_package *package)
{
    SC_EACH (row, package->files)
        if (sc_is_source(row->path) &&
            (!sc_ends(row->path, "/__init__.py") ||
             sc_may_hold_any(arena, sc_place_of_row(arena, package, row), SC_STRINGS("import "))))
            return true;
    return false;
}

/* That a helper library loads is worth nothing if all that links with it fails. */
static bool loads_nothing(const sc_graph_package *package)
{
    bool any_fails = false;
    SC_EACH (node, package->files) {
        const sc_native_file *file = (*node)->file;
        /* auditwheel puts helpers into NAME.libs, and what needed them may be gone. */
        bool is_helper = file->is_needed || strstr(file->item->place.path, ".libs/");
        if (package->has_extension ? !file->is_extension : is_helper && package->has_code)
            continue;
        if (!(*node)->fault && file->file && file->file->is.dso)
            return false;
        any_fails |= (*node)->fault;
    }
    return any_fails;
}

/* Whether the top level of a module may lead to a failing file. `functions` gains the functions that do. */
static bool may_fail_at_import(sc_graph_builder *builder, const sc_graph_package *package,
                               sc_strings *functions)
{
    SC_EACH (at, package->files) {
        sc_load_node *file = *at;
        if (!file->fault)
            continue;
        if (file->is_named && !file->is_opened && !file->is_passed_over && !file->file->is_extension)
            return true;
        const char *name = sc_module_of_file(builder->arena, package->is, file->file->item->place.path);
        const sc_python_module *own = name ? sc_find_module(builder, name) : NULL;
        /* An extension's own module counts only if it is public. */
        own = own && own->file == file && (own->is_imported || strstr(name, "._")) ? own : NULL;
        SC_EACH (user, sc_users_of_file(builder->arena, file, sc_may_pass_failure)) {
            if ((*user)->name && !(own && *user == own->node))
                return true;
            if ((*user)->function && (*user)->function->name)
                sc_add_once(builder->arena, functions, (*user)->function->name);
        }
    }
    return package->none_loads || package->has_lost_source;
}

void sc_read_references(sc_graph_builder *builder, sc_graph_packages failing)
{
    sc_arena *arena = builder->arena;
    SC_EACH (at, failing) {
        sc_graph_package *package = *at;
        package->has_code = has_code(arena, package->is);
        package->none_loads = loads_nothing(package);
        sc_strings words = {0};
        SC_EACH (node, package->files)
            if ((*node)->fault)
                sc_add_once(arena, &words, sc_word_for(arena, sc_basename((*node)->name)));
        if (package->has_code && words.count)
            sc_find_naming(builder, package, package->none_loads ? (sc_strings){0} : words);
    }
    sc_read_naming(builder, failing);
    SC_EACH (package, failing)
        sc_add_mentions(builder, *package);
    SC_EACH (package, failing) {
        sc_strings functions = {0};
        (*package)->waits = !may_fail_at_import(builder, *package, &functions);
        if (!(*package)->waits || !functions.count)
            continue;
        /* Another module may call one of them while it is imported. */
        sc_find_naming(builder, *package, functions);
        sc_read_naming(builder, (sc_graph_packages){package, 1});
        (*package)->waits = !may_fail_at_import(builder, *package, &functions);
    }
}

static bool has_failed(const sc_edge *edge)
{
    return edge->from->failure;
}

bool sc_may_fail_for_users(sc_graph_builder *builder, const sc_graph_package *package)
{
    sc_arena *arena = builder->arena;
    sc_strings words = {0};
    SC_EACH (file, package->files) {
        if (!(*file)->fault || (*file)->reach == SC_BY_ROOT)
            continue;
        /* A module of source that fails may be imported in many ways, and an extension only by its name. */
        SC_EACH (user, sc_users_of_file(arena, *file, has_failed)) {
            const sc_python_module *module = (*user)->module;
            if ((*user)->package || (module && (module->file != *file || !strchr(module->name, '.'))))
                return true;
            /* One that is private, and that its own package imports, is for nothing else to import. */
            if (module && !(module->is_imported && strstr(module->name, "._")))
                sc_add_once(arena, &words, sc_last_name(module->name));
        }
    }
    SC_EACH (user, package->is->required_by)
        if (words.count && sources_holding(arena, *user, words).count)
            return true;
    return package->has_lost_source;
}
