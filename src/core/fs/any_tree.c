/* What is the same for every kind of tree. */
#include "core/fs/tree_kind.h"

#include <errno.h>

sc_tree *sc_tree_new(sc_arena *arena, sc_tree settings)
{
    sc_tree *tree = SC_COPY(arena, settings);
    sc_share(arena, &tree->arena);
    return tree;
}

bool sc_is_same_place(sc_place a, sc_place b)
{
    return a.tree == b.tree && sc_equal(a.path, b.path);
}

void sc_tree_keep_log(sc_tree *tree, sc_tree_log *log)
{
    tree->log = log;
}

bool sc_tree_keeps_log(const sc_tree *tree)
{
    return tree->log;
}

sc_file *sc_file_of(sc_arena *arena, sc_contents contents)
{
    sc_file *file = SC_CLONE(arena, sc_file, contents);
    sc_share(arena, &file->arena);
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
    return sc_where_link_leads(arena, place);
}

const char *sc_where_link_leads(sc_arena *arena, sc_place place)
{
    const char *target =
        place.tree->kind->link_target ? place.tree->kind->link_target(arena, place.tree, place.path) : NULL;
    return target ? sc_normalize(arena, sc_path(arena, sc_dirname(arena, place.path), target)) : NULL;
}

const char *sc_disk_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->disk_path ? tree->kind->disk_path(arena, tree, path) : NULL;
}

sc_bytes sc_bytes_in_layers(sc_arena *arena, sc_tree *tree, const char *path)
{
    return tree->kind->in_memory ? tree->kind->in_memory(arena, tree, path, NULL) : (sc_bytes){0};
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
        sc_map_set(arena, &tree->log->listings, directory, SC_COPY(arena, names));
    return names;
}

const char *sc_find_in_any_case(sc_arena *arena, sc_place directory, const char *name)
{
    sc_tree *tree = directory.tree;
    const char *key = sc_format(arena, "%u %d %s", (unsigned)tree->visit, tree->log != NULL, directory.path);
    sc_lock(arena, &tree->arena);
    sc_map *by_lower_case = sc_map_get(&tree->spellings, key);
    sc_unlock(&tree->arena);
    if (!by_lower_case) {
        sc_strings names = sc_list(arena, tree, directory.path);
        sc_arena *kept = sc_lock(arena, &tree->arena);
        by_lower_case = SC_NEW(kept, sc_map);
        SC_EACH (each, names)
            sc_map_add(kept, by_lower_case, sc_lower_case(kept, *each), sc_dup(kept, *each));
        sc_map_set(kept, &tree->spellings, sc_dup(kept, key), by_lower_case);
        sc_unlock(kept);
    }
    const char *spelt = sc_map_get(by_lower_case, sc_lower_case(arena, name));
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
    sc_strings paths = sc_list_of(arena, pattern[0] == '/' ? "/" : directory), found = {0};
    SC_EACH (part, sc_words(arena, pattern, "/")) {
        sc_strings longer = {0};
        bool literal = !strpbrk(*part, "*?[");
        SC_EACH (path, paths)
            SC_EACH (name, literal ? sc_list_of(arena, *part) : sc_list(arena, tree, *path))
                if (literal || sc_glob(*part, *name))
                    SC_PUSH(arena, longer, sc_path(arena, *path, *name));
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
    if (file->outline.read_whole)
        return file->outline.read_whole(arena, file->outline.context);
    return file->is.bytes.data || !file->backing.size ? file->is.bytes
                                                      : sc_backing_read(arena, &file->backing);
}

sc_contents sc_contents_of(sc_arena *arena, const sc_file *file)
{
    sc_contents is = file->is;
    is.bytes = sc_bytes_of(arena, file);
    return is;
}

sc_bytes sc_constants_of(sc_arena *arena, const sc_file *file)
{
    return file->outline.bytes.data ? file->outline.bytes : sc_bytes_of(arena, file);
}

sc_bytes sc_section_of(sc_arena *arena, const sc_file *file, const char *name)
{
    sc_elf elf;
    const sc_section *section =
        sc_elf_read(arena, sc_constants_of(arena, file), &elf) ? NULL : sc_elf_section(&elf, name);
    return section ? section->bytes : (sc_bytes){0};
}

bool sc_file_holds(sc_arena *arena, const sc_file *file, const char *text)
{
    sc_arena *scratch = sc_scratch(arena);
    bool holds = sc_contains(file->known_texts, text) || sc_holds(sc_constants_of(scratch, file), text);
    sc_arena_release(scratch);
    return holds;
}
