#include "core/resolve/resolution.h"

static const char *unquote(sc_arena *arena, const char *text)
{
    size_t start = strspn(text, "\"'"), end = strlen(text);
    while (end > start && strchr("\"'", text[end - 1]))
        end--;
    return sc_dup_n(arena, text + start, end - start);
}

static void repair_part(sc_arena *arena, const char *part, const char *home, sc_repair *repair,
                        sc_strings *slips)
{
    const char *trimmed = sc_trim(arena, part), *bare = unquote(arena, trimmed);
    if (strchr(part, '\r'))
        sc_add_once(arena, slips, "has a carriage return in it, as from a file with Windows line ends");
    else if (!sc_equal(part, trimmed))
        sc_add_once(arena, slips, "has spaces around it");
    if (!sc_equal(trimmed, bare))
        sc_add_once(arena, slips, "has quotes left in it");
    if (home && (sc_starts(bare, "~/") || sc_equal(bare, "~"))) {
        sc_add_once(arena, slips, "starts with ~, which only a shell expands");
        bare = sc_format(arena, "%s%s", home, bare + 1);
    }
    if (*bare)
        SC_PUSH(arena, repair->meant, bare);
}

sc_repair sc_repair_entry(sc_arena *arena, const char *typed, const char *home)
{
    sc_repair repair = {0};
    sc_strings slips = {0};
    if (!*typed)
        SC_PUSH(arena, slips, "is empty, from a leading, trailing or doubled colon");
    const char *separators = strstr(sc_trim(arena, typed), " /") && !strpbrk(typed, ";,") ? " " : ";,";
    sc_strings parts = sc_split(arena, typed, separators);
    if (parts.count > 1)
        SC_PUSH(arena, slips,
                sc_format(arena, "has '%c' between paths, where a colon belongs",
                          typed[strcspn(typed, separators)]));
    SC_EACH (part, parts)
        repair_part(arena, *part, home, &repair, &slips);
    repair.slip = slips.count ? sc_join(arena, slips, ", and ") : NULL;
    return repair;
}
