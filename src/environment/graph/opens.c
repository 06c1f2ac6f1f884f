#include "core/format/file_names.h"
#include "environment/graph/graph.h"

static bool is_library(const sc_load_node *node)
{
    const sc_file *file = node->file->file;
    return file ? file->is.kind == SC_SHARED : sc_is_library_name(sc_basename(node->name));
}

static sc_load_nodes files_named(sc_graph_builder *builder, const sc_graph_package *package,
                                 const char *string, sc_naming least)
{
    sc_load_nodes named = {0};
    SC_EACH (node, package->files)
        if (is_library(*node) && sc_how_named(string, sc_basename((*node)->name)) >=
                                     (strchr(string, '*') ? SC_NAMED_BY_PATTERN : least))
            SC_PUSH(builder->arena, named, *node);
    return named;
}

static sc_load_node *choice_under(sc_graph_builder *builder, sc_load_node *from, const sc_use *use)
{
    sc_load_node *choice = sc_add_node(
        builder->graph, (sc_load_node){.raises = use->kind == SC_USE_OPEN ? SC_OS_ERROR : SC_IMPORT_ERROR});
    sc_add_edge(builder->graph, from, choice, SC_ALWAYS);
    return choice;
}

/* Only a whole name is read. That a pattern stands for a file is a guess. */
static void add_alternative(sc_graph_builder *builder, sc_load_node *choice, sc_load_node *to,
                            const char *string)
{
    sc_edge *edge = sc_add_edge(builder->graph, choice, to, SC_ALWAYS);
    edge->is_one_of = true;
    edge->is_guessed = strchr(string, '*');
    if (++choice->ways > 1)
        edge->reach = choice->edges.at[0]->reach = SC_FOR_OTHER_SETUP;
}

/* importlib.import_module(f"{__name__}.cu{major}") picks among modules, and not among files. */
static void add_modules_named(sc_graph_builder *builder, sc_load_node *choice, const sc_python_module *module,
                              const char *string)
{
    const char *above = sc_module_above(builder->arena, module->name), *last = sc_last_name(string);
    if (!*last || *last == '*')
        return;
    const sc_python_module *package =
        module->directories.count || !*above ? module : sc_find_module(builder, above);
    SC_EACH (each, sc_submodules(builder, package))
        if (*each != module && sc_glob(last, sc_last_name((*each)->name)))
            add_alternative(builder, choice, (*each)->node, string);
}

void sc_add_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                 const sc_use *use)
{
    sc_graph_package *package = module->owner;
    sc_naming least = SC_NAMED_BARE;
    bool names_outside = false;
    SC_EACH (string, use->names) {
        if (files_named(builder, package, *string, SC_NAMED).count)
            least = SC_NAMED;
        names_outside |= sc_glob_any(SC_STRINGS("lib[!*]*.so*", "[!*]*.dll"), sc_basename(*string));
    }
    /* One call takes one of the names that may reach it, unless a loop gives it each. */
    sc_load_node *choice = choice_under(builder, from, use);
    sc_load_nodes builds = {0};
    bool is_named = false, has_pattern = false;
    SC_EACH (string, use->names) {
        sc_load_nodes named = files_named(builder, package, *string, least);
        if (use->is_in_loop && choice->ways)
            choice = choice_under(builder, from, use);
        SC_EACH (node, named) {
            (*node)->is_opened = true;
            add_alternative(builder, choice, *node, *string);
        }
        SC_APPEND(builder->arena, builds, named);
        if (!named.count && use->kind == SC_USE_COMPUTED_IMPORT)
            add_modules_named(builder, choice, module, *string);
        is_named |= choice->ways > 0;
        /* The name that is made may be that of no build, and the package may expect that. */
        if (named.count > 1 && strchr(*string, '*')) {
            choice->users.at[0]->reach = SC_POSSIBLY;
            has_pattern = true;
            sc_choose_among(named);
        }
    }
    if (has_pattern && !use->is_in_loop)
        sc_choose_among(builds);
    if (!is_named && use->kind == SC_USE_OPEN)
        sc_add_system_open(builder, from, module, use->module);
    if (!is_named && !names_outside)
        SC_PUSH(builder->arena, package->unnamed_opens, choice);
}

static bool lacks_only_outside(const sc_native_file *file)
{
    SC_EACH (finding, file->report->findings)
        if (sc_stops_load(*finding) && (*finding)->fault != SC_LACKS_OUTSIDE)
            return false;
    return true;
}

/* Of a library that nothing names, a call is evidence only if it has nothing else to open. */
static bool may_be_meant(const sc_graph_package *package, const sc_load_node *node, bool is_import)
{
    if (!node->fault || !is_library(node) || node->is_preloaded || is_import != node->file->is_extension)
        return false;
    if (!node->is_named)
        return package->none_loads && !node->file->is_needed;
    return !node->is_opened && (!is_import || package->none_loads);
}

