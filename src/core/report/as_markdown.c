#include "core/report/writers.h"

#include "core/base/quote.h"

#include <ctype.h>

/* In a code span, only a backquote and a table's bar mean anything. */
static void put_cell(sc_buffer *out, const char *text)
{
    bool has_quote = strchr(text, '`');
    sc_put(out, has_quote ? "| `` " : "| `");
    sc_put_printable(out, sc_replace(out->arena, sc_replace(out->arena, text, "``", "` `"), "|", "\\|"));
    sc_put(out, has_quote ? " `` " : "` ");
}

static void put_rows(sc_buffer *out, const char *name, const sc_value *value)
{
    if (!value->members.count) {
        put_cell(out, name);
        put_cell(out, sc_scalar_text(out->arena, value));
        sc_put(out, "|\n");
    }
    SC_EACH (member, value->members) {
        const char *key =
            member->key ? member->key : sc_format(out->arena, "%td", member - value->members.at + 1);
        put_rows(out, *name ? sc_format(out->arena, "%s: %s", name, key) : key, member->value);
    }
}

static void put_table(sc_buffer *out, const char *title, const sc_value *value)
{
    if (!value->members.count && !value->text)
        return;
    sc_putf(out, "\n### %c%s\n\n| Name | Value |\n|---|---|\n", toupper((unsigned char)*title), title + 1);
    put_rows(out, value->text ? title : "", value);
}

static void put_fleet(sc_buffer *out, const sc_value *kinds)
{
    sc_arena *arena = out->arena;
    sc_strings outcomes = {0};
    sc_map machines = {0};
    SC_EACH (kind, kinds->members) {
        const char *codes = sc_join(arena, sc_get_strings(arena, kind->value, "codes"), ", ");
        if (sc_map_add(arena, &machines, codes, SC_NEW(arena, sc_strings)))
            SC_PUSH(arena, outcomes, codes);
        sc_strings *all = sc_map_get(&machines, codes), names = sc_get_strings(arena, kind->value, "names");
        SC_EACH (name, names)
            SC_PUSH(arena, *all, *name);
    }
    sc_put(out, "\n### Machines\n\n| Machines | Count | Result | Findings |\n|---|---|---|---|\n");
    SC_EACH (codes, outcomes) {
        const sc_strings *names = sc_map_get(&machines, *codes);
        put_cell(out, sc_join(arena, sc_hostlist(arena, *names), ", "));
        sc_putf(out, "| %zu | %s | %s |\n", names->count, **codes ? "failed" : "ok", *codes);
    }
}

/* A fence must be longer than any run of backquotes inside it. */
static void put_block(sc_buffer *out, const char *text)
{
    const char *fence = "```";
    while (strstr(text, fence))
        fence = sc_format(out->arena, "%s`", fence);
    sc_putf(out, "%stext\n%s%s\n", fence, text, fence);
}

void sc_render_markdown(sc_buffer *out, const symcheck_report *report)
{
    symcheck_report findings = *report;
    /* A command is copied, so it stays in the block of text. */
    bool is_of_fix = sc_get(report->sections, "command");
    findings.sections = is_of_fix ? report->sections : sc_value_new(out->arena, SC_OBJECT);
    sc_buffer text = {.arena = out->arena};
    sc_render_text(&text, &findings, false);
    sc_put(out, "## symcheck " SC_VERSION "\n\n");
    const sc_value *support = sc_get(report->sections, "support");
    if (support)
        sc_put_support_markdown(out, report->sections);
    put_block(out, sc_buffer_text(&text));
    const sc_value *sections = sc_relative_sections(out->arena, report);
    SC_EACH (section, sections->members) {
        if (sc_equal(section->key, "support") || is_of_fix)
            continue;
        if (sc_equal(section->key, "machines")) {
            put_fleet(out, section->value);
            continue;
        }
        if (!sc_equal(section->key, "stack")) {
            put_table(out, section->key, section->value);
            continue;
        }
        SC_EACH (part, section->value->members)
            put_table(out, part->key, part->value);
    }
}
