#include "commands/inventory.h"

#include "base/limits.h"
#include "base/parallel.h"
#include "format/file_names.h"
#include "fs/wheel.h"
#include "target/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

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
        if (type == DT_DIR ? sc_equal(entry->name, "__pycache__") : sc_is_named_as_data(entry->name))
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

void sc_take_wheel(symcheck_report *report, const char *name, sc_bytes bytes, sc_items *items)
{
    sc_arena *arena = report->arena;
    sc_wheel wheel = sc_wheel_read(arena, sc_normalize(arena, sc_absolute(arena, name)), bytes);
    if (wheel.problem)
        sc_report_bad_input(report, name, wheel.problem);
    SC_EACH (stray, wheel.stray_names) {
        sc_finding *finding = sc_report_add(report, SC_PACKAGE_DAMAGED, SYMCHECK_ERROR, name,
                                            "%s has a member whose path leads out of it: %s", name, *stray);
        finding->shown.cause = "no build tool writes such a path; the member was left alone";
        finding->shown.fix = "do not install this wheel";
    }
    SC_EACH (path, wheel.files) {
        const char *within =
            sc_starts(*path, wheel.site.path) ? *path + strlen(wheel.site.path) + 1 : sc_basename(*path);
        SC_PUSH(arena, *items, {{wheel.site.tree, *path}, sc_path(arena, name, within), .site = wheel.site});
    }
}

static void find_siblings(sc_arena *arena, sc_item *first, const sc_item *end)
{
    sc_map packages = {0}, listed = {0};
    for (sc_item *item = first; item < end; item++) {
        if (!item->site.tree || !sc_starts(item->place.path, item->site.path) ||
            !sc_is_library_name(item->name) || strstr(item->place.path, "/stubs/"))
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
