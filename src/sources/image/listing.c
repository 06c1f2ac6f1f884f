#include "sources/image/image.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"

enum { HEAD_SIZE = 272, ALIGNMENT = 64, LONGEST_PATH = 1 << 16 };

/* NULL if the name leads out of the root. */
static const char *from_root(const sc_listing *listing, const char *name)
{
    const char *path = sc_normalize(listing->scratch, name + strspn(name, "/"));
    if (sc_equal(path, "..") || sc_starts(path, "../"))
        return NULL;
    return sc_equal(path, ".") ? "/" : sc_path(listing->arena, "/", path);
}

static bool may_be_code(const char *path, sc_bytes head)
{
    return sc_begins(head, ELFMAG) || sc_begins(head, "MZ") || sc_begins(head, SC_FATBIN_MAGIC) ||
           sc_is_named_as_module(path) || sc_is_named_for_windows(path);
}

/* Beside code, checks read settings, sources and the records of packages, and the doctor hashes a site's
 * files. What is larger is a model's weights, or other data. */
static bool may_be_read(const char *path, uint64_t size)
{
    if (strstr(path, "-packages/"))
        return size <= SC_MAX_TEXT_SIZE && !(sc_ends(path, ".pyc") && strstr(path, "/__pycache__/"));
    if (sc_starts(path, "/usr/share/doc/") || sc_starts(path, "/usr/share/man/") ||
        sc_starts(path, "/usr/share/locale/"))
        return false;
    bool is_record = sc_starts(path, "/var/lib/") || strstr(path, "/conda-meta/");
    return size <= (is_record ? SC_MAX_TEXT_SIZE : SC_MAX_KEPT_DATA);
}

/* `head` has been read already. */
static const char *keep(const sc_listing *listing, sc_entry *file, sc_bytes head)
{
    uint8_t buffer[1 << 16];
    sc_store *store = listing->layer->store;
    file->offset = sc_store_align(store, ALIGNMENT);
    if (file->offset + file->size > SC_MAX_LAYER_UNPACKED)
        sc_fail(listing->arena, "a layer holds more than 256 GiB beside its model weights");
    sc_store_append(listing->arena, store, head);
    const char *problem = NULL;
    for (size_t left = file->size - head.size, size; left && !problem && !store->error; left -= size) {
        sc_fail_if_interrupted(listing->arena);
        size = SC_MIN(left, sizeof buffer);
        problem = listing->read(listing->source, buffer, size);
        sc_store_append(listing->arena, store, (sc_bytes){buffer, size});
    }
    return problem;
}

static const char *add_contents(const sc_listing *listing, sc_entry *file, sc_bytes whole)
{
    uint8_t start[HEAD_SIZE];
    sc_bytes head = whole.size ? whole : (sc_bytes){start, SC_MIN(sizeof start, file->size)};
    const char *problem = whole.size ? NULL : listing->read(listing->source, start, head.size);
    if (problem)
        return problem;
    bool is_code = may_be_code(file->path, head);
    file->is_plain_data =
        !is_code && !sc_is_named_as_archive(file->path) && !sc_ends(file->path, "/oci-layout");
    bool is_kept = (listing->layer->keeps_archives && sc_may_be_tar(head)) ||
                   (is_code ? file->size <= SC_MAX_FILE_SIZE : may_be_read(file->path, file->size));
    file->contents = is_kept ? file->contents : SC_LEFT_OUT;
    return file->size && file->contents == SC_IN_STORE ? keep(listing, file, head) : NULL;
}

const char *sc_listing_add(const sc_listing *listing, sc_entry member, sc_bytes whole)
{
    sc_arena *arena = listing->arena;
    if (listing->layer->entries.count >= SC_MAX_LAYER_ENTRIES ||
        strlen(member.path) + strlen(member.target) > LONGEST_PATH)
        sc_fail(arena, "a layer has more than 16,777,216 entries, or a path of more than 65,536 bytes");
    sc_entry *entry = SC_COPY(arena, member);
    entry->path = from_root(listing, member.path);
    entry->target = member.is_hard_link ? from_root(listing, member.target) : sc_dup(arena, member.target);
    sc_arena_release(listing->scratch);
    if (!entry->path || !entry->target)
        return sc_format(arena, "has a path that leads out of the image: %s",
                         entry->path ? member.target : member.path);
    if (entry->path[1])
        SC_PUSH(arena, listing->layer->entries, entry);
    bool has_contents = S_ISREG(member.mode) && !member.is_hard_link && member.contents != SC_OUTLINED;
    return has_contents ? add_contents(listing, entry, whole) : NULL;
}
