#include "core/loader/library.h"

#include <ctype.h>
#include <dlfcn.h>
#include <link.h>

typedef struct search {
    sc_arena *arena;
    const sc_loader *loader;
    const char *name;
    sc_candidates *all; /* to list every path; NULL to stop at the first that settles it */
    sc_candidate found;
    const sc_file *file;
    bool unrecorded;
} search;

static void try_path(search *seeking, sc_tree *tree, const char *path, sc_rule rule)
{
    const sc_loader *loader = seeking->loader;
    bool is_own = rule != SC_BY_LIBRARY_PATH && rule != SC_BY_CACHE && rule != SC_BY_DEFAULT;
    if (loader->lacks && rule != SC_BY_SEARCH_PATH &&
        loader->lacks(seeking->arena, loader->target, path, is_own))
        return;
    if (seeking->all)
        SC_PUSH(seeking->arena, *seeking->all, {{tree, path}, rule});
    if (seeking->all || seeking->file)
        return;
    const sc_file *file = sc_open(seeking->arena, tree, path);
    seeking->unrecorded |= file->is.kind == SC_UNRECORDED;
    /* The loader goes on past what it cannot open and past other machines' files, and stops at all else. */
    if (file->is.kind <= SC_UNREADABLE || (file->is.machine && file->is.machine != loader->abi->machine))
        return;
    seeking->file = file;
    seeking->found = (sc_candidate){{tree, path}, rule};
}

/* Wine's own copy of a DLL is no evidence of what Windows would have. */
static bool is_wines(sc_arena *arena, const sc_file *file)
{
    enum { MARK_OFFSET = 0x40 };
    return sc_begins(sc_from(sc_bytes_of(arena, file), MARK_OFFSET), "Wine ");
}

static void try_folder(search *seeking, sc_place folder, sc_rule rule)
{
    sc_arena *arena = seeking->arena;
    const char *path = sc_find_in_any_case(arena, folder, seeking->name);
    if (path && !seeking->all && rule == SC_BY_SYSTEM32 && is_wines(arena, sc_open(arena, folder.tree, path)))
        seeking->unrecorded = true;
    else if (path || seeking->all)
        try_path(seeking, folder.tree, path ? path : sc_path(arena, folder.path, seeking->name), rule);
}

static void try_directory(search *seeking, sc_tree *tree, const char *directory, sc_rule rule)
{
    sc_arena *arena = seeking->arena;
    if (seeking->file || !directory)
        return;
    if (sc_is_windows(seeking->loader)) {
        try_folder(seeking, (sc_place){tree, directory}, rule);
        return;
    }
    /* In each directory, glibc first tries the builds for the processor's level, the best first. */
    const char *tuned = sc_path(arena, directory, "glibc-hwcaps");
    if (seeking->loader->hwcaps.count && sc_is_directory(arena, tree, tuned))
        SC_EACH (level, seeking->loader->hwcaps)
            try_path(seeking, tree, sc_format(arena, "%s/%s/%s", tuned, *level, seeking->name), rule);
    try_path(seeking, tree, sc_path(arena, directory, seeking->name), rule);
}

static void try_directories(search *seeking, sc_places directories, sc_rule rule)
{
    SC_EACH (directory, directories)
        try_directory(seeking, directory->tree, directory->path, rule);
}

static bool is_multiarch(sc_arena *arena, const sc_loader *loader)
{
    return sc_is_directory(arena, loader->tree, sc_path(arena, "/usr/lib", loader->abi->triplet)) ||
           sc_is_directory(arena, loader->tree, sc_path(arena, "/lib", loader->abi->triplet));
}

/* The length of $NAME or ${NAME} at `text`, or 0. */
static size_t token_size(const char *text, const char *name)
{
    size_t braced = text[1] == '{', end = 1 + braced + strlen(name);
    if (!sc_starts(text + 1 + braced, name))
        return 0;
    if (braced)
        return text[end] == '}' ? end + 1 : 0;
    return isalnum((unsigned char)text[end]) || text[end] == '_' ? 0 : end;
}

