#include "sources/archive/wheel.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"
#include "core/os/parallel.h"
#include "sources/archive/zip.h"

#include <stdatomic.h>
#include <unistd.h>

enum { READERS = 4, CHUNK = 1 << 18 };

typedef struct unpacked {
    sc_contents is;
    sc_backing backing;
} unpacked;

typedef struct unpacking {
    const char *path; /* or NULL, for the bytes */
    sc_bytes bytes;
    sc_spool *spool;
    size_t count;
    unpacked *members;
    atomic_size_t next;
    _Atomic uint64_t total; /* of what is unpacked */
} unpacking;

typedef struct reader {
    unpacking *job;
    sc_zip *zip;
    uint8_t *chunk;
    unpacked *member;
} reader;

/* What tells how the package reaches its native code. */
static bool is_text(const char *name)
{
    return sc_ends(name, ".py") || sc_ends(name, ".dist-info/RECORD") ||
           sc_ends(name, ".dist-info/METADATA") || sc_ends(name, ".dist-info/WHEEL");
}

/* The first `size` bytes of the chunk have been read already. */
static void write_to_spool(sc_arena *arena, const reader *self, size_t size)
{
    const sc_backing *room = &self->member->backing;
    for (uint64_t done = 0; size;
         size = sc_zip_read(self->zip, self->chunk, SC_MIN(CHUNK, room->size - done))) {
        if (pwrite(room->descriptor, self->chunk, size, (off_t)(room->offset + done)) != (ssize_t)size)
            sc_fail(arena, "there is no room to unpack a wheel; set TMPDIR to a directory that has some");
        done += size;
    }
}

static void unpack_member(sc_arena *arena, reader *self, const sc_zip_member *member)
{
    if (!member->is_file || (!is_text(member->name) && sc_is_named_as_data(member->name)))
        return;
    size_t head = sc_zip_read(self->zip, self->chunk, SC_MIN(SELFMAG, member->size));
    bool has_head = head == SC_MIN(SELFMAG, member->size);
    if (has_head && !sc_is_library_name(member->name) && !is_text(member->name) &&
        !sc_begins((sc_bytes){self->chunk, head}, ELFMAG) &&
        !sc_begins((sc_bytes){self->chunk, head}, SC_FATBIN_MAGIC))
        return;
    if (member->size > SC_MAX_WHEEL_UNPACKED || (self->job->total += member->size) > SC_MAX_WHEEL_UNPACKED)
        sc_fail(arena, "a wheel unpacks to more than 16 GiB");
    uint8_t *data = NULL;
    if (sc_spool_reserve(arena, self->job->spool, member->size, &self->member->backing)) {
        write_to_spool(arena, self, head);
    } else {
        data = memcpy(sc_alloc(arena, member->size + 1, 1), self->chunk, head);
        sc_zip_read(self->zip, data + head, member->size - head);
    }
    sc_arena *scratch = sc_scratch(arena);
    sc_backing *room = &self->member->backing;
    if (!sc_zip_is_whole(self->zip))
        *self->member = (unpacked){{.kind = SC_DAMAGED, .detail = "it cannot be unpacked from the wheel"}};
    else if (data)
        self->member->is = sc_identify(arena, (sc_bytes){data, member->size});
    else
        self->member->is = sc_identify_and_let_go(scratch, arena, sc_backing_read(scratch, room), room);
    sc_arena_release(scratch);
}

/* A reader only moves forward, so each thread has its own, and takes the next member that none has taken. */
static void run_reader(sc_arena *arena, void *context, size_t thread)
{
    (void)thread;
    unpacking *job = context;
    sc_arena *scratch = sc_scratch(arena);
    reader self = {job, sc_zip_open(scratch, job->path, job->bytes), sc_alloc(scratch, CHUNK, 1)};
    sc_zip_member member;
    size_t wanted = atomic_fetch_add(&job->next, 1);
    for (size_t index = 0; wanted < job->count && sc_zip_next(self.zip, &member); index++)
        if (index == wanted) {
            self.member = &job->members[index];
            unpack_member(arena, &self, &member);
            wanted = atomic_fetch_add(&job->next, 1);
        }
    sc_arena_release(scratch);
}

/* The binary distribution format: NAME.data/ holds what goes elsewhere, by the name of its scheme. The site
 * is PREFIX/lib/pythonX.Y/site-packages. */
static const char *installed_path(sc_arena *arena, const char *site, const char *name)
{
    static const struct {
        const char *scheme, *directory;
    } schemes[] = {
        {"/platlib/", "."}, {"/purelib/", "."}, {"/data/", "../../.."}, {"/scripts/", "../../../bin"}};
    const char *second = strchr(name, '/');
    bool is_data = second && sc_ends(sc_dup_n(arena, name, (size_t)(second - name)), ".data");
    for (size_t i = 0; is_data && i < SC_COUNT(schemes); i++)
        if (sc_starts(second, schemes[i].scheme))
            return sc_normalize(arena, sc_format(arena, "%s/%s/%s", site, schemes[i].directory,
                                                 second + strlen(schemes[i].scheme)));
    return sc_path(arena, site, name);
}

