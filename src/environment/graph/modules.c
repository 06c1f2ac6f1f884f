/* The path-based finder of importlib, for files. */
#include "check/target/python.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"
#include "core/os/parallel.h"
#include "environment/graph/graph.h"

#include <limits.h>

/* What a directory has under one module name. */
typedef struct entry {
    bool may_be_directory, has_source;
    sc_load_node *file;
    sc_load_node *unusable; /* one that is gone, or is for another Python */
} entry;

void sc_add_to_directory(sc_graph_builder *builder, sc_load_node *file)
{
    sc_arena *arena = builder->arena;
    const char *directory = sc_dirname(arena, file->file->item->place.path);
    sc_load_nodes *own = SC_MAP_ENTRY(arena, &builder->files_in, directory, sc_load_nodes);
    SC_PUSH(arena, *own, file);
    builder->has_gone_files |= file->file->item->is_gone;
    /* A directory that is gone with it is known from here alone. */
    while (file->file->item->is_gone && directory[1]) {
        directory = sc_dirname(arena, directory);
        SC_MAP_ENTRY(arena, &builder->files_in, directory, sc_load_nodes);
    }
}

static entry *entry_for(sc_arena *arena, sc_map *entries, const char *file_name)
{
    return SC_MAP_ENTRY(arena, entries, sc_until(arena, file_name, "."), entry);
}

static void add_file(sc_graph_builder *builder, sc_map *entries, sc_load_node *node)
{
    const sc_native_file *file = node->file;
    const char *name = sc_basename(file->item->place.path), *suffix = strchrnul(name, '.');
    /* A library that merely has an extension's name is there for ctypes. */
    if (!sc_is_source(file->item->name) &&
        (!sc_is_extension_suffix(suffix) || (file->file && !file->is_extension)))
        return;
    entry *own = entry_for(builder->arena, entries, name);
    if (file->item->is_gone ||
        !sc_is_for_python(builder->arena, name, builder->environment->interpreter.version))
        own->unusable = own->unusable && own->unusable->fault && !sc_is_source(own->unusable->name)
                            ? own->unusable
                            : node;
    else if (!own->file || sc_is_imported_before(name, sc_basename(own->file->name)))
        own->file = node;
}

static const sc_map *entries_of(sc_graph_builder *builder, const char *directory)
{
    sc_arena *arena = builder->arena;
    sc_map *entries = sc_map_get(&builder->directories, directory);
    if (entries)
        return entries;
    entries = SC_MAP_ENTRY(arena, &builder->directories, directory, sc_map);
    SC_EACH (name, sc_list(arena, builder->environment->site.tree, directory)) {
        const char *suffix = strchr(*name, '.');
        if (!suffix)
            entry_for(arena, entries, *name)->may_be_directory = true;
        else if (sc_equal(suffix, ".py"))
            entry_for(arena, entries, *name)->has_source = true;
    }
    SC_EACH (file, SC_MAP_LIST(&builder->files_in, directory, sc_load_nodes))
        add_file(builder, entries, *file);
    return entries;
}

/* An extension comes before source of the same name, which is then what it was compiled from. */
static bool take_file(sc_arena *arena, sc_python_module *module, const entry *found, const char *path)
{
    if (!found || !(found->file || found->has_source || found->unusable))
        return false;
    module->file = found->file || found->has_source ? found->file : found->unusable;
    module->passed_over = module->file ? NULL : found->unusable;
    module->path = found->has_source ? sc_format(arena, "%s.py", path) : NULL;
    module->directories.count = 0;
    return true;
}

/* Returns whether the search ends here. A directory without __init__ is only a part of a namespace package.
 */
static bool look_in(sc_graph_builder *builder, sc_python_module *module, const char *directory,
                    const char *name)
{
    sc_arena *arena = builder->arena;
    const entry *found = sc_map_get(entries_of(builder, directory), name);
    if (!found && !builder->has_gone_files)
        return false;
    const char *path = sc_path(arena, directory, name);
    bool is_there = found && found->may_be_directory;
    if (!is_there && !sc_map_get(&builder->files_in, path))
        return take_file(arena, module, found, path);
    const entry *start = sc_map_get(entries_of(builder, path), "__init__");
    bool has_lost_start = is_there && start && !start->file && !start->has_source && start->unusable &&
                          sc_is_source(start->unusable->name);
    bool is_package = !has_lost_start && take_file(arena, module, start, sc_path(arena, path, "__init__"));
    if (!is_package && take_file(arena, module, found, path))
        return true;
    if (has_lost_start)
        module->passed_over = start->unusable;
    SC_PUSH(arena, module->directories, path);
    return is_package;
}

