#include "observe/logs/journal.h"

#include "core/base/limits.h"
#include "core/base/map.h"
#include "core/os/file.h"

#include <stdlib.h>

/* A healthy job logs errors too, as it asks for a context that there may not be. */
static bool matters(const sc_refusal *refusal)
{
    enum { FIRST_OF_A_RUNNING_KERNEL = 700, LAST_OF_A_RUNNING_KERNEL = 719 };
    sc_strings loads =
        SC_STRINGS("cuModuleLoad*", "cuLibraryLoad*", "cuLibraryGetModule", "cuLink*", "cuInit",
                   "cuModuleGetFunction", "cuFuncSetAttribute", "cuKernelSetAttribute");
    bool is_sticky = refusal->error >= FIRST_OF_A_RUNNING_KERNEL &&
                     refusal->error <= LAST_OF_A_RUNNING_KERNEL && refusal->error != SC_OUT_OF_RESOURCES;
    return !is_sticky && (refusal->is_of_kernel || sc_glob_any(loads, refusal->function));
}

static void add_refusal(sc_arena *arena, sc_journal *journal, const char *text)
{
    sc_strings launches =
        SC_STRINGS("cuLaunch*Kernel*", "cuGraph*KernelNode*", "cuLibraryGetKernel", "cuKernelGetFunction");
    sc_strings lines = sc_words(arena, text, "\n");
    const char *last = lines.count > 1 ? strstr(SC_LAST(lines), "Returning ") : NULL,
               *kernel = sc_after(strstr(text, "Kernel ("), "Kernel (");
    sc_strings words = sc_words(arena, last, " ");
    if (words.count < 4)
        return;
    sc_refusal refusal = {lines.at[0], SC_LAST(words), (unsigned)strtoul(words.at[1], NULL, 10),
                          .reason = last};
    refusal.text = strchr(text, '\n') + 1;
    refusal.kernel = kernel ? sc_until(arena, kernel, ")\n") : NULL;
    refusal.is_of_kernel = sc_glob_any(launches, refusal.function);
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
    bytes = sc_string_table(bytes);
    for (const char *record; bytes.size; bytes = sc_from(bytes, strlen(record) + 1)) {
        record = (const char *)bytes.data;
        const char *text = sc_after(strchr(record, '\n'), "\n");
        if (!text || *record == '\n' || !sc_map_add(arena, &seen, text, text))
            continue;
        const char *rank = record[1] == '\n' ? NULL : sc_until(arena, record + 1, "\n");
        if (*record == 'D')
            add_refusal(arena, &journal, text);
        else if (*record == SC_BY_EXCEPTION || *record == SC_TOLD || *record == SC_TO_TELL)
            SC_PUSH(arena, journal.deaths, {*record, text, rank});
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
