#include "core/report/compare.h"

#include "core/base/encoding.h"
#include "core/base/json.h"
#include "core/os/file.h"
#include "core/report/policy.h"
#include "core/report/writers.h"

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

/* Two reports are often of two environments, or two releases of a wheel or an image. */
static const char *inner_path(sc_arena *arena, const sc_value *root, const char *path)
{
    const char *site = strstr(path, "-packages/"),
               *inside = sc_path_inside(sc_get_strings(arena, root, "scanned"), path);
    return site ? site + strlen("-packages/") : inside ? inside : sc_basename(path);
}

static bool counts(const sc_value *finding)
{
    return !sc_get(finding, "accepted") && !sc_equal(sc_get_text(finding, "severity"), "note");
}

/* One for each thing that it is about, with each GPU and symbol. */
static sc_strings keys_of(sc_arena *arena, const sc_value *root, const sc_value *finding,
                          const char *severity)
{
    sc_strings keys = {0}, subjects = sc_subjects_of(arena, finding),
               gpus = sc_get_strings(arena, finding, "gpus"),
               symbols = sc_get_strings(arena, finding, "symbols");
    const char *code = sc_get_text(finding, "code"), *gpu = sc_get_text(finding, "gpu");
    const char *kind = sc_format(arena, "%s %s", severity ? severity : "", code ? code : "");
    SC_PUSH(arena, gpus, gpu ? gpu : "");
    SC_EACH (subject, subjects)
        SC_EACH (each, gpus)
            SC_PUSH(arena, keys,
                    sc_format(arena, "%s %s\n%s", kind, *each, inner_path(arena, root, *subject)));
    SC_EACH (symbol, symbols)
        SC_PUSH(arena, keys, sc_format(arena, "%s\n%s", kind, *symbol));
    return keys;
}

typedef struct changes {
    sc_arena *arena;
    sc_strings errors, warnings;
} changes;

static void add_new_findings(changes *worse, const sc_value *before, const sc_value *after)
{
    sc_arena *arena = worse->arena;
    sc_map known = {0};
    sc_members earlier = sc_get_members(before, "findings"), later = sc_get_members(after, "findings");
    SC_EACH (finding, earlier) {
        const char *severity = sc_get_text(finding->value, "severity");
        /* An error that has become a warning is no loss. */
        for (int as_warning = 0; as_warning <= sc_equal(severity, "error"); as_warning++) {
            sc_strings keys = keys_of(arena, before, finding->value, as_warning ? "warning" : severity);
            SC_EACH (key, keys)
                sc_map_add(arena, &known, *key, *key);
        }
    }
    SC_EACH (finding, later) {
        const char *severity = sc_get_text(finding->value, "severity"),
                   *message = sc_get_text(finding->value, "message");
        sc_strings keys = keys_of(arena, after, finding->value, severity),
                   *list = sc_equal(severity, "error") ? &worse->errors : &worse->warnings;
        sc_strings new = {0};
        bool has_old = false;
        SC_EACH (key, keys)
            if (sc_map_get(&known, *key))
                has_old = true;
            else
                sc_add_once(arena, &new, strchr(*key, '\n') + 1);
        /* One finding may stand for many files, and its message names only the first. */
        if (new.count && message &&counts(finding->value))
            SC_PUSH(arena, *list,
                    has_old
                        ? sc_format(arena, "%s; that holds for %s too", message, sc_join_some(arena, new, 8))
                        : message);
    }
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
                SC_PUSH(worse->arena, worse->errors,
                        is ? sc_format(worse->arena, "%s needs driver %s, and not %s", arch, is, was)
                           : sc_format(worse->arena, "%s is not supported, on any driver", arch));
        }
}

static sc_map machines_that(sc_arena *arena, const sc_value *root, bool pass)
{
    sc_map found = {0};
    sc_members kinds = sc_get_members(root, "machines");
    SC_EACH (kind, kinds) {
        sc_strings names = sc_get_strings(arena, kind->value, "names");
        SC_EACH (name, names)
            if (!sc_get_number(kind->value, "ok") == !pass)
                sc_map_add(arena, &found, *name, *name);
    }
    return found;
}

static void add_lost_machines(changes *worse, const sc_value *before, const sc_value *after)
{
    sc_arena *arena = worse->arena;
    sc_map passed = machines_that(arena, before, true), fail = machines_that(arena, after, false);
    sc_strings names = sc_map_keys(arena, &fail), lost = {0};
    SC_EACH (name, names)
        if (sc_map_get(&passed, *name))
            SC_PUSH(arena, lost, *name);
    if (lost.count)
        SC_PUSH(arena, worse->errors,
                sc_format(arena, "it fails on %s", sc_join(arena, sc_hostlist(arena, lost), ", ")));
}

/* Each module's name, to the architectures that it has code for. */
static sc_map device_code_of(sc_arena *arena, const sc_value *root)
{
    sc_map found = {0};
    sc_members modules = sc_get_members(root, "modules");
    SC_EACH (module, modules) {
        const char *path = sc_get_text(module->value, "path");
        sc_members images = sc_get_members(module->value, "images");
        path = inner_path(arena, root, path ? path : "");
        /* Device code is listed only where a GPU or a driver was named. */
        if (sc_get(module->value, "images"))
            sc_map_add(arena, &found, path, SC_NEW(arena, sc_map));
        SC_EACH (image, images)
            if (sc_get_text(image->value, "arch"))
                sc_map_add(arena, sc_map_get(&found, path), sc_get_text(image->value, "arch"), image);
    }
    return found;
}

static void add_lost_code(changes *worse, const sc_value *before, const sc_value *after)
{
    sc_arena *arena = worse->arena;
    sc_map earlier = device_code_of(arena, before), later = device_code_of(arena, after);
    sc_strings paths = sc_map_keys(arena, &earlier);
    SC_EACH (path, paths) {
        const sc_map *now = sc_map_get(&later, *path);
        sc_strings arches = sc_map_keys(arena, sc_map_get(&earlier, *path)), lost = {0};
        SC_EACH (arch, arches)
            if (now && !sc_map_get(now, *arch))
                SC_PUSH(arena, lost, *arch);
        if (lost.count)
            SC_PUSH(arena, worse->warnings,
                    sc_format(arena, "%s has no code for %s", *path, sc_join(arena, lost, ", ")));
    }
}

static changes what_is_worse(sc_arena *arena, const sc_value *before, const sc_value *after)
{
    changes worse = {arena};
    add_new_findings(&worse, before, after);
    add_lost_support(&worse, before, after);
    add_lost_machines(&worse, before, after);
    add_lost_code(&worse, before, after);
    return worse;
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
    const sc_strings *const lists[] = {[SYMCHECK_ERROR] = &lost.errors, [SYMCHECK_WARNING] = &lost.warnings};
    for (symcheck_severity severity = SYMCHECK_ERROR; severity <= SYMCHECK_WARNING; severity++)
        SC_EACH (text, *lists[severity])
            sc_report_add(report, &sc_cause_lost_since_report,
                          severity == SYMCHECK_ERROR ? SC_FAILS : SC_MAY_FAIL, after,
                          SC_FACTS({"problem", *text}, {"path", before}));
    SC_EACH (text, gained.warnings)
        SC_PUSH(arena, gained.errors, *text);
    if (gained.errors.count)
        sc_set_strings(report->sections, "gone", gained.errors);
    report->summary = sc_format(arena, "%zu lost, and %zu mended or no longer checked, from %s to %s",
                                lost.errors.count + lost.warnings.count, gained.errors.count, before, after);
    return true;
}
