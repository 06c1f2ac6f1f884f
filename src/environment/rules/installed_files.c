#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "core/os/parallel.h"

#include <errno.h>

typedef struct claim {
    const sc_package *package;
    const char *digest;
} claim;

typedef struct installed {
    const char *name;
    sc_place place;
    uint64_t size; /* by its record */
    SC_VEC(claim) claims;
    int error;
    char digest[SC_DIGEST_SIZE + 2];
} installed;
typedef SC_VEC(installed *) installed_files;

static void hash_file(sc_arena *arena, void *files, size_t index)
{
    installed *file = ((installed **)files)[index];
    file->error = sc_hash_file(arena, file->place, file->digest);
}

static void add_claims(symcheck_report *report, sc_tree *tree, const sc_package *package, sc_map *by_path,
                       installed_files *files)
{
    sc_arena *arena = report->arena;
    char *text = sc_read_metadata(arena, package, "RECORD");
    if (!text || sc_is_from_conda(arena, package)) {
        sc_report_add(report, text ? &sc_cause_installed_by_conda : &sc_cause_no_record, SC_HARMLESS,
                      package->name, NULL);
        return;
    }
    SC_EACH (row, sc_record_parse(arena, text)) {
        const char *path = sc_path(arena, package->site, row->path);
        /* Installers rewrite scripts, which lie outside the site. */
        if (!row->digest || row->path[0] == '/' || sc_starts(row->path, "../") ||
            sc_is_left_out(arena, tree, path))
            continue;
        installed *file = SC_MAP_ENTRY(arena, by_path, path, installed);
        if (!file->name) {
            *file = (installed){row->path, {tree, path}, row->size};
            SC_PUSH(arena, *files, file);
        }
        SC_PUSH(arena, file->claims, {package, row->digest});
    }
}

static int largest_first(const void *left, const void *right)
{
    const installed *a = *(installed *const *)left, *b = *(installed *const *)right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size) : strcmp(a->name, b->name);
}

static bool is_as_claimed(const installed *file, const claim *by)
{
    return !file->error && (!*by->digest || sc_starts(by->digest, file->digest));
}

static const claim *claim_of(const installed *file, const sc_package *package)
{
    SC_EACH (by, file->claims)
        if (package ? by->package == package : is_as_claimed(file, by))
            return by;
    return NULL;
}

static void report_damage(symcheck_report *report, const sc_package *package, installed_files files,
                          const sc_map *judged)
{
    sc_arena *arena = report->arena;
    sc_strings paths = {0}, states = {0};
    SC_EACH (at, files) {
        const installed *file = *at;
        if (!claim_of(file, package) || claim_of(file, NULL) || sc_map_get(judged, file->place.path))
            continue;
        const char *state =
            file->error ? sc_format(arena, "cannot be read (%s)", sc_file_error_text(arena, file->error))
                        : "differs";
        SC_PUSH(arena, paths, file->name);
        SC_PUSH(arena, states,
                sc_format(arena, "%s %s", file->name, file->error == ENOENT ? "is missing" : state));
    }
    sc_sort(states);
    if (paths.count)
        sc_report_add(report, &sc_cause_files_changed, SC_FAILS, package->name,
                      SC_FACTS(SC_PACKAGE_FACTS(package), {"paths", .list = paths},
                               {"_states", .list = states}, {"command", sc_restore_command(arena, package)}));
}

static void report_overlap(symcheck_report *report, const sc_package *const rivals[2], installed_files files)
{
    sc_arena *arena = report->arena;
    sc_strings won[2] = {{0}, {0}}, paths = {0};
    SC_EACH (file, files) {
        const claim *first = claim_of(*file, rivals[0]), *second = claim_of(*file, rivals[1]);
        if (!first || !second || is_as_claimed(*file, first) == is_as_claimed(*file, second))
            continue;
        size_t side = is_as_claimed(*file, second);
        SC_PUSH(arena, won[side], sc_format(arena, "%s is from %s", (*file)->name, rivals[side]->name));
        SC_PUSH(arena, paths, (*file)->name);
    }
    if (!paths.count)
        return;
    sc_sort(won[0]);
    sc_sort(won[1]);
    bool is_mix = won[0].count && won[1].count;
    size_t leader = won[1].count >= won[0].count;
    sc_strings names = sc_dup_all(arena, SC_STRINGS(rivals[0]->name, rivals[1]->name));
    sc_report_add(report, is_mix ? &sc_cause_files_of_two_wheels_mixed : &sc_cause_one_wheel_won_throughout,
                  is_mix ? SC_FAILS : SC_HARMLESS, rivals[leader]->name,
                  SC_FACTS({"packages", .list = names}, {"paths", .list = paths}, {"_first", .list = won[0]},
                           {"_second", .list = won[1]},
                           {"_counts", sc_format(arena, "%zu from the first, %zu from the second",
                                                 won[0].count, won[1].count)},
                           {"command", sc_restore_command(arena, rivals[is_mix ? leader : !leader])}));
}

size_t sc_check_records(symcheck_report *report, sc_tree *tree, sc_packages packages, const sc_map *judged)
{
    sc_map by_path = {0};
    installed_files files = {0};
    SC_EACH (package, packages)
        add_claims(report, tree, package, &by_path, &files);
    /* A few files are most of the bytes, so they must not be left for last. */
    SC_SORT(files, largest_first);
    sc_parallel(report->arena, files.count, hash_file, (void *)files.at);
    SC_EACH (package, packages) {
        report_damage(report, package, files, judged);
        for (const sc_package *rival = package + 1; rival < packages.at + packages.count; rival++)
            report_overlap(report, (const sc_package *const[]){package, rival}, files);
    }
    return files.count;
}