void sc_connect_unnamed_opens(sc_graph_builder *builder, sc_graph_package *package)
{
    /* A package may open its core with the same function as its optional back ends. */
    bool has_sound_one = false;
    SC_EACH (node, package->files)
        has_sound_one |=
            (*node)->is_named && !(*node)->is_opened && !(*node)->fault && !(*node)->file->is_extension;
    SC_EACH (open, package->unnamed_opens)
        SC_EACH (node, package->files)
            if (may_be_meant(package, *node, (*open)->raises == SC_IMPORT_ERROR) &&
                !(has_sound_one && lacks_only_outside((*node)->file)))
                sc_guess_edge(builder->graph, *open, *node, SC_POSSIBLY);
    package->unnamed_opens.count = 0;
}

/* `is_whole` asks for a string of its own. */
static bool holds_constant(sc_arena *arena, const sc_native_file *file, const char *text, bool is_whole)
{
    if (!file->file || !file->file->is.dso)
        return false;
    sc_arena *scratch = sc_scratch(arena);
    sc_bytes bytes = sc_section_of(scratch, file->file, ".rodata");
    bool found = bytes.size && memmem(bytes.data, bytes.size, text, strlen(text) + is_whole);
    sc_arena_release(scratch);
    return found;
}

/* An extension imports others while it starts, by a name that is a C string. Cython compresses such names, so
 * its modules in one directory are taken for one whole, and nothing can be ruled out of the others. */
static void add_native_importers(sc_graph_builder *builder, const sc_graph_package *package,
                                 sc_load_node *node)
{
    sc_arena *arena = builder->arena;
    const char *name = sc_module_of_file(arena, package->is, node->file->item->place.path);
    const sc_python_module *module = name ? sc_find_module(builder, name) : NULL;
    if (!module || (module->file != node && module->passed_over != node))
        return;
    const char *directory = sc_dirname(arena, node->file->item->place.path);
    bool has_cython = false;
    SC_EACH (other, package->files) {
        if (*other == node || !(*other)->file->is_extension)
            continue;
        bool is_beside = sc_equal(sc_dirname(arena, (*other)->file->item->place.path), directory),
             is_cython =
                 (is_beside || !has_cython) && holds_constant(arena, (*other)->file, "_cython_", false);
        if ((is_beside && is_cython && !module->is_guarded) ||
            holds_constant(arena, (*other)->file, name, true))
            sc_guess_edge(builder->graph, *other, node, SC_ALWAYS);
        has_cython |= is_cython;
    }
    if (has_cython)
        sc_guess_edge(builder->graph, package->node, node, SC_POSSIBLY);
    else if (module->passed_over)
        node->root = SC_OPTIONAL;
}

static bool is_user_of(const sc_package *user, const sc_package *package)
{
    SC_EACH (direct, package->required_by)
        if (*direct == user || SC_HOLDS((*direct)->required_by, user))
            return true;
    return user == package;
}

/* A file that holds a library's name, with "lib" or without, may open it with dlopen. */
static void add_native_openers(sc_graph_builder *builder, const sc_graph_package *package, sc_load_node *node)
{
    sc_arena *arena = builder->arena;
    const char *name = sc_basename(node->name),
               *suffix = sc_is_dll_name(name) ? strrchr(name, '.') : strstr(name, ".so"),
               *unversioned = sc_is_dll_name(name) ? name : sc_between(arena, name, suffix + strlen(".so")),
               *bare = sc_after(sc_between(arena, name, suffix), "lib");
    /* A package of source without an extension has its libraries to open them, by whatever name. */
    bool is_meant = node->file->item->is_gone && package->has_code && !package->has_extension &&
                    !node->is_named && !node->is_opened;
    SC_EACH (other, builder->model->files)
        if (!is_meant && other->package && is_user_of(other->package, package->is))
            is_meant = holds_constant(arena, other, unversioned, false) ||
                       (other->package != package->is && bare && holds_constant(arena, other, bare, true));
    if (is_meant)
        sc_guess_edge(builder->graph, package->node, node, SC_POSSIBLY);
}

void sc_add_mentions(sc_graph_builder *builder, sc_graph_package *package)
{
    SC_EACH (module, package->naming)
        SC_EACH (string, (*module)->source->strings) {
            sc_load_nodes named = files_named(builder, package, *string, SC_NAMED);
            SC_EACH (node, named) {
                (*node)->is_named = true;
                (*node)->is_preloaded |= (*module)->source->preloads;
                /* A library that a string merely names may never be opened. */
                if (!(*node)->file->is_extension || !(*node)->file->file)
                    sc_guess_edge(builder->graph, (*module)->node, *node, SC_FOR_OTHER_SETUP);
            }
            if (strchr(*string, '*'))
                sc_choose_among(named);
        }
    SC_EACH (node, package->files) {
        /* Searching binaries is slow, and only a file that is lost gives cause. */
        if (!(*node)->fault || (*node)->file->file || !sc_is_library_name(sc_basename((*node)->name)))
            continue;
        add_native_importers(builder, package, *node);
        if (!(*node)->file->is_extension)
            add_native_openers(builder, package, *node);
    }
}
