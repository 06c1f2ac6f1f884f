#include "sources/snapshot/snapshot.h"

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
    SC_EACH (key, sc_map_keys(job->report->arena, map))
        sc_map_set(job->report->arena, &kept, intern(job, *key), intern(job, sc_map_get(map, *key)));
    return kept;
}

static void read_machine(sc_arena *scratch, comparison *job, const sc_snapshot_file *file)
{
    symcheck_report *reading = sc_report_in(scratch);
    const sc_value *snapshot = sc_snapshot_read(reading, file->path);
    if (snapshot)
        sc_note_old_format(reading, snapshot, file->machine);
    sc_report_adopt_findings(job->report, reading);
    if (!snapshot)
        return;
    machine kept = {file->machine};
    SC_EACH (directory, sc_get_members(snapshot, "directories")) {
        const char *names = sc_join(scratch, sc_strings_in(scratch, directory->value), "/");
        sc_map_set(job->report->arena, &kept.listings, intern(job, directory->key),
                   intern(job, sc_format(scratch, "/%s/", names)));
    }
    SC_EACH (group, sc_traits_of(scratch, snapshot))
        SC_PUSH(job->report->arena, kept.groups, {keep_map(job, &group->values), group->is_complete});
    SC_PUSH(job->report->arena, job->machines, kept);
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
    SC_EACH (value, sc_map_keys(arena, &names_by_value)) {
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
        SC_EACH (key, sc_map_keys(arena, values))
            if (!sc_starts(*key, SC_FILE_TRAIT) || strchr(sc_map_get(values, *key), '#'))
                sc_map_add(arena, &all, *key, *key);
    }
    return sc_map_keys(arena, &all);
}

void sc_snapshot_diff(symcheck_report *report, sc_strings paths)
{
    sc_arena *arena = report->arena;
    comparison job = {report};
    sc_arena *scratch = sc_scratch(arena);
    SC_EACH (file, sc_find_snapshots(report, paths)) {
        read_machine(scratch, &job, file);
        sc_arena_release(scratch);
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
    for (size_t group = 0; group < job.machines.at[0].groups.count; group++)
        SC_EACH (name, traits_in_group(&job, group)) {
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
    report->summary = sc_counted(arena, job.rows->members.count, "difference");
    if (!is_pair)
        report->summary = sc_format(arena, "%s, on %zu of %s", report->summary, odd.count,
                                    sc_counted(arena, job.machines.count, "machine"));
}
