/* What has changed between two reports, and what that costs: the lines that a gate opens with. */
#include "core/report/writers.h"

enum { MOST_NAMED = 3 };

sc_strings sc_machines_in(sc_arena *arena, const sc_value *kinds, sc_machine_state wanted)
{
    sc_strings found = {0};
    SC_EACH (kind, kinds ? kinds->members : (sc_members){0}) {
        sc_machine_state state = sc_get(kind->value, "accepted") ? SC_MACHINE_ACCEPTED : SC_MACHINE_OK;
        if (wanted & (sc_get_number(kind->value, "ok") ? state : SC_MACHINE_FAILS))
            SC_APPEND(arena, found, sc_get_strings(arena, kind->value, "names"));
    }
    sc_sort(found);
    return found;
}

sc_strings sc_lost_machines(sc_arena *arena, const sc_value *before, const sc_value *after)
{
    sc_strings passed = sc_machines_in(arena, sc_get(before, "machines"), SC_MACHINE_OK),
               fail = sc_machines_in(arena, sc_get(after, "machines"), SC_MACHINE_FAILS), lost = {0};
    SC_EACH (name, fail)
        if (sc_contains(passed, *name))
            SC_PUSH(arena, lost, *name);
    return lost;
}

void sc_report_unchecked_machines(symcheck_report *report, const sc_value *before, const sc_value *kinds)
{
    sc_arena *arena = report->arena;
    sc_strings checked = sc_machines_in(arena, kinds, SC_ANY_MACHINE), left_out = {0};
    SC_EACH (name, sc_machines_in(arena, sc_get(before, "machines"), SC_ANY_MACHINE))
        if (!sc_contains(checked, *name))
            SC_PUSH(arena, left_out, *name);
    if (left_out.count)
        sc_report_add(report, &sc_cause_machines_no_longer_checked, SC_MAY_FAIL, "the earlier report",
                      SC_FACTS({"unchecked", .list = left_out}));
}

/* Adds "torch 2.10.0 → 2.16.0". False if it has not changed, or a report does not list its packages. */
static bool add_change(sc_arena *arena, sc_strings *changes, const sc_value *before, const sc_value *after,
                       const char *name)
{
    const char *from = name ? sc_get_text(before, name) : NULL, *to = name ? sc_get_text(after, name) : NULL;
    if (!before || !after || sc_equal(from, to))
        return false;
    if (from && to)
        sc_add_once(arena, changes, sc_format(arena, "%s %s → %s", name, from, to));
    else
        sc_add_once(arena, changes,
                    sc_format(arena, "%s %s %s", to ? "adding" : "removing", name, to ? to : from));
    return true;
}

const char *sc_short_message(sc_arena *arena, const char *message, const char *subject)
{
    const char *site = message && subject ? strstr(subject, "-packages/") : NULL;
    return site ? sc_replace(arena, message, sc_between(arena, subject, site + strlen("-packages/")), "")
                : message;
}

static const char *cost_of(sc_arena *arena, const sc_finding *finding, sc_strings machines)
{
    sc_sort(machines);
    const char *driver = sc_fact_of(finding, "driver_needed").text,
               *names = sc_join_some(arena, machines, MOST_NAMED);
    if (driver)
        return sc_format(arena, "%s need%s %s", names, machines.count == 1 ? "s" : "", driver);
    /* Those of a diff have no prose yet. */
    const char *message = sc_short_message(arena, finding->prose.shown.message, finding->subject);
    return sc_format(arena, "%s: %s", names, message ? message : sc_fact_of(finding, "problem").text);
}

sc_value *sc_change_between(sc_arena *arena, const sc_value *before, const sc_value *after,
                            const symcheck_report *news)
{
    sc_strings changed = {0}, blamed = {0}, costs = {0}, lost = sc_lost_machines(arena, before, after);
    const sc_value *earlier = sc_get(before, "packages"), *later = sc_get(after, "packages");
    SC_EACH (package, sc_get_members(after, "packages"))
        add_change(arena, &changed, earlier, later, package->key);
    SC_EACH (package, sc_get_members(before, "packages"))
        add_change(arena, &changed, earlier, later, package->key);
    if (!changed.count && !lost.count)
        return NULL;
    sc_findings failures = sc_failures(arena, news);
    SC_EACH (finding, failures) {
        /* Only a package that a new finding names is blamed: others may have changed beside the culprit. */
        if (!add_change(arena, &blamed, earlier, later, sc_fact_of(*finding, "package").text))
            add_change(arena, &blamed, earlier, later, sc_fact_of(*finding, "root").text);
        sc_strings machines = sc_fact_of(*finding, "machines").list;
        if (machines.count && costs.count < MOST_NAMED)
            sc_add_once(arena, &costs, cost_of(arena, *finding, machines));
    }
    if (!blamed.count && changed.count)
        SC_PUSH(arena, costs, sc_format(arena, "changed: %s", sc_join_some(arena, changed, MOST_NAMED)));
    size_t nodes = sc_machines_in(arena, sc_get(after, "machines"), SC_ANY_MACHINE).count;
    const char *what = blamed.count ? sc_join_some(arena, blamed, MOST_NAMED) : "this build",
               *brings = failures.count ? sc_counted(arena, failures.count, "new failure") : "no new failure";
    sc_value *change = sc_value_new(arena, SC_OBJECT);
    sc_set_text(change, "summary",
                lost.count ? sc_format(arena, "%s loses %zu of %s", what, lost.count,
                                       sc_counted(arena, nodes, "node"))
                           : sc_format(arena, "%s brings %s", what, brings));
    sc_set_strings(change, "details", costs);
    sc_set_strings(change, "packages", changed);
    sc_set_strings(change, "lost_machines", lost);
    return change;
}
