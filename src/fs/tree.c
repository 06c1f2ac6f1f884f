#include "fs/tree.h"

#include "base/encoding.h"
#include "base/limits.h"
#include "base/parallel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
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

struct sc_tree {
    const char *root;        /* NULL in memory */
    const sc_layers *layers; /* if set, they stand in for the disk */
    sc_access access;
    bool complete;
    sc_tree_log *log;

    atomic_size_t whole_files, whole_bytes;
    pthread_mutex_t lock; /* over all that follows */
    sc_arena arena;
    uint64_t visit, last_id;
    sc_map paths; /* on disk: path to path_state */
    sc_map files; /* on disk: stamp to sc_file; in memory: path to sc_file */
    sc_map listings, aliases;
};

static void release_tree(void *resource)
{
    sc_tree *tree = resource;
    sc_arena_release(&tree->arena);
    pthread_mutex_destroy(&tree->lock);
}

static sc_tree *new_tree(sc_arena *arena, sc_tree settings)
{
    sc_tree *tree = sc_copy(arena, &settings, sizeof settings);
    pthread_mutex_init(&tree->lock, NULL);
    sc_defer(arena, release_tree, tree);
    return tree;
}

sc_tree *sc_tree_on_disk(sc_arena *arena, const char *root, sc_access access)
{
    return new_tree(arena, (sc_tree){.root = root, .access = access});
}

sc_tree *sc_tree_of_layers(sc_arena *arena, const char *name, const sc_layers *layers)
{
    return new_tree(arena, (sc_tree){.root = name, .layers = layers});
}

sc_tree *sc_tree_in_memory(sc_arena *arena, bool complete)
{
    return new_tree(arena, (sc_tree){.complete = complete});
}

void sc_tree_keep_log(sc_tree *tree, sc_tree_log *log)
{
    tree->log = log;
}

bool sc_tree_keeps_log(const sc_tree *tree)
{
    return tree->log;
}

static void release_file(void *resource)
{
    sc_file *file = resource;
    sc_arena_release(&file->arena);
    pthread_mutex_destroy(&file->lock);
}

sc_file *sc_file_of(sc_arena *arena, sc_contents contents)
{
    sc_file *file = SC_NEW(arena, sc_file);
    file->is = contents;
    pthread_mutex_init(&file->lock, NULL);
    sc_defer(arena, release_file, file);
    return file;
}

static const sc_file *bare(sc_kind kind)
{
    static const sc_file files[] = {[SC_MISSING] = {.is.kind = SC_MISSING},
                                    [SC_UNRECORDED] = {.is.kind = SC_UNRECORDED},
                                    [SC_DIRECTORY] = {.is.kind = SC_DIRECTORY},
                                    [SC_SPECIAL] = {.is.kind = SC_SPECIAL}};
    return &files[kind];
}

sc_file *sc_tree_put(sc_arena *arena, sc_tree *tree, const char *path, sc_contents contents)
{
    sc_file *file = sc_file_of(arena, contents);
    file->id = ++tree->last_id;
    sc_map_set(arena, &tree->files, path, file);
    return file;
}

void sc_tree_put_alias(sc_arena *arena, sc_tree *tree, const char *path, const char *real_path)
{
    sc_map_set(arena, &tree->aliases, path, real_path);
}

void sc_tree_put_listing(sc_arena *arena, sc_tree *tree, const char *path, sc_strings names)
{
    sc_sort(names);
    sc_map_set(arena, &tree->listings, path, sc_copy(arena, &names, sizeof names));
}

bool sc_tree_is_large(sc_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    bool large = tree->files.count > MOST_KEPT_FILES || tree->paths.count > MOST_KEPT_PATHS;
    pthread_mutex_unlock(&tree->lock);
    return large;
}

void sc_tree_begin_visit(sc_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    tree->visit++;
    pthread_mutex_unlock(&tree->lock);
}

static const char *on_disk(sc_arena *arena, const sc_tree *tree, const char *path, int *error)
{
    *error = *tree->root ? sc_resolve_in_root(arena, tree->root, path, &path) : 0;
    return *tree->root ? sc_format(arena, "%s%s", tree->root, path) : path;
}

