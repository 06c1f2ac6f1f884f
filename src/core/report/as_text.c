#include "core/report/writers.h"

#include "core/base/map.h"

#include <inttypes.h>

enum { WIDTH = 110, MOST_MACHINES = 8, MOST_SYMBOL_LINES = 5, MOST_MINOR = 3 };

static void put_line(sc_buffer *out, const char *label, const char *text)
{
    if (!text)
        return;
    sc_put(out, label);
    sc_put_printable(out, text);
    sc_put(out, "\n");
}

static void put_symbols(sc_buffer *out, sc_strings symbols, size_t most_lines)
{
    size_t column = 0, lines = 1;
    SC_EACH (symbol, symbols) {
        const char *plain = sc_demangle(out->arena, sc_dup_n(out->arena, *symbol, strcspn(*symbol, "@")));
        const char *shown = plain ? sc_format(out->arena, "%s = %s", *symbol, plain) : *symbol;
        if (column && (plain || column + 2 + strlen(shown) > WIDTH)) {
            sc_put(out, "\n");
            column = 0;
            if (++lines > most_lines) {
                sc_putf(out, "  and %td more, which --format json lists\n",
                        symbols.at + symbols.count - symbol);
                return;
            }
        }
        sc_put(out, "  ");
        sc_put_printable(out, shown);
        column += plain ? WIDTH : 2 + strlen(shown);
    }
    sc_put(out, column ? "\n" : "");
}

void sc_render_finding_body(sc_buffer *out, const sc_finding *finding, bool colour)
{
    if (finding->accepted) {
        put_line(out, "reason: ", finding->accepted);
        return;
    }
    put_symbols(out, sc_fact_of(finding, "symbols").list,
                sc_severity(finding) == SYMCHECK_ERROR ? MOST_SYMBOL_LINES : 1);
    SC_EACH (line, finding->prose.details)
        put_line(out, "", *line);
    sc_strings machines = sc_fact_of(finding, "machines").list;
    if (machines.count)
        put_line(out, "on:    ", sc_join_some(out->arena, machines, MOST_MACHINES));
    put_line(out, "cause: ", finding->prose.shown.cause);
    put_line(out, colour ? "\033[1;32mfix:\033[0m   " : "fix:   ", finding->prose.shown.fix);
    if (finding->prose.checked)
        put_line(out, "       ", sc_format(out->arena, "(checked: %s)", finding->prose.checked));
}

void sc_render_finding(sc_buffer *out, const sc_finding *finding, bool colour)
{
    static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};
    sc_put(out, out->size ? "\n" : "");
    sc_putf(out, "%s%s[%s]%s", colour ? colours[sc_severity(finding)] : "",
            finding->accepted ? "accepted" : sc_severity_name(sc_severity(finding)),
            finding->prose.shown.code, colour ? "\033[0m" : "");
    put_line(out, ": ", finding->prose.shown.message);
    sc_render_finding_body(out, finding, colour);
}

typedef struct listing {
    const symcheck_report *report;
    size_t machines;
    bool is_shortened; /* some path was */
    sc_map fixes;      /* each that was shown, to its finding */
} listing;

static const char *relative(sc_arena *arena, listing *list, const char *text)
{
    const char *shorter = sc_relative_text(arena, list->report, text);
    list->is_shortened |= !sc_equal(shorter, text);
    return shorter;
}

/* A fix is pasted into a shell, and keeps its whole paths. */
static void put_finding(sc_buffer *out, listing *list, const sc_finding *finding, bool colour)
{
    sc_arena *arena = out->arena;
    sc_finding shown = *finding;
    shown.prose.details = (sc_strings){0};
    SC_EACH (line, finding->prose.details)
        SC_PUSH(arena, shown.prose.details, relative(arena, list, *line));
    shown.prose.shown.message = relative(arena, list, finding->prose.shown.message);
    shown.prose.shown.cause = relative(arena, list, finding->prose.shown.cause);
    /* A command may be followed by a comment. */
    const char *fix = finding->prose.shown.fix, *comment = fix ? strstr(fix, "  # ") : NULL;
    fix = comment ? sc_dup_n(arena, fix, (size_t)(comment - fix)) : fix;
    if (fix && !finding->accepted && !sc_map_add(arena, &list->fixes, fix, finding)) {
        const sc_finding *first = sc_map_get(&list->fixes, fix);
        const char *package = sc_fact_of(first, "package").text;
        shown.prose.shown.fix =
            sc_format(arena, "the same as for the %s of %s, above", first->prose.shown.code,
                      package ? package : sc_basename(first->subject));
        shown.prose.checked = NULL;
    }
    if (list->machines > 1 && sc_fact_of(finding, "machines").list.count == list->machines) {
        shown.facts.at = sc_copy(arena, shown.facts.at, shown.facts.count * sizeof *shown.facts.at);
        sc_add_facts(&shown, SC_FACTS({"machines", .list = sc_list_of(arena, "all machines")}));
    }
    sc_render_finding(out, &shown, colour);
}

