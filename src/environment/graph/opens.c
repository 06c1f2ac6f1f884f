/* Native files that are loaded by a name in a string: by ctypes, by importlib, or by another native file. */
#include "core/format/file_names.h"
#include "environment/graph/builder.h"
#include "environment/model/model.h"

static const char *name_of(const sc_file_load *load)
{
    return sc_basename(load->file->item->place.path);
}

static bool is_library(const sc_file_load *load)
{
    const sc_file *file = load->file->file;
    return file ? file->is.kind == SC_SHARED : sc_is_library_name(name_of(load));
}

static sc_file_loads files_named(sc_graph_builder *builder, const sc_graph_package *package,
                                 const char *string, sc_naming least)
{
    sc_file_loads named = {0};
    SC_EACH (load, package->files)
        if (is_library(*load) &&
            sc_how_named(string, name_of(*load)) >= (strchr(string, '*') ? SC_NAMED_BY_PATTERN : least))
            SC_PUSH(builder->arena, named, *load);
    return named;
}

static sc_load_node *choice_under(sc_graph_builder *builder, sc_load_node *from, const sc_use *use)
{
    sc_load_node *choice = sc_add_node(builder->graph, SC_BLOCK_NODE, NULL, NULL);
    choice->raises = use->kind == SC_USE_OPEN ? SC_OS_ERROR : SC_IMPORT_ERROR;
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
    const char *dot = strrchr(module->name, '.'),
               *last = strrchr(string, '.') ? strrchr(string, '.') + 1 : string;
    const sc_python_module *package =
        module->directories.count || !dot
            ? module
            : sc_find_module(builder, sc_dup_n(builder->arena, module->name, (size_t)(dot - module->name)));
    sc_python_modules modules =
        *last && *last != '*' ? sc_submodules(builder, package) : (sc_python_modules){0};
    SC_EACH (each, modules)
        if (*each != module && sc_glob(last, strrchr((*each)->name, '.') + 1))
            add_alternative(builder, choice, (*each)->node, string);
}

