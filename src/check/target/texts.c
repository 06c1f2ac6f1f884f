#include "check/target/tools.h"

const char *sc_text_after(sc_arena *arena, const sc_file *file, const char *section, const char *mark,
                          bool (*fits)(const char *rest))
{
    enum { LONGEST_TEXT = 255 };
    sc_arena *scratch = sc_scratch(arena);
    sc_bytes bytes = section ? sc_section_of(scratch, file, section) : sc_constants_of(scratch, file);
    const char *found = NULL;
    for (size_t at = 0; *mark && !found && (at = sc_find(bytes, at, mark)) < bytes.size; at++) {
        sc_bytes rest = sc_from(bytes, at + strlen(mark));
        const char *text =
            sc_dup_n(scratch, rest.size ? rest.data : bytes.data, SC_MIN(rest.size, LONGEST_TEXT));
        found = !fits || fits(text) ? sc_dup(arena, text) : NULL;
    }
    sc_arena_release(scratch);
    return found;
}
