#include "sources/archive/wheel.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"
#include "core/os/parallel.h"
#include "sources/archive/compressed.h"
#include "sources/archive/store.h"

enum { READERS = 4, ALIGNMENT = 64 };

typedef struct site {
    sc_place place;
    sc_map projects;
    bool is_for_windows, is_for_other;
} site;

struct sc_wheel_sites {
    sc_store *stores[READERS];
    SC_VEC(site *) sites;
};

typedef struct unpacked {
    sc_contents is;
    sc_backing backing;
} unpacked;

typedef struct unpacking {
    sc_place file;
    sc_store **stores;
    size_t count;
    unpacked *members;
    atomic_size_t next;
    _Atomic uint64_t total; /* of what is unpacked */
} unpacking;

static sc_stream *open_zip(sc_arena *arena, sc_place file)
{
    const char *path = sc_disk_path(arena, file.tree, file.path);
    sc_stream_input input = {path ? sc_open_to_read(arena, path) : -1};
    if (!path)
        input.bytes = sc_bytes_of(arena, sc_open(arena, file.tree, file.path));
    else if (input.descriptor < 0)
        sc_fail(arena, sc_file_changed);
    return sc_archive_open(arena, SC_ZIP_STREAM, input);
}

/* Returns NULL, or what is wrong with the file. */
static const char *list_zip(sc_arena *arena, sc_place file, sc_strings *names)
{
    sc_arena *scratch = sc_scratch(arena);
    sc_stream *zip = open_zip(scratch, file);
    for (sc_entry member; sc_next_member(zip, &member);)
        SC_PUSH(arena, *names, sc_dup(arena, member.path));
    const char *problem = sc_dup(arena, sc_stream_problem(zip));
    sc_arena_release(scratch);
    return problem ? sc_format(arena, "it is a truncated or damaged zip file (%s)", problem) : NULL;
}

/* What tells how the package reaches its native code. */
static bool is_text(const char *name)
{
    return sc_ends(name, ".py") || sc_ends(name, ".dist-info/RECORD") ||
           sc_ends(name, ".dist-info/METADATA") || sc_ends(name, ".dist-info/WHEEL");
}

static unpacked unpack_member(sc_arena *arena, unpacking *job, sc_store *store, sc_stream *zip,
                              sc_entry member)
{
    if (!S_ISREG(member.mode) || (!is_text(member.path) && sc_is_named_as_data(member.path)))
        return (unpacked){0};
    uint8_t chunk[1 << 16];
    sc_bytes piece = {chunk, sc_stream_read(zip, chunk, SELFMAG)};
    if (!sc_stream_problem(zip) && !sc_is_library_name(member.path) && !is_text(member.path) &&
        !sc_begins(piece, ELFMAG) && !sc_begins(piece, SC_FATBIN_MAGIC))
        return (unpacked){0};
    if (member.size > SC_MAX_WHEEL_UNPACKED || (job->total += member.size) > SC_MAX_WHEEL_UNPACKED)
        sc_fail(arena, "a wheel unpacks to more than 16 GiB");
    uint64_t start = sc_store_align(store, ALIGNMENT);
    /* libarchive compares the checksum once it has reached the end. */
    while (piece.size && store->size - start <= member.size) {
        sc_store_append(arena, store, piece);
        if (store->error)
            sc_fail(arena, "there is no room to unpack a wheel; set TMPDIR to a directory that has some");
        piece.size = sc_stream_read(zip, chunk, sizeof chunk);
    }
    if (sc_stream_problem(zip) || store->size - start != member.size)
        return (unpacked){{SC_DAMAGED, "it cannot be unpacked from the wheel"}};
    if (!member.size)
        return (unpacked){sc_identify(arena, sc_text_bytes(""))};
    sc_arena *scratch = sc_scratch(arena);
    sc_backing room = {.descriptor = store->descriptor, .offset = start, .size = member.size};
    sc_contents is = sc_identify_and_let_go(scratch, arena, sc_backing_read(scratch, &room), &room);
    sc_arena_release(scratch);
    return (unpacked){is, room};
}

/* A reader only moves forward, so each thread has its own, and takes the next member that none has taken. */
static void run_reader(sc_arena *arena, void *context, size_t thread)
{
    unpacking *job = context;
    sc_arena *scratch = sc_scratch(arena);
    sc_stream *zip = open_zip(scratch, job->file);
    sc_entry member;
    for (size_t index = 0, wanted = job->next++; wanted < job->count && sc_next_member(zip, &member); index++)
        if (index == wanted) {
            job->members[index] = unpack_member(arena, job, job->stores[thread], zip, member);
            wanted = job->next++;
        }
    sc_arena_release(scratch);
}

