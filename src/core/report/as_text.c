#include "core/report/writers.h"

#include <inttypes.h>

enum { WIDTH = 110, MOST_MACHINES = 8, MOST_SYMBOL_LINES = 5, MOST_MINOR = 3 };

void sc_put_line(sc_buffer *out, const char *label, const char *text)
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
        const char *plain = sc_demangle(out->arena, sc_until(out->arena, *symbol, "@"));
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

typedef struct listing {
    const symcheck_report *report; /* NULL for a finding by itself */
    bool colour;
    size_t machines;
    bool is_shortened; /* some path was */
    sc_map fixes;      /* each that was shown, to its finding */
} listing;

static const char *relative(sc_arena *arena, listing *list, const char *text)
{
    const char *shorter = list->report ? sc_relative_text(arena, list->report, text) : text;
    list->is_shortened |= !sc_equal(shorter, text);
    return shorter;
}

/* A fix is pasted into a shell, and keeps its whole paths. */
static void put_fix(sc_buffer *out, listing *list, const sc_finding *finding)
{
    const char *fix = finding->prose.shown.fix, *checked = finding->prose.checked;
    /* A command may be followed by a comment. */
    const char *comment = fix ? strstr(fix, "  # ") : NULL,
               *command = comment ? sc_between(out->arena, fix, comment) : fix;
    if (command && !sc_map_add(out->arena, &list->fixes, command, finding)) {
        const sc_finding *first = sc_map_get(&list->fixes, command);
        fix = sc_format(out->arena, "the same as for %s[%s] of %s, above",
                        sc_severity_name(sc_severity(first)), first->prose.shown.code,
                        sc_fact_of(first, "package").text ?: sc_basename(first->subject));
        checked = NULL;
    }
    sc_put_line(out, list->colour ? "\033[1;32mfix:\033[0m   " : "fix:   ", fix);
    if (checked)
        sc_put_line(out, "       ", sc_format(out->arena, "(checked: %s)", checked));
}

static void put_finding(sc_buffer *out, listing *list, const sc_finding *finding)
{
    static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};
    sc_arena *arena = out->arena;
    const symcheck_finding *shown = &finding->prose.shown;
    sc_putf(out, "%s%s%s[%s]%s", out->size ? "\n" : "", list->colour ? colours[shown->severity] : "",
            finding->accepted ? "accepted" : sc_severity_name(shown->severity), shown->code,
            list->colour ? "\033[0m" : "");
    sc_put_line(out, ": ", relative(arena, list, shown->message));
    sc_put_line(out, "reason: ", finding->accepted);
    if (finding->accepted)
        return;
    put_symbols(out, sc_fact_of(finding, "symbols").list,
                shown->severity == SYMCHECK_ERROR ? MOST_SYMBOL_LINES : 1);
    SC_EACH (line, finding->prose.details)
        sc_put_line(out, "", relative(arena, list, *line));
    sc_strings machines = sc_fact_of(finding, "machines").list;
    bool is_on_all = machines.count > 1 && machines.count == list->machines;
    if (machines.count)
        sc_put_line(out,
                    "on:    ", is_on_all ? "all machines" : sc_join_some(arena, machines, MOST_MACHINES));
    sc_put_line(out, "cause: ", relative(arena, list, shown->cause));
    put_fix(out, list, finding);
}