/* What is found through $ORIGIN ships with its owner, so it lies in the owner's tree. */
static sc_place expand(sc_arena *arena, const sc_loader *loader, const sc_library *owner, const char *text)
{
    sc_tree *tree = loader->tree;
    sc_buffer path = {.arena = arena};
    while (*text) {
        size_t size = strcspn(text, "$");
        if (size) {
            sc_append(&path, text, size);
        } else if (owner && (size = token_size(text, "ORIGIN"))) {
            sc_put(&path, owner->origin);
            tree = owner->place.tree;
        } else if ((size = token_size(text, "LIB"))) {
            sc_put(&path, is_multiarch(arena, loader) ? sc_path(arena, "lib", loader->abi->triplet)
                                                      : loader->abi->library_dir);
        } else if ((size = token_size(text, "PLATFORM"))) {
            sc_put(&path, loader->abi->name);
        } else {
            sc_append(&path, text, size = 1);
        }
        text += size;
    }
    return (sc_place){tree, path.size ? sc_path(arena, loader->working_directory, path.data)
                                      : loader->working_directory};
}

static void try_list(search *seeking, const sc_library *owner, const char *list, const char *separators,
                     sc_rule rule)
{
    if (!list || !*list || seeking->file)
        return;
    SC_EACH (directory, sc_split(seeking->arena, list, separators)) {
        sc_place place = expand(seeking->arena, seeking->loader, owner, *directory);
        try_directory(seeking, place.tree, place.path, rule);
    }
}

static sc_strings default_directories(sc_arena *arena, const sc_loader *loader)
{
    bool multiarch = is_multiarch(arena, loader);
    const char *own = multiarch ? sc_path(arena, "lib", loader->abi->triplet) : loader->abi->library_dir;
    /* A glibc that is installed in lib64, as RHEL's is, does not look in lib. Debian's looks in both. */
    if (!multiarch && (sc_exists(arena, loader->tree, sc_format(arena, "/%s/" SC_LIBC, own)) ||
                       sc_exists(arena, loader->tree, sc_format(arena, "/usr/%s/" SC_LIBC, own))))
        return sc_split(arena, sc_format(arena, "/%s:/usr/%s", own, own), ":");
    return sc_split(arena, sc_format(arena, "/%s:/usr/%s:/lib:/usr/lib", own, own), ":");
}

bool sc_is_default_directory(const sc_abi *abi, const char *directory)
{
    const char *name = sc_after(directory, "/usr/") ?: sc_after(directory, "/");
    return sc_equal(name, "lib") || sc_equal(name, abi->library_dir) ||
           sc_equal(sc_after(name, "lib/"), abi->triplet);
}

sc_strings sc_system_directories(sc_arena *arena, const sc_loader *loader)
{
    if (sc_is_windows(loader))
        return (sc_strings){0};
    sc_strings directories = default_directories(arena, loader);
    SC_EACH (directory,
             sc_split(arena, sc_equal(loader->library_path, "") ? NULL : loader->library_path, ":;"))
        sc_add_once(arena, &directories, expand(arena, loader, NULL, *directory).path);
    return directories;
}

