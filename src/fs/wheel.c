#include "fs/wheel.h"

#include "base/parallel.h"
#include "format/file_names.h"
#include "format/zip.h"

#include <stdatomic.h>

enum { READERS = 4 };

typedef struct unpacking {
    sc_bytes bytes;
    size_t count;
    sc_contents *contents; /* beside the members */
    atomic_size_t next;
} unpacking;

/* What tells how the package reaches its native code. */
static bool is_text(const char *name)
{
    return sc_ends(name, ".py") || sc_ends(name, ".dist-info/RECORD") || sc_ends(name, ".dist-info/METADATA");
}

static sc_contents unpack_member(sc_arena *arena, sc_zip *zip, const sc_zip_member *member)
{
    bool is_library = sc_is_library_name(member->name), damaged;
    if (!member->is_file || (!is_text(member->name) && sc_is_named_as_data(member->name)))
        return (sc_contents){.kind = SC_MISSING};
    sc_bytes bytes = sc_zip_unpack(arena, zip, is_library || is_text(member->name) ? "" : ELFMAG, &damaged);
    if (damaged)
        return (sc_contents){.kind = SC_DAMAGED, .detail = "it cannot be unpacked from the wheel"};
    return bytes.data ? sc_identify(arena, bytes) : (sc_contents){.kind = SC_MISSING};
}

/* A reader only moves forward, so each thread has its own, and takes the next member that none has taken. */
static void unpack_members(sc_arena *arena, void *context, size_t reader)
{
    (void)reader;
    unpacking *job = context;
    sc_zip *zip = sc_zip_open(arena, job->bytes);
    sc_zip_member member;
    size_t wanted = atomic_fetch_add(&job->next, 1);
    for (size_t index = 0; wanted < job->count && sc_zip_next(zip, &member); index++)
        if (index == wanted) {
            job->contents[index] = unpack_member(arena, zip, &member);
            wanted = atomic_fetch_add(&job->next, 1);
        }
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
        is_new = sc_map_add(arena, listings, parent, SC_NEW(arena, sc_strings));
        sc_strings *names = sc_map_get(listings, parent);
        SC_PUSH(arena, *names, sc_basename(path));
    }
}

sc_wheel sc_wheel_read(sc_arena *arena, const char *path, sc_bytes bytes)
{
    sc_zip *zip = sc_zip_open(arena, bytes);
    sc_strings names = {0};
    for (sc_zip_member member; sc_zip_next(zip, &member);)
        SC_PUSH(arena, names, member.name);
    sc_wheel wheel = {.site = {sc_tree_in_memory(arena, true), path}, .problem = sc_zip_problem(zip)};
    if (wheel.problem)
        return wheel;
    /* What goes into the prefix is found from the site by its true number of steps up. */
    SC_EACH (name, names)
        if (sc_glob("*.data/data/*", *name) || sc_glob("*.data/scripts/*", *name))
            wheel.site.path = sc_path(arena, path, "lib/python3/site-packages");
    path = wheel.site.path;
    unpacking job = {bytes, names.count, .contents = sc_alloc(arena, names.count, sizeof(sc_contents))};
    sc_parallel(arena, READERS, unpack_members, &job);

    sc_map listings = {0};
    for (size_t i = 0; i < names.count; i++) {
        const char *name = sc_normalize(arena, names.at[i]);
        if (name[0] == '/' || sc_starts(name, "../") || sc_equal(name, "..")) {
            SC_PUSH(arena, wheel.stray_names, names.at[i]);
        } else if (job.contents[i].kind != SC_MISSING && !sc_equal(name, ".")) {
            const char *installed = installed_path(arena, path, name);
            sc_tree_put(arena, wheel.site.tree, installed, job.contents[i]);
            list_parents(arena, &listings, installed);
            if (!is_text(name))
                SC_PUSH(arena, wheel.files, installed);
        }
    }
    sc_strings directories = sc_map_keys(arena, &listings);
    SC_EACH (directory, directories)
        sc_tree_put_listing(arena, wheel.site.tree, *directory,
                            *(const sc_strings *)sc_map_get(&listings, *directory));
    return wheel;
}
