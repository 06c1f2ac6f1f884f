#include "diagnose/diagnose.h"

enum { MOST_SEARCHED_LINES = 12, MOST_ENTRIES_SHOWN = 40 };

const char *sc_them(size_t count)
{
    return count == 1 ? "it" : "them";
}

void sc_set_fix(sc_finding *finding, sc_fix fix, const char *otherwise)
{
    finding->shown.fix = fix.text ? fix.text : otherwise;
    finding->checked = fix.checked;
}

static void show_searched(sc_diagnosis *diagnosis, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const symcheck_report *report = diagnosis->report;
    sc_strings host = {0}, origins = {0};
    size_t shown = 0;
    SC_EACH (entry, report->searched) {
        if (sc_equal(entry->origin, SC_HOST_ORIGIN))
            SC_PUSH(arena, host,
                    sc_equal(entry->status, SC_NOT_FOUND) ? sc_format(arena, "(no %s)", entry->path)
                                                          : sc_basename(entry->path));
        else
            sc_add_once(arena, &origins, entry->origin);
    }
    SC_EACH (origin, origins) {
        if (shown < MOST_SEARCHED_LINES)
            SC_PUSH(arena, finding->details, sc_format(arena, "searched, from %s:", *origin));
        SC_EACH (entry, report->searched)
            if (sc_equal(entry->origin, *origin) && ++shown <= MOST_SEARCHED_LINES)
                SC_PUSH(arena, finding->details,
                        sc_format(arena, "  %s   %s", *entry->path ? entry->path : "(an empty entry)",
                                  entry->status));
    }
    if (shown > MOST_SEARCHED_LINES)
        SC_PUSH(arena, finding->details,
                sc_format(arena, "  and %zu more, which --format json lists", shown - MOST_SEARCHED_LINES));
    if (!shown)
        SC_PUSH(arena, finding->details, "the search path is empty");
    if (host.count)
        SC_PUSH(arena, finding->details,
                sc_format(arena, "searched, from the host: %s", sc_join(arena, host, ", ")));
}

sc_finding *sc_claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const char *cause)
{
    sc_arena *arena = diagnosis->arena;
    sc_map claimed = {0};
    SC_EACH (name, names)
        sc_map_add(arena, &claimed, *name, name);
    sc_strings symbols = {0}, members = {0};
    size_t kept = 0;
    bool at_call = true;
    SC_EACH (missing, miss->names) {
        const sc_name *name = &missing->name;
        if (!sc_map_get(&claimed, name->text)) {
            miss->names.at[kept++] = *missing;
            continue;
        }
        SC_PUSH(arena, symbols,
                name->version ? sc_format(arena, "%s@%s", name->text, name->version) : name->text);
        at_call &= missing->at_call;
        if (missing->via)
            sc_add_once(arena, &members, missing->via);
    }
    miss->names.count = kept;
    sc_sort(symbols);
    bool survives = at_call && diagnosis->resolution->search->loader.lazy;
    const char *when = at_call ? "; it fails at the first call" : "; it fails at load";
    sc_finding *finding =
        sc_report_add(diagnosis->report, SC_UNRESOLVED_SYMBOL, survives ? SYMCHECK_WARNING : SYMCHECK_ERROR,
                      miss->subject, "%s needs %s that no searched library defines%s", miss->subject,
                      sc_counted(arena, symbols.count, "symbol"), miss->needer ? when : "");
    finding->symbols = symbols;
    finding->shown.cause = cause;
    finding->fold = sc_join(arena, symbols, " ");
    if (members.count)
        SC_PUSH(arena, finding->details, sc_format(arena, "needed by: %s", sc_join_some(arena, members, 4)));
    if (miss->needer && miss->needer->parent)
        SC_PUSH(arena, finding->details, sc_format(arena, "chain: %s", sc_chain(arena, miss->needer)));
    if (!diagnosis->searched_shown)
        show_searched(diagnosis, finding);
    diagnosis->searched_shown = true;
    return finding;
}

static void diagnose_objects(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    sc_miss miss = {.subject = outcome->module->name};
    SC_EACH (binding, outcome->bindings)
        if (!binding->provider)
            SC_PUSH(diagnosis->arena, miss.names,
                    {.name = sc_name_of(binding->name, NULL, true), .via = binding->via});
    sc_explain_miss(diagnosis, &miss);
}

