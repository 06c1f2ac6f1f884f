#include "core/report/writers.h"

#include "core/base/quote.h"

static const char *driver_of(sc_arena *arena, const sc_value *row)
{
    const char *driver = sc_get_text(row, "oldest_driver");
    if (!driver)
        return "none";
    /* A driver's branch has three digits, and a CUDA version two. */
    return sc_format(arena, "%s%s%s", strcspn(driver, ".") < 3 ? "for CUDA " : "", driver,
                     sc_get(row, "on_driver") && !sc_get_number(row, "on_driver") ? " (fails on yours)" : "");
}

static const char *reason_of(sc_arena *arena, const sc_value *row)
{
    enum { MOST_REASONS = 2 };
    sc_strings reasons = sc_get_strings(arena, row, "reasons");
    if (!reasons.count)
        return "no older one knows the GPU";
    const char *shown = sc_join(arena, (sc_strings){reasons.at, SC_MIN(reasons.count, MOST_REASONS)}, "; ");
    return reasons.count > MOST_REASONS
               ? sc_format(arena, "%s; and %zu more", shown, reasons.count - MOST_REASONS)
               : shown;
}

static const char *products_of(sc_arena *arena, const sc_value *row)
{
    return sc_join(arena, sc_get_strings(arena, row, "products"), ", ");
}

/* The requirements are made of the table's releases alone, so they need no escapes. */
static void put_runtime(sc_buffer *out, const sc_value *range, const char *quote)
{
    const char *linked = sc_get_text(range, "linked"), *loaded = sc_get_text(range, "load_module");
    if (!range)
        return;
    if (!linked) {
        sc_put(out, "runtime: no one release of CuTe DSL launches all of these exports");
    } else {
        sc_putf(out, "runtime: %s%s%s", quote, linked, quote);
        if (!sc_equal(linked, loaded))
            sc_putf(out, "; through load_module, %s%s%s", quote, loaded ? loaded : "none", quote);
    }
    sc_put(out, "\n");
}

void sc_put_support_text(sc_buffer *out, const sc_value *sections)
{
    const sc_value *rows = sc_get(sections, "support");
    enum { ARCH_WIDTH = 8, GAP = 3 };
    sc_arena *arena = out->arena;
    size_t products = 0, drivers = strlen("oldest driver");
    SC_EACH (row, rows->members) {
        size_t product = strlen(products_of(arena, row->value)),
               driver = strlen(driver_of(arena, row->value));
        products = product > products ? product : products;
        drivers = driver > drivers ? driver : drivers;
    }
    sc_putf(out, "%-*s%-*sset by\n", (int)(ARCH_WIDTH + products + GAP), "GPU", (int)(drivers + GAP),
            "oldest driver");
    const char *above = NULL;
    SC_EACH (row, rows->members) {
        const char *reason = reason_of(arena, row->value);
        sc_put_printable(out, sc_format(arena, "%-*s%-*s%-*s%s", ARCH_WIDTH, sc_get_text(row->value, "arch"),
                                        (int)(products + GAP), products_of(arena, row->value),
                                        (int)(drivers + GAP), driver_of(arena, row->value),
                                        sc_equal(reason, above) ? "the same" : reason));
        sc_put(out, "\n");
        above = reason;
    }
    sc_put(out, sc_get(sections, "runtime") ? "\n" : "");
    put_runtime(out, sc_get(sections, "runtime"), "");
}

/* A backslash makes any punctuation plain. */
static void put_plain_cell(sc_buffer *out, const char *text)
{
    sc_buffer printable = {.arena = out->arena};
    sc_put_printable(&printable, text);
    sc_put(out, "| ");
    for (const char *at = sc_buffer_text(&printable); *at; at++)
        sc_putf(out, "%s%c", strchr("\\`*_[]<>|&~$@#:", *at) ? "\\" : "", *at);
    sc_put(out, " ");
}

void sc_put_support_markdown(sc_buffer *out, const sc_value *sections)
{
    const sc_value *rows = sc_get(sections, "support");
    sc_put(out, "| GPU | Products | Oldest driver | Set by |\n|---|---|---|---|\n");
    SC_EACH (row, rows->members) {
        sc_putf(out, "| %s ", sc_get_text(row->value, "arch"));
        put_plain_cell(out, products_of(out->arena, row->value));
        put_plain_cell(out, driver_of(out->arena, row->value));
        put_plain_cell(out, reason_of(out->arena, row->value));
        sc_put(out, "|\n");
    }
    sc_put(out, "\n");
    put_runtime(out, sc_get(sections, "runtime"), "`");
    sc_put(out, sc_get(sections, "runtime") ? "\n" : "");
}
