#include "sources/select.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"
#include "core/os/parallel.h"
#include "sources/archive/wheel.h"

#include <dirent.h>

static int by_name(const void *a, const void *b)
{
    return strcmp(((const sc_item *)a)->name, ((const sc_item *)b)->name);
}

typedef struct folder {
    sc_item item;
    const char *real_path;
    int error;
    bool is_conda_prefix;
    sc_items files, folders; /* a folder may be a link to one */
    sc_map *sources;
} folder;

static unsigned char type_of(sc_arena *arena, const char *directory, const sc_directory_entry *entry)
{
    struct stat status;
    return entry->type == DT_UNKNOWN && directory &&
                   lstat(sc_path(arena, directory, entry->name), &status) == 0
               ? (unsigned char)IFTODT(status.st_mode)
               : entry->type;
}

static void read_folder(sc_arena *arena, void *folders, size_t index)
{
    folder *self = (folder *)folders + index;
    sc_item directory = self->item;
    sc_directory entries = {0};
    const char *where = sc_disk_path(arena, directory.place.tree, directory.place.path);
    self->error = sc_read_directory(arena, directory.place.tree, directory.place.path, &entries);
    self->sources = SC_NEW(arena, sc_map);
    size_t records = 0;
    SC_EACH (entry, entries) {
        records += sc_ends(entry->name, ".dist-info");
        self->is_conda_prefix |= sc_equal(entry->name, "conda-meta");
    }
    /* `pip install --target` makes a site of any name. But a toolkit that was unpacked from wheels may keep
     * only their records together, for the licences. */
    if (!directory.site.tree &&
        (sc_ends(directory.place.path, "-packages") || (records && records < entries.count)))
        directory.site = directory.place;
    self->item = directory;
    SC_EACH (entry, entries) {
        unsigned char type = type_of(arena, where, entry);
        if (type == DT_REG && sc_ends(entry->name, ".py"))
            sc_map_add(arena, self->sources, entry->name, self);
        bool is_data = type == DT_DIR ? sc_equal(entry->name, "__pycache__") ||
                                            (directory.site.tree && sc_ends(entry->name, ".dist-info"))
                                      : entry->is_plain_data || sc_is_named_as_data(entry->name);
        if ((is_data && !entry->is_denied_source) || (entry->is_closed && !directory.site.tree))
            continue;
        sc_item item = {{directory.place.tree, sc_path(arena, directory.place.path, entry->name)},
                        sc_path(arena, directory.name, entry->name),
                        directory.site,
                        type == DT_LNK};
        if (type == DT_DIR || (type == DT_LNK && sc_is_directory(arena, item.place.tree, item.place.path)))
            SC_PUSH(arena, self->folders, item);
        else if (type == DT_REG || (type == DT_LNK && sc_is_named_as_module(entry->name)))
            SC_PUSH(arena, self->files, item);
    }
}

/* A link is followed unless it leads into what is being scanned, or above it, which would be a circle.
 * `roots` are the real paths of the directories that were taken whole. */
static bool leads_somewhere_new(sc_arena *arena, const char *real, sc_strings *roots)
{
    SC_EACH (root, *roots)
        if (sc_equal(real, *root) || sc_path_below(real, *root) || sc_path_below(*root, real))
            return false;
    SC_PUSH(arena, *roots, real);
    return true;
}

static bool is_installer_cache(symcheck_report *report, const folder *parent, const sc_item *item)
{
    bool is_cache = sc_glob("*/uv/archive-v[0-9]", item->place.path) ||
                    (parent->is_conda_prefix && sc_ends(item->place.path, "/pkgs"));
    if (is_cache)
        sc_report_add(report, &sc_cause_installer_cache, SC_HARMLESS, item->name,
                      SC_FACTS({"files", .list = sc_list_of(report->arena, item->name)}))
            ->origin = "";
    return is_cache;
}

/* One level at a time, so that its directories are read on all cores. Returns the files by name. `reached`
 * gains the real paths of the modules among them that are no links; without it, only sites are looked for. */
static sc_items walk(symcheck_report *report, sc_item top, sc_selection *selection, sc_map *reached)
{
    sc_arena *arena = report->arena;
    sc_strings roots = sc_list_of(arena, sc_real_path(arena, top.place.tree, top.place.path));
    sc_items files = {0};
    SC_VEC(folder) level = {0};
    SC_PUSH(arena, level, {top, roots.at[0]});
    for (unsigned depth = 0; level.count; depth++) {
        if (depth > SC_MAX_DIRECTORY_DEPTH)
            sc_fail(arena, "directories are nested more than 256 deep");
        sc_parallel(arena, level.count, read_folder, level.at);
        __typeof__(level) next = {0};
        SC_EACH (read, level) {
            bool is_site = sc_equal(read->item.site.path, read->item.place.path);
            if (is_site)
                SC_PUSH(arena, selection->sites, read->item);
            if (read->is_conda_prefix)
                SC_PUSH(arena, selection->conda_prefixes, read->item);
            if (is_site && !reached)
                continue;
            if (read->sources->count)
                sc_map_set(arena, &selection->sources, read->item.place.path, read->sources);
            SC_EACH (item, read->files) {
                if (!reached || sc_is_excluded(report, selection->excluded, top.name, item))
                    continue;
                SC_PUSH(arena, files, *item);
                if (!item->is_link && sc_is_named_as_module(item->name))
                    sc_map_add(arena, reached, sc_path(arena, read->real_path, sc_basename(item->name)),
                               item);
            }
            SC_EACH (item, read->folders) {
                const char *real = item->is_link ? sc_real_path(arena, item->place.tree, item->place.path)
                                                 : sc_path(arena, read->real_path, sc_basename(item->name));
                if (!sc_is_excluded(report, selection->excluded, top.name, item) &&
                    !is_installer_cache(report, read, item) &&
                    (!item->is_link || leads_somewhere_new(arena, real, &roots)))
                    SC_PUSH(arena, next, {*item, real});
            }
            if (read->error)
                sc_report_add(report, &sc_cause_directory_unreadable, SC_MAY_FAIL, read->item.name,
                              SC_FACTS({"problem", sc_error_text(arena, read->error)}));
        }
        level = next;
    }
    SC_SORT(files, by_name);
    return files;
}

