#include "sources/image/image.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"
#include "core/format/identify.h"
#include "sources/archive/compressed.h"

enum { HEAD_SIZE = 272, ALIGNMENT = 64, LONGEST_PATH = 1 << 16 };

/* As sc_normalize, but it needs no memory of its own. Returns the size; 0 if the name leads out of the root.
 */
static size_t put_from_root(char *path, const char *name)
{
    size_t size = 0;
    for (size_t step; *(name += strspn(name, "/")); name += step) {
        step = strcspn(name, "/");
        if (step == 2 && sc_starts(name, "..")) {
            if (!size)
                return 0;
            while (path[--size] != '/')
                continue;
        } else if (step > 1 || *name != '.') {
            path[size++] = '/';
            memcpy(path + size, name, step);
            size += step;
        }
    }
    path[0] = '/';
    size += !size;
    path[size] = '\0';
    return size;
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

static void keep(sc_listing *listing, sc_entry *file, sc_bytes head)
{
    uint8_t buffer[1 << 16];
    file->offset = sc_store_align(listing->store, ALIGNMENT);
    if (file->offset + file->size > SC_MAX_LAYER_UNPACKED)
        sc_fail(listing->arena, "a layer holds more than 256 GiB beside its model weights");
    sc_store_append(listing->arena, listing->store, head);
    for (size_t left = file->size - head.size, size;
         left && !listing->is_unreadable && !listing->store->error; left -= size) {
        sc_fail_if_interrupted(listing->arena);
        size = SC_MIN(left, sizeof buffer);
        listing->is_unreadable = !listing->read(listing->source, buffer, size);
        sc_store_append(listing->arena, listing->store, (sc_bytes){buffer, size});
    }
}

static void add_contents(sc_listing *listing, sc_entry *file)
{
    uint8_t start[HEAD_SIZE];
    sc_bytes head = {start, SC_MIN(sizeof start, file->size)};
    if (file->traits & SC_IN_PLACE)
        head = sc_slice(listing->layer->bytes, file->offset, head.size);
    else if (head.size && (listing->is_unreadable = !listing->read(listing->source, start, head.size)))
        return;
    bool is_code = may_be_code(file->path, head);
    if (!is_code && !sc_is_named_as_archive(file->path) && !sc_ends(file->path, "/oci-layout"))
        file->traits |= SC_PLAIN_DATA;
    bool is_kept = (listing->keeps_archives && sc_may_be_tar(head)) ||
                   (is_code ? file->size <= SC_MAX_FILE_SIZE : may_be_read(file->path, file->size));
    if (!is_kept)
        file->traits |= SC_LEFT_OUT;
    else if (file->size && !(file->traits & SC_IN_PLACE))
        keep(listing, file, head);
}

const char *sc_listing_add(sc_listing *listing, const sc_entry *member, const char *name, const char *target)
{
    sc_arena *arena = listing->arena;
    if (listing->layer->entries.count >= SC_MAX_LAYER_ENTRIES || strlen(name) + strlen(target) > LONGEST_PATH)
        sc_fail(arena, "a layer has more than 16,777,216 entries, or a path of more than 65,536 bytes");
    /* Each of the two texts may gain a slash, and has a NUL. */
    sc_entry *entry = sc_alloc(arena, sizeof *member + strlen(name) + strlen(target) + 4, 1);
    *entry = *member;
    size_t size = put_from_root(entry->path, name);
    if (!size || (member->traits & SC_HARD_LINK && !put_from_root(entry->path + size + 1, target)))
        return sc_format(arena, "has a path that leads out of the image: %s", size ? target : name);
    if (size == 1)
        return NULL;
    if (!(member->traits & SC_HARD_LINK))
        memcpy(entry->path + size + 1, target, strlen(target) + 1);
    if (S_ISREG(member->mode) && !(member->traits & (SC_HARD_LINK | SC_OUTLINED)))
        add_contents(listing, entry);
    SC_PUSH(arena, listing->layer->entries, entry);
    return NULL;
}
