/* Runs helper/probe.c and reads its answer. A fresh process image, because CUDA does not survive a fork. */
#include "gpu/driver.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"
#include "core/format/identify.h"
#include "core/os/file.h"
#include "core/os/subprocess.h"

#include <stdlib.h>

static const char *kernel_module_version(sc_arena *arena)
{
    sc_bytes text;
    if (sc_file_read(arena, "/sys/module/nvidia/version", SC_MIB, SC_COPY_FILE, &text, NULL) == 0)
        return sc_trim(arena, (const char *)text.data);
    /* Some sandboxes show only the other file: "NVRM version: NVIDIA UNIX ... Module  580.95.05  ..." */
    sc_file_read(arena, "/proc/driver/nvidia/version", SC_MIB, SC_COPY_FILE, &text, NULL);
    SC_EACH (word, sc_words(arena, (const char *)text.data, " \n"))
        if (sc_glob("[1-9][0-9][0-9].[0-9]*", *word))
            return *word;
    return NULL;
}

/* The last five digits of nvcuda.dll's version are the driver's: 32.0.15.9186 is 591.86. */
static const char *version_of_dll(sc_arena *arena, const char *path)
{
    sc_bytes bytes;
    const sc_dso *dso = sc_file_read(arena, path, SC_MAX_FILE_SIZE, SC_MAP_FILE, &bytes, NULL) == 0
                            ? sc_identify(arena, bytes).dso
                            : NULL;
    sc_strings parts = sc_words(arena, dso ? dso->file_version : NULL, ".");
    unsigned long last =
        parts.count == 4 ? strtoul(parts.at[2], NULL, 10) % 10 * 10000 + strtoul(parts.at[3], NULL, 10) : 0;
    return last > 40000 ? sc_format(arena, "%lu.%02lu", last / 100, last % 100) : NULL;
}

static void read_line(sc_arena *arena, const char *line, sc_driver *driver, const char **stage)
{
    char *rest = strchr(line, ' ');
    if (!rest)
        return;
    rest++;
    if (sc_starts(line, "in "))
        *stage = rest;
    else if (sc_starts(line, "unopened "))
        driver->unopened = rest;
    else if (sc_starts(line, "library "))
        driver->library = sc_is_dll_name(rest) ? sc_absolute(arena, rest) : rest;
    long number = strtol(rest, &rest, 10);
    if (sc_starts(line, "cuda ")) {
        driver->cuda = (unsigned)number;
    } else if (sc_starts(line, "error ")) {
        driver->error = (int)number;
    } else if (sc_starts(line, "gpu ")) {
        SC_PUSH(arena, driver->gpus, {sc_trim(arena, rest), (unsigned)number});
    } else if (sc_starts(line, "bundle ")) {
        sc_answer answer = {.bundle = (size_t)number, .arch = (unsigned)strtoul(rest, &rest, 10)};
        answer.error = (int)strtol(rest, &rest, 10);
        answer.name = sc_trim(arena, rest);
        SC_PUSH(arena, driver->answers, answer);
    }
}

sc_driver sc_driver_probe(sc_arena *arena, const sc_probe *probe)
{
    sc_buffer input = {.arena = arena};
    sc_put_part(&input, probe->library, strlen(probe->library));
    SC_EACH (bundle, probe->bundles)
        sc_put_part(&input, bundle->data, bundle->size);
    sc_subprocess_result child =
        sc_subprocess_helper(arena, (const char *[]){"symcheck-helper", "probe", NULL}, probe->environment,
                             sc_buffer_bytes(&input), probe->seconds);
    if (!child.started)
        return (sc_driver){.probe_not_started = child.failure};

    sc_driver driver = {.probed = true, .kernel_module = kernel_module_version(arena)};
    const char *stage = "start-up";
    SC_EACH (line, sc_words(arena, (const char *)child.output.data, "\n"))
        read_line(arena, *line, &driver, &stage);
    if (child.failure)
        driver.crash = sc_format(arena, "%s in %s", child.failure, stage);
    const char *real;
    if (driver.library && sc_resolve_in_root(arena, "", driver.library, &real) == 0)
        driver.version = sc_is_dll_name(real) ? version_of_dll(arena, real) : sc_driver_file_version(real);
    return driver;
}