static void select_wheel(symcheck_report *report, sc_selection *selection, const char *top, const char *name,
                         sc_place file)
{
    sc_arena *arena = report->arena;
    selection->wheels = selection->wheels ? selection->wheels : sc_wheel_sites_new(arena);
    sc_wheel wheel =
        sc_wheel_read(arena, sc_normalize(arena, sc_absolute(arena, name)), file, selection->wheels);
    if (wheel.problem)
        sc_report_bad_input(report, name, wheel.problem);
    if (wheel.stray_names.count)
        sc_report_add(report, &sc_cause_wheel_path_leads_out, SC_FAILS, name,
                      SC_FACTS({"members", .list = wheel.stray_names}));
    SC_EACH (member, wheel.archives)
        sc_report_add(report, &sc_cause_archive_in_zip, SC_MAY_FAIL, sc_path(arena, name, *member),
                      SC_FACTS({"path", name}));
    SC_EACH (path, wheel.files) {
        const char *within = sc_path_below(*path, wheel.site.path);
        sc_item item = {{wheel.site.tree, *path},
                        sc_path(arena, name, within ? within : sc_basename(*path)),
                        sc_is_model_package(name) ? (sc_place){0} : wheel.site};
        if (!sc_is_excluded(report, selection->excluded, top, &item))
            SC_PUSH(arena, selection->items, item);
    }
}

/* Those of a package or of the system are its data. */
static void name_archive(symcheck_report *report, const sc_selection *selection, const sc_item *item)
{
    bool is_data =
        item->site.tree ||
        sc_glob_any(SC_STRINGS("/usr/*", "/var/lib/*", "/var/cache/*", "*/lib/python3*"), item->place.path);
    SC_EACH (prefix, selection->conda_prefixes)
        is_data = is_data || sc_path_below(item->place.path, prefix->place.path);
    sc_report_add(report, &sc_cause_archive_not_opened, is_data ? SC_HARMLESS : SC_MAY_FAIL, item->name,
                  SC_FACTS({"files", .list = sc_list_of(report->arena, item->name)}))
        ->origin = is_data ? "data" : "";
}

/* A wheel that the walk meets stands for what it holds. */
static void select_directory(symcheck_report *report, sc_selection *selection, sc_item top)
{
    sc_arena *arena = report->arena;
    sc_items wheels = {0};
    sc_map reached = {0};
    SC_PUSH(arena, selection->directories, top);
    SC_EACH (item, walk(report, top, selection, &reached)) {
        sc_place place = item->place;
        /* A link stands for its file only where the scan would not reach that otherwise, as in a link farm.
         */
        if (item->is_link && sc_exists(arena, place.tree, place.path) &&
            !sc_map_add(arena, &reached, sc_real_path(arena, place.tree, place.path), item))
            continue;
        if ((sc_ends(item->name, ".whl") || sc_is_model_package(item->name)) &&
            sc_open(arena, place.tree, place.path)->is.kind == SC_ZIP)
            SC_PUSH(arena, wheels, *item);
        else if (item->site.tree && sc_ends(item->name, ".whl"))
            continue; /* A package's data: SciPy for Windows ships an empty one. */
        else if (sc_is_named_as_archive(item->name) || sc_ends(item->name, "/oci-layout"))
            name_archive(report, selection, item);
        else
            SC_PUSH(arena, selection->items, *item);
    }
    SC_EACH (wheel, wheels)
        select_wheel(report, selection, top.name, wheel->name, wheel->place);
}

void sc_select_sites(sc_arena *arena, sc_selection *selection, sc_place place)
{
    walk(sc_report_in(arena), (sc_item){place, place.path}, selection, NULL);
}

void sc_select_path(symcheck_report *report, sc_selection *selection, sc_place place, const char *name)
{
    sc_arena *arena = report->arena;
    const sc_contents *is = &sc_open(arena, place.tree, place.path)->is;
    const char *site = sc_site_above(arena, sc_format(arena, "%s/", place.path));
    sc_item item = {place, name, .site = {site ? place.tree : NULL, site}};
    if (is->kind == SC_DIRECTORY) {
        select_directory(report, selection, item);
    } else if (is->kind == SC_ZIP) {
        select_wheel(report, selection, name, name, place);
    } else if (is->kind >= SC_SHARED || is->machine) {
        item.is_named = true;
        SC_PUSH(arena, selection->items, item);
    } else if (is->kind == SC_TOO_LARGE) {
        sc_report_too_large(report, name, sc_format(arena, "it %s", sc_describe(arena, is)));
    } else {
        sc_report_bad_input(report, name,
                            is->kind < SC_OTHER ? sc_format(arena, "it %s", sc_describe(arena, is))
                                                : "it is not a directory, a wheel, a module, an image, a "
                                                  "requirements.txt or a lock file of uv or pip");
    }
}
