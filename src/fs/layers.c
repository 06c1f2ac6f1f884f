#include "fs/layers.h"

#include "base/limits.h"
#include "os/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum { CHUNK = 1 << 20, ALIGNMENT = 64 };

sc_bytes sc_node_bytes(const sc_node *node)
{
    return node->size ? sc_slice(*node->store, node->offset, node->size) : (sc_bytes){(const uint8_t *)"", 0};
}

sc_node_path sc_layers_find(sc_arena *arena, const sc_layers *layers, const char *path)
{
    SC_VEC(sc_node *) above = {0};
    sc_node_path at = {(sc_node *)&layers->root, 0, "/"};
    unsigned links = 0;
    while (*(path += strspn(path, "/"))) {
        const char *name = sc_dup_n(arena, path, strcspn(path, "/"));
        path += strlen(name);
        if (at.node->type != S_IFDIR)
            return (sc_node_path){.error = ENOTDIR};
        /* The root is its own parent. */
        if (sc_equal(name, "..") && above.count)
            at = (sc_node_path){above.at[--above.count], 0, sc_dirname(arena, at.real_path)};
        if (sc_equal(name, "..") || sc_equal(name, "."))
            continue;
        sc_node *child = sc_map_get(&at.node->children, name);
        if (!child || (child->type == S_IFLNK && ++links > SC_MAX_SYMLINKS))
            return (sc_node_path){.error = child ? ELOOP : ENOENT};
        if (child->type != S_IFLNK) {
            SC_PUSH(arena, above, at.node);
            at = (sc_node_path){child, 0, sc_path(arena, at.real_path, name)};
            continue;
        }
        path = sc_format(arena, "%s%s", child->target, path);
        if (*path == '/') {
            above.count = 0;
            at = (sc_node_path){(sc_node *)&layers->root, 0, "/"};
        }
    }
    return at;
}

typedef struct reading {
    sc_layers *layers;
    sc_arena *arena;
    sc_bytes tar;
    size_t position, released;
    bool wants_digest;
    struct sha256_ctx hash;
    struct archive *archive;
    struct archive_entry *entry;
    locale_t utf8;
    sc_bytes *in_place, *unpacked;
    int descriptor; /* of the temporary file, or -1 */
    sc_write_behind *writer;
    uint64_t written;
    sc_map directories; /* by path, until a link or a whiteout may have changed what a path means */
} reading;

static void end_reading(void *resource)
{
    reading *job = resource;
    archive_read_free(job->archive);
    archive_entry_free(job->entry);
    if (job->utf8)
        freelocale(job->utf8);
    if (job->descriptor >= 0) {
        (void)sc_write_behind_finish(job->writer);
        close(job->descriptor);
    }
    *job = (reading){.descriptor = -1};
}

static la_ssize_t next_chunk(struct archive *archive, void *context, const void **chunk)
{
    (void)archive;
    reading *job = context;
    /* Gigabytes that have been read need not stay in this process's memory. */
    uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)job->tar.data + job->released;
    uintptr_t from = (start + page - 1) / page * page,
              to = ((uintptr_t)job->tar.data + job->position) / page * page;
    /* A small file was copied and not mapped, and would become zeros. */
    if (to > from && job->tar.size > CHUNK && madvise((void *)from, to - from, MADV_DONTNEED) == 0)
        job->released += to - start;
    size_t size = SC_MIN(CHUNK, job->tar.size - job->position);
    *chunk = job->tar.data + job->position;
    if (job->wants_digest)
        sha256_update(&job->hash, size, *chunk);
    job->position += size;
    return (la_ssize_t)size;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t wanted)
{
    (void)archive;
    reading *job = context;
    size_t size = job->wants_digest ? 0 : SC_MIN((size_t)wanted, job->tar.size - job->position);
    job->position += size;
    return (la_int64_t)size;
}

static sc_node *put(reading *job, sc_node *directory, const char *name, sc_node node)
{
    node.layer = job->layers->count;
    node.id = node.id ? node.id : ++job->layers->last_id;
    sc_node *kept = sc_copy(job->arena, &node, sizeof node);
    sc_map_set(job->arena, &directory->children, name, kept);
    return kept;
}

