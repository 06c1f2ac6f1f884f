#include "commands/inventory.h"

#include "base/limits.h"
#include "base/parallel.h"
#include "format/zip.h"
#include "target/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Opening a file costs more than checking it, and these are nine in ten. */
static bool is_named_as_text(const char *name)
{
    static const char *const suffixes[] = {"py",  "pyc", "pyi",  "h",   "hpp",  "cuh",   "c",   "cc",
                                           "cpp", "cu",  "inl",  "txt", "json", "md",    "rst", "html",
                                           "js",  "css", "yaml", "yml", "toml", "cmake", "pxd", "pyx",
                                           "png", "svg", "gz",   "mo",  "a"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < SC_COUNT(suffixes); i++)
        if (dot[1] == suffixes[i][0] && strcmp(dot + 1, suffixes[i]) == 0)
            return true;
    return false;
}

bool sc_may_be_elf(sc_arena *arena, sc_place place)
{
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

static int by_name(const void *a, const void *b)
{
    return strcmp(((const sc_item *)a)->name, ((const sc_item *)b)->name);
}

typedef struct folder {
    sc_item item;
    int error;
    sc_items files, folders;
} folder;

static unsigned char type_of(sc_arena *arena, const char *directory, const sc_directory_entry *entry)
{
    struct stat status;
    return entry->type == DT_UNKNOWN && lstat(sc_path(arena, directory, entry->name), &status) == 0
               ? (unsigned char)IFTODT(status.st_mode)
               : entry->type;
}

static void read_folder(sc_arena *arena, void *folders, size_t index)
{
    folder *self = (folder *)folders + index;
    sc_item directory = self->item;
    sc_directory entries = {0};
    const char *where = sc_disk_path(arena, directory.place.tree, directory.place.path);
    self->error = where ? sc_directory_read(arena, where, &entries) : ENOENT;
    /* `pip install --target` makes a site of any name. */
    if (!directory.site.tree && sc_ends(directory.place.path, "-packages"))
        directory.site = directory.place;
    SC_EACH (entry, entries)
        if (!directory.site.tree && sc_ends(entry->name, ".dist-info"))
            directory.site = directory.place;
    SC_EACH (entry, entries) {
        unsigned char type = type_of(arena, where, entry);
        if (type == DT_DIR ? sc_equal(entry->name, "__pycache__") : is_named_as_text(entry->name))
            continue;
        sc_item item = {{directory.place.tree, sc_path(arena, directory.place.path, entry->name)},
                        sc_path(arena, directory.name, entry->name),
                        directory.site,
                        NULL,
                        type == DT_LNK};
        /* A link to a directory is not followed: it leads in a circle, or out of the tree. */
        if (type == DT_DIR)
            SC_PUSH(arena, self->folders, item);
        else if (type == DT_REG || (type == DT_LNK && sc_is_library_name(entry->name) &&
                                    !sc_is_directory(arena, item.place.tree, item.place.path)))
            SC_PUSH(arena, self->files, item);
    }
}

/* One level at a time, so that its directories are read on all cores. */
static void walk(symcheck_report *report, sc_item top, sc_items *items)
{
    sc_arena *arena = report->arena;
    SC_VEC(folder) level = {0};
    SC_PUSH(arena, level, {.item = top});
    for (unsigned depth = 0; level.count; depth++) {
        if (depth > SC_MAX_DIRECTORY_DEPTH)
            sc_fail(arena, "directories are nested more than 256 deep");
        sc_parallel(arena, level.count, read_folder, level.at);
        __typeof__(level) next = {0};
        SC_EACH (read, level) {
            SC_EACH (item, read->files)
                SC_PUSH(arena, *items, *item);
            SC_EACH (item, read->folders)
                SC_PUSH(arena, next, {.item = *item});
            if (!read->error)
                continue;
            sc_finding *finding = sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_WARNING, read->item.name,
                                                "%s was not scanned", read->item.name);
            finding->shown.cause = sc_error_text(arena, read->error);
            finding->shown.fix = "give this user permission to read it";
        }
        level = next;
    }
}

/* For a file that is no link itself. `directories` remembers the real path of each. */
static const char *real_path_of(sc_arena *arena, sc_map *directories, sc_place place)
{
    const char *directory = sc_dirname(arena, place.path);
    if (!sc_map_get(directories, directory))
        sc_map_set(arena, directories, directory, sc_real_path(arena, place.tree, directory));
    return sc_path(arena, sc_map_get(directories, directory), sc_basename(place.path));
}

/* A link stands for its file only where the scan would not reach that otherwise, as in a link farm. */
static void drop_second_names(sc_arena *arena, sc_items *items, size_t first)
{
    sc_map reached = {0}, directories = {0};
    size_t kept = first;
    for (size_t i = first; i < items->count; i++)
        if (!items->at[i].is_link && sc_is_library_name(items->at[i].name))
            sc_map_add(arena, &reached, real_path_of(arena, &directories, items->at[i].place), items);
    for (size_t i = first; i < items->count; i++) {
        sc_item item = items->at[i];
        if (!item.is_link || !sc_exists(arena, item.place.tree, item.place.path) ||
            sc_map_add(arena, &reached, sc_real_path(arena, item.place.tree, item.place.path), items))
            items->at[kept++] = item;
    }
    items->count = kept;
}

typedef struct unpacking {
    sc_zip zip;
    sc_contents *contents; /* beside its members */
} unpacking;

