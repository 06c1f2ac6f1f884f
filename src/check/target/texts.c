#include "check/target/tools.h"

enum { LONGEST_TEXT = 255 };

typedef struct search {
    const char *section, *mark;
    bool (*fits)(const char *rest);
    bool found;
    char rest[LONGEST_TEXT + 1];
} search;

static void look(sc_arena *scratch, sc_bytes bytes, void *context)
{
    search *sought = context;
    sc_elf elf;
    if (sought->section) {
        const sc_section *section =
            sc_elf_read(scratch, bytes, &elf) ? NULL : sc_elf_section(&elf, sought->section);
        bytes = section ? section->bytes : (sc_bytes){0};
    }
    for (size_t at = 0; !sought->found && (at = sc_find(bytes, at, sought->mark)) < bytes.size; at++) {
        sc_bytes rest = sc_from(bytes, at + strlen(sought->mark));
        size_t size = SC_MIN(rest.size, LONGEST_TEXT);
        if (size)
            memcpy(sought->rest, rest.data, size);
        sought->rest[size] = '\0';
        sought->found = !sought->fits || sought->fits(sought->rest);
    }
}

const char *sc_text_after(sc_arena *arena, const sc_file *file, const char *section, const char *mark,
                          bool (*fits)(const char *rest))
{
    search sought = {section, mark, fits};
    if (*mark)
        sc_look_into(arena, file, look, &sought);
    return sought.found ? sc_dup(arena, sought.rest) : NULL;
}
