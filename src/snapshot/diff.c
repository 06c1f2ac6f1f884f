#include "snapshot/diff.h"

#include "base/map.h"

#include <symcheck/symcheck.h>

typedef struct comparison {
    sc_arena *arena;
    sc_value *rows;
} comparison;

static const char *text_of(sc_arena *arena, const sc_value *value)
{
    if (!value)
        return "none";
    if (value->text)
        return value->text;
    if (value->type < SC_ARRAY)
        return sc_format(arena, "%lld", (long long)value->number);
    sc_strings parts = {0};
    SC_EACH (member, value->members)
        SC_PUSH(arena, parts, text_of(arena, member->value));
    const char *separator = value->type == SC_ARRAY ? ", " : " ";
    return parts.count ? sc_join(arena, parts, separator) : "none";
}

static void add_difference(const comparison *job, const char *what, const char *before, const char *after)
{
    if (sc_equal(before, after))
        return;
    sc_value *row = sc_set_new(job->rows, NULL, SC_OBJECT);
    sc_set_text(row, "what", what);
    sc_set_text(row, "a", before);
    sc_set_text(row, "b", after);
}

static sc_map index_of(sc_arena *arena, const sc_value *object)
{
    sc_map index = {0};
    if (object)
        SC_EACH (member, object->members)
            sc_map_set(arena, &index, member->key, member->value);
    return index;
}

static void compare(const comparison *job, const char *what, const sc_value *before, const sc_value *after)
{
    sc_arena *arena = job->arena;
    if ((before && before->type != SC_OBJECT) || (after && after->type != SC_OBJECT)) {
        add_difference(job, what, text_of(arena, before), text_of(arena, after));
        return;
    }
    sc_map left = index_of(arena, before), right = index_of(arena, after), both = index_of(arena, before);
    if (after)
        SC_EACH (member, after->members)
            sc_map_add(arena, &both, member->key, member->value);
    sc_strings keys = sc_map_keys(arena, &both);
    SC_EACH (key, keys)
        if (!sc_equal(*key, "gpus"))
            compare(job, sc_format(arena, "%s: %s", what, *key), sc_map_get(&left, *key),
                    sc_map_get(&right, *key));
}

static const char *summary_of(sc_arena *arena, const sc_value *file)
{
    const sc_value *object = sc_get(file, "object");
    if (!object)
        return file ? sc_get_text(file, "kind") : "missing";
    sc_members symbols = sc_get_members(object, "symbols");
    uint64_t sum = 0;
    SC_EACH (symbol, symbols)
        sum += sc_hash_bytes(symbol->value->text, strlen(symbol->value->text), 0);
    return sc_format(arena, "%s (#%08x)", sc_counted(arena, symbols.count, "symbol"), (unsigned)sum);
}

static bool is_listed_without(sc_arena *arena, const sc_value *snapshot, const char *path)
{
    const sc_value *directories = sc_get(snapshot, "directories");
    const char *parent = sc_dirname(arena, path);
    return sc_get(directories, parent) &&
           !sc_contains(sc_get_strings(arena, directories, parent), sc_basename(path));
}

/* Libraries at a path that both snapshots speak of. */
static void compare_files(const comparison *job, const sc_value *const snapshots[2])
{
    sc_arena *arena = job->arena;
    sc_map files[2] = {index_of(arena, sc_get(snapshots[0], "files")),
                       index_of(arena, sc_get(snapshots[1], "files"))},
           libraries = {0};
    for (size_t side = 0; side < 2; side++) {
        sc_members members = sc_get_members(snapshots[side], "files");
        SC_EACH (file, members) {
            const sc_value *other = sc_map_get(&files[!side], file->key);
            if (sc_get(file->value, "object") &&
                (other ? !sc_equal(sc_get_text(other, "kind"), "unrecorded")
                       : is_listed_without(arena, snapshots[!side], file->key)))
                sc_map_add(arena, &libraries, file->key, file);
        }
    }
    sc_strings paths = sc_map_keys(arena, &libraries);
    SC_EACH (path, paths)
        add_difference(job, sc_format(arena, "file: %s", *path),
                       summary_of(arena, sc_map_get(&files[0], *path)),
                       summary_of(arena, sc_map_get(&files[1], *path)));
}

static const char *findings_of(sc_arena *arena, const sc_value *snapshot)
{
    sc_strings codes = {0};
    sc_members findings = sc_get_members(snapshot, "findings");
    SC_EACH (finding, findings)
        sc_add_once(arena, &codes, sc_get_text(finding->value, "code"));
    return codes.count ? sc_join(arena, codes, ", ") : "none";
}

void sc_snapshot_diff(symcheck_report *report, const sc_value *before, const sc_value *after)
{
    static const char *const first[] = {"flavour", "compiler", "runtime", "driver"}, *const then[] = {
                                                                                         "flavours",
                                                                                         "packages",
                                                                                         "libraries",
                                                                                         "variables",
                                                                                         "environment"};
    static const char *const settings[] = {"search", "search_variables", "host", "hwcaps"};
    comparison job = {report->arena, sc_set_new(report->sections, "differences", SC_ARRAY)};
    const sc_value *left = sc_get(before, "stack"), *right = sc_get(after, "stack");
    for (size_t i = 0; i < SC_COUNT(first); i++)
        compare(&job, first[i], sc_get(left, first[i]), sc_get(right, first[i]));
    compare(&job, "gpus", sc_get(sc_get(left, "driver"), "gpus"), sc_get(sc_get(right, "driver"), "gpus"));
    add_difference(&job, "findings", findings_of(job.arena, before), findings_of(job.arena, after));
    for (size_t i = 0; i < SC_COUNT(then); i++)
        compare(&job, then[i], sc_get(left, then[i]), sc_get(right, then[i]));
    for (size_t i = 0; i < SC_COUNT(settings); i++)
        compare(&job, settings[i], sc_get(before, settings[i]), sc_get(after, settings[i]));
    compare_files(&job, (const sc_value *const[]){before, after});
    report->summary = sc_counted(job.arena, job.rows->members.count, "difference");
}