static void unpack_member(sc_arena *arena, void *context, size_t index)
{
    const unpacking *job = context;
    const sc_zip_member *member = &job->zip.at[index];
    if (!sc_is_library_name(member->name) &&
        (is_named_as_text(member->name) || !sc_zip_member_begins(arena, member, ELFMAG)))
        return;
    sc_bytes bytes = sc_zip_unpack(arena, member);
    job->contents[index] =
        bytes.data ? sc_identify(arena, bytes)
                   : (sc_contents){.kind = SC_DAMAGED, .detail = "it cannot be unpacked from the wheel"};
}

/* Where pip puts it, below the site; NULL for a path that leads out of the wheel. */
static const char *installed_path(sc_arena *arena, const char *name)
{
    name = sc_normalize(arena, name);
    if (name[0] == '/' || sc_starts(name, "../") || sc_equal(name, ".."))
        return NULL;
    const char *second = strchr(name, '/');
    bool is_data = second && sc_ends(sc_dup_n(arena, name, (size_t)(second - name)), ".data");
    return is_data && (sc_starts(second, "/platlib/") || sc_starts(second, "/purelib/"))
               ? second + strlen("/platlib/")
               : name;
}

static void list_parents(sc_arena *arena, sc_map *listings, const char *root, const char *path)
{
    for (bool is_new = true; is_new && strlen(path) > strlen(root); path = sc_dirname(arena, path)) {
        const char *parent = sc_dirname(arena, path);
        is_new = sc_map_add(arena, listings, parent, SC_NEW(arena, sc_strings));
        sc_strings *names = sc_map_get(listings, parent);
        SC_PUSH(arena, *names, sc_basename(path));
    }
}

void sc_take_wheel(symcheck_report *report, const char *name, sc_bytes bytes, sc_items *items)
{
    sc_arena *arena = report->arena;
    unpacking job = {0};
    const char *problem = sc_zip_read(arena, bytes, &job.zip);
    if (problem) {
        sc_report_bad_input(report, name, problem);
        return;
    }
    job.contents = sc_alloc(arena, job.zip.count, sizeof *job.contents);
    sc_parallel(arena, job.zip.count, unpack_member, &job);
    sc_place site = {sc_tree_in_memory(arena, true), sc_normalize(arena, sc_absolute(arena, name))};
    sc_map listings = {0};
    for (size_t i = 0; i < job.zip.count; i++) {
        const char *within = installed_path(arena, job.zip.at[i].name);
        if (!within) {
            sc_finding *finding =
                sc_report_add(report, SC_PACKAGE_DAMAGED, SYMCHECK_ERROR, name,
                              "%s has a member whose path leads out of it: %s", name, job.zip.at[i].name);
            finding->shown.cause = "no build tool writes such a path; the member was left alone";
            finding->shown.fix = "do not install this wheel";
        }
        if (!within || job.contents[i].kind == SC_MISSING || job.zip.at[i].is_link || sc_equal(within, "."))
            continue;
        const char *path = sc_path(arena, site.path, within);
        sc_tree_put(arena, site.tree, path, job.contents[i]);
        list_parents(arena, &listings, site.path, path);
        SC_PUSH(arena, *items, {{site.tree, path}, sc_path(arena, name, within), .site = site});
    }
    sc_strings directories = sc_map_keys(arena, &listings);
    SC_EACH (directory, directories)
        sc_tree_put_listing(arena, site.tree, *directory,
                            *(const sc_strings *)sc_map_get(&listings, *directory));
}

static void find_siblings(sc_arena *arena, sc_item *first, const sc_item *end)
{
    sc_map packages = {0}, listed = {0};
    for (sc_item *item = first; item < end; item++) {
        if (!item->site.tree || !sc_is_library_name(item->name) || strstr(item->place.path, "/stubs/"))
            continue;
        const char *path = item->place.path, *directory = sc_dirname(arena, path);
        size_t site = strlen(item->site.path) + 1;
        const char *package = sc_dup_n(arena, path, site + strcspn(path + site, "/"));
        sc_map_add(arena, &packages, package, SC_NEW(arena, sc_places));
        sc_places *directories = sc_map_get(&packages, package);
        if (sc_map_add(arena, &listed, directory, item))
            SC_PUSH(arena, *directories, {item->place.tree, directory});
        item->siblings = directories;
    }
}

void sc_take_inventory(symcheck_report *report, sc_place place, const char *name, sc_items *items)
{
    sc_arena *arena = report->arena;
    const sc_contents *is = &sc_open(arena, place.tree, place.path)->is;
    const char *site = sc_site_above(arena, sc_format(arena, "%s/", place.path));
    sc_item item = {place, name, .site = {site ? place.tree : NULL, site}};
    size_t earlier = items->count;
    if (is->kind == SC_DIRECTORY)
        walk(report, item, items);
    else if (is->kind == SC_ZIP)
        sc_take_wheel(report, name, is->bytes, items);
    else if (sc_begins(is->bytes, ELFMAG))
        SC_PUSH(arena, *items, item);
    else
        sc_report_bad_input(report, name,
                            is->kind < SC_DAMAGED ? sc_format(arena, "it %s", sc_describe(arena, is))
                                                  : "it is not a directory, a wheel or an ELF file")
            ->shown.code = sc_code_name(is->kind == SC_TOO_LARGE ? SC_LIMIT_EXCEEDED : SC_BAD_INPUT);
    if (items->count == earlier)
        return;
    qsort(items->at + earlier, items->count - earlier, sizeof *items->at, by_name);
    drop_second_names(arena, items, earlier);
    find_siblings(arena, items->at + earlier, items->at + items->count);
}