const char *sc_disk_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    int error = ENOENT;
    const char *found = tree->root && !tree->layers ? on_disk(arena, tree, path, &error) : NULL;
    return error ? NULL : found;
}

static sc_node *node_at(sc_arena *arena, const sc_tree *tree, const char *path)
{
    return tree->layers ? sc_layers_find(arena, tree->layers, path).node : NULL;
}

sc_bytes sc_bytes_in_layers(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_node *node = node_at(arena, tree, path);
    return node && node->type == S_IFREG ? sc_node_bytes(node) : (sc_bytes){0};
}

int sc_read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries)
{
    const sc_node *node = node_at(arena, tree, path);
    sc_strings names = node ? sc_map_keys(arena, &node->children) : (sc_strings){0};
    SC_EACH (name, names)
        SC_PUSH(arena, *entries,
                {*name, IFTODT(((const sc_node *)sc_map_get(&node->children, *name))->type)});
    const char *where = sc_disk_path(arena, tree, path);
    if (where)
        return sc_directory_read(arena, where, entries);
    return node ? 0 : ENOENT;
}

static const char *link_target(sc_arena *arena, sc_tree *tree, const char *path)
{
    if (!*tree->root)
        return sc_link_target(arena, path);
    const char *above = sc_dirname(arena, path), *where = sc_disk_path(arena, tree, above);
    const sc_node *directory = node_at(arena, tree, above),
                  *link = directory ? sc_map_get(&directory->children, sc_basename(path)) : NULL;
    if (link)
        return link->target;
    return where ? sc_link_target(arena, sc_path(arena, where, sc_basename(path))) : NULL;
}

static path_state look(sc_arena *arena, const sc_tree *tree, const char *path)
{
    if (tree->layers) {
        sc_node_path found = sc_layers_find(arena, tree->layers, path);
        return found.node ? (path_state){.mode = found.node->type,
                                         .stamp = {.inode = found.node->id, .size = found.node->size}}
                          : (path_state){.error = found.error, .may_be_link = true};
    }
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
        kept = SC_NEW(&tree->arena, path_state);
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
    sc_bytes in_layers;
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
    sc_bytes bytes = job->in_layers;
    sc_stamp stamp = file->stamp;
    int error =
        bytes.data ? 0 : sc_file_read(arena, job->path, SC_MAX_FILE_SIZE, job->access, &bytes, &stamp);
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
    int error = seen.error;
    if (error != ENOENT && error != ENOTDIR && error != ELOOP && error != ENAMETOOLONG)
        return sc_file_of(arena, (sc_contents){.kind = SC_UNREADABLE, .detail = sc_error_text(arena, error)});
    if (!seen.may_be_link)
        return bare(SC_MISSING);
    const char *target = link_target(arena, tree, path);
    if (!target)
        return bare(SC_MISSING);
    return sc_file_of(
        arena,
        (sc_contents){.kind = SC_DANGLING,
                      .detail = sc_format(arena, error == ELOOP ? "to %s, in a loop" : "to %s", target)});
}

static const sc_file *open_on_disk(sc_arena *arena, sc_tree *tree, const char *path)
{
    path_state seen = state_of(arena, tree, path, true);
    if (seen.error)
        return unopenable(arena, tree, path, seen);
    if (!seen.file)
        return bare(S_ISDIR(seen.mode) ? SC_DIRECTORY : SC_SPECIAL);
    reading job = {seen.file, sc_disk_path(arena, tree, path), tree->access, !*tree->root,
                   .in_layers = sc_bytes_in_layers(arena, tree, path)};
    /* It has gone since it was seen. */
    if (!job.path && !job.in_layers.data)
        sc_fail(arena, sc_file_changed);
    pthread_mutex_lock(&seen.file->lock);
    /* What does not know its size, as under /proc, cannot be read twice. */
    job.keeps_bytes =
        seen.file->loaded || job.in_layers.data || !seen.stamp.size || has_room_for(tree, seen.stamp.size);
    const char *failure = seen.file->loaded ? NULL : sc_guard(&seen.file->arena, read_file, &job);
    if (failure)
        sc_arena_release(&seen.file->arena);
    pthread_mutex_unlock(&seen.file->lock);
    if (failure)
        sc_fail(arena, failure);
    return seen.file;
}

