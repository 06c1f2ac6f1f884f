#include "sources/snapshot/snapshot.h"

#include "core/os/parallel.h"
#include "sources/snapshot/traits.h"

#include <string.h>

#define ABSENT "none"

/* What is kept of a snapshot once it has been read. */
typedef struct machine {
    const char *name;
    sc_trait_groups groups;
    sc_map listings; /* directory to its names, as "/a/b/" */
} machine;

typedef struct comparison {
    symcheck_report *report;
    SC_VEC(machine) machines;
    sc_map texts; /* each is kept once, since machines are mostly alike */
    sc_value *rows;

    /* The snapshot at hand. */
    sc_snapshot_file file;
    symcheck_report *reading;
    const sc_value *snapshot;
    sc_trait_groups groups;
    sc_map listings;
} comparison;

static const char *intern(comparison *job, const char *text)
{
    sc_arena *arena = job->report->arena;
    const char *kept = sc_map_get(&job->texts, text);
    if (!kept) {
        kept = sc_dup(arena, text);
        sc_map_set(arena, &job->texts, kept, kept);
    }
    return kept;
}

static sc_map keep_map(comparison *job, const sc_map *map)
{
    sc_map kept = {0};
    sc_strings keys = sc_map_keys(job->report->arena, map);
    SC_EACH (key, keys)
        sc_map_set(job->report->arena, &kept, intern(job, *key), intern(job, sc_map_get(map, *key)));
    return kept;
}

static void keep_machine(void *context)
{
    comparison *job = context;
    sc_report_adopt_findings(job->report, job->reading);
    if (!job->snapshot)
        return;
    machine kept = {job->file.machine, .listings = keep_map(job, &job->listings)};
    SC_EACH (group, job->groups)
        SC_PUSH(job->report->arena, kept.groups, {keep_map(job, &group->values), group->is_complete});
    SC_PUSH(job->report->arena, job->machines, kept);
}

static void read_machine(sc_arena *scratch, void *context)
{
    comparison *job = context;
    job->reading = sc_report_in(scratch);
    job->snapshot = sc_snapshot_read(job->reading, job->file.path);
    job->listings = (sc_map){0};
    if (job->snapshot) {
        sc_note_old_format(job->reading, job->snapshot, job->file.machine);
        job->groups = sc_traits_of(scratch, job->snapshot);
    }
    const sc_value *directories = sc_get(job->snapshot, "directories");
    for (size_t i = 0; directories && i < directories->members.count; i++) {
        const char *path = directories->members.at[i].key;
        sc_map_set(
            scratch, &job->listings, path,
            sc_format(scratch, "/%s/", sc_join(scratch, sc_get_strings(scratch, directories, path), "/")));
    }
    sc_guard_for(scratch, job->report->arena, keep_machine, job);
}

/* One thing in which machines may differ. */
typedef struct trait {
    size_t group;
    const char *what;
    const char *directory, *listed_as; /* for a file */
} trait;

/* NULL if the snapshot does not say. */
static const char *value_on(const machine *at, const trait *asked)
{
    const sc_traits *group = &at->groups.at[asked->group];
    const char *value = sc_map_get(&group->values, asked->what);
    if (value || group->is_complete)
        return value ? value : ABSENT;
    const char *listing = asked->directory ? sc_map_get(&at->listings, asked->directory) : NULL;
    return listing && !strstr(listing, asked->listed_as) ? "missing" : NULL;
}

static sc_value *add_row(const comparison *job, const char *what, const char *a, const char *b)
{
    sc_value *row = sc_set_new(job->rows, NULL, SC_OBJECT);
    sc_set_text(row, "what", what);
    sc_set_text(row, "a", a);
    sc_set_text(row, "b", b);
    return row;
}

static void compare_pair(const comparison *job, const trait *asked)
{
    const char *a = value_on(&job->machines.at[0], asked), *b = value_on(&job->machines.at[1], asked);
    if (a && b && !sc_equal(a, b))
        add_row(job, asked->what, a, b);
}

/* One row for each value but the most usual one, with the machines that have it. */
static void find_odd_ones(const comparison *job, const trait *asked, sc_map *odd)
{
    sc_arena *arena = job->report->arena;
    const char *usual = NULL;
    bool differ = false;
    SC_EACH (at, job->machines) {
        const char *value = value_on(at, asked);
        differ |= usual && value && !sc_equal(usual, value);
        usual = usual ? usual : value;
    }
    sc_map names_by_value = {0};
    for (size_t i = 0; differ && i < job->machines.count; i++) {
        const char *value = value_on(&job->machines.at[i], asked);
        if (!value)
            continue;
        if (!sc_map_get(&names_by_value, value))
            sc_map_set(arena, &names_by_value, value, SC_NEW(arena, sc_strings));
        sc_strings *names = sc_map_get(&names_by_value, value);
        SC_PUSH(arena, *names, job->machines.at[i].name);
        if (names->count > ((const sc_strings *)sc_map_get(&names_by_value, usual))->count)
            usual = value;
    }
    sc_strings values = sc_map_keys(arena, &names_by_value);
    SC_EACH (value, values) {
        if (sc_equal(*value, usual))
            continue;
        const sc_strings *names = sc_map_get(&names_by_value, *value);
        sc_set_strings(add_row(job, asked->what, usual, *value), "machines", *names);
        SC_EACH (name, *names)
            sc_map_add(arena, odd, *name, *name);
    }
}

/* Of the files, only those that are a library on some machine. */
static sc_strings traits_in_group(const comparison *job, size_t group)
{
    sc_arena *arena = job->report->arena;
    sc_map all = {0};
    SC_EACH (at, job->machines) {
        const sc_map *values = &at->groups.at[group].values;
        sc_strings keys = sc_map_keys(arena, values);
        SC_EACH (key, keys)
            if (!sc_starts(*key, SC_FILE_TRAIT) || strchr(sc_map_get(values, *key), '#'))
                sc_map_add(arena, &all, *key, *key);
    }
    return sc_map_keys(arena, &all);
}

void sc_snapshot_diff(symcheck_report *report, sc_strings paths)
{
    sc_arena *arena = report->arena;
    comparison job = {report};
    sc_snapshot_files files = sc_find_snapshots(report, paths);
    SC_EACH (file, files) {
        job.file = *file;
        sc_with_scratch(arena, read_machine, &job);
    }
    if (!report->bad_input && job.machines.count < 2)
        sc_report_bad_input(report, paths.count ? paths.at[0] : "the diff",
                            "it takes two snapshots, or a directory with several");
    if (report->bad_input)
        return;

    bool is_pair =
        paths.count == 2 && !sc_is_local_directory(paths.at[0]) && !sc_is_local_directory(paths.at[1]);
    sc_map odd = {0};
    job.rows = sc_set_new(report->sections, "differences", SC_ARRAY);
    for (size_t group = 0; group < job.machines.at[0].groups.count; group++) {
        sc_strings names = traits_in_group(&job, group);
        SC_EACH (name, names) {
            trait asked = {group, *name};
            if (sc_starts(*name, SC_FILE_TRAIT)) {
                asked.directory = sc_dirname(arena, *name + strlen(SC_FILE_TRAIT));
                asked.listed_as = sc_format(arena, "/%s/", sc_basename(*name));
            }
            if (is_pair)
                compare_pair(&job, &asked);
            else
                find_odd_ones(&job, &asked, &odd);
        }
    }
    report->summary = sc_counted(arena, job.rows->members.count, "difference");
    if (!is_pair)
        report->summary = sc_format(arena, "%s, on %zu of %s", report->summary, odd.count,
                                    sc_counted(arena, job.machines.count, "machine"));
}