/* A library that is loaded already is not searched for. */
static void try_resident(search *seeking)
{
    struct link_map *map;
    void *handle = dlopen(seeking->name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return;
    /* The host holds the library too, so its name outlives this handle. */
    const char *path = dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : "";
    dlclose(handle);
    if (*path)
        try_path(seeking, seeking->loader->tree, sc_dup(seeking->arena, path), SC_BY_RESIDENCE);
}

/* -z nodefaultlib also passes over the cache's entries that lie in the default directories. */
static void try_system(search *seeking, bool skip_defaults)
{
    const sc_loader *loader = seeking->loader;
    const char *cached =
        seeking->file ? NULL : sc_ldcache_find(&loader->cache, seeking->name, loader->abi, loader->hwcaps);
    if (cached &&
        !(skip_defaults && (sc_starts(cached, "/lib/") || sc_starts(cached, "/usr/lib/") ||
                            sc_is_default_directory(loader->abi, sc_dirname(seeking->arena, cached)))))
        try_path(seeking, loader->tree, cached, SC_BY_CACHE);
    if (skip_defaults || seeking->file)
        return;
    SC_EACH (directory, default_directories(seeking->arena, loader))
        try_directory(seeking, loader->tree, *directory, SC_BY_DEFAULT);
}

/* DT_RPATH reaches down to grandchildren, and a program's reaches every dlopen, unless the needer has
 * DT_RUNPATH. Returns the program. */
static const sc_library *try_rpaths(search *seeking, const sc_library *needer)
{
    bool applies = !needer || !needer->dso->runpath;
    for (const sc_library *owner = needer; owner; owner = owner->parent) {
        if (applies)
            try_list(seeking, owner, owner->dso->rpath, ":", SC_BY_RPATH);
        if (owner->dso->is_program)
            return owner;
    }
    const sc_library *program = seeking->loader->program;
    if (program && applies)
        try_list(seeking, program, program->dso->rpath, ":", SC_BY_RPATH);
    return program;
}

static sc_place loaded_by_path(const search *seeking)
{
    const sc_loader *loader = seeking->loader;
    bool asks = loader->hooks && !seeking->file;
    return asks ? loader->hooks->loaded_by_path(loader->setup, seeking->arena, seeking->name) : (sc_place){0};
}

/* Python 3.8 and later load with LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and _DLL_LOAD_DIR, which leave PATH out.
 * The first folder is that of the DLL that was asked for, however far down the needer is. */
static void run_on_windows(search *seeking, const sc_library *needer)
{
    sc_arena *arena = seeking->arena;
    const sc_loader *loader = seeking->loader;
    const sc_library *first = needer;
    while (first && first->parent)
        first = first->parent;
    bool is_start = first && first->dso->is_program;
    const sc_library *program = is_start ? first : loader->program;
    if (first && !is_start)
        try_directory(seeking, first->place.tree, first->origin, SC_BY_OWN_FOLDER);
    if (program)
        try_directory(seeking, program->place.tree, program->origin, SC_BY_PROGRAM_FOLDER);
    try_directories(seeking, loader->library_directories, SC_BY_SEARCH_PATH);
    try_directories(seeking, loader->package_directories, SC_BY_PACKAGE);
    sc_place added = needer && !is_start ? loaded_by_path(seeking) : (sc_place){0};
    if (added.path)
        try_directory(seeking, added.tree, sc_dirname(arena, added.path), SC_BY_PACKAGE);
    try_directory(seeking, loader->tree, loader->system32, SC_BY_SYSTEM32);
    if (needer && !is_start && !loader->searches_path)
        return;
    if (loader->system32)
        try_directory(seeking, loader->tree, sc_dirname(arena, loader->system32), SC_BY_SYSTEM32);
    if (is_start)
        try_directory(seeking, loader->tree, loader->working_directory, SC_BY_WORKING_FOLDER);
    SC_EACH (folder, loader->path_folders)
        try_directory(seeking, loader->tree, *folder, SC_BY_PATH_VARIABLE);
}

static void run(search *seeking, const sc_library *needer)
{
    const sc_loader *loader = seeking->loader;
    if (sc_is_windows(loader)) {
        seeking->name =
            strchr(seeking->name, '.') ? seeking->name : sc_format(seeking->arena, "%s.dll", seeking->name);
        if (*seeking->name == '/')
            try_path(seeking, loader->tree, seeking->name, SC_BY_PATH);
        else
            run_on_windows(seeking, needer);
        return;
    }
    if (strchr(seeking->name, '/')) {
        sc_place place = expand(seeking->arena, loader, needer, seeking->name);
        try_path(seeking, place.tree, place.path, SC_BY_PATH);
        return;
    }
    if (loader->this_process && !loader->restarted)
        try_resident(seeking);
    const sc_library *program = try_rpaths(seeking, needer);
    try_list(seeking, program, loader->library_path, ":;", SC_BY_LIBRARY_PATH);
    try_directories(seeking, loader->library_directories, SC_BY_SEARCH_PATH);
    /* DT_RUNPATH comes after LD_LIBRARY_PATH, and serves only its owner's own needs. */
    if (needer)
        try_list(seeking, needer, needer->dso->runpath, ":", SC_BY_RUNPATH);
    try_directories(seeking, loader->package_directories, SC_BY_PACKAGE);
    try_system(seeking, needer && needer->dso->skips_default_directories);
    sc_place loaded = needer ? loaded_by_path(seeking) : (sc_place){0};
    if (loaded.path)
        try_path(seeking, loaded.tree, loaded.path, SC_BY_PACKAGE);
}

sc_candidates sc_candidates_for(sc_arena *arena, const sc_loader *loader, const sc_library *needer,
                                const char *name)
{
    sc_candidates all = {0};
    run(&(search){.arena = arena, .loader = loader, .name = name, .all = &all}, needer);
    return all;
}

const sc_file *sc_locate(sc_arena *arena, const sc_loader *loader, const sc_library *needer, const char *name,
                         sc_candidate *found)
{
    search seeking = {.arena = arena, .loader = loader, .name = name};
    run(&seeking, needer);
    *found = seeking.found;
    return !seeking.file && seeking.unrecorded ? sc_file_of(arena, (sc_contents){.kind = SC_UNRECORDED})
                                               : seeking.file;
}
