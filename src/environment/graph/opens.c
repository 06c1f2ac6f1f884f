/* Native files that are loaded by a name in a string: by ctypes, by importlib, or by another native file. */
#include "core/format/elf.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"
#include "environment/graph/builder.h"
#include "environment/model/sources.h"

typedef SC_VEC(sc_file_load *) loads;

static const char *name_of(const sc_file_load *load)
{
    return sc_basename(load->file->item->place.path);
}

static bool is_library(const sc_file_load *load)
{
    const sc_file *file = load->file->file;
    return file ? file->is.kind == SC_SHARED : sc_is_library_name(name_of(load));
}

/* Where builds differ in the driver that they need, it must run too, and not only load. */
static bool is_sound(const sc_suspect *suspect, const sc_file_load *load)
{
    if (!load->file->loads || load->fails)
        return false;
    SC_EACH (other, suspect->files)
        if ((*other)->wants_peers)
            return !sc_has_error(load->file);
    return true;
}

static loads files_named(sc_graph_builder *builder, const sc_suspect *suspect, const char *string,
                         sc_naming least)
{
    loads named = {0};
    bool is_pattern = strchr(string, '*'), has_sound = false;
    SC_EACH (load, suspect->files)
        if (is_library(*load) &&
            sc_how_named(string, name_of(*load)) >= (is_pattern ? SC_NAMED_BY_PATTERN : least)) {
            SC_PUSH(builder->arena, named, *load);
            has_sound |= is_sound(suspect, *load);
        }
    SC_EACH (load, named) {
        (*load)->is_build |= is_pattern && named.count > 1;
        (*load)->has_sound_peer |= has_sound && named.count > 1;
    }
    return named;
}

static sc_load_node *choice_under(sc_graph_builder *builder, sc_load_node *from, sc_reach reach)
{
    sc_load_node *choice = sc_add_node(&builder->graph, SC_BLOCK_NODE, NULL, NULL);
    sc_add_edge(&builder->graph, from, choice, reach);
    return choice;
}

static void add_alternative(sc_graph_builder *builder, sc_load_node *choice, sc_load_node *to)
{
    choice->ways++;
    sc_add_edge(&builder->graph, choice, to, SC_FOR_OTHER_SETUP)->is_one_of = true;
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
            add_alternative(builder, choice, (*each)->node);
}

/* A build has a sound peer also under another of the names that the call may be given. */
static void mark_peers(const sc_suspect *suspect, const sc_load_node *choice)
{
    bool has_sound = false;
    for (int is_second = 0; is_second < 2; is_second++)
        SC_EACH (edge, choice->edges) {
            sc_file_load *load = (*edge)->to->kind == SC_FILE_NODE ? (*edge)->to->subject : NULL;
            if (!load)
                continue;
            has_sound |= is_sound(suspect, load);
            load->has_sound_peer |= has_sound && load->is_build;
        }
}

void sc_add_open(sc_graph_builder *builder, sc_load_node *from, const sc_python_module *module,
                 const sc_use *use, bool is_in_loop)
{
    sc_suspect *suspect = module->suspect;
    sc_naming least = SC_NAMED_BARE;
    bool names_outside = false;
    SC_EACH (string, use->names) {
        if (files_named(builder, suspect, *string, SC_NAMED).count)
            least = SC_NAMED;
        names_outside |=
            sc_glob("lib[!*]*.so*", sc_basename(*string)) || sc_glob("[!*]*.dll", sc_basename(*string));
    }
    /* One call takes one of the names that may reach it, unless a loop gives it each. */
    sc_load_node *choice = choice_under(builder, from, SC_ALWAYS);
    choice->raises = use->kind == SC_USE_OPEN ? SC_OS_ERROR : SC_IMPORT_ERROR;
    bool is_named = false;
    SC_EACH (string, use->names) {
        loads named = files_named(builder, suspect, *string, least);
        if (is_in_loop && choice->ways) {
            choice = choice_under(builder, from, SC_ALWAYS);
            choice->raises = from->edges.at[0]->to->raises;
        }
        SC_EACH (load, named) {
            (*load)->is_opened = true;
            add_alternative(builder, choice, (*load)->node);
        }
        if (!named.count && use->kind == SC_USE_COMPUTED_IMPORT)
            add_modules_named(builder, choice, module, *string);
        is_named |= choice->ways > 0;
        /* The name that is made may be that of no build, and the package may expect that. */
        if (named.count > 1 && strchr(*string, '*'))
            choice->users.at[0]->reach = SC_POSSIBLY;
    }
    mark_peers(suspect, choice);
    if (!is_named && !names_outside)
        SC_PUSH(builder->arena, suspect->unnamed_opens, choice);
}

bool sc_lacks_only_outside(const sc_native_file *file)
{
    SC_EACH (finding, file->report->findings)
        if (sc_stops_load(*finding) && (*finding)->fault != SC_LACKS_OUTSIDE)
            return false;
    return true;
}

void sc_connect_unnamed_opens(sc_graph_builder *builder, sc_suspect *suspect)
{
    /* torchaudio opens its core with the same function as its optional backends. */
    bool has_sound_one = false;
    SC_EACH (load, suspect->files)
        has_sound_one |=
            (*load)->is_named && !(*load)->is_opened && !(*load)->fails && !(*load)->file->is_extension;
    SC_EACH (open, suspect->unnamed_opens)
        SC_EACH (at, suspect->files) {
            sc_file_load *load = *at;
            bool is_import = (*open)->raises == SC_IMPORT_ERROR;
            /* Of a library that nothing names, the call is evidence only if it has nothing else to open. */
            bool may_be_it =
                load->is_named ? !load->is_opened : suspect->none_loads && !load->file->is_needed;
            if (has_sound_one && load->fails && sc_lacks_only_outside(load->file))
                continue;
            if (load->fails && may_be_it && is_library(load) && is_import == load->file->is_extension &&
                (!is_import || suspect->none_loads))
                sc_add_edge(&builder->graph, *open, load->node,
                            load->has_sound_peer ? SC_FOR_OTHER_SETUP : SC_POSSIBLY);
        }
    suspect->unnamed_opens.count = 0;
}

