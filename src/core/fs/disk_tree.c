/* A tree on disk, whose files are read when they are first asked for. */
#include "core/base/limits.h"
#include "core/fs/tree_kind.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/statvfs.h>

/* An ordinary check stays below these, and reads nothing twice. */
enum { MOST_WHOLE_FILES = 256, MOST_WHOLE_BYTES = 192 << 20 };

typedef struct path_state {
    uint64_t visit;
    int error;
    bool may_be_link;
    mode_t mode;
    sc_stamp stamp;
    sc_file *file; /* once it was opened */
} path_state;

/* NULL sets errno. */
static const char *disk_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    if (!*tree->root)
        return path;
    errno = sc_resolve_in_root(arena, tree->root, path, &path);
    return errno ? NULL : sc_format(arena, "%s%s", tree->root, path);
}

static int read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries)
{
    const char *where = disk_path(arena, tree, path);
    return where ? sc_directory_read(arena, where, entries) : ENOENT;
}

static const char *link_target(sc_arena *arena, sc_tree *tree, const char *path)
{
    if (!*tree->root)
        return sc_link_target(arena, path);
    const char *where = disk_path(arena, tree, sc_dirname(arena, path));
    return where ? sc_link_target(arena, sc_path(arena, where, sc_basename(path))) : NULL;
}

static path_state look(sc_arena *arena, sc_tree *tree, const char *path)
{
    struct stat status;
    const char *where = disk_path(arena, tree, path);
    /* Most paths that the loader tries do not exist, and one call settles those. */
    bool exists = where && lstat(where, &status) == 0,
         may_be_link = !where || (exists && S_ISLNK(status.st_mode));
    if (exists && (!may_be_link || stat(where, &status) == 0))
        return (path_state){.mode = status.st_mode, .stamp = sc_stamp_of(&status)};
    sc_fail_if_exhausted(arena, errno);
    return (path_state){.error = errno, .may_be_link = may_be_link};
}

/* `cp -p` sets mtime back, so a file of an earlier visit is taken again only if its ctime stands too. Within
 * a visit ctime does not count: uv moves it whenever it links the file into another environment. */
static sc_file *file_with(sc_tree *tree, sc_stamp stamp)
{
    const char *key = sc_format(&tree->arena, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64, stamp.device,
                                stamp.inode, stamp.size, stamp.written_ns);
    sc_file *file = sc_map_get(&tree->files, key);
    if (!file || (file->visit != tree->visit && file->stamp.changed_ns != stamp.changed_ns)) {
        file = sc_file_of(&tree->arena, (sc_contents){0});
        file->stamp = stamp;
        file->id = ++tree->last_id;
        sc_map_set(&tree->arena, &tree->files, key, file);
    }
    return file;
}

/* Under the tree's lock. */
static path_state remember(sc_tree *tree, const char *path, path_state seen, bool wants_file)
{
    path_state *kept = sc_map_get(&tree->paths, path);
    if (!kept) {
        /* Of no visit, in case memory runs out before it is filled in. */
        kept = sc_copy(&tree->arena, &(path_state){.visit = UINT64_MAX}, sizeof *kept);
        sc_map_set(&tree->arena, &tree->paths, sc_dup(&tree->arena, path), kept);
    }
    bool is_same = sc_stamp_equal(kept->stamp, seen.stamp) && kept->stamp.changed_ns == seen.stamp.changed_ns;
    seen.file = is_same ? kept->file : NULL;
    if (wants_file && !seen.file && S_ISREG(seen.mode))
        seen.file = file_with(tree, seen.stamp);
    if (seen.file)
        seen.file->visit = tree->visit;
    return *kept = seen;
}

static path_state state_of(sc_arena *arena, sc_tree *tree, const char *path, bool wants_file)
{
    sc_lock(arena, &tree->arena);
    uint64_t visit = tree->visit;
    const path_state *kept = sc_map_get(&tree->paths, path);
    bool is_fresh = kept && kept->visit == visit;
    path_state seen = is_fresh ? *kept : (path_state){0};
    sc_unlock(&tree->arena);
    if (is_fresh && (seen.file || !wants_file || !S_ISREG(seen.mode)))
        return seen;
    if (!is_fresh)
        seen = look(arena, tree, path);
    seen.visit = visit;
    sc_lock(arena, &tree->arena);
    seen = remember(tree, path, seen, wants_file);
    sc_unlock(&tree->arena);
    return seen;
}

/* Under the file's lock. */
static void read_file(sc_tree *tree, sc_file *file, const char *path)
{
    sc_arena *own = &file->arena;
    /* An attempt that unwound may have left something. */
    sc_arena_release(own);
    /* What does not know its size, as under /proc, cannot be read twice. */
    bool keeps_bytes = !file->stamp.size || (tree->whole_files < MOST_WHOLE_FILES &&
                                             tree->whole_bytes + file->stamp.size <= MOST_WHOLE_BYTES);
    tree->whole_files += keeps_bytes;
    tree->whole_bytes += keeps_bytes ? file->stamp.size : 0;
    sc_arena *scratch = sc_scratch(own);
    sc_bytes bytes;
    sc_stamp stamp;
    int error =
        sc_file_read(keeps_bytes ? own : scratch, path, SC_MAX_FILE_SIZE, tree->access, &bytes, &stamp);
    if (error == ESTALE || (!error && !sc_stamp_equal(stamp, file->stamp)))
        sc_fail(scratch, sc_file_changed);
    file->backing = (sc_backing){sc_dup(own, path), file->stamp, .access = tree->access, .size = bytes.size};
    if (error == EFBIG)
        file->is = (sc_contents){SC_TOO_LARGE};
    else if (error)
        file->is = (sc_contents){SC_UNREADABLE, sc_file_error_text(own, error)};
    else if (keeps_bytes)
        file->is = sc_identify(own, bytes);
    else
        file->is = sc_identify_and_let_go(scratch, own, bytes, &file->backing);
    sc_arena_release(scratch);
    /* An unpacked image is not run where it lies. */
    struct statvfs mount;
    file->on_noexec_mount =
        file->is.dso && !*tree->root && statvfs(path, &mount) == 0 && mount.f_flag & ST_NOEXEC;
    file->loaded = true;
}

