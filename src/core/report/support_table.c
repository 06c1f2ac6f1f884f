#include "core/report/writers.h"

enum { GPU, PRODUCTS, DRIVER, REASON, COLUMNS };
enum { GAP = 3, MOST_REASONS = 2, MOST_MACHINES = 4 };

typedef struct line {
    const char *cells[COLUMNS + 1];
} line;
typedef SC_VEC(line) lines;

static const char *driver_of(sc_arena *arena, const sc_value *row)
{
    const char *driver = sc_get_text(row, "oldest_driver"), *own = sc_get_text(row, "driver");
    if (!driver)
        return "none";
    /* A driver's branch has three digits, and a CUDA version two. */
    if (strcspn(driver, ".") < 3)
        driver = sc_format(arena, "one for CUDA %s", driver);
    if (sc_get(row, "on_driver") && !sc_get_number(row, "on_driver"))
        return sc_format(arena, "%s (fails on %s)", driver, own ? own : "yours");
    return own ? sc_format(arena, "%s (ok on %s)", driver, own) : driver;
}

static line line_of(sc_arena *arena, const sc_value *row)
{
    sc_strings reasons = sc_get_strings(arena, row, "reasons"),
               machines = sc_get_strings(arena, row, "machines");
    const char *products = sc_join(arena, sc_get_strings(arena, row, "products"), ", "),
               *reason = sc_join(arena, (sc_strings){reasons.at, SC_MIN(reasons.count, MOST_REASONS)}, "; ");
    if (reasons.count > MOST_REASONS)
        reason = sc_format(arena, "%s; and %zu more", reason, reasons.count - MOST_REASONS);
    if (machines.count)
        products = sc_format(arena, "%s: %s", products, sc_join_some(arena, machines, MOST_MACHINES));
    return (line){{sc_get_text(row, "arch"), products, driver_of(arena, row),
                   reasons.count ? reason : "older drivers do not know this GPU"}};
}

/* The newest of the GPUs below every supported one stands for them all. Nodes are never left out. */
static lines lines_of(sc_arena *arena, sc_members rows)
{
    size_t too_old = 0;
    while (too_old < rows.count && !sc_get_text(rows.at[too_old].value, "oldest_driver") &&
           !sc_get(rows.at[too_old].value, "machines"))
        too_old++;
    size_t first = too_old > 1 && too_old < rows.count ? too_old - 1 : 0;
    lines all = {0};
    SC_PUSH(arena, all, {{"GPU", "products", "oldest driver", "why"}});
    for (size_t i = first; i < rows.count; i++)
        SC_PUSH(arena, all, line_of(arena, rows.at[i].value));
    if (first)
        all.at[1].cells[PRODUCTS] = sc_format(arena, "%s and all older", all.at[1].cells[PRODUCTS]);
    return all;
}

static void put_columns(sc_buffer *out, lines all)
{
    size_t widths[COLUMNS] = {0};
    SC_EACH (each, all)
        for (size_t i = 0; i < REASON; i++)
            widths[i] = SC_MAX(widths[i], strlen(each->cells[i]) + GAP);
    SC_EACH (each, all) {
        bool is_repeated = each != all.at && sc_equal(each->cells[REASON], each[-1].cells[REASON]);
        for (size_t i = 0; i < COLUMNS; i++)
            sc_put_printable(out, sc_format(out->arena, "%-*s", (int)widths[i],
                                            i == REASON && is_repeated ? "the same" : each->cells[i]));
        sc_put(out, "\n");
    }
}

void sc_put_support(sc_buffer *out, const sc_value *sections, bool as_markdown)
{
    lines all = lines_of(out->arena, sc_get_members(sections, "support"));
    if (as_markdown)
        sc_put(out, "| GPU | Products | Oldest driver | Why |\n|---|---|---|---|\n");
    else
        put_columns(out, all);
    for (size_t i = 1; as_markdown && i < all.count; i++)
        sc_put_markdown_row(out, all.at[i].cells);

    /* The requirements are made of the table's releases alone, so they need no escapes. */
    const sc_value *range = sc_get(sections, "runtime");
    const char *linked = sc_get_text(range, "linked"), *loaded = sc_get_text(range, "load_module"),
               *quote = as_markdown ? "`" : "";
    if (range && !linked)
        sc_put(out, "\nruntime: no one release of CuTe DSL launches all of these exports");
    if (linked)
        sc_putf(out, "\nruntime: %s%s%s", quote, linked, quote);
    if (linked && !sc_equal(linked, loaded))
        sc_putf(out, "; through load_module, %s%s%s", quote, loaded ? loaded : "none", quote);
    sc_put(out, range ? "\n" : "");
}
