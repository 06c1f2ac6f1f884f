#include "core/report/finding.h"

#include <symcheck/symcheck.h>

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

static sc_strings copy_strings(sc_arena *arena, sc_strings strings)
{
    sc_strings copy = {0};
    SC_EACH (text, strings)
        SC_PUSH(arena, copy, sc_dup(arena, *text));
    return copy;
}

sc_searched_places sc_searched_copy(sc_arena *arena, sc_searched_places places)
{
    sc_searched_places copy = {0};
    SC_EACH (place, places)
        SC_PUSH(arena, copy,
                {{sc_dup(arena, place->shown.path), sc_dup(arena, place->shown.origin),
                  sc_dup(arena, place->shown.status)},
                 place->of_host,
                 place->absent});
    return copy;
}

/* Templates and the names of codes are constants, and are not copied. */
sc_finding *sc_finding_copy(sc_arena *arena, const sc_finding *finding)
{
    sc_finding *copy = SC_NEW(arena, sc_finding);
    *copy = (sc_finding){
        .arena = arena,
        .cause = finding->cause,
        .effect = finding->effect,
        .subject = sc_dup(arena, finding->subject),
        .searched = sc_searched_copy(arena, finding->searched),
        .checked = finding->checked,
        .origin = sc_dup(arena, finding->origin),
        .rank = finding->rank,
        .fault = finding->fault,
        .evidence = finding->evidence,
        .reach = finding->reach,
        .lacks_required = finding->lacks_required,
        .needs_cuda = finding->needs_cuda,
        .culprit = sc_dup(arena, finding->culprit),
        .yields = finding->yields,
        .accepted = sc_dup(arena, finding->accepted),
    };
    copy->cause.id = sc_dup(arena, finding->cause.id);
    SC_EACH (fact, finding->facts)
        SC_PUSH(arena, copy->facts,
                {sc_dup(arena, fact->name), sc_dup(arena, fact->text), copy_strings(arena, fact->list)});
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
    static const char *const names[] = {"error", "warning", "note"};
    return names[severity];
}

const char *sc_evidence_name(sc_evidence evidence)
{
    return SC_STRINGS("seen", "read", "guessed").at[evidence - SC_SEEN];
}