const char *sc_finding_text(sc_arena *arena, const sc_finding *finding)
{
    sc_buffer text = {.arena = arena};
    put_finding(&text, &(listing){0}, finding);
    return text.data;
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
    listing list = {report, colour,
                    sc_machines_in(out->arena, sc_get(report->sections, "machines"), SC_ANY_MACHINE).count};
    sc_strings counts = {0};
    for (int kind = 0; kind < KINDS; kind++)
        if (kind >= ACCEPTED && kinds[kind].count > MOST_MINOR && !report->verbose)
            SC_PUSH(out->arena, counts,
                    sc_counted(out->arena, kinds[kind].count, kind == NOTE ? "note" : "accepted finding"));
        else
            SC_EACH (finding, kinds[kind])
                put_finding(out, &list, *finding);
    /* The stack names the environment itself. */
    if (list.is_shortened && !sc_get(report->sections, "stack"))
        sc_put_line(out, "\npaths are relative to ", report->site);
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
static void put_outline(sc_buffer *out, listing *list, const sc_value *parent, int indent, bool is_in_row)
{
    sc_arena *arena = out->arena;
    SC_EACH (member, parent->members) {
        const sc_value *value = member->value;
        bool is_row = !member->key && value->type == SC_OBJECT;
        if (is_in_row && !value->members.count)
            continue;
        sc_strings line = {0}, names = is_in_row ? sc_strings_in(arena, value) : (sc_strings){0};
        if (member->key)
            SC_PUSH(arena, line, sc_format(arena, "%s:", member->key));
        if (names.count || !value->members.count)
            SC_PUSH(arena, line,
                    names.count ? sc_join_some(arena, names, MOST_MACHINES) : sc_flat_text(arena, value));
        SC_EACH (cell, value->members)
            if (is_row && cell->value->type < SC_ARRAY)
                SC_PUSH(arena, line,
                        cell->value->text
                            ?: sc_format(arena, "%s: %s", cell->key, sc_flat_text(arena, cell->value)));
        sc_putf(out, "%*s", indent, "");
        sc_put_line(out, "", relative(arena, list, sc_join(arena, line, is_row ? " | " : " ")));
        if (!names.count)
            put_outline(out, list, value, indent + 2, is_row);
    }
}

sc_fleet_rows sc_fleet_rows_of(sc_arena *arena, const symcheck_report *report)
{
    const sc_value *kinds = sc_get(report->sections, "machines");
    sc_fleet_rows rows = {0};
    const sc_fleet_row passing[] = {{"ok", sc_machines_in(arena, kinds, SC_MACHINE_OK)},
                                    {"accepted", sc_machines_in(arena, kinds, SC_MACHINE_ACCEPTED)}};
    SC_EACH (row, SC_ALL(passing))
        if (row->machines.count)
            SC_PUSH(arena, rows, *row);
    sc_map by_cause = {0};
    SC_EACH (finding, kinds ? sc_failures(arena, report) : (sc_findings){0}) {
        const char *cause = sc_format(arena, "%s (%s)", (*finding)->prose.shown.code, (*finding)->cause.id);
        SC_EACH (name, sc_fact_of(*finding, "machines").list)
            sc_map_add(arena, SC_MAP_ENTRY(arena, &by_cause, cause, sc_map), *name, *name);
    }
    SC_EACH (cause, sc_map_keys(arena, &by_cause))
        SC_PUSH(arena, rows, {*cause, sc_map_keys(arena, sc_map_get(&by_cause, *cause))});
    return rows;
}

/* Each name is written whole, so that it can be searched for. */
static void put_fleet(sc_buffer *out, const symcheck_report *report)
{
    sc_put(out, "machines:\n");
    SC_EACH (row, sc_fleet_rows_of(out->arena, report))
        sc_put_line(out, "  ",
                    sc_format(out->arena, "%s: %s", row->result, sc_join(out->arena, row->machines, ", ")));
}

static void put_odd_machines(sc_buffer *out, sc_members differences)
{
    sc_put(out, "differences:\n");
    SC_EACH (row, differences)
        sc_put_line(out, "  ",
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
    sc_put(out, "this mends:\n");
    SC_EACH (message, sc_get_strings(out->arena, sections, "mends"))
        sc_put_line(out, "  ", *message);
    sc_put(out, "it would:\n");
    SC_EACH (change, sc_get_members(sections, "changes"))
        sc_put_line(out, "  ", change_in_words(out->arena, change->value));
    sc_put_line(out, "run:\n  ", sc_get_text(sections, "command"));
}

void sc_put_sections(sc_buffer *out, const symcheck_report *report, bool whole_stack)
{
    sc_value *sections = sc_value_new(out->arena, SC_OBJECT);
    sc_members differences = sc_get_members(report->sections, "differences");
    /* The last line counts the trials. */
    SC_EACH (section, report->sections->members)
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
        sc_put_short_stack(out, report);
    else
        put_outline(out, &(listing){sc_get(sections, "stack") ? report : NULL}, sections, 0, false);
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
        sc_put_line(out, sc_format(out->arena, "%s: ", sc_verdict_word(report, colour)),
                    sc_get_text(report->change, "summary"));
    SC_EACH (line, sc_get_strings(out->arena, report->change, "details"))
        sc_put_line(out, "  ", *line);
    sc_put_findings(out, report, colour);
    sc_put_sections(out, report, report->verbose);
    if (report->summary)
        sc_putf(out, "%s%s\n", out->size ? "\n" : "", sc_verdict_text(out->arena, report, colour));
}