/* A layer need not list the directories above a file. */
static sc_node *directory_at(reading *job, const char *path, unsigned depth)
{
    sc_node *known = path[1] ? sc_map_get(&job->directories, path) : &job->layers->root;
    if (known)
        return known;
    if (depth > SC_MAX_DIRECTORY_DEPTH)
        sc_fail(job->arena, "directories are nested more than 256 deep");
    const char *above = sc_dirname(job->arena, path);
    sc_node *parent = directory_at(job, above, depth + 1),
            *found = sc_layers_find(job->arena, job->layers, path).node;
    const sc_node *link = sc_map_get(&parent->children, sc_basename(path));
    if (!found && link && link->type == S_IFLNK)
        found =
            directory_at(job, sc_normalize(job->arena, sc_path(job->arena, above, link->target)), depth + 1);
    if (!found || found->type != S_IFDIR)
        found = put(job, parent, sc_basename(path), (sc_node){S_IFDIR});
    found->layer = job->layers->count;
    sc_map_set(job->arena, &job->directories, path, found);
    return found;
}

/* A whiteout hides only what lower layers have, wherever it stands in its own. */
static void hide(reading *job, sc_node *directory, const char *name)
{
    sc_node *node = sc_map_get(&directory->children, name);
    if (node && node->layer < job->layers->count)
        sc_map_set(job->arena, &directory->children, name, NULL);
    else if (node && node->type == S_IFDIR) {
        sc_strings names = sc_map_keys(job->arena, &node->children);
        SC_EACH (inner, names)
            hide(job, node, *inner);
    }
}

static const char *archive_problem(const reading *job)
{
    sc_fail_if_exhausted(job->arena, errno);
    sc_fail_if_exhausted(job->arena, archive_errno(job->archive));
    const char *reason = archive_error_string(job->archive);
    return sc_format(job->arena, "is cut short or damaged (%s)", reason ? reason : "it ends early");
}

static const char *no_room(const reading *job)
{
    return sc_format(job->arena,
                     "cannot be read through a temporary file (%s); set TMPDIR to a directory with room",
                     sc_error_text(job->arena, errno));
}

