/* A tree on disk, whose files are read when they are first asked for. */
#include "core/base/limits.h"
#include "core/fs/tree_kind.h"
#include "core/os/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MOST_KEPT_FILES = 512, MOST_KEPT_PATHS = 16384 };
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

bool sc_tree_is_large(sc_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    bool large = tree->files.count > MOST_KEPT_FILES || tree->paths.count > MOST_KEPT_PATHS;
    pthread_mutex_unlock(&tree->lock);
    return large;
}

static const char *on_disk(sc_arena *arena, const sc_tree *tree, const char *path, int *error)
{
    *error = *tree->root ? sc_resolve_in_root(arena, tree->root, path, &path) : 0;
    return *tree->root ? sc_format(arena, "%s%s", tree->root, path) : path;
}

static const char *disk_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    int error;
    const char *found = on_disk(arena, tree, path, &error);
    return error ? NULL : found;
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

static path_state look(sc_arena *arena, const sc_tree *tree, const char *path)
{
    path_state seen = {0};
    struct stat status;
    const char *where = on_disk(arena, tree, path, &seen.error);
    /* Most paths that the loader tries do not exist, and one call settles those. */
    bool exists = !seen.error && lstat(where, &status) == 0;
    seen.may_be_link = seen.error || (exists && S_ISLNK(status.st_mode));
    if (exists && (!seen.may_be_link || stat(where, &status) == 0))
        return (path_state){.mode = status.st_mode, .stamp = sc_stamp_of(&status)};
    seen.error = seen.error ? seen.error : errno;
    sc_fail_if_exhausted(arena, seen.error);
    return seen;
}

typedef struct entry {
    sc_tree *tree;
    const char *path;
    path_state seen;
    bool wants_file;
} entry;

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

static void remember(void *context)
{
    entry *new = context;
    sc_tree *tree = new->tree;
    path_state *kept = sc_map_get(&tree->paths, new->path);
    if (!kept) {
        /* Of no visit, in case memory runs out before it is filled in. */
        kept = sc_copy(&tree->arena, &(path_state){.visit = UINT64_MAX}, sizeof *kept);
        sc_map_set(&tree->arena, &tree->paths, sc_dup(&tree->arena, new->path), kept);
    }
    sc_stamp stamp = new->seen.stamp;
    bool is_same = sc_stamp_equal(kept->stamp, stamp) && kept->stamp.changed_ns == stamp.changed_ns;
    new->seen.file = is_same ? kept->file : NULL;
    if (new->wants_file && !new->seen.file && S_ISREG(new->seen.mode))
        new->seen.file = file_with(tree, stamp);
    if (new->seen.file)
        new->seen.file->visit = tree->visit;
    *kept = new->seen;
}

static path_state state_of(sc_arena *arena, sc_tree *tree, const char *path, bool wants_file)
{
    entry new = {tree, path, {0}, wants_file};
    pthread_mutex_lock(&tree->lock);
    uint64_t visit = tree->visit;
    const path_state *kept = sc_map_get(&tree->paths, path);
    bool fresh = kept && kept->visit == visit;
    if (fresh)
        new.seen = *kept;
    pthread_mutex_unlock(&tree->lock);
    if (fresh && (new.seen.file || !wants_file || !S_ISREG(new.seen.mode)))
        return new.seen;
    if (!fresh)
        new.seen = look(arena, tree, path);
    new.seen.visit = visit;
    pthread_mutex_lock(&tree->lock);
    const char *failure = sc_guard(&tree->arena, remember, &new);
    pthread_mutex_unlock(&tree->lock);
    if (failure)
        sc_fail(arena, failure);
    return new.seen;
}

typedef struct reading {
    sc_file *file;
    const char *path;
    sc_access access;
    bool is_local, keeps_bytes;
    int error;
} reading;

static bool has_room_for(sc_tree *tree, uint64_t size)
{
    if (tree->whole_files >= MOST_WHOLE_FILES || tree->whole_bytes + size > MOST_WHOLE_BYTES)
        return false;
    tree->whole_files++;
    tree->whole_bytes += size;
    return true;
}

static void identify_file(sc_arena *arena, void *context)
{
    reading *job = context;
    sc_file *file = job->file;
    sc_bytes bytes;
    sc_stamp stamp = file->stamp;
    int error = sc_file_read(arena, job->path, SC_MAX_FILE_SIZE, job->access, &bytes, &stamp);
    if (error == ESTALE || (!error && !sc_stamp_equal(stamp, file->stamp)))
        sc_fail(arena, sc_file_changed);
    file->backing.size = bytes.size;
    if (error)
        job->error = error;
    else
        file->is = job->keeps_bytes ? sc_identify(arena, bytes)
                                    : sc_identify_and_let_go(arena, &file->arena, bytes, &file->backing);
}

