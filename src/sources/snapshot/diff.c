/* A snapshot is read as a flat list of traits, such as "packages: torch" with the value "2.9.0". Each has a
 * letter in front for its part of the snapshot, so that they sort with what can change a result first. */
#include "sources/snapshot/snapshot.h"

#include "core/report/writers.h"

#define FILE_TRAIT "Zfile: "

typedef struct machine {
    const char *name;
    sc_map values;   /* by trait; a part's letter alone stands for those that it does not list */
    sc_map listings; /* a directory to its names, as "/a/b/" */
} machine;

typedef struct comparison {
    sc_arena *arena;
    SC_VEC(machine) machines;
    sc_map traits; /* that are compared */
    sc_map texts;  /* each is kept once, since machines are mostly alike */
    sc_map odd;    /* the machines that differ from most */
} comparison;

static const char *intern(comparison *job, const char *text)
{
    if (!sc_map_get(&job->texts, text)) {
        text = sc_dup(job->arena, text);
        sc_map_set(job->arena, &job->texts, text, text);
    }
    return sc_map_get(&job->texts, text);
}

static void keep(comparison *job, sc_map *map, const char *key, const char *value)
{
    sc_map_set(job->arena, map, intern(job, key), intern(job, value));
}

static void add_traits(sc_arena *scratch, comparison *job, const char *trait, const sc_value *value)
{
    if (!value || (value->type == SC_ARRAY && !value->members.count))
        return;
    if (value->type != SC_OBJECT) {
        keep(job, &SC_LAST(job->machines).values, trait, sc_flat_text(scratch, value));
        keep(job, &job->traits, trait, "");
        return;
    }
    SC_EACH (member, value->members)
        if (!sc_equal(member->key, "gpus"))
            add_traits(scratch, job, sc_format(scratch, "%s: %s", trait, member->key), member->value);
}

static void add_parts(sc_arena *scratch, comparison *job, const sc_value *snapshot, bool is_old)
{
    const sc_value *stack = sc_get(snapshot, "stack");
    sc_value *doctor = sc_value_new(scratch, SC_OBJECT);
    sc_strings codes = {0};
    SC_EACH (finding, sc_get_members(snapshot, "findings"))
        sc_add_once(scratch, &codes, sc_get_text(finding->value, "code"));
    sc_set_strings(doctor, "findings", codes);
    const struct {
        const sc_value *parent;
        const char *key;
        bool is_partial; /* so what it does not list is unknown, and not absent */
    } parts[] = {
        {stack, "flavour"},
        {stack, "compiler", is_old},
        {stack, "runtime"},
        {stack, "driver"},
        {sc_get(stack, "driver"), "gpus"},
        {doctor, "findings"},
        {stack, "releases", is_old},
        {stack, "flavours"},
        {stack, "packages", is_old},
        {stack, "libraries"},
        {stack, "system", is_old},
        {stack, "variables"},
        {stack, "environment"},
        {snapshot, "search"},
        {snapshot, "search_variables"},
        {snapshot, "host"},
        {snapshot, "hwcaps"},
    };
    SC_EACH (part, SC_ALL(parts)) {
        const char letter[] = {(char)('A' + (part - parts)), '\0'};
        if (!part->is_partial)
            keep(job, &SC_LAST(job->machines).values, letter, "none");
        add_traits(scratch, job, sc_format(scratch, "%s%s", letter, part->key),
                   sc_get(part->parent, part->key));
    }
}

/* A file is compared only if it is a library on some machine. */
static void add_file(sc_arena *scratch, comparison *job, const char *trait, const sc_value *file)
{
    const char *summary = sc_get_text(file, "kind");
    if (sc_get(file, "object")) {
        sc_members symbols = sc_get_members(sc_get(file, "object"), "symbols");
        uint64_t sum = 0;
        SC_EACH (symbol, symbols)
            sum += sc_hash_bytes(symbol->value->text, strlen(symbol->value->text), 0);
        summary =
            sc_format(scratch, "%s (#%08x)", sc_counted(scratch, symbols.count, "symbol"), (unsigned)sum);
        keep(job, &job->traits, trait, "");
    }
    if (!sc_equal(summary, sc_kind_name(SC_UNRECORDED)))
        keep(job, &SC_LAST(job->machines).values, trait, summary);
}