/* What fails comes first. Many accepted findings or notes would bury it, so they are only counted. */
void sc_put_findings(sc_buffer *out, const symcheck_report *report, bool colour)
{
    enum { FAILING, WARNING, ACCEPTED, NOTE, KINDS };
    sc_findings kinds[KINDS] = {0};
    SC_EACH (finding, report->findings) {
        int kind = sc_fails(report, *finding) ? FAILING : WARNING;
        kind = (*finding)->accepted ? ACCEPTED : kind;
        SC_PUSH(out->arena, kinds[sc_severity(*finding) == SYMCHECK_NOTE ? NOTE : kind], *finding);
    }
    listing list = {report,
                    sc_machines_in(out->arena, sc_get(report->sections, "machines"), SC_ANY_MACHINE).count};
    sc_strings counts = {0};
    for (int kind = 0; kind < KINDS; kind++)
        if (kind >= ACCEPTED && kinds[kind].count > MOST_MINOR && !report->verbose)
            SC_PUSH(out->arena, counts,
                    sc_counted(out->arena, kinds[kind].count, kind == NOTE ? "note" : "accepted finding"));
        else
            SC_EACH (finding, kinds[kind])
                put_finding(out, &list, *finding, colour);
    /* The stack names the environment itself. */
    if (list.is_shortened && !sc_get(report->sections, "stack"))
        put_line(out, "\npaths are relative to ", report->site);
    if (counts.count)
        sc_putf(out, "%s%s, which --verbose shows\n", out->size ? "\n" : "",
                sc_join(out->arena, counts, " and "));
}

const char *sc_flat_text(sc_arena *arena, const sc_value *value)
{
    if (value->type == SC_BOOLEAN)
        return value->number ? "yes" : "no";
    if (value->type == SC_NUMBER)
        return sc_format(arena, "%" PRId64, value->number);
    if (!value->members.count)
        return value->text ? value->text : "none";
    sc_strings parts = {0};
    SC_EACH (member, value->members)
        SC_PUSH(arena, parts, sc_flat_text(arena, member->value));
    return sc_join(arena, parts, value->type == SC_ARRAY ? ", " : " ");
}

/* An object in a list is a row: its scalars on one line, and its lists below. */
static void put_outline(sc_buffer *out, const sc_value *parent, int indent, bool lists_only)
{
    SC_EACH (member, parent->members) {
        const sc_value *value = member->value;
        bool is_row = !member->key && value->type == SC_OBJECT;
        if (lists_only && !value->members.count)
            continue;
        sc_putf(out, "%*s", indent, "");
        sc_strings line = {0};
        if (member->key)
            SC_PUSH(out->arena, line, sc_format(out->arena, "%s:", member->key));
        sc_strings names = lists_only ? sc_get_strings(out->arena, parent, member->key) : (sc_strings){0};

        if (names.count || !value->members.count)
            SC_PUSH(out->arena, line,
                    names.count ? sc_join_some(out->arena, names, MOST_MACHINES)
                                : sc_flat_text(out->arena, value));
        SC_EACH (cell, value->members)
            if (is_row && cell->value->type < SC_ARRAY)
                SC_PUSH(out->arena, line,
                        cell->value->text ? cell->value->text
                                          : sc_format(out->arena, "%s: %s", cell->key,
                                                      sc_flat_text(out->arena, cell->value)));
        put_line(out, "", sc_join(out->arena, line, is_row ? " | " : " "));
        if (!names.count)
            put_outline(out, value, indent + 2, is_row);
    }
}

sc_fleet_rows sc_fleet_rows_of(sc_arena *arena, const symcheck_report *report)
{
    const sc_value *kinds = sc_get(report->sections, "machines");
    sc_fleet_rows rows = {0};
    const sc_fleet_row passing[] = {{"ok", sc_machines_in(arena, kinds, SC_MACHINE_OK)},
                                    {"accepted", sc_machines_in(arena, kinds, SC_MACHINE_ACCEPTED)}};
    for (size_t i = 0; i < SC_COUNT(passing); i++)
        if (passing[i].machines.count)
            SC_PUSH(arena, rows, passing[i]);
    sc_map by_cause = {0};
    SC_EACH (finding, report->findings) {
        sc_strings machines = sc_fact_of(*finding, "machines").list;
        if (!kinds || !machines.count || !sc_fails(report, *finding))
            continue;
        const char *cause = sc_format(arena, "%s (%s)", (*finding)->prose.shown.code, (*finding)->cause.id);
        sc_map_add(arena, &by_cause, cause, SC_NEW(arena, sc_map));
        SC_EACH (name, machines)
            sc_map_add(arena, sc_map_get(&by_cause, cause), *name, *name);
    }
    SC_EACH (cause, sc_map_keys(arena, &by_cause))
        SC_PUSH(arena, rows, {*cause, sc_map_keys(arena, sc_map_get(&by_cause, *cause))});
    return rows;
}

