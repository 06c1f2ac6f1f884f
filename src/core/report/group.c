#include "core/report/report.h"

enum { MOST_DRIVERS = 3 };

/* The lists that a group's findings pool. Every other fact is that of the finding which is shown. */
static const char *const pooled[] = {"symbols",  "files", "packages", "missing_libraries",
                                     "machines", "gpus",  "jits",     "drivers"};

typedef struct group {
    sc_finding *shown;
    sc_strings lists[SC_COUNT(pooled)];
    sc_map listed[SC_COUNT(pooled)];
    sc_map subjects; /* that none of the lists has */
} group;

static const char *key_of(sc_arena *arena, const sc_finding *finding)
{
    sc_buffer key = {.arena = arena};
    sc_putf(&key, "%d\n%s\n%s\n", finding->cause.code, finding->cause.id,
            finding->accepted ? finding->accepted : "");
    if (finding->origin) {
        sc_put(&key, finding->origin);
        return key.data;
    }
    sc_putf(&key, "%d\n%s", sc_severity(finding), finding->subject);
    SC_EACH (fact, finding->facts)
        if (!sc_equal(fact->name, "files") && !sc_equal(fact->name, "machines"))
            sc_putf(&key, "\n%s=%s", fact->name, fact->text ? fact->text : sc_join(arena, fact->list, "\n"));
    return key.data;
}

static void join(sc_arena *arena, group *into, sc_finding *finding)
{
    const sc_finding *shown = into->shown;
    if (!shown || sc_severity(finding) < sc_severity(shown) ||
        (sc_severity(finding) == sc_severity(shown) && finding->rank > shown->rank))
        into->shown = finding;
    for (size_t i = 0; i < SC_COUNT(pooled); i++)
        SC_EACH (item, sc_fact_of(finding, pooled[i]).list)
            if (sc_map_add(arena, &into->listed[i], *item, *item))
                SC_PUSH(arena, into->lists[i], *item);
    if (!sc_contains(sc_fact_of(finding, "files").list, finding->subject))
        sc_map_add(arena, &into->subjects, finding->subject, finding);
}

static sc_finding *with_pooled_facts(sc_arena *arena, const group *all)
{
    sc_finding *shown = all->shown;
    for (size_t i = 0; i < SC_COUNT(pooled); i++)
        sc_add_facts(shown, SC_FACTS({pooled[i], .list = all->lists[i]}));
    sc_strings drivers = sc_fact_of(shown, "drivers").list;
    const char *versions = sc_replace(arena, sc_join_some(arena, drivers, MOST_DRIVERS), "driver ", "");
    if (drivers.count > 1)
        sc_add_facts(shown, SC_FACTS({"driver", sc_format(arena, "driver %s", versions)}));
    if (all->subjects.count > (sc_map_get(&all->subjects, shown->subject) != NULL))
        sc_add_facts(shown, SC_FACTS({"subjects", .list = sc_map_keys(arena, &all->subjects)}));
    return shown;
}

sc_findings sc_group_findings(sc_arena *arena, sc_findings findings)
{
    SC_VEC(group *) groups = {0};
    sc_map by_key = {0};
    SC_EACH (finding, findings) {
        group *into = SC_MAP_ENTRY(arena, &by_key, key_of(arena, *finding), group);
        if (!into->shown)
            SC_PUSH(arena, groups, into);
        join(arena, into, *finding);
    }
    sc_findings joined = {0};
    for (unsigned severity = SYMCHECK_ERROR; severity <= SYMCHECK_NOTE; severity++)
        SC_EACH (each, groups)
            if (sc_severity((*each)->shown) == severity)
                SC_PUSH(arena, joined, with_pooled_facts(arena, *each));
    return joined;
}
