#include "core/report/finding.h"

void sc_add_facts(sc_finding *finding, const sc_fact *facts)
{
    for (; facts && facts->name; facts++) {
        if (!facts->text && !facts->list.count)
            continue;
        size_t index = 0;
        while (index < finding->facts.count && !sc_equal(finding->facts.at[index].name, facts->name))
            index++;
        if (index == finding->facts.count)
            SC_PUSH(finding->arena, finding->facts, {0});
        finding->facts.at[index] = *facts;
        /* Two findings may share a list, so a push must copy it. */
        finding->facts.at[index].list.capacity = facts->list.count;
    }
}

sc_fact sc_fact_of(const sc_finding *finding, const char *name)
{
    SC_EACH (fact, finding->facts)
        if (sc_equal(fact->name, name))
            return *fact;
    return (sc_fact){0};
}

sc_searched_places sc_searched_copy(sc_arena *arena, sc_searched_places places)
{
    sc_searched_places copy = {0};
    SC_APPEND(arena, copy, places);
    SC_EACH (place, copy)
        place->shown =
            (symcheck_searched){sc_dup(arena, place->shown.path), sc_dup(arena, place->shown.origin),
                                sc_dup(arena, place->shown.status)};
    return copy;
}

/* Templates and the names of codes are constants, and are not copied. */
sc_finding *sc_finding_copy(sc_arena *arena, const sc_finding *finding)
{
    sc_finding *copy = sc_copy(arena, finding, sizeof *finding);
    copy->arena = arena;
    copy->subject = sc_dup(arena, finding->subject);
    copy->origin = sc_dup(arena, finding->origin);
    copy->culprit = sc_dup(arena, finding->culprit);
    copy->accepted = sc_dup(arena, finding->accepted);
    copy->searched = sc_searched_copy(arena, finding->searched);
    copy->facts = (sc_facts){0};
    copy->prose = (struct sc_prose){0};
    copy->cause.id = sc_dup(arena, finding->cause.id);
    SC_EACH (fact, finding->facts)
        SC_PUSH(arena, copy->facts,
                {sc_dup(arena, fact->name), sc_dup(arena, fact->text), sc_dup_all(arena, fact->list)});
    return copy;
}

void sc_mark_seen(sc_finding *finding, sc_effect effect)
{
    finding->effect = effect;
    finding->evidence = SC_SEEN;
    finding->reach = SC_BY_ROOT;
}

const char *sc_severity_name(symcheck_severity severity)
{
    return SC_STRINGS("error", "warning", "note").at[severity];
}

const char *sc_evidence_name(sc_evidence evidence)
{
    return SC_STRINGS("seen", "read", "guessed").at[evidence - SC_SEEN];
}