static bool locate(sc_graph_builder *builder, sc_python_module *module, const sc_python_module *parent)
{
    SC_EACH (directory, parent ? parent->directories : builder->path)
        if (look_in(builder, module, *directory, sc_last_name(module->name)))
            return true;
    const char *mount = sc_map_get(&builder->mounts, module->name);
    return (mount && look_in(builder, module, sc_dirname(builder->arena, mount), sc_basename(mount))) ||
           module->directories.count;
}

/* What tables/python_packages.json says that a package loads when it is imported. */
static void add_known_opens(sc_graph_builder *builder, const sc_python_module *top)
{
    SC_EACH (row, sc_known_python_packages.members) {
        if (!sc_equal(sc_get_text(row->value, "package"), top->owner->is->name))
            continue;
        SC_EACH (node, top->owner->files) {
            const char *path = (*node)->name;
            bool is_in_loaded_directory =
                builder->environment->is_windows && !(*node)->file->item->is_gone &&
                sc_matches(row->value, "dll_directories", sc_dirname(builder->arena, path));
            if (sc_path_below(path, top->name) &&
                (is_in_loaded_directory || sc_matches(row->value, "global", path)))
                sc_add_edge(builder->graph, top->node, *node, SC_ALWAYS);
        }
    }
}

sc_python_module *sc_find_module(sc_graph_builder *builder, const char *name)
{
    sc_python_module *module = sc_map_get(&builder->modules, name), found = {name};
    bool is_top = !strchr(name, '.');
    if (module || (is_top && !builder->follows_all && !sc_map_get(&builder->followed, name)) ||
        strlen(name) > PATH_MAX / 4)
        return module;
    sc_python_module *parent = is_top ? NULL : sc_find_module(builder, sc_module_above(builder->arena, name));
    if ((!is_top && !parent) || !locate(builder, &found, parent))
        return NULL;
    module = SC_COPY(builder->arena, found);
    module->owner = sc_map_get(&builder->owners, name);
    module->owner = module->owner || is_top ? module->owner : parent->owner;
    module->node = sc_add_node(builder->graph, (sc_load_node){name, .module = module, .home = module});
    sc_map_set(builder->arena, &builder->modules, name, module);
    if (is_top && module->owner)
        add_known_opens(builder, module);
    /* Importing a.b imports a first. */
    if (parent)
        sc_add_edge(builder->graph, module->node, parent->node, SC_ALWAYS);
    if (module->file)
        sc_add_edge(builder->graph, module->node, module->file, SC_ALWAYS);
    if (module->passed_over)
        sc_add_edge(builder->graph, module->node, module->passed_over, SC_OPTIONAL);
    return module;
}

sc_python_module *sc_nearest_module(sc_graph_builder *builder, const char *name)
{
    sc_python_module *module;
    while (!(module = sc_find_module(builder, name)) && strchr(name, '.') && strlen(name) < PATH_MAX)
        name = sc_module_above(builder->arena, name);
    return module;
}

sc_python_modules sc_submodules(sc_graph_builder *builder, const sc_python_module *package)
{
    sc_python_modules modules = {0};
    SC_EACH (directory, package->directories)
        SC_EACH (name, sc_map_keys(builder->arena, entries_of(builder, *directory))) {
            sc_python_module *module =
                sc_find_module(builder, sc_format(builder->arena, "%s.%s", package->name, *name));
            if (module && (module->path || module->file))
                SC_PUSH(builder->arena, modules, module);
        }
    return modules;
}

typedef struct reading {
    const sc_graph_builder *builder;
    sc_python_modules modules;
} reading;

static void read_module(sc_arena *arena, void *context, size_t index)
{
    const reading *asked = context;
    sc_python_module *module = asked->modules.at[index];
    if (module->source)
        return;
    const char *text = sc_read_text(arena, asked->builder->environment->site.tree, module->path),
               *package = module->directories.count ? module->name : sc_module_above(arena, module->name);
    module->source = sc_read_python(
        arena, text,
        (sc_source_request){&asked->builder->platform, module->name, package, module->is_naming});
}

void sc_read_modules(sc_graph_builder *builder, sc_python_modules modules)
{
    sc_parallel(builder->arena, modules.count, read_module, &(reading){builder, modules});
}