/* Each name is written whole, so that it can be searched for. */
static void put_fleet(sc_buffer *out, const symcheck_report *report)
{
    sc_fleet_rows rows = sc_fleet_rows_of(out->arena, report);
    sc_put(out, "machines:\n");
    SC_EACH (row, rows)
        put_line(out, "  ",
                 sc_format(out->arena, "%s: %s", row->result, sc_join(out->arena, row->machines, ", ")));
}

static void put_odd_machines(sc_buffer *out, sc_members differences)
{
    sc_put(out, "differences:\n");
    SC_EACH (row, differences)
        put_line(out, "  ",
                 sc_format(out->arena, "%s is %s on %s; most have %s", sc_get_text(row->value, "what"),
                           sc_get_text(row->value, "b"),
                           sc_flat_text(out->arena, sc_get(row->value, "machines")),
                           sc_get_text(row->value, "a")));
}

static const char *change_in_words(sc_arena *arena, const sc_value *change)
{
    const char *name = sc_get_text(change, "package"), *from = sc_get_text(change, "from"),
               *to = sc_get_text(change, "to");
    if (!from || !to)
        return sc_format(arena, "%s %s %s", from ? "remove" : "add", name, from ? from : to);
    return sc_equal(from, to) ? sc_format(arena, "reinstall %s %s", name, to)
                              : sc_format(arena, "change %s %s to %s", name, from, to);
}

static void put_command(sc_buffer *out, const sc_value *sections)
{
    sc_strings mends = sc_get_strings(out->arena, sections, "mends");
    sc_members changes = sc_get_members(sections, "changes");
    sc_put(out, "this mends:\n");
    SC_EACH (message, mends)
        put_line(out, "  ", *message);
    sc_put(out, "it would:\n");
    SC_EACH (change, changes)
        put_line(out, "  ", change_in_words(out->arena, change->value));
    put_line(out, "run:\n  ", sc_get_text(sections, "command"));
}

void sc_put_sections(sc_buffer *out, const symcheck_report *report, bool whole_stack)
{
    sc_value *sections = sc_relative_sections(out->arena, report);
    sc_members all = sections->members, differences = sc_get_members(sections, "differences");
    /* The last line counts the trials. */
    sections->members = (sc_members){0};
    SC_EACH (section, all)
        if (section->value->type != SC_NULL && (report->verbose || !sc_equal(section->key, "trials")))
            sc_set(sections, section->key, section->value);
    if (!sections->members.count || (sc_get(report->sections, "command") && !sc_get(sections, "command")))
        return;
    sc_put(out, out->size ? "\n" : "");
    if (sc_get(sections, "machines"))
        put_fleet(out, report);
    else if (sc_get(sections, "command"))
        put_command(out, sections);
    else if (sc_get(sections, "support"))
        sc_put_support(out, sections, false);
    else if (differences.count && sc_get(differences.at[0].value, "machines"))
        put_odd_machines(out, differences);
    else if (sc_get(sections, "stack") && !whole_stack)
        sc_put_short_stack(out, sc_get(sections, "stack"));
    else
        put_outline(out, sections, 0, false);
}

const char *sc_verdict_word(const symcheck_report *report, bool colour)
{
    if (sc_report_status(report) == SYMCHECK_OK)
        return colour ? "\033[1;32mok\033[0m" : "ok";
    return colour ? "\033[1;31mfailed\033[0m" : "failed";
}

const char *sc_verdict_text(sc_arena *arena, const symcheck_report *report, bool colour)
{
    static const char *const nouns[] = {"error", "warning", "accepted error"};
    size_t counts[] = {sc_report_count(report, SYMCHECK_ERROR), sc_report_count(report, SYMCHECK_WARNING), 0};
    SC_EACH (finding, report->findings)
        counts[2] += (*finding)->accepted && sc_severity(*finding) == SYMCHECK_ERROR;
    sc_buffer text = {.arena = arena};
    sc_put(&text, sc_verdict_word(report, colour));
    for (size_t i = 0; i < SC_COUNT(counts); i++)
        if (counts[i])
            sc_putf(&text, ", %s", sc_counted(arena, counts[i], nouns[i]));
    if (report->summary)
        sc_put_printable(&text, sc_format(arena, ": %s", report->summary));
    return text.data;
}

void sc_render_text(sc_buffer *out, const symcheck_report *report, bool colour)
{
    if (report->change)
        put_line(out, sc_format(out->arena, "%s: ", sc_verdict_word(report, colour)),
                 sc_get_text(report->change, "summary"));
    SC_EACH (line, sc_get_strings(out->arena, report->change, "details"))
        put_line(out, "  ", *line);
    sc_put_findings(out, report, colour);
    sc_put_sections(out, report, report->verbose);
    if (report->summary)
        sc_putf(out, "%s%s\n", out->size ? "\n" : "", sc_verdict_text(out->arena, report, colour));
}