static void read_machine(symcheck_report *reading, comparison *job, const sc_snapshot_file *file)
{
    sc_arena *scratch = reading->arena;
    const sc_value *snapshot = sc_snapshot_read(reading, file->path);
    if (!snapshot)
        return;
    SC_PUSH(job->arena, job->machines, {file->machine});
    add_parts(scratch, job, snapshot, sc_note_old_format(reading, snapshot, file->machine));
    SC_EACH (each, sc_get_members(snapshot, "files"))
        add_file(scratch, job, sc_format(scratch, FILE_TRAIT "%s", each->key), each->value);
    SC_EACH (directory, sc_get_members(snapshot, "directories"))
        keep(job, &SC_LAST(job->machines).listings, directory->key,
             sc_format(scratch, "/%s/", sc_join(scratch, sc_strings_in(scratch, directory->value), "/")));
}

/* NULL if the snapshot does not say. */
static const char *value_on(sc_arena *scratch, const machine *at, const char *trait)
{
    const char *value = sc_map_get(&at->values, trait), *path = sc_after(trait, FILE_TRAIT);
    if (value || !path)
        return value ? value : sc_map_get(&at->values, (char[]){*trait, '\0'});
    const char *listing = sc_map_get(&at->listings, sc_dirname(scratch, path));
    return listing && !strstr(listing, sc_format(scratch, "/%s/", sc_basename(path))) ? "missing" : NULL;
}

/* One row for each value but the most usual one, which of a pair is the first machine's. */
static void compare(sc_arena *scratch, comparison *job, const char *trait, sc_value *rows, bool is_pair)
{
    const char *usual = NULL;
    sc_map names_by_value = {0};
    SC_EACH (at, job->machines) {
        const char *value = value_on(scratch, at, trait);
        if (!value)
            continue;
        sc_strings *names = SC_MAP_ENTRY(scratch, &names_by_value, value, sc_strings);
        SC_PUSH(scratch, *names, at->name);
        if (!usual || names->count > SC_MAP_LIST(&names_by_value, usual, sc_strings).count)
            usual = value;
    }
    SC_EACH (value, sc_map_keys(scratch, &names_by_value)) {
        if (sc_equal(*value, usual))
            continue;
        sc_strings names = SC_MAP_LIST(&names_by_value, *value, sc_strings);
        sc_value *row = sc_set_new(rows, NULL, SC_OBJECT);
        sc_set_text(row, "what", trait + 1);
        sc_set_text(row, "a", usual);
        sc_set_text(row, "b", *value);
        if (!is_pair)
            sc_set_strings(row, "machines", names);
        SC_EACH (name, names)
            sc_map_add(job->arena, &job->odd, *name, *name);
    }
}

void sc_snapshot_diff(symcheck_report *report, sc_strings paths)
{
    sc_arena *arena = report->arena, *scratch = sc_scratch(arena);
    comparison job = {arena};
    SC_EACH (file, sc_find_snapshots(report, paths)) {
        symcheck_report *reading = sc_report_in(scratch);
        read_machine(reading, &job, file);
        sc_report_adopt_findings(report, reading);
        sc_arena_release(scratch);
    }
    if (!report->bad_input && job.machines.count < 2)
        sc_report_bad_input(report, paths.count ? paths.at[0] : "the diff",
                            "it takes two snapshots, or a directory with several");
    if (report->bad_input)
        return;

    bool is_pair =
        paths.count == 2 && !sc_is_local_directory(paths.at[0]) && !sc_is_local_directory(paths.at[1]);
    sc_value *rows = sc_set_new(report->sections, "differences", SC_ARRAY);
    SC_EACH (trait, sc_map_keys(arena, &job.traits)) {
        compare(scratch, &job, *trait, rows, is_pair);
        sc_arena_release(scratch);
    }
    report->summary = sc_counted(arena, rows->members.count, "difference");
    if (!is_pair)
        report->summary = sc_format(arena, "%s, on %zu of %s", report->summary, job.odd.count,
                                    sc_counted(arena, job.machines.count, "machine"));
}
