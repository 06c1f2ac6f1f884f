#include "commands/commands.h"

#include "core/knowledge/tables.h"
#include "core/os/file.h"
#include "core/report/writers.h"
#include "gpu/images.h"

/* NULL if it is no report. */
static const sc_value *read_report(sc_arena *arena, const char *path)
{
    sc_bytes text;
    const char *problem;
    /* A report lists its search path and a snapshot does not, so no snapshot is parsed twice. */
    if (sc_settings_read(arena, path, &text) != 0 ||
        !(sc_has_utf16_mark(text) || sc_holds(text, "\"searched\"")))
        return NULL;
    const sc_value *root = sc_json_parse(arena, text, &problem);
    return sc_get_number(root, "schema") == 1 && sc_get(root, "findings") && sc_get(root, "ok") ? root : NULL;
}

typedef struct loss {
    const char *problem;
    bool is_error;
    const sc_value *finding; /* may be NULL */
} loss;

typedef struct changes {
    sc_arena *arena;
    SC_VEC(loss) losses;
} changes;

static const char *key_of(sc_arena *arena, const sc_value *fault, const char *path)
{
    const char *cause = sc_get_text(fault, "cause_id"), *severity = sc_get_text(fault, "severity");
    return sc_format(arena, "%s %s\n%s", cause ? cause : "", severity ? severity : "", path);
}

typedef SC_VEC(const sc_value *) fault_rows;

/* An empty list stands for all. */
static bool overlap(sc_arena *arena, const sc_value *a, const sc_value *b, const char *list)
{
    sc_strings first = sc_get_strings(arena, a, list), second = sc_get_strings(arena, b, list);
    SC_EACH (item, first)
        if (sc_contains(second, *item))
            return true;
    return !first.count || !second.count;
}

/* A finding may stand for many files, GPUs and machines, of which only some are new. */
static void add_new_part(changes *worse, const sc_value *finding, const sc_value *whole, const sc_map *new)
{
    sc_arena *arena = worse->arena;
    sc_strings paths = sc_get_strings(arena, whole, "paths"), fresh = {0}, gpus = {0}, parts = {0};
    sc_map machines = {0};
    SC_EACH (path, paths) {
        const fault_rows *rows = sc_map_get(new, key_of(arena, whole, *path));
        bool is_new = false;
        for (size_t i = 0; rows && i < rows->count; i++) {
            if (!overlap(arena, rows->at[i], whole, "gpus") ||
                !overlap(arena, rows->at[i], whole, "machines"))
                continue;
            is_new = true;
            SC_EACH (gpu, sc_get_strings(arena, rows->at[i], "gpus"))
                sc_add_once(arena, &gpus, *gpu);
            SC_EACH (name, sc_get_strings(arena, rows->at[i], "machines"))
                sc_map_add(arena, &machines, *name, *name);
        }
        if (is_new)
            SC_PUSH(arena, fresh, *path);
    }
    const char *message = sc_short_message(arena, finding);
    if (!fresh.count || !message)
        return;
    if (gpus.count && gpus.count < sc_get_members(whole, "gpus").count)
        SC_PUSH(arena, parts, sc_format(arena, "for %s", sc_join(arena, gpus, ", ")));
    if (fresh.count < paths.count)
        SC_PUSH(arena, parts, sc_format(arena, "in %s", sc_join_some(arena, fresh, 4)));
    if (parts.count)
        message = sc_format(arena, "%s (the reports differ only %s)", message, sc_join(arena, parts, " "));
    /* Of two members with one name, the first counts. */
    sc_value *part = sc_value_new(arena, SC_OBJECT);
    sc_set_text(part, "message", message);
    sc_set_strings(part, "machines", sc_map_keys(arena, &machines));
    SC_APPEND(arena, part->members, finding->members);
    SC_PUSH(arena, worse->losses, {message, sc_equal(sc_get_text(whole, "severity"), "error"), part});
}

static void add_new_findings(changes *worse, const sc_value *before, const sc_value *after)
{
    sc_arena *arena = worse->arena;
    sc_baseline known = {0};
    sc_baseline_index(arena, &known, before);
    sc_map new = {0};
    SC_EACH (fault, sc_faults_of(arena, after))
        SC_EACH (path, sc_new_paths(arena, &known, fault->value)) {
            const char *key = key_of(arena, fault->value, *path);
            sc_map_add(arena, &new, key, SC_NEW(arena, fault_rows));
            fault_rows *rows = sc_map_get(&new, key);
            SC_PUSH(arena, *rows, fault->value);
        }
    SC_EACH (finding, sc_get_members(after, "findings"))
        if (!sc_get(finding->value, "accepted"))
            add_new_part(worse, finding->value, sc_fault_of_stored(arena, after, finding->value), &new);
}

static void add_lost_support(changes *worse, const sc_value *before, const sc_value *after)
{
    sc_members earlier = sc_get_members(before, "support"), later = sc_get_members(after, "support");
    SC_EACH (old, earlier)
        SC_EACH (row, later) {
            const char *arch = sc_get_text(row->value, "arch"),
                       *was = sc_get_text(old->value, "oldest_driver"),
                       *is = sc_get_text(row->value, "oldest_driver");
            if (arch && was && sc_equal(arch, sc_get_text(old->value, "arch")) &&
                (!is || sc_version_compare(is, was) > 0))
                SC_PUSH(worse->arena, worse->losses,
                        {is ? sc_format(worse->arena, "%s needs driver %s, and not %s", arch, is, was)
                            : sc_format(worse->arena, "%s is not supported, on any driver", arch),
                         true});
        }
}