static int compare_names(const void *name, const void *listed)
{
    return strcmp(name, *(const char *const *)listed);
}

/* The recorded file, a bare one, or NULL for one that is known to exist and no more. */
static const sc_file *find_in_memory(sc_arena *arena, sc_tree *tree, const char *path)
{
    const char *real = sc_real_path(arena, tree, path);
    const sc_file *file = sc_map_get(&tree->files, real);
    if (file)
        return file->is.kind == SC_UNRECORDED ? NULL : file;
    if (sc_map_get(&tree->listings, real))
        return bare(SC_DIRECTORY);
    if (tree->complete)
        return bare(SC_MISSING);
    for (const char *child = real; child[0] == '/' && child[1]; child = sc_dirname(arena, child)) {
        const char *parent = sc_dirname(arena, child);
        const sc_strings *names = sc_map_get(&tree->listings, parent);
        if (names) {
            if (!names->count || !bsearch(sc_basename(child), (const void *)names->at, names->count,
                                          sizeof *names->at, compare_names))
                return bare(SC_MISSING);
            return child == real ? NULL : bare(SC_UNRECORDED);
        }
        file = sc_map_get(&tree->files, parent);
        if (file && file->is.kind == SC_MISSING)
            return file;
    }
    return bare(SC_UNRECORDED);
}

static void log_file(sc_tree *tree, const char *path, const sc_file *file)
{
    if (tree->log && (file->is.kind != SC_UNRECORDED || !sc_map_get(&tree->log->files, path)))
        sc_map_set(tree->log->arena, &tree->log->files, path, file);
}

const sc_file *sc_open(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_file *file = tree->root ? open_on_disk(arena, tree, path) : find_in_memory(arena, tree, path);
    file = file ? file : bare(SC_UNRECORDED);
    log_file(tree, path, file);
    return file;
}

/* SC_MISSING, SC_DIRECTORY or SC_UNRECORDED, for any other file. */
static sc_kind rough_kind(sc_arena *arena, sc_tree *tree, const char *path)
{
    if (!tree->root) {
        const sc_file *file = find_in_memory(arena, tree, path);
        if (file && file->is.kind <= SC_DANGLING)
            return SC_MISSING;
        return file && file->is.kind == SC_DIRECTORY ? SC_DIRECTORY : SC_UNRECORDED;
    }
    path_state seen = state_of(arena, tree, path, false);
    sc_kind kind = S_ISDIR(seen.mode) ? SC_DIRECTORY : SC_UNRECORDED;
    if (tree->log)
        log_file(tree, path, seen.error ? unopenable(arena, tree, path, seen) : bare(kind));
    return seen.error ? SC_MISSING : kind;
}

bool sc_exists(sc_arena *arena, sc_tree *tree, const char *path)
{
    return rough_kind(arena, tree, path) != SC_MISSING;
}

bool sc_is_directory(sc_arena *arena, sc_tree *tree, const char *path)
{
    return rough_kind(arena, tree, path) == SC_DIRECTORY;
}

