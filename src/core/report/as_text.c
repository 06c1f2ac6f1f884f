#include "core/report/writers.h"

#include "core/base/demangle.h"
#include "core/base/map.h"
#include "core/base/quote.h"

#include <inttypes.h>

enum { WIDTH = 110, MOST_MACHINES = 8, MOST_SYMBOL_LINES = 5, MOST_NOTES = 3 };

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
        put_line(out, "on:    ", sc_join_some(out->arena, sc_hostlist(out->arena, machines), MOST_MACHINES));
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

/* A fix is pasted into a shell, and keeps its whole paths. Returns whether any path was shortened. */
static bool put_relative(sc_buffer *out, const symcheck_report *report, const sc_finding *finding,
                         bool colour)
{
    sc_arena *arena = out->arena;
    sc_finding shown = *finding;
    shown.prose.details = (sc_strings){0};
    SC_EACH (line, finding->prose.details)
        SC_PUSH(arena, shown.prose.details, *line);
    SC_VEC(const char **) texts = {0};
    SC_PUSH(arena, texts, &shown.prose.shown.message);
    SC_PUSH(arena, texts, &shown.prose.shown.cause);
    SC_EACH (line, shown.prose.details)
        SC_PUSH(arena, texts, line);
    bool is_shortened = false;
    SC_EACH (text, texts) {
        const char *relative = sc_relative_text(arena, report, **text);
        is_shortened |= !sc_equal(relative, **text);
        **text = relative;
    }
    sc_render_finding(out, &shown, colour);
    return is_shortened;
}

/* Many notes would bury the errors, so they are only counted. Returns whether they were. */
static bool put_findings(sc_buffer *out, const symcheck_report *report, bool colour)
{
    sc_findings findings = report->findings;
    bool is_shortened = false;
    size_t notes = 0, by_code[SC_CODE_COUNT] = {0};
    SC_EACH (finding, findings)
        if (sc_severity(*finding) == SYMCHECK_NOTE) {
            notes++;
            by_code[(*finding)->cause.code]++;
        }
    SC_EACH (finding, findings)
        if (sc_severity(*finding) != SYMCHECK_NOTE || notes <= MOST_NOTES || report->verbose)
            is_shortened |= put_relative(out, report, *finding, colour);
    /* The stack names the environment itself. */
    if (is_shortened && !sc_get(report->sections, "stack"))
        put_line(out, "\npaths are relative to ", report->site);
    if (notes <= MOST_NOTES || report->verbose)
        return false;
    sc_strings counts = {0};
    for (sc_code code = 0; code < SC_CODE_COUNT; code++)
        if (by_code[code])
            SC_PUSH(out->arena, counts, sc_format(out->arena, "%zu %s", by_code[code], sc_code_name(code)));
    sc_putf(out, "%s%zu notes, which --format json lists: %s\n", out->size ? "\n" : "", notes,
            sc_join(out->arena, counts, ", "));
    return true;
}

const char *sc_scalar_text(sc_arena *arena, const sc_value *value)
{
    if (value->type == SC_BOOLEAN)
        return value->number ? "yes" : "no";
    if (value->type == SC_NUMBER)
        return sc_format(arena, "%" PRId64, value->number);
    return value->text ? value->text : "none";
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
                                : sc_scalar_text(out->arena, value));
        SC_EACH (cell, value->members)
            if (is_row && cell->value->type < SC_ARRAY)
                SC_PUSH(out->arena, line,
                        cell->value->text ? cell->value->text
                                          : sc_format(out->arena, "%s: %s", cell->key,
                                                      sc_scalar_text(out->arena, cell->value)));
        put_line(out, "", sc_join(out->arena, line, is_row ? " | " : " "));
        if (!names.count)
            put_outline(out, value, indent + 2, is_row);
    }
}

static const char *ranges_of(sc_arena *arena, sc_strings machines)
{
    return sc_join(arena, sc_hostlist(arena, machines), ", ");
}