static bool runs_on(sc_strings targets, unsigned gpu)
{
    SC_EACH (target, targets) {
        sc_image image = {sc_starts(*target, "sm_") ? SC_IMAGE_CUBIN : SC_IMAGE_PTX, sc_arch_parse(*target)};
        if (sc_image_runs_on(&image, gpu))
            return true;
    }
    return false;
}

static void add_lost_code(changes *worse, const sc_value *before, const sc_value *after)
{
    sc_arena *arena = worse->arena;
    const sc_value *earlier = sc_device_code_of(arena, before), *later = sc_device_code_of(arena, after);
    sc_map paths_by_gpus = {0};
    SC_EACH (module, earlier->members) {
        sc_strings had = sc_words(arena, module->value->text, " "), lost = {0},
                   has = sc_words(arena, module->key ? sc_get_text(later, module->key) : NULL, " ");
        SC_EACH (row, sc_known_gpus.members) {
            const char *arch = sc_get_text(row->value, "arch");
            if (has.count && runs_on(had, sc_arch_parse(arch).number) &&
                !runs_on(has, sc_arch_parse(arch).number))
                SC_PUSH(arena, lost, arch);
        }
        const char *gpus = sc_join(arena, lost, ", ");
        sc_strings *paths = SC_MAP_ENTRY(arena, &paths_by_gpus, gpus, sc_strings);
        SC_PUSH(arena, *paths, module->key);
    }
    SC_EACH (gpus, sc_map_keys(arena, &paths_by_gpus))
        if (**gpus)
            SC_PUSH(arena, worse->losses,
                    {sc_format(arena, "there is no code for %s any more in %s", *gpus,
                               sc_join_some(arena, *(sc_strings *)sc_map_get(&paths_by_gpus, *gpus), 4))});
}

static changes what_is_worse(sc_arena *arena, const sc_value *before, const sc_value *after)
{
    changes worse = {arena};
    add_new_findings(&worse, before, after);
    add_lost_support(&worse, before, after);
    bool has_error = false;
    SC_EACH (each, worse.losses)
        has_error |= each->is_error;
    /* A node may have changed into one for which the error was known. */
    sc_strings machines = sc_lost_machines(arena, before, after);
    if (machines.count && !has_error)
        SC_PUSH(arena, worse.losses,
                {sc_format(arena, "it fails on %s", sc_join(arena, machines, ", ")), true});
    return worse;
}

static sc_members report_losses(symcheck_report *report, changes worse, const char *path)
{
    sc_members failures = {0};
    SC_EACH (each, worse.losses) {
        bool fails = each->is_error || sc_contains(report->fail_on, sc_get_text(each->finding, "code")) ||
                     sc_contains(report->fail_on, sc_get_text(each->finding, "cause_id"));
        const sc_finding *finding = sc_report_add(
            report, &sc_cause_lost_since_report, fails ? SC_FAILS : SC_MAY_FAIL, path,
            SC_FACTS({"problem", each->problem}, {"reason", sc_get_text(each->finding, "cause")},
                     {"remedy", sc_get_text(each->finding, "fix")},
                     {"package", sc_get_text(each->finding, "package")},
                     {"machines", .list = sc_get_strings(report->arena, each->finding, "machines")}));
        if (sc_fails(report, finding))
            SC_PUSH(report->arena, failures, {NULL, (sc_value *)each->finding});
    }
    return failures;
}

bool sc_compare_reports(symcheck_report *report, const char *before, const char *after)
{
    sc_arena *arena = report->arena;
    const sc_value *earlier = read_report(arena, before), *later = read_report(arena, after);
    if (!earlier != !later)
        sc_report_bad_input(report, earlier ? after : before,
                            "it is not a report that was written with --format json, and the other file is");
    if (!earlier || !later)
        return earlier || later;
    const sc_value *const both[] = {earlier, later};
    for (size_t i = 0; i < SC_COUNT(both); i++)
        if (!sc_get_text(both[i], "summary") && !sc_get_number(both[i], "ok")) {
            sc_report_bad_input(report, i ? after : before,
                                "it is the report of a command that could not check its input");
            return true;
        }
    if (!sc_get(earlier, "support") != !sc_get(later, "support")) {
        sc_report_bad_input(report, after, "only one of the two reports is from `symcheck supports`");
        return true;
    }
    changes lost = what_is_worse(arena, earlier, later), gained = what_is_worse(arena, later, earlier);
    add_lost_code(&lost, earlier, later);
    sc_report_unchecked_machines(report, earlier, sc_get(later, "machines"));
    report->change = sc_change_between(arena, earlier, later, report_losses(report, lost, after));
    sc_value *gone = gained.losses.count ? sc_set_new(report->sections, "gone", SC_ARRAY) : NULL;
    SC_EACH (each, gained.losses)
        sc_set_text(gone, NULL, each->problem);
    report->summary = sc_format(arena, "%zu new, and %zu gone, from %s to %s", lost.losses.count,
                                gained.losses.count, before, after);
    return true;
}