static void read_file(void *context)
{
    reading *job = context;
    sc_file *file = job->file;
    file->backing = (sc_backing){sc_dup(&file->arena, job->path), file->stamp, .access = job->access};
    if (job->keeps_bytes)
        identify_file(&file->arena, job);
    else
        sc_with_scratch(&file->arena, identify_file, job);
    if (job->error == EFBIG)
        file->is = (sc_contents){.kind = SC_TOO_LARGE};
    else if (job->error)
        file->is =
            (sc_contents){.kind = SC_UNREADABLE, .detail = sc_file_error_text(&file->arena, job->error)};
    /* An unpacked image is not run where it lies. */
    struct statvfs mount;
    file->on_noexec_mount =
        file->is.dso && job->is_local && statvfs(job->path, &mount) == 0 && (mount.f_flag & ST_NOEXEC);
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
    reading job = {seen.file, disk_path(arena, tree, path), tree->access, !*tree->root};
    /* It has gone since it was seen. */
    if (!job.path)
        sc_fail(arena, sc_file_changed);
    pthread_mutex_lock(&seen.file->lock);
    /* What does not know its size, as under /proc, cannot be read twice. */
    job.keeps_bytes = seen.file->loaded || !seen.stamp.size || has_room_for(tree, seen.stamp.size);
    const char *failure = seen.file->loaded ? NULL : sc_guard(&seen.file->arena, read_file, &job);
    if (failure)
        sc_arena_release(&seen.file->arena);
    pthread_mutex_unlock(&seen.file->lock);
    if (failure)
        sc_fail(arena, failure);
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
    sc_bytes in_layers = sc_bytes_in_layers(arena, place.tree, place.path);
    if (in_layers.data)
        return sc_begins(in_layers, ELFMAG);
    const char *path = sc_disk_path(arena, place.tree, place.path);
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (descriptor < 0) {
        sc_fail_if_exhausted(arena, path ? errno : 0);
        return true;
    }
    char magic[SELFMAG];
    bool elf =
        read(descriptor, magic, sizeof magic) == sizeof magic && memcmp(magic, ELFMAG, sizeof magic) == 0;
    close(descriptor);
    return elf;
}

/* strstr is several times as fast as memmem. */
static bool holds_any(const char *text, sc_strings texts)
{
    SC_EACH (each, texts)
        if (text && strstr(text, *each))
            return true;
    return false;
}

/* Thousands of files are looked at, so each passes through one buffer, in as few calls as can be. */
bool sc_may_hold_any(sc_arena *arena, sc_place place, sc_strings texts)
{
    enum { CHUNK = 1 << 16, OVERLAP = NAME_MAX };
    const char *path = sc_disk_path(arena, place.tree, place.path);
    if (!path)
        return holds_any(sc_read_text(arena, place.tree, place.path), texts);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        sc_fail_if_exhausted(arena, errno);
        return errno != ENOENT;
    }
    char chunk[CHUNK + 1];
    bool found = false;
    ssize_t got = CHUNK;
    for (size_t at = 0; !found && got == CHUNK && at < SC_MAX_TEXT_SIZE; at += CHUNK - OVERLAP) {
        got = pread(descriptor, chunk, CHUNK, (off_t)at);
        chunk[got < 0 ? 0 : got] = '\0';
        found = got < 0 || holds_any(chunk, texts);
    }
    close(descriptor);
    return found;
}

bool sc_has_changed(sc_arena *arena, sc_place place, const sc_file *file)
{
    return file->loaded && !sc_stamp_equal(look(arena, place.tree, place.path).stamp, file->stamp);
}

typedef struct listing_opened {
    sc_arena *arena;
    sc_tree *tree;
    SC_VEC(struct opened {
        const char *path;
        sc_stamp stamp;
    }) files;
} listing_opened;

static void list_opened(void *context)
{
    listing_opened *all = context;
    sc_strings paths = sc_map_keys(all->arena, &all->tree->paths);
    SC_EACH (path, paths) {
        const path_state *seen = sc_map_get(&all->tree->paths, *path);
        if (seen->file && seen->visit == all->tree->visit)
            SC_PUSH(all->arena, all->files, {*path, seen->stamp});
    }
}

sc_strings sc_changed_paths(sc_arena *arena, sc_tree *tree)
{
    listing_opened all = {arena, tree};
    pthread_mutex_lock(&tree->lock);
    const char *failure = sc_guard(arena, list_opened, &all);
    pthread_mutex_unlock(&tree->lock);
    if (failure)
        sc_fail(arena, failure);
    sc_strings changed = {0};
    SC_EACH (file, all.files)
        if (!sc_stamp_equal(look(arena, tree, file->path).stamp, file->stamp))
            SC_PUSH(arena, changed, file->path);
    return changed;
}
