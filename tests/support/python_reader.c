/* Shows what the library reads of Python, so that tests can hold it against CPython and `packaging`. It
 * answers each line of its input, whose fields are separated by tabs, with one line:
 *
 *   imports FILE PACKAGE       every import of the file, or "broken"
 *   version VERSION SPECIFIER  1 if it fits
 *   marker PYTHON EXTRA TEXT   1 if it holds */
#include "check/packages/requirement.h"
#include "core/base/limits.h"
#include "core/os/file.h"
#include "environment/imports/summary.h"

#include <stdio.h>
#include <stdlib.h>

static void print_imports(const sc_python_block *block)
{
    SC_EACH (use, block->uses) {
        if (use->kind == SC_USE_BLOCK)
            print_imports(use->block);
        if (use->kind != SC_USE_IMPORT)
            continue;
        printf(" %s", use->module);
        SC_EACH (name, use->names)
            printf(" %s:%s", use->module, *name);
    }
}

static void answer(void *context)
{
    sc_arena *arena = ((void **)context)[0];
    sc_strings fields = sc_split(arena, ((void **)context)[1], "\t\n");
    sc_bytes text;
    if (sc_equal(fields.at[0], "version")) {
        printf("%d", sc_version_against(arena, fields.at[1], fields.at[2]) == SC_VERSION_FITS);
    } else if (sc_equal(fields.at[0], "marker")) {
        sc_marker_values values = {fields.at[1], "x86_64", sc_words(arena, fields.at[2], ",")};
        printf("%d", sc_marker_holds(arena, fields.at[3], &values));
    } else if (sc_file_read(arena, fields.at[1], SC_MAX_TEXT_SIZE, SC_COPY_FILE, &text, NULL) == 0) {
        sc_source_request request = {&(sc_python_platform){"3.11.7"}, "module", fields.at[2], true};
        const sc_python_source *source =
            sc_read_python(arena, (const char *)sc_decode_text(arena, text).data, request);
        if (source->is_broken)
            printf("broken");
        else
            print_imports(&source->top);
    }
    printf("\n");
}

int main(void)
{
    char *line = NULL;
    const char *failure = NULL;
    for (size_t size = 0; !failure && getline(&line, &size, stdin) > 0;) {
        sc_arena arena = {0};
        failure = sc_guard(&arena, answer, (void *)(void *[]){&arena, line});
        sc_arena_release(&arena);
    }
    free(line);
    return failure != NULL;
}