/* One finding for each pair of files. */
static void report_clashes(sc_diagnosis *diagnosis, sc_clashes clashes, bool duplicates)
{
    sc_arena *arena = diagnosis->arena;
    sc_map pairs = {0}, listed = {0};
    SC_EACH (clash, clashes) {
        const char *key = sc_format(arena, "%s\n%s", clash->first, clash->second);
        sc_finding *finding = sc_map_get(&pairs, key);
        if (!finding && duplicates) {
            finding = sc_report_add(diagnosis->report, SC_DUPLICATE_DEFINITION, SYMCHECK_ERROR, clash->second,
                                    "%s defines what %s already does", clash->second, clash->first);
            finding->shown.cause = "both definitions are strong, and a link takes only one";
            finding->shown.fix = "rename or remove one, make it static or weak, or check the modules apart "
                                 "if they are loaded apart";
        } else if (!finding) {
            finding = sc_report_add(diagnosis->report, SC_SHADOWED_SYMBOL, SYMCHECK_WARNING, clash->second,
                                    "%s is shadowed by %s", clash->second, clash->first);
            finding->shown.cause = "both define needed symbols, and the earlier one in the search path wins";
            finding->shown.fix = "remove the one that is not meant from the search path";
        }
        sc_map_add(arena, &pairs, key, finding);
        if (sc_map_add(arena, &listed, sc_format(arena, "%s\n%s", key, clash->name), finding))
            SC_PUSH(arena, finding->symbols, clash->name);
    }
}

static void report_reliance_on_host(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    sc_finding *finding = NULL;
    SC_EACH (binding, outcome->bindings) {
        /* Every process has what it started with, and another module is the user's own choice. */
        bool linked = !binding->library || (binding->library->global && binding->library->asked_as);
        sc_libraries lists[] = {outcome->opening->closure, outcome->process->peers};
        for (size_t i = 0; i < SC_COUNT(lists); i++)
            SC_EACH (library, lists[i])
                linked |= *library == binding->library;
        if (linked)
            continue;
        if (!finding) {
            finding = sc_report_add(diagnosis->report, SC_LINK_FRAGILE, SYMCHECK_NOTE, outcome->module->name,
                                    "%s loads only where %s has been loaded globally first",
                                    outcome->module->name, sc_basename(binding->provider));
            finding->shown.cause = "it uses that library without naming it in DT_NEEDED";
            finding->shown.fix = "link it with that library";
        }
        SC_PUSH(diagnosis->arena, finding->symbols, binding->name);
    }
}

void sc_diagnose(sc_diagnosis *diagnosis)
{
    sc_resolution *resolution = diagnosis->resolution;
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        if (outcome->opening) {
            sc_report_faults(diagnosis, outcome->opening);
            report_reliance_on_host(diagnosis, outcome);
        } else {
            diagnose_objects(diagnosis, outcome);
        }
    }
    sc_report_sources(diagnosis);
    report_clashes(diagnosis, resolution->duplicates, true);
    report_clashes(diagnosis, resolution->shadowed, false);
}

static void report_missing_entry(symcheck_report *report, sc_modules modules, const char *entry)
{
    sc_arena *arena = report->arena;
    const char *where = modules.count == 1 ? modules.at[0]->name : "the modules";
    sc_finding *finding = sc_report_add(report, SC_ENTRY_NOT_FOUND, SYMCHECK_ERROR, entry,
                                        "there is no entry %s in %s", entry, where);
    const char *closest = NULL;
    size_t count = 0;
    sc_name wanted = sc_name_of(entry, NULL, true);
    SC_PUSH(arena, finding->details, "the entries that exist:");
    SC_EACH (module, modules) {
        sc_strings names = sc_module_exports(arena, *module);
        SC_EACH (name, names) {
            if ((strstr(*name, entry) || sc_is_near(*name, entry, (unsigned)SC_MIN(2, strlen(entry) / 3))) &&
                (!closest || strlen(*name) < strlen(closest)))
                closest = *name;
            if (++count <= MOST_ENTRIES_SHOWN)
                SC_PUSH(arena, finding->details, sc_format(arena, "  %s", *name));
        }
        const char *unbound = sc_why_unbound(arena, (*module)->file, &wanted);
        if (unbound)
            finding->shown.cause = sc_format(arena, "%s %s", (*module)->name, unbound);
    }
    if (!count || count > MOST_ENTRIES_SHOWN)
        SC_PUSH(arena, finding->details,
                count ? sc_format(arena, "  and %zu more", count - MOST_ENTRIES_SHOWN) : "  none");
    if (!finding->shown.cause)
        finding->shown.cause = "no module defines that name; this is not a failed link";
    finding->shown.fix = closest ? sc_format(arena, "ask for %s, if that is the one meant", closest)
                                 : "ask for an entry that exists, or export the function";
}

void sc_check_entry_points(symcheck_report *report, sc_modules modules, const char *const *entries)
{
    for (; entries && *entries; entries++) {
        bool defined = false;
        SC_EACH (module, modules)
            defined |= sc_module_defines(*module, *entries);
        if (!defined)
            report_missing_entry(report, modules, *entries);
    }
}
