#include "core/resolve/resolution.h"

#include "core/format/file_names.h"
#include "core/loader/open.h"

/* Fewer empty functions than this may be a small library, or a test's mock. */
enum { MANY_FUNCTIONS = 50 };

bool sc_is_stub(const sc_search *search, const char *path, const sc_file *file)
{
    const sc_dso *dso = file->is.dso;
    if (!dso || sc_contains(search->stand_in_stubs, path))
        return false;
    if (strstr(path, "/stubs/"))
        return sc_dso_empty_functions(dso) > 0;
    /* RPC libraries have such names too, and small functions that work. */
    bool is_named_so = strstr(sc_basename(path), "_stub.") || sc_contains(search->stub_names, dso->soname);
    return is_named_so && sc_dso_empty_functions(dso) >= MANY_FUNCTIONS;
}

static const char *problem_of(const sc_resolution *resolution, const sc_source *source)
{
    sc_arena *arena = resolution->arena;
    const sc_contents *is = &source->file->is;
    const sc_abi *abi = resolution->search->loader.abi;
    if (is->dso && is->machine != abi->machine)
        return sc_format(arena, "is built for %s, not for %s", sc_machine_name(arena, is->machine),
                         abi->name);
    if (is->dso && !is->dso->is_program)
        return is->dso->refuses_dlopen ? "was linked with -z nodlopen, so it cannot be opened" : NULL;
    /* A program stands for the host, which is not opened but exports its dynamic symbols. */
    bool serves = is->kind == SC_ARCHIVE ||
                  (!source->in_directory && (is->kind == SC_DIRECTORY || is->kind == SC_PROGRAM));
    return serves && !source->entry->files_only ? NULL : sc_describe(arena, is);
}

static bool is_known(const sc_resolution *resolution, const sc_file *file)
{
    SC_EACH (module, resolution->modules)
        if ((*module)->file == file)
            return true;
    SC_EACH (source, resolution->sources)
        if ((*source)->file == file && !(*source)->problem)
            return true;
    return false;
}

static sc_source *add_source(sc_resolution *resolution, const sc_path_entry *entry, const char *path,
                             bool in_directory)
{
    const sc_file *file = sc_open(resolution->arena, entry->place.tree, path);
    if (in_directory && is_known(resolution, file))
        return NULL;
    sc_source *source =
        SC_CLONE(resolution->arena, sc_source, entry, {entry->place.tree, path}, file, in_directory);
    source->problem = problem_of(resolution, source);
    SC_PUSH(resolution->arena, resolution->sources, source);
    return source;
}

static void index_by_members(sc_resolution *resolution, sc_source *source)
{
    sc_arena *arena = resolution->arena;
    SC_EACH (member, source->archive->members) {
        sc_object object = {0};
        if (!sc_member_read(arena, resolution->search->compiler, source->place, source->archive, member,
                            &object))
            SC_EACH (definition, object.definitions)
                sc_map_add(arena, &source->archive->index, definition->name, member);
    }
}

static void read_archive(sc_resolution *resolution, sc_source *source)
{
    sc_arena *arena = resolution->arena;
    source->archive = SC_NEW(arena, sc_archive);
    const char *problem = sc_archive_read(arena, sc_bytes_of(arena, source->file), source->archive);
    if (problem)
        source->problem = sc_describe(arena, &(sc_contents){.kind = SC_DAMAGED, .detail = problem});
    else if (!source->archive->has_index)
        index_by_members(resolution, source);
    source->pulled = sc_alloc(arena, source->archive->members.count, sizeof(bool));
}

bool sc_source_has(sc_resolution *resolution, sc_source *source, const sc_name *name)
{
    if (source->file->is.kind == SC_ARCHIVE && !source->archive)
        read_archive(resolution, source);
    if (source->archive)
        return sc_map_get(&source->archive->index, name->text);
    return source->file->is.dso && sc_dso_defines(source->file->is.dso, name);
}

void sc_source_open(sc_resolution *resolution, sc_source *source)
{
    if (source->problem || source->opening || source->opening_now || !source->file->is.dso)
        return;
    source->opening_now = true;
    sc_opening *opening;
    do
        opening = sc_process_open(resolution->process, source->place, source->file, 0);
    while (!opening->usable && sc_sources_open_for(resolution, opening));
    source->opening = opening;
    if (opening->usable)
        SC_PUSH(resolution->arena, resolution->opened, opening);
}

bool sc_sources_open_for(sc_resolution *resolution, const sc_opening *opening)
{
    size_t earlier = resolution->opened.count;
    SC_EACH (fault, opening->faults) {
        sc_name name = sc_name_of(fault->name, fault->version, false);
        SC_EACH (at, resolution->sources) {
            sc_source *source = *at;
            if (fault->kind != SC_NO_SYMBOL || !source->in_directory || !source->file->is.dso ||
                !sc_source_has(resolution, source, &name))
                continue;
            sc_source_open(resolution, source);
            if (source->opening && source->opening->usable)
                break;
        }
    }
    return resolution->opened.count > earlier;
}

void sc_sources_open(sc_resolution *resolution)
{
    sc_arena *arena = resolution->arena;
    SC_EACH (entry, resolution->search->path) {
        sc_source *source = add_source(resolution, entry, entry->place.path, false);
        if (source->problem)
            continue;
        if (source->file->is.kind == SC_ARCHIVE)
            read_archive(resolution, source);
        else if (source->file->is.kind == SC_DIRECTORY)
            SC_EACH (name, sc_list(arena, entry->place.tree, entry->place.path))
                if (sc_is_library_name(*name) || sc_ends(*name, ".a"))
                    add_source(resolution, entry, sc_path(arena, entry->place.path, *name), true);
    }
    SC_EACH (source, resolution->sources)
        if (!(*source)->in_directory || resolution->search->opens_everything)
            sc_source_open(resolution, *source);
}