static void list_parents(sc_arena *arena, sc_map *listings, const char *path)
{
    for (bool is_new = true; is_new && path[1]; path = sc_dirname(arena, path)) {
        const char *parent = sc_dirname(arena, path);
        is_new = !sc_map_get(listings, parent);
        sc_strings *names = SC_MAP_ENTRY(arena, listings, parent, sc_strings);
        SC_PUSH(arena, *names, sc_basename(path));
    }
}

typedef struct site {
    sc_place place;
    sc_map projects, listings;
    bool is_for_windows, is_for_other;
} site;

struct sc_wheel_sites {
    sc_spool *spool;
    SC_VEC(site *) sites;
};

sc_wheel_sites *sc_wheel_sites_new(sc_arena *arena)
{
    return sc_copy(arena, &(sc_wheel_sites){sc_spool_new(arena)}, sizeof(sc_wheel_sites));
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

static site *site_for(sc_arena *arena, sc_wheel_sites *all, const char *path, sc_strings names)
{
    const char *project = sc_dup_n(arena, sc_basename(path), strcspn(sc_basename(path), "-"));
    site *chosen = NULL;
    bool is_for_windows = strstr(sc_basename(path), "-win"),
         is_for_other = !is_for_windows && !sc_ends(path, "-any.whl");
    if (sc_is_model_package(path))
        return sc_copy(arena, &(site){{sc_tree_in_memory(arena, true), path}}, sizeof(site));
    SC_EACH (each, all->sites)
        if (!chosen && !(is_for_windows ? (*each)->is_for_other : is_for_other && (*each)->is_for_windows) &&
            has_room(arena, *each, project, names))
            chosen = *each;
    if (!chosen) {
        chosen = SC_NEW(arena, site);
        /* What goes into the prefix is found from the site by its true number of steps up. */
        chosen->place =
            (sc_place){sc_tree_in_memory(arena, true), sc_path(arena, path, "lib/python3/site-packages")};
        SC_PUSH(arena, all->sites, chosen);
    }
    chosen->is_for_windows |= is_for_windows;
    chosen->is_for_other |= is_for_other;
    sc_map_add(arena, &chosen->projects, project, chosen);
    return chosen;
}

sc_wheel sc_wheel_read(sc_arena *arena, const char *path, sc_place file, sc_wheel_sites *sites)
{
    unpacking job = {sc_disk_path(arena, file.tree, file.path), .spool = sites->spool};
    job.bytes = job.path ? (sc_bytes){0} : sc_bytes_of(arena, sc_open(arena, file.tree, file.path));
    sc_zip *zip = sc_zip_open(arena, job.path, job.bytes);
    sc_strings names = {0};
    for (sc_zip_member member; sc_zip_next(zip, &member);)
        SC_PUSH(arena, names, member.name);
    sc_wheel wheel = {.problem = sc_zip_problem(zip)};
    sc_zip_close(zip);
    if (wheel.problem)
        return wheel;
    site *into = site_for(arena, sites, path, names);
    wheel.site = into->place;
    path = wheel.site.path;
    job.count = names.count;
    job.members = sc_alloc(arena, names.count, sizeof *job.members);
    sc_parallel(arena, READERS, run_reader, &job);

    for (size_t i = 0; i < names.count; i++) {
        const char *name = sc_normalize(arena, names.at[i]);
        if (!sc_ends(file.path, ".whl") &&
            (sc_is_named_as_archive(name) || sc_equal(sc_basename(name), "oci-layout")))
            SC_PUSH(arena, wheel.archives, name);
        if (name[0] == '/' || sc_starts(name, "../") || sc_equal(name, "..")) {
            SC_PUSH(arena, wheel.stray_names, names.at[i]);
        } else if (job.members[i].is.kind != SC_MISSING && !sc_equal(name, ".")) {
            const char *installed = installed_path(arena, path, name);
            sc_tree_put(arena, wheel.site.tree, installed, job.members[i].is)->backing =
                job.members[i].backing;
            list_parents(arena, &into->listings, installed);
            if (!is_text(name))
                SC_PUSH(arena, wheel.files, installed);
        }
    }
    SC_EACH (directory, sc_map_keys(arena, &into->listings))
        sc_tree_put_listing(arena, wheel.site.tree, *directory,
                            *(const sc_strings *)sc_map_get(&into->listings, *directory));
    return wheel;
}

bool sc_zip_holds_library(sc_arena *arena, sc_place file)
{
    sc_zip *zip = sc_zip_open(arena, NULL, sc_bytes_of(arena, sc_open(arena, file.tree, file.path)));
    bool found = false;
    for (sc_zip_member member; !found && sc_zip_next(zip, &member);)
        found = sc_is_library_name(member.name);
    sc_zip_close(zip);
    return found;
}