typedef struct search {
    const char *text;
    bool is_whole; /* a string of its own */
    bool found;
} search;

static void search_constants(sc_arena *scratch, sc_bytes file, void *context)
{
    search *sought = context;
    sc_elf elf;
    const sc_section *constants = sc_elf_read(scratch, file, &elf) ? NULL : sc_elf_section(&elf, ".rodata");
    sc_bytes bytes = constants ? constants->bytes : (sc_bytes){0};
    sought->found =
        bytes.size && memmem(bytes.data, bytes.size, sought->text, strlen(sought->text) + sought->is_whole);
}

static bool holds_constant(sc_arena *arena, const sc_native_file *file, const char *text, bool is_whole)
{
    search sought = {text, is_whole};
    if (file->file && file->file->is.dso)
        sc_look_into(arena, file->file, search_constants, &sought);
    return sought.found;
}

/* An extension imports others while it starts, by a name that is a C string. Cython compresses such names, so
 * its modules in one directory are taken for one whole, and nothing can be ruled out of the others. */
static void add_native_importers(sc_graph_builder *builder, const sc_suspect *suspect, sc_file_load *load)
{
    sc_arena *arena = builder->arena;
    const char *name = sc_module_of_file(arena, suspect->package, load->file->item->place.path);
    const sc_python_module *module = name ? sc_find_module(builder, name) : NULL;
    if (!module || (module->extension != load && module->passed_over != load) || strstr(name, "test"))
        return;
    const char *directory = sc_dirname(arena, load->file->item->place.path);
    bool has_cython = false;
    SC_EACH (other, suspect->files) {
        if (*other == load || !(*other)->file->is_extension)
            continue;
        bool is_beside = sc_equal(sc_dirname(arena, (*other)->file->item->place.path), directory),
             is_cython =
                 (is_beside || !has_cython) && holds_constant(arena, (*other)->file, "_cython_", false);
        if ((is_beside && is_cython && !module->is_guarded) ||
            holds_constant(arena, (*other)->file, name, true))
            sc_add_edge(&builder->graph, (*other)->node, load->node, SC_ALWAYS);
        has_cython |= is_cython;
    }
    if (has_cython || module->passed_over)
        load->node->root = has_cython ? SC_POSSIBLY : SC_OPTIONAL;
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
static void add_native_openers(sc_graph_builder *builder, const sc_suspect *suspect, sc_file_load *load)
{
    const char *name = name_of(load),
               *suffix = sc_is_dll_name(name) ? strrchr(name, '.') : strstr(name, ".so"),
               *stem = sc_dup_n(builder->arena, name, (size_t)(suffix - name));
    /* A package of source without an extension has its libraries to open them, by whatever name. */
    bool has_extension = false;
    SC_EACH (other, suspect->files)
        has_extension |= (*other)->file->is_extension;
    if (load->file->item->is_gone && suspect->has_code && !has_extension && !load->is_named &&
        !load->is_opened)
        load->node->root = SC_POSSIBLY;
    SC_EACH (other, builder->model->files)
        if (!load->node->root && other->package && is_user_of(other->package, suspect->package) &&
            (holds_constant(builder->arena, other,
                            sc_is_dll_name(name) ? name : sc_format(builder->arena, "%s.so", stem), false) ||
             (other->package != suspect->package && sc_starts(stem, "lib") &&
              holds_constant(builder->arena, other, stem + strlen("lib"), true))))
            load->node->root = SC_POSSIBLY;
}

/* On Windows, torch loads whatever lies in its directory of DLLs. */
static void add_whole_directories(sc_graph_builder *builder, const sc_suspect *suspect)
{
    SC_EACH (row, sc_known_python_packages.members) {
        const sc_python_module *top = sc_equal(sc_get_text(row->value, "package"), suspect->package->name) &&
                                              builder->environment->is_windows
                                          ? sc_find_module(builder, suspect->package->name)
                                          : NULL;
        SC_EACH (load, suspect->files)
            if (top && !(*load)->file->item->is_gone &&
                sc_matches(row->value, "dll_directories",
                           sc_dirname(builder->arena, sc_short_name((*load)->file))))
                sc_add_edge(&builder->graph, top->node, (*load)->node, SC_ALWAYS);
    }
}

void sc_add_mentions(sc_graph_builder *builder, sc_suspect *suspect)
{
    add_whole_directories(builder, suspect);
    SC_EACH (module, suspect->naming) {
        const sc_python_source *source = (*module)->source;
        SC_EACH (string, source->strings) {
            loads named = files_named(builder, suspect, *string, SC_NAMED);
            SC_EACH (load, named) {
                (*load)->is_named = true;
                (*load)->is_preloaded |= source->preloads;
                sc_add_edge(&builder->graph, (*module)->node, (*load)->node,
                            (*load)->has_sound_peer ? SC_FOR_OTHER_SETUP : SC_OPTIONAL);
            }
        }
    }
    SC_EACH (load, suspect->files) {
        /* Searching binaries is slow, and only a file that is lost gives cause. */
        if (!(*load)->fails || (*load)->file->file || !sc_is_library_name(name_of(*load)))
            continue;
        add_native_importers(builder, suspect, *load);
        if (!(*load)->file->is_extension)
            add_native_openers(builder, suspect, *load);
    }
}
