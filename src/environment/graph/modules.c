/* The path-based finder of importlib, for files. */
#include "check/target/python.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"
#include "core/os/parallel.h"
#include "environment/graph/builder.h"

#include <limits.h>

/* What a directory has under one module name. */
typedef struct entry {
    bool may_be_directory, has_source;
    sc_file_load *extension;
    sc_file_load *unusable; /* an extension that is gone, or is for another Python */
} entry;

void sc_add_native_file(sc_graph_builder *builder, sc_file_load *load)
{
    const char *directory = sc_dirname(builder->arena, load->file->item->place.path);
    if (!sc_map_get(&builder->loads_in, directory))
        sc_map_set(builder->arena, &builder->loads_in, directory, SC_NEW(builder->arena, sc_file_loads));
    sc_file_loads *own = sc_map_get(&builder->loads_in, directory);
    SC_PUSH(builder->arena, *own, load);
    /* A directory that is gone with it is known from here alone. */
    while (load->file->item->is_gone && directory[1]) {
        directory = sc_dirname(builder->arena, directory);
        sc_map_add(builder->arena, &builder->loads_in, directory, SC_NEW(builder->arena, sc_file_loads));
    }
}

static entry *entry_for(sc_arena *arena, sc_map *entries, const char *file_name)
{
    const char *name = sc_dup_n(arena, file_name, strcspn(file_name, "."));
    if (!sc_map_get(entries, name))
        sc_map_set(arena, entries, name, SC_NEW(arena, entry));
    return sc_map_get(entries, name);
}

static void add_extension(sc_graph_builder *builder, sc_map *entries, sc_file_load *load)
{
    const char *name = sc_basename(load->file->item->place.path), *suffix = strchrnul(name, '.');
    /* Source is among the files only if it cannot be read. Its import then fails as an extension's would. */
    if (load->fails && sc_equal(suffix, ".py") && !entry_for(builder->arena, entries, name)->extension)
        entry_for(builder->arena, entries, name)->extension = load;
    if (!sc_is_extension_suffix(suffix))
        return;
    /* A library that merely has such a name is there for ctypes. */
    if (load->file->file && !load->file->is_extension)
        return;
    entry *own = entry_for(builder->arena, entries, name);
    if (load->file->item->is_gone ||
        !sc_is_for_python(builder->arena, name, builder->environment->interpreter.version))
        own->unusable = own->unusable && own->unusable->fails ? own->unusable : load;
    else if (!own->extension || strchr(suffix + 1, '.'))
        own->extension = load;
}

static const sc_map *entries_of(sc_graph_builder *builder, const char *directory)
{
    sc_arena *arena = builder->arena;
    sc_map *entries = sc_map_get(&builder->directories, directory);
    if (entries)
        return entries;
    entries = SC_NEW(arena, sc_map);
    sc_map_set(arena, &builder->directories, directory, entries);
    SC_EACH (name, sc_list(arena, builder->environment->site.tree, directory)) {
        const char *suffix = strchr(*name, '.');
        if (!suffix)
            entry_for(arena, entries, *name)->may_be_directory = true;
        else if (sc_equal(suffix, ".py"))
            entry_for(arena, entries, *name)->has_source = true;
    }
    const sc_file_loads *native = sc_map_get(&builder->loads_in, directory);
    for (size_t i = 0; native && i < native->count; i++)
        add_extension(builder, entries, native->at[i]);
    return entries;
}

/* An extension comes before source of the same name, which is then what it was compiled from. */
static bool take_file(sc_graph_builder *builder, sc_python_module *module, const entry *found,
                      const char *path)
{
    if (!found || !(found->extension || found->has_source || found->unusable))
        return false;
    module->extension = found->extension || found->has_source ? found->extension : found->unusable;
    module->passed_over = module->extension ? NULL : found->unusable;
    module->path = found->has_source ? sc_format(builder->arena, "%s.py", path) : NULL;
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
    bool is_directory = (found && found->may_be_directory) || sc_map_get(&builder->loads_in, path);
    const sc_map *inner = is_directory ? entries_of(builder, path) : NULL;
    if (inner &&
        take_file(builder, module, sc_map_get(inner, "__init__"), sc_path(arena, path, "__init__"))) {
        module->directories = sc_list_of(arena, path);
        return true;
    }
    if (take_file(builder, module, found, path)) {
        module->directories.count = 0;
        return true;
    }
    if (is_directory)
        SC_PUSH(arena, module->directories, path);
    return false;
}

