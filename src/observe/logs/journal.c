#include "observe/logs/journal.h"

#include "core/base/limits.h"
#include "core/base/map.h"
#include "core/os/file.h"

#include <stdlib.h>

static bool is_launch(const char *function)
{
    static const char *names[] = {"cuLaunch*Kernel*", "cuGraph*KernelNode*", "cuLibraryGetKernel",
                                  "cuKernelGetFunction"};
    return sc_glob_any((sc_strings){names, SC_COUNT(names)}, function);
}

/* A healthy job logs errors too, as it asks for a context or for a function that there may not be. */
static bool matters(const sc_refusal *refusal)
{
    enum { NOT_FOUND = 500, FIRST_OF_A_RUNNING_KERNEL = 700, LAST_OF_A_RUNNING_KERNEL = 719 };
    static const char *loads[] = {
        "cuModuleLoad*", "cuLibraryLoad*", "cuLibraryGetModule", "cuModuleGetFunction",
        "cuLink*",       "cuInit",         "cuFuncSetAttribute", "cuKernelSetAttribute"};
    bool is_sticky = refusal->error >= FIRST_OF_A_RUNNING_KERNEL &&
                     refusal->error <= LAST_OF_A_RUNNING_KERNEL && refusal->error != SC_OUT_OF_RESOURCES;
    return refusal->error != NOT_FOUND && !is_sticky &&
           (refusal->is_of_kernel || sc_glob_any((sc_strings){loads, SC_COUNT(loads)}, refusal->function));
}

static void add_refusal(sc_arena *arena, sc_journal *journal, const char *text)
{
    sc_strings lines = sc_words(arena, text, "\n");
    const char *last = lines.count > 1 ? strstr(lines.at[lines.count - 1], "Returning ") : NULL;
    sc_strings words = sc_words(arena, last, " ");
    if (words.count < 4)
        return;
    const char *kernel = strstr(text, "Kernel (");
    sc_refusal refusal = {
        lines.at[0],
        words.at[words.count - 1],
        (unsigned)strtoul(words.at[1], NULL, 10),
        strchr(text, '\n') + 1,
        last,
        kernel ? sc_dup_n(arena, kernel + strlen("Kernel ("), strcspn(kernel + strlen("Kernel ("), ")\n"))
               : NULL};
    refusal.is_of_kernel = is_launch(refusal.function);
    for (size_t i = 1; i + 1 < lines.count; i++)
        if (!strstr(lines.at[i], "to get more information") &&
            (refusal.error == SC_NO_IMAGE || !strstr(lines.at[i], "No device code")))
            refusal.reason = lines.at[i];
    if (matters(&refusal))
        SC_PUSH(arena, journal->refusals, refusal);
}

sc_journal sc_journal_read(sc_arena *arena, sc_bytes bytes)
{
    sc_journal journal = {0};
    sc_map seen = {0};
    for (const uint8_t *end; bytes.size && (end = memchr(bytes.data, 0, bytes.size));
         bytes = sc_from(bytes, (size_t)(end - bytes.data) + 1)) {
        const char *record = (const char *)bytes.data, *text = strchr(record, '\n');
        text = text ? text + 1 : NULL;
        if (!text || !sc_map_add(arena, &seen, text, text))
            continue;
        if (*record == 'D')
            add_refusal(arena, &journal, text);
        else if (*record == SC_BY_EXCEPTION || *record == SC_TOLD || *record == SC_TO_TELL)
            SC_PUSH(
                arena, journal.deaths,
                ((sc_death){*record, text,
                            record[1] == '\n' ? NULL
                                              : sc_dup_n(arena, record + 1, (size_t)(text - record) - 2)}));
        else if (*record == 'I')
            SC_PUSH(arena, journal.imports, text);
        else
            SC_PUSH(arena, journal.uses, {*record, sc_split(arena, sc_format(arena, "%s\n\n", text), "\n")});
    }
    return journal;
}

sc_journal sc_journal_read_file(sc_arena *arena, const char *path)
{
    sc_bytes bytes = {0};
    (void)sc_file_read(arena, path, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &bytes, NULL);
    return sc_journal_read(arena, bytes);
}