static const char *store_contents(reading *job, sc_node *file)
{
    file->size = (uint64_t)archive_entry_size(job->entry);
    if (archive_filter_code(job->archive, 0) == ARCHIVE_FILTER_NONE &&
        !archive_entry_sparse_count(job->entry)) {
        file->store = job->in_place;
        file->offset = (uint64_t)archive_filter_bytes(job->archive, 0);
        return sc_has(job->tar, file->offset, file->size) ? NULL : "is cut short";
    }
    if (job->descriptor < 0 && (job->descriptor = sc_temporary_file(job->arena)) < 0)
        return no_room(job);
    if (file->size > SC_MAX_FILE_SIZE || job->written > SC_MAX_LAYER_UNPACKED)
        sc_fail(job->arena, "a layer holds a file of more than 16 GiB, or more than 256 GiB in all");
    file->store = job->unpacked;
    file->offset = job->written;
    job->written += (file->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    const void *block;
    size_t size;
    la_int64_t at;
    int status;
    while ((status = archive_read_data_block(job->archive, &block, &size, &at)) == ARCHIVE_OK) {
        sc_fail_if_interrupted(job->arena);
        errno = sc_write_behind_put(job->writer, job->descriptor, file->offset + (uint64_t)at,
                                    (sc_bytes){block, size});
        if (errno)
            return no_room(job);
    }
    return status == ARCHIVE_EOF ? NULL : archive_problem(job);
}

/* NULL for a name that leads out of the root. */
static const char *inside(sc_arena *arena, const char *name)
{
    const char *path = sc_normalize(arena, sc_format(arena, "./%s", name ? name : ""));
    return sc_equal(path, "..") || sc_starts(path, "../")
               ? NULL
               : sc_normalize(arena, sc_format(arena, "/%s", path));
}

static const char *add_entry(reading *job)
{
    sc_arena *arena = job->arena;
    const char *given = archive_entry_pathname(job->entry), *original = archive_entry_hardlink(job->entry);
    const char *path = inside(arena, given), *linked = original ? inside(arena, original) : "";
    if (!path || !linked)
        return sc_format(arena, "has a path that leads out of the image: %s", path ? original : given);
    if (!path[1])
        return NULL;
    const char *name = sc_basename(path);
    sc_node *directory = directory_at(job, sc_dirname(arena, path), 0),
            *earlier = sc_map_get(&directory->children, name);
    sc_node node = {archive_entry_filetype(job->entry)};
    if (earlier && earlier->type == S_IFDIR && node.type == S_IFDIR) {
        earlier->layer = job->layers->count;
        return NULL;
    }
    if (sc_starts(name, WHITEOUT) || (earlier && earlier->type != S_IFREG))
        job->directories = (sc_map){0};
    if (sc_starts(name, WHITEOUT)) {
        sc_strings hidden = sc_equal(name, OPAQUE) ? sc_map_keys(arena, &directory->children)
                                                   : sc_list_of(arena, name + strlen(WHITEOUT));
        SC_EACH (each, hidden)
            hide(job, directory, *each);
        return NULL;
    }
    const char *problem = NULL;
    if (original) {
        const sc_node *parent = sc_layers_find(arena, job->layers, sc_dirname(arena, linked)).node;
        const sc_node *same = parent ? sc_map_get(&parent->children, sc_basename(linked)) : NULL;
        if (!same || same->type == S_IFDIR)
            return sc_format(arena, "has a hard link to a file that is not in the image: %s", original);
        node = *same;
    } else if (node.type == S_IFLNK) {
        const char *target = archive_entry_symlink(job->entry);
        node.target = sc_dup(arena, target ? target : "");
    } else if (node.type == S_IFREG) {
        problem = store_contents(job, &node);
    }
    put(job, directory, name, node);
    return problem;
}

static bool next_header(reading *job, const char **problem)
{
    sc_fail_if_interrupted(job->arena);
    sc_fail_unless_room(job->arena);
    /* libarchive converts names to the thread's locale. */
    locale_t earlier = job->utf8 ? uselocale(job->utf8) : NULL;
    errno = 0;
    int status = archive_read_next_header2(job->archive, job->entry);
    (void)archive_entry_pathname(job->entry);
    if (earlier)
        uselocale(earlier);
    if (status < ARCHIVE_WARN)
        *problem = archive_problem(job);
    return status == ARCHIVE_OK || status == ARCHIVE_WARN;
}

static void unmap(void *resource)
{
    const sc_bytes *mapped = resource;
    if (mapped->data)
        munmap((void *)mapped->data, mapped->size);
}

static const char *map_unpacked(reading *job)
{
    if (!job->written)
        return NULL;
    errno = sc_write_behind_finish(job->writer);
    if (errno)
        return no_room(job);
    sc_defer(job->arena, unmap, job->unpacked);
    void *data = ftruncate(job->descriptor, (off_t)job->written) == 0
                     ? mmap(NULL, job->written, PROT_READ, MAP_PRIVATE, job->descriptor, 0)
                     : MAP_FAILED;
    if (data == MAP_FAILED)
        return no_room(job);
    *job->unpacked = (sc_bytes){data, job->written};
    return NULL;
}

sc_layer_result sc_layers_add(sc_layers *layers, sc_bytes tar, bool wants_digest)
{
    sc_arena *arena = layers->arena;
    layers->root.type = S_IFDIR;
    layers->count++;
    if (!layers->writer)
        layers->writer = sc_write_behind_new(arena);
    reading *job = SC_NEW(arena, reading);
    *job = (reading){layers,
                     arena,
                     tar,
                     .wants_digest = wants_digest,
                     .in_place = sc_copy(arena, &tar, sizeof tar),
                     .unpacked = SC_NEW(arena, sc_bytes),
                     .writer = layers->writer,
                     .descriptor = -1};
    sc_defer(arena, end_reading, job);
    sha256_init(&job->hash);
    job->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!(job->archive = archive_read_new()) || !(job->entry = archive_entry_new()) ||
        archive_read_support_filter_gzip(job->archive) || archive_read_support_filter_zstd(job->archive) ||
        archive_read_support_format_tar(job->archive) || archive_read_support_format_empty(job->archive) ||
        archive_read_set_callback_data(job->archive, job))
        sc_fail(arena, sc_out_of_memory);
    sc_layer_result result = {0};
    errno = 0;
    if (archive_read_open2(job->archive, job, NULL, next_chunk, skip, NULL) != ARCHIVE_OK)
        result.problem = archive_problem(job);
    while (!result.problem && next_header(job, &result.problem))
        result.problem = add_entry(job);
    result.was_compressed = archive_filter_code(job->archive, 0) != ARCHIVE_FILTER_NONE;
    result.problem = result.problem ? result.problem : map_unpacked(job);

    /* A tar ends before its padding does. */
    for (const void *rest; wants_digest && next_chunk(NULL, job, &rest);)
        sc_fail_if_interrupted(arena);
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&job->hash, sizeof digest, digest);
    base16_encode_update(result.digest, sizeof digest, digest);
    end_reading(job);
    return result;
}