static sc_python_module *locate(sc_graph_builder *builder, const char *name, const sc_python_module *parent)
{
    sc_arena *arena = builder->arena;
    sc_python_module module = {0};
    sc_strings directories = parent ? parent->directories : builder->path;
    bool found = false;
    SC_EACH (directory, directories)
        found = found || look_in(builder, &module, *directory, parent ? strrchr(name, '.') + 1 : name);
    const char *mount = found ? NULL : sc_map_get(&builder->mounts, name);
    if (mount)
        found = look_in(builder, &module, sc_dirname(arena, mount), sc_basename(mount));
    return found || module.directories.count ? sc_copy(arena, &module, sizeof module) : NULL;
}

/* What tables/python_packages.json says that a package loads when it is imported. */
static void add_known_opens(sc_graph_builder *builder, const sc_python_module *top)
{
    SC_EACH (row, sc_known_python_packages.members) {
        if (!sc_equal(sc_get_text(row->value, "package"), top->owner->is->name))
            continue;
        SC_EACH (load, top->owner->files) {
            const char *path = sc_short_name((*load)->file);
            bool is_in_loaded_directory =
                builder->environment->is_windows && !(*load)->file->item->is_gone &&
                sc_matches(row->value, "dll_directories", sc_dirname(builder->arena, path));
            if (sc_path_below(path, top->name) &&
                (is_in_loaded_directory || sc_matches(row->value, "global", path)))
                sc_add_edge(builder->graph, top->node, (*load)->node, SC_ALWAYS);
        }
    }
}

sc_python_module *sc_find_module(sc_graph_builder *builder, const char *name)
{
    sc_arena *arena = builder->arena;
    sc_python_module *module = sc_map_get(&builder->modules, name);
    const char *dot = strrchr(name, '.');
    if (module || (!dot && !builder->follows_all && !sc_map_get(&builder->followed, name)) ||
        strlen(name) > PATH_MAX / 4)
        return module;
    sc_python_module *parent =
        dot ? sc_find_module(builder, sc_dup_n(arena, name, (size_t)(dot - name))) : NULL;
    module = dot && !parent ? NULL : locate(builder, name, parent);
    if (!module)
        return NULL;
    module->name = name;
    module->owner = sc_map_get(&builder->owners, name);
    module->owner = module->owner || !parent ? module->owner : parent->owner;
    module->node = sc_add_node(builder->graph, SC_MODULE_NODE, name,
                               sc_copy(arena, &(sc_code_node){module}, sizeof(sc_code_node)));
    sc_map_set(arena, &builder->modules, name, module);
    if (!parent && module->owner)
        add_known_opens(builder, module);
    /* Importing a.b imports a first. */
    if (parent)
        sc_add_edge(builder->graph, module->node, parent->node, SC_ALWAYS);
    if (module->extension)
        sc_add_edge(builder->graph, module->node, module->extension->node, SC_ALWAYS);
    if (module->passed_over)
        sc_add_edge(builder->graph, module->node, module->passed_over->node, SC_OPTIONAL);
    return module;
}

sc_python_modules sc_submodules(sc_graph_builder *builder, const sc_python_module *package)
{
    sc_python_modules modules = {0};
    SC_EACH (directory, package->directories)
        SC_EACH (name, sc_map_keys(builder->arena, entries_of(builder, *directory))) {
            sc_python_module *module =
                sc_find_module(builder, sc_format(builder->arena, "%s.%s", package->name, *name));
            if (module && (module->path || module->extension))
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
    sc_arena *scratch = sc_scratch(arena);
    const char *text = sc_read_text(scratch, asked->builder->environment->site.tree, module->path);
    const char *dot = strrchr(module->name, '.'),
               *above = sc_dup_n(scratch, module->name, dot ? (size_t)(dot - module->name) : 0);
    bool wants_strings = module->owner && module->owner->has_failing_file && asked->builder->reads_references;
    module->source =
        sc_read_python(arena, scratch, text,
                       &(sc_source_request){&asked->builder->platform, module->name,
                                            module->directories.count ? module->name : above, wants_strings});
    sc_arena_release(scratch);
}

void sc_read_modules(sc_graph_builder *builder, sc_python_modules modules)
{
    enum { WORTH_A_THREAD = 4 };
    reading asked = {builder};
    SC_EACH (module, modules)
        if ((*module)->path && !(*module)->source)
            SC_PUSH(builder->arena, asked.modules, *module);
    if (asked.modules.count >= WORTH_A_THREAD)
        sc_parallel(builder->arena, asked.modules.count, read_module, &asked);
    else
        for (size_t i = 0; i < asked.modules.count; i++)
            read_module(builder->arena, &asked, i);
}