/* The binary distribution format: NAME.data/ holds what goes elsewhere, by the name of its scheme. The site
 * is PREFIX/lib/pythonX.Y/site-packages. */
static const char *installed_path(sc_arena *arena, const char *top, const char *name)
{
    static const struct {
        const char *scheme, *directory;
    } schemes[] = {
        {"/platlib/", "."}, {"/purelib/", "."}, {"/data/", "../../.."}, {"/scripts/", "../../../bin"}};
    const char *first = sc_until(arena, name, "/");
    SC_EACH (row, SC_ALL(schemes)) {
        const char *rest = sc_after(name + strlen(first), row->scheme);
        if (rest && sc_ends(first, ".data"))
            return sc_normalize(arena, sc_format(arena, "%s/%s/%s", top, row->directory, rest));
    }
    return sc_path(arena, top, name);
}

sc_wheel_sites *sc_wheel_sites_new(sc_arena *arena)
{
    sc_wheel_sites *all = SC_NEW(arena, sc_wheel_sites);
    SC_EACH (store, SC_ALL(all->stores)) {
        *store = sc_store_new(arena);
        (*store)->may_use_memory = true;
    }
    return all;
}

static bool has_room(sc_arena *arena, const site *shared, const char *project, sc_strings names)
{
    SC_EACH (name, names)
        if (sc_is_library_name(*name) &&
            sc_exists(arena, shared->place.tree, installed_path(arena, shared->place.path, *name)))
            return false;
    return !sc_map_get(&shared->projects, project);
}

bool sc_is_model_package(const char *path)
{
    return sc_ends(path, ".pt2");
}

static sc_place site_for(sc_arena *arena, sc_wheel_sites *all, const char *path, sc_strings names)
{
    const char *project = sc_until(arena, sc_basename(path), "-");
    site *chosen = NULL;
    bool is_for_windows = strstr(sc_basename(path), "-win"),
         is_for_other = !is_for_windows && !sc_ends(path, "-any.whl");
    if (sc_is_model_package(path))
        return (sc_place){sc_tree_in_memory(arena, true), path};
    SC_EACH (each, all->sites)
        if (!chosen && !(is_for_windows ? (*each)->is_for_other : is_for_other && (*each)->is_for_windows) &&
            has_room(arena, *each, project, names))
            chosen = *each;
    if (!chosen) {
        /* What goes into the prefix is found from the site by its true number of steps up. */
        chosen = SC_CLONE(
            arena, site, {sc_tree_in_memory(arena, true), sc_path(arena, path, "lib/python3/site-packages")});
        SC_PUSH(arena, all->sites, chosen);
    }
    chosen->is_for_windows |= is_for_windows;
    chosen->is_for_other |= is_for_other;
    sc_map_add(arena, &chosen->projects, project, chosen);
    return chosen->place;
}

sc_wheel sc_wheel_read(sc_arena *arena, const char *path, sc_place file, sc_wheel_sites *sites)
{
    sc_strings names = {0};
    sc_wheel wheel = {.problem = list_zip(arena, file, &names)};
    if (wheel.problem)
        return wheel;
    wheel.site = site_for(arena, sites, path, names);
    unpacking job = {file, sites->stores, names.count, sc_alloc(arena, names.count, sizeof(unpacked))};
    sc_parallel(arena, READERS, run_reader, &job);

    for (size_t i = 0; i < names.count; i++) {
        const char *name = sc_normalize(arena, names.at[i]);
        if (!sc_ends(file.path, ".whl") &&
            (sc_is_named_as_archive(name) || sc_equal(sc_basename(name), "oci-layout")))
            SC_PUSH(arena, wheel.archives, name);
        if (name[0] == '/' || sc_starts(name, "../") || sc_equal(name, "..")) {
            SC_PUSH(arena, wheel.stray_names, names.at[i]);
        } else if (job.members[i].is.kind != SC_MISSING && !sc_equal(name, ".")) {
            const char *installed = installed_path(arena, wheel.site.path, name);
            sc_tree_put(arena, wheel.site.tree, installed, job.members[i].is)->backing =
                job.members[i].backing;
            if (!is_text(name))
                SC_PUSH(arena, wheel.files, installed);
        }
    }
    return wheel;
}

bool sc_zip_holds_library(sc_arena *arena, sc_place file)
{
    sc_strings names = {0};
    (void)list_zip(arena, file, &names);
    SC_EACH (name, names)
        if (sc_is_library_name(*name))
            return true;
    return false;
}