bool sc_is_link(sc_arena *arena, sc_place place)
{
    return place.tree->root && link_target(arena, place.tree, place.path);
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

sc_strings sc_list(sc_arena *arena, sc_tree *tree, const char *directory)
{
    sc_strings names = {0};
    if (!tree->root) {
        const sc_strings *listed = sc_map_get(&tree->listings, sc_real_path(arena, tree, directory));
        if (listed)
            SC_EACH (name, *listed)
                SC_PUSH(arena, names, *name);
        return names;
    }
    sc_directory entries = {0};
    if (!sc_is_directory(arena, tree, directory) || sc_read_directory(arena, tree, directory, &entries) != 0)
        return names;
    SC_EACH (found, entries)
        SC_PUSH(arena, names, found->name);
    sc_sort(names);
    if (tree->log)
        sc_map_set(arena, &tree->log->listings, directory, sc_copy(arena, &names, sizeof names));
    return names;
}

sc_strings sc_expand(sc_arena *arena, sc_tree *tree, const char *directory, const char *pattern)
{
    sc_strings parts = sc_words(arena, pattern, "/"), paths = {0}, found = {0};
    SC_PUSH(arena, paths, pattern[0] == '/' ? "/" : directory);
    SC_EACH (part, parts) {
        sc_strings longer = {0};
        bool literal = !strpbrk(*part, "*?[");
        SC_EACH (path, paths) {
            sc_strings names = literal ? (sc_strings){part, 1, 1} : sc_list(arena, tree, *path);
            SC_EACH (name, names)
                if (literal || sc_glob(*part, *name))
                    SC_PUSH(arena, longer, sc_path(arena, *path, *name));
        }
        paths = longer;
    }
    SC_EACH (path, paths)
        if (sc_exists(arena, tree, *path))
            SC_PUSH(arena, found, *path);
    return found;
}

const char *sc_real_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    const char *real = path;
    if (tree->root) {
        sc_node_path found = tree->layers ? sc_layers_find(arena, tree->layers, path) : (sc_node_path){0};
        real = found.node ? found.real_path : path;
        int error = tree->layers ? found.error : sc_resolve_in_root(arena, tree->root, path, &real);
        if (!error && tree->log)
            sc_map_set(arena, &tree->log->real_paths, path, real);
        return real;
    }
    real = sc_map_get(&tree->aliases, path);
    if (real)
        return real;
    if (sc_map_get(&tree->files, path))
        return path;
    path = sc_normalize(arena, path);
    real = sc_map_get(&tree->aliases, path);
    if (real)
        return real;
    const char *parent = sc_map_get(&tree->aliases, sc_dirname(arena, path));
    return parent ? sc_path(arena, parent, sc_basename(path)) : path;
}

const char *sc_tidy_path(sc_arena *arena, sc_place place)
{
    if (!strstr(place.path, "/."))
        return place.path;
    /* After a link to a directory, ".." does not undo the step before it. */
    const char *plain = sc_normalize(arena, place.path);
    const sc_file *file = sc_open(arena, place.tree, place.path);
    if (file->is.dso && file == sc_open(arena, place.tree, plain))
        return plain;
    const char *real = sc_real_path(arena, place.tree, place.path);
    return sc_equal(sc_real_path(arena, place.tree, plain), real) ? plain : real;
}

char *sc_read_text(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_bytes bytes = sc_bytes_in_layers(arena, tree, path);
    const char *where = sc_disk_path(arena, tree, path);
    if (bytes.size > SC_MAX_TEXT_SIZE ||
        (where && sc_file_read(arena, where, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &bytes, NULL) == EFBIG))
        sc_fail(arena, "a text file is larger than 256 MiB");
    if (!tree->root)
        bytes = sc_bytes_of(arena, sc_open(arena, tree, path));
    return bytes.data ? (char *)sc_decode_text(arena, bytes).data : NULL;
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

sc_bytes sc_bytes_of(sc_arena *arena, const sc_file *file)
{
    return file->is.bytes.data || !file->backing.size ? file->is.bytes
                                                      : sc_backing_read(arena, &file->backing);
}

sc_contents sc_contents_of(sc_arena *arena, const sc_file *file)
{
    sc_contents is = file->is;
    is.bytes = sc_bytes_of(arena, file);
    return is;
}

typedef struct looking {
    const sc_file *file;
    sc_look *look;
    void *context;
} looking;

static void take_look(sc_arena *scratch, void *context)
{
    const looking *job = context;
    job->look(scratch, sc_bytes_of(scratch, job->file), job->context);
}

void sc_look_into(sc_arena *arena, const sc_file *file, sc_look *work, void *context)
{
    sc_with_scratch(arena, take_look, &(looking){file, work, context});
}

/* The text becomes NULL if it is found. */
static void look_for(sc_arena *scratch, sc_bytes bytes, void *context)
{
    (void)scratch;
    const char **text = (const char **)context;
    *text = sc_holds(bytes, *text) ? NULL : *text;
}

bool sc_file_holds(sc_arena *arena, const sc_file *file, const char *text)
{
    if (sc_contains(file->known_texts, text))
        return true;
    sc_look_into(arena, file, look_for, (void *)&text);
    return !text;
}
