/* What has changed between two reports, and what that costs: the lines that a gate opens with. */
#include "core/report/writers.h"

enum { MOST_NAMED = 3 };

sc_strings sc_machines_in(sc_arena *arena, const sc_value *kinds, sc_machine_state wanted)
{
    sc_strings found = {0};
    for (size_t i = 0; kinds && i < kinds->members.count; i++) {
        const sc_value *kind = kinds->members.at[i].value;
        sc_machine_state state = sc_get(kind, "accepted") ? SC_MACHINE_ACCEPTED : SC_MACHINE_OK;
        SC_EACH (name, sc_get_strings(arena, kind, "names"))
            if (wanted & (sc_get_number(kind, "ok") ? state : SC_MACHINE_FAILS))
                SC_PUSH(arena, found, *name);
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

/* "torch 2.10.0 → 2.16.0"; NULL if it has not changed, or a report does not list its packages. */
static const char *change_of(sc_arena *arena, const sc_value *before, const sc_value *after, const char *name)
{
    const sc_value *earlier = sc_get(before, "packages"), *later = sc_get(after, "packages");
    const char *from = name ? sc_get_text(earlier, name) : NULL, *to = name ? sc_get_text(later, name) : NULL;
    if (!earlier || !later || sc_equal(from, to))
        return NULL;
    return from && to ? sc_format(arena, "%s %s → %s", name, from, to)
                      : sc_format(arena, "%s %s %s", to ? "adding" : "removing", name, to ? to : from);
}

static void add_change(sc_arena *arena, sc_strings *changes, const char *change)
{
    if (change)
        sc_add_once(arena, changes, change);
}

const char *sc_short_message(sc_arena *arena, const sc_value *finding)
{
    const char *message = sc_get_text(finding, "message"), *subject = sc_get_text(finding, "subject"),
               *site = message && subject ? strstr(subject, "-packages/") : NULL;
    return site ? sc_replace(arena, message,
                             sc_dup_n(arena, subject, (size_t)(site - subject) + strlen("-packages/")), "")
                : message;
}

static const char *cost_of(sc_arena *arena, const sc_value *finding)
{
    sc_strings machines = sc_get_strings(arena, finding, "machines");
    const char *driver = sc_get_text(finding, "driver_needed"), *message = sc_short_message(arena, finding);
    if (!machines.count || !message)
        return NULL;
    sc_sort(machines);
    const char *names = sc_join_some(arena, machines, MOST_NAMED);
    return driver ? sc_format(arena, "%s need%s %s", names, machines.count == 1 ? "s" : "", driver)
                  : sc_format(arena, "%s: %s", names, message);
}

sc_value *sc_change_between(sc_arena *arena, const sc_value *before, const sc_value *after,
                            sc_members failures)
{
    sc_strings changed = {0}, blamed = {0}, costs = {0}, lost = sc_lost_machines(arena, before, after);
    const sc_members lists[] = {sc_get_members(after, "packages"), sc_get_members(before, "packages")};
    for (size_t i = 0; i < SC_COUNT(lists); i++)
        SC_EACH (package, lists[i])
            add_change(arena, &changed, change_of(arena, before, after, package->key));
    /* Only a package that a new finding names is blamed: others may have changed beside the culprit. */
    SC_EACH (finding, failures) {
        const char *own = change_of(arena, before, after, sc_get_text(finding->value, "package"));
        add_change(arena, &blamed,
                   own ? own : change_of(arena, before, after, sc_get_text(finding->value, "root")));
        add_change(arena, &costs, cost_of(arena, finding->value));
    }
    if (!changed.count && !lost.count)
        return NULL;
    const char *cost = failures.count
                           ? sc_format(arena, "brings %s", sc_counted(arena, failures.count, "new failure"))
                           : "brings no new failure";
    if (lost.count)
        cost = sc_format(arena, "loses %zu of %s", lost.count,
                         sc_counted(arena,
                                    sc_machines_in(arena, sc_get(after, "machines"), SC_ANY_MACHINE).count,
                                    "node"));
    costs.count = SC_MIN(costs.count, MOST_NAMED);
    if (!blamed.count && changed.count)
        SC_PUSH(arena, costs, sc_format(arena, "changed: %s", sc_join_some(arena, changed, MOST_NAMED)));
    sc_value *change = sc_value_new(arena, SC_OBJECT);
    sc_set_text(change, "summary",
                sc_format(arena, "%s %s",
                          blamed.count ? sc_join_some(arena, blamed, MOST_NAMED) : "this build", cost));
    sc_set_strings(change, "details", costs);
    sc_set_strings(change, "packages", changed);
    sc_set_strings(change, "lost_machines", lost);
    return change;
}