static const sc_file *unopenable(sc_arena *arena, sc_tree *tree, const char *path, path_state seen)
{
    bool is_missing = !seen.may_be_link && (seen.error == ENOENT || seen.error == ENOTDIR);
    return is_missing ? sc_bare_file(SC_MISSING) : sc_unopenable(arena, tree, path, seen.error);
}

static const sc_file *open_on_disk(sc_arena *arena, sc_tree *tree, const char *path)
{
    path_state seen = state_of(arena, tree, path, true);
    if (seen.error)
        return unopenable(arena, tree, path, seen);
    if (!seen.file)
        return sc_bare_file(S_ISDIR(seen.mode) ? SC_DIRECTORY : SC_SPECIAL);
    const char *where = disk_path(arena, tree, path);
    /* It has gone since it was seen. */
    if (!where)
        sc_fail(arena, sc_file_changed);
    sc_lock(arena, &seen.file->arena);
    if (!seen.file->loaded)
        read_file(tree, seen.file, where);
    sc_unlock(&seen.file->arena);
    return seen.file;
}

static sc_kind look_on_disk(sc_arena *arena, sc_tree *tree, const char *path)
{
    path_state seen = state_of(arena, tree, path, false);
    sc_kind kind = S_ISDIR(seen.mode) ? SC_DIRECTORY : SC_UNRECORDED;
    if (tree->log)
        sc_log_file(tree, path, seen.error ? unopenable(arena, tree, path, seen) : sc_bare_file(kind));
    return seen.error ? SC_MISSING : kind;
}

static sc_bytes read_bytes(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_bytes bytes = {0};
    const char *where = disk_path(arena, tree, path);
    if (where && sc_file_read(arena, where, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &bytes, NULL) == EFBIG)
        sc_fail(arena, "a text file is larger than 256 MiB");
    return bytes;
}

static const char *real_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    const char *real = path;
    if (sc_resolve_in_root(arena, tree->root, path, &real) == 0 && tree->log)
        sc_map_set(arena, &tree->log->real_paths, path, real);
    return real;
}

static const sc_tree_kind of_disk = {open_on_disk, look_on_disk, read_bytes, read_directory,
                                     real_path,    link_target,  disk_path};

sc_tree *sc_tree_on_disk(sc_arena *arena, const char *root, sc_access access)
{
    return sc_tree_new(arena, (sc_tree){&of_disk, .root = root, .access = access});
}

bool sc_may_be_elf(sc_arena *arena, sc_place place)
{
    sc_bytes start = {0};
    if (place.tree->kind->in_memory)
        start = place.tree->kind->in_memory(arena, place.tree, place.path, &(bool){0});
    const char *path = sc_disk_path(arena, place.tree, place.path);
    sc_arena *scratch = sc_scratch(arena);
    int descriptor = path ? sc_open_to_read(scratch, path) : -1;
    if (descriptor >= 0)
        (void)sc_file_read_part(scratch, descriptor, 0, SELFMAG, SC_COPY_FILE, &start);
    bool may_be = !start.data || sc_begins(start, ELFMAG);
    sc_arena_release(scratch);
    return may_be;
}

static bool holds_any(sc_bytes text, sc_strings words)
{
    SC_EACH (word, words)
        if (sc_holds(text, *word))
            return true;
    return false;
}

/* Thousands of files are looked at, so each passes through one buffer, in as few calls as can be. */
bool sc_may_hold_any(sc_arena *arena, sc_place place, sc_strings texts)
{
    enum { CHUNK = 1 << 16, OVERLAP = NAME_MAX };
    const char *path = sc_disk_path(arena, place.tree, place.path);
    if (!path)
        return holds_any(place.tree->kind->read(arena, place.tree, place.path), texts);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        sc_fail_if_exhausted(arena, errno);
        return errno != ENOENT;
    }
    uint8_t chunk[CHUNK];
    bool found = false;
    ssize_t got = CHUNK;
    for (size_t at = 0; !found && got == CHUNK && at < SC_MAX_TEXT_SIZE; at += CHUNK - OVERLAP) {
        got = pread(descriptor, chunk, CHUNK, (off_t)at);
        found = got < 0 || holds_any((sc_bytes){chunk, (size_t)got}, texts);
    }
    close(descriptor);
    return found;
}

bool sc_has_changed(sc_arena *arena, sc_place place, const sc_file *file)
{
    return file->loaded && !sc_stamp_equal(look(arena, place.tree, place.path).stamp, file->stamp);
}

sc_strings sc_changed_paths(sc_arena *arena, sc_tree *tree)
{
    sc_arena *scratch = sc_scratch(sc_lock(arena, &tree->arena));
    sc_strings changed = {0};
    SC_EACH (path, sc_map_keys(scratch, &tree->paths)) {
        const path_state *seen = sc_map_get(&tree->paths, *path);
        bool was_opened = seen->file && seen->visit == tree->visit;
        if (was_opened && !sc_stamp_equal(look(scratch, tree, *path).stamp, seen->stamp))
            SC_PUSH(&tree->arena, changed, *path);
    }
    sc_arena_release(scratch);
    sc_unlock(&tree->arena);
    return changed;
}