void sc_add_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                 const sc_use *use, bool is_in_loop)
{
    sc_graph_package *package = module->owner;
    sc_naming least = SC_NAMED_BARE;
    bool names_outside = false;
    SC_EACH (string, use->names) {
        if (files_named(builder, package, *string, SC_NAMED).count)
            least = SC_NAMED;
        names_outside |=
            sc_glob("lib[!*]*.so*", sc_basename(*string)) || sc_glob("[!*]*.dll", sc_basename(*string));
    }
    /* One call takes one of the names that may reach it, unless a loop gives it each. */
    sc_load_node *choice = choice_under(builder, from, use);
    sc_file_loads builds = {0};
    bool is_named = false, has_pattern = false;
    SC_EACH (string, use->names) {
        sc_file_loads named = files_named(builder, package, *string, least);
        if (is_in_loop && choice->ways)
            choice = choice_under(builder, from, use);
        SC_EACH (load, named) {
            (*load)->is_opened = true;
            add_alternative(builder, choice, (*load)->node, *string);
            SC_PUSH(builder->arena, builds, *load);
        }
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
    if (has_pattern && !is_in_loop)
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
static bool may_be_meant(const sc_graph_package *package, const sc_file_load *load, bool is_import)
{
    if (!load->fails || !is_library(load) || load->is_preloaded || is_import != load->file->is_extension)
        return false;
    if (!load->is_named)
        return package->none_loads && !load->file->is_needed;
    return !load->is_opened && (!is_import || package->none_loads);
}

void sc_connect_unnamed_opens(sc_graph_builder *builder, sc_graph_package *package)
{
    /* A package may open its core with the same function as its optional back ends. */
    bool has_sound_one = false;
    SC_EACH (load, package->files)
        has_sound_one |=
            (*load)->is_named && !(*load)->is_opened && !(*load)->fails && !(*load)->file->is_extension;
    SC_EACH (open, package->unnamed_opens)
        SC_EACH (load, package->files)
            if (may_be_meant(package, *load, (*open)->raises == SC_IMPORT_ERROR) &&
                !(has_sound_one && lacks_only_outside((*load)->file)))
                sc_guess_edge(builder->graph, *open, (*load)->node, SC_POSSIBLY);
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
                                 sc_file_load *load)
{
    sc_arena *arena = builder->arena;
    const char *name = sc_module_of_file(arena, package->is, load->file->item->place.path);
    const sc_python_module *module = name ? sc_find_module(builder, name) : NULL;
    if (!module || (module->extension != load && module->passed_over != load))
        return;
    const char *directory = sc_dirname(arena, load->file->item->place.path);
    bool has_cython = false;
    SC_EACH (other, package->files) {
        if (*other == load || !(*other)->file->is_extension)
            continue;
        bool is_beside = sc_equal(sc_dirname(arena, (*other)->file->item->place.path), directory),
             is_cython =
                 (is_beside || !has_cython) && holds_constant(arena, (*other)->file, "_cython_", false);
        if ((is_beside && is_cython && !module->is_guarded) ||
            holds_constant(arena, (*other)->file, name, true))
            sc_guess_edge(builder->graph, (*other)->node, load->node, SC_ALWAYS);
        has_cython |= is_cython;
    }
    if (has_cython)
        sc_guess_edge(builder->graph, package->node, load->node, SC_POSSIBLY);
    else if (module->passed_over)
        load->node->root = SC_OPTIONAL;
}

static bool is_user_of(const sc_package *user, const sc_package *package)
{
    SC_EACH (direct, package->required_by) {
        if (*direct == user)
            return true;
        SC_EACH (indirect, (*direct)->required_by)
            if (*indirect == user)
                return true;
    }
    return user == package;
}

/* A file that holds a library's name, with "lib" or without, may open it with dlopen. */
static void add_native_openers(sc_graph_builder *builder, const sc_graph_package *package, sc_file_load *load)
{
    const char *name = name_of(load),
               *suffix = sc_is_dll_name(name) ? strrchr(name, '.') : strstr(name, ".so"),
               *stem = sc_dup_n(builder->arena, name, (size_t)(suffix - name));
    /* A package of source without an extension has its libraries to open them, by whatever name. */
    bool has_extension = false;
    SC_EACH (other, package->files)
        has_extension |= (*other)->file->is_extension;
    bool is_meant = load->file->item->is_gone && package->has_code && !has_extension && !load->is_named &&
                    !load->is_opened;
    SC_EACH (other, builder->model->files)
        if (!is_meant && other->package && is_user_of(other->package, package->is))
            is_meant = holds_constant(builder->arena, other,
                                      sc_is_dll_name(name) ? name : sc_format(builder->arena, "%s.so", stem),
                                      false) ||
                       (other->package != package->is && sc_starts(stem, "lib") &&
                        holds_constant(builder->arena, other, stem + strlen("lib"), true));
    if (is_meant)
        sc_guess_edge(builder->graph, package->node, load->node, SC_POSSIBLY);
}

void sc_add_mentions(sc_graph_builder *builder, sc_graph_package *package)
{
    SC_EACH (module, package->naming) {
        const sc_python_source *source = (*module)->source;
        SC_EACH (string, source->strings) {
            sc_file_loads named = files_named(builder, package, *string, SC_NAMED);
            SC_EACH (load, named) {
                (*load)->is_named = true;
                (*load)->is_preloaded |= source->preloads;
                /* A library that a string merely names may never be opened. */
                if (!(*load)->file->is_extension || !(*load)->file->file)
                    sc_guess_edge(builder->graph, (*module)->node, (*load)->node, SC_FOR_OTHER_SETUP);
            }
            if (strchr(*string, '*'))
                sc_choose_among(named);
        }
    }
    SC_EACH (load, package->files) {
        /* Searching binaries is slow, and only a file that is lost gives cause. */
        if (!(*load)->fails || (*load)->file->file || !sc_is_library_name(name_of(*load)))
            continue;
        add_native_importers(builder, package, *load);
        if (!(*load)->file->is_extension)
            add_native_openers(builder, package, *load);
    }
}
