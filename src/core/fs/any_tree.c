/* What is the same for every kind of tree. */
#include "core/base/encoding.h"
#include "core/fs/tree_kind.h"
#include "core/os/parallel.h"

#include <errno.h>

static void release_tree(void *resource)
{
    sc_tree *tree = resource;
    sc_arena_release(&tree->arena);
    pthread_mutex_destroy(&tree->lock);
}

sc_tree *sc_tree_new(sc_arena *arena, sc_tree settings)
{
    sc_tree *tree = sc_copy(arena, &settings, sizeof settings);
    pthread_mutex_init(&tree->lock, NULL);
    sc_defer(arena, release_tree, tree);
    return tree;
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

const sc_file *sc_bare_file(sc_kind kind)
{
    static const sc_file files[] = {[SC_MISSING] = {.is.kind = SC_MISSING},
                                    [SC_UNRECORDED] = {.is.kind = SC_UNRECORDED},
                                    [SC_DIRECTORY] = {.is.kind = SC_DIRECTORY},
                                    [SC_SPECIAL] = {.is.kind = SC_SPECIAL}};
    return &files[kind];
}

const sc_file *sc_unopenable(sc_arena *arena, sc_tree *tree, const char *path, int error)
{
    if (error != ENOENT && error != ENOTDIR && error != ELOOP && error != ENAMETOOLONG)
        return sc_file_of(arena, (sc_contents){SC_UNREADABLE, sc_error_text(arena, error)});
    const char *target = tree->kind->link_target(arena, tree, path);
    if (!target)
        return sc_bare_file(SC_MISSING);
    const char *detail = sc_format(arena, error == ELOOP ? "to %s, in a loop" : "to %s", target);
    return sc_file_of(arena, (sc_contents){SC_DANGLING, detail});
}

void sc_tree_begin_visit(sc_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    tree->visit++;
    pthread_mutex_unlock(&tree->lock);
}

void sc_log_file(sc_tree *tree, const char *path, const sc_file *file)
{
    if (tree->log && (file->is.kind != SC_UNRECORDED || !sc_map_get(&tree->log->files, path)))
        sc_map_set(tree->log->arena, &tree->log->files, path, file);
}

const sc_file *sc_open(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_file *file = tree->kind->open(arena, tree, path);
    sc_log_file(tree, path, file);
    return file;
}

bool sc_exists(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->look(arena, tree, path) != SC_MISSING;
}

bool sc_is_directory(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->look(arena, tree, path) == SC_DIRECTORY;
}

bool sc_is_link(sc_arena *arena, sc_place place)
{
    return place.tree->kind->link_target && place.tree->kind->link_target(arena, place.tree, place.path);
}

const char *sc_where_link_leads(sc_arena *arena, sc_place place)
{
    const char *target =
        sc_is_link(arena, place) ? place.tree->kind->link_target(arena, place.tree, place.path) : NULL;
    return target ? sc_normalize(arena, sc_path(arena, sc_dirname(arena, place.path), target)) : NULL;
}

const char *sc_disk_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->disk_path ? tree->kind->disk_path(arena, tree, path) : NULL;
}

sc_bytes sc_bytes_in_layers(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->in_memory ? tree->kind->in_memory(arena, tree, path, &(bool){0}) : (sc_bytes){0};
}

bool sc_is_left_out(sc_arena *arena, sc_tree *tree, const char *path)
{
    bool is_left_out = false;
    if (tree->kind->in_memory)
        tree->kind->in_memory(arena, tree, path, &is_left_out);
    return is_left_out;
}

const char *sc_real_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->real_path(arena, tree, path);
}

sc_strings sc_list(sc_arena *arena, sc_tree *tree, const char *directory)
{
    sc_strings names = {0};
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

typedef struct spelling {
    sc_tree *tree;
    const char *key;
    sc_strings names;
    sc_map *by_lower_case;
} spelling;

static void keep_spellings(void *context)
{
    spelling *job = context;
    sc_arena *arena = &job->tree->arena;
    job->by_lower_case = SC_NEW(arena, sc_map);
    SC_EACH (name, job->names)
        sc_map_add(arena, job->by_lower_case, sc_lower_case(arena, *name), sc_dup(arena, *name));
    sc_map_set(arena, &job->tree->spellings, sc_dup(arena, job->key), job->by_lower_case);
}

const char *sc_find_in_any_case(sc_arena *arena, sc_place directory, const char *name)
{
    sc_tree *tree = directory.tree;
    pthread_mutex_lock(&tree->lock);
    unsigned visit = (unsigned)tree->visit;
    pthread_mutex_unlock(&tree->lock);
    spelling job = {tree, sc_format(arena, "%u %d %s", visit, tree->log != NULL, directory.path)};
    pthread_mutex_lock(&tree->lock);
    job.by_lower_case = sc_map_get(&tree->spellings, job.key);
    pthread_mutex_unlock(&tree->lock);
    if (!job.by_lower_case) {
        job.names = sc_list(arena, tree, directory.path);
        pthread_mutex_lock(&tree->lock);
        const char *failure = sc_guard(&tree->arena, keep_spellings, &job);
        pthread_mutex_unlock(&tree->lock);
        if (failure)
            sc_fail(arena, failure);
    }
    const char *spelt = sc_map_get(job.by_lower_case, sc_lower_case(arena, name));
    return spelt ? sc_path(arena, directory.path, spelt) : NULL;
}

int sc_read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries)
{
    return tree->kind->read_directory(arena, tree, path, entries);
}

char *sc_read_text(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_bytes bytes = tree->kind->read(arena, tree, path);
    if (!bytes.data)
        return NULL;
    /* A file on disk has come as a copy that ends in NUL, which serves as it is. */
    bool is_plain_copy = tree->root && !sc_has_utf16_mark(bytes) && !sc_begins(bytes, "\xef");
    return (char *)(is_plain_copy ? bytes : sc_decode_text(arena, bytes)).data;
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