/* One line for the machines that pass, and one for each cause that fails some. */
static void put_fleet(sc_buffer *out, const symcheck_report *report, const sc_value *kinds)
{
    sc_arena *arena = out->arena;
    sc_strings passing = {0}, causes = {0};
    SC_EACH (kind, kinds->members) {
        sc_strings names =
            sc_get_number(kind->value, "ok") ? sc_get_strings(arena, kind->value, "names") : (sc_strings){0};
        SC_EACH (name, names)
            SC_PUSH(arena, passing, *name);
    }
    sc_map machines_by_cause = {0};
    SC_EACH (at, report->findings) {
        const sc_finding *finding = *at;
        sc_strings machines = sc_fact_of(finding, "machines").list;
        if (!machines.count || !sc_fails(report, finding))
            continue;
        const char *cause = sc_format(arena, "%s (%s)", finding->prose.shown.code, finding->cause.id);
        if (sc_map_add(arena, &machines_by_cause, cause, SC_NEW(arena, sc_map)))
            SC_PUSH(arena, causes, cause);
        SC_EACH (name, machines)
            sc_map_add(arena, sc_map_get(&machines_by_cause, cause), *name, *name);
    }
    sc_put(out, "machines:\n");
    if (passing.count)
        put_line(out, "  ok: ", ranges_of(arena, passing));
    SC_EACH (cause, causes)
        put_line(out, "  ",
                 sc_format(arena, "%s: %s", *cause,
                           ranges_of(arena, sc_map_keys(arena, sc_map_get(&machines_by_cause, *cause)))));
}

static void put_odd_machines(sc_buffer *out, sc_members differences)
{
    sc_put(out, "differences:\n");
    SC_EACH (row, differences)
        put_line(out, "  ",
                 sc_format(out->arena, "%s is %s on %s; most have %s", sc_get_text(row->value, "what"),
                           sc_get_text(row->value, "b"),
                           ranges_of(out->arena, sc_get_strings(out->arena, row->value, "machines")),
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

static void put_sections(sc_buffer *out, const symcheck_report *report)
{
    const sc_value *kinds = sc_get(report->sections, "machines");
    sc_members differences = sc_get_members(report->sections, "differences");
    if (kinds)
        put_fleet(out, report, kinds);
    else if (sc_get(report->sections, "command"))
        put_command(out, report->sections);
    else if (sc_get(report->sections, "support"))
        sc_put_support_text(out, report->sections);
    else if (differences.count && sc_get(differences.at[0].value, "machines"))
        put_odd_machines(out, differences);
    else if (sc_get(report->sections, "stack") && !report->verbose)
        sc_put_short_stack(out, sc_get(sc_relative_sections(out->arena, report), "stack"));
    else
        put_outline(out, sc_relative_sections(out->arena, report), 0, false);
}

void sc_render_text(sc_buffer *out, const symcheck_report *report, bool colour)
{
    bool sections_first =
        report->describes && !sc_get(report->sections, "machines") && !sc_get(report->sections, "stack");
    if (sections_first)
        put_sections(out, report);
    bool ends_with_count = put_findings(out, report, colour);
    bool has_no_command = sc_get(report->sections, "command") && !sc_get_text(report->sections, "command");
    if (!sections_first && report->sections->members.count && !has_no_command) {
        ends_with_count = false;
        sc_put(out, out->size ? "\n" : "");
        put_sections(out, report);
    }
    if (!report->summary)
        return;
    sc_put(out, out->size && !ends_with_count ? "\n" : "");
    if (sc_report_status(report) == SYMCHECK_OK)
        sc_put(out, colour ? "\033[1;32mok\033[0m" : "ok");
    else
        sc_put(out, colour ? "\033[1;31mfailed\033[0m" : "failed");
    for (unsigned severity = SYMCHECK_ERROR; severity <= SYMCHECK_WARNING; severity++) {
        size_t count = sc_report_count(report, severity);
        if (count)
            sc_putf(out, ", %s", sc_counted(out->arena, count, sc_severity_name(severity)));
    }
    put_line(out, ": ", report->summary);
}
