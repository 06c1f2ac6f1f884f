#include "gpu/driver.h"

#include "core/format/file_names.h"

#include <stdlib.h>

static const sc_field gpu_fields[] = {{"name", SC_STRING, false, NULL}, {"arch", SC_STRING, true, NULL}, {0}};

const sc_field sc_driver_fields[] = {
    {"source", SC_STRING, true, NULL},         {"library", SC_STRING, false, NULL},
    {"version", SC_STRING, false, NULL},       {"cuda", SC_STRING, false, NULL},
    {"kernel_module", SC_STRING, false, NULL}, {"error", SC_NUMBER, false, NULL},
    {"unopened", SC_STRING, false, NULL},      {"crash", SC_STRING, false, NULL},
    {"gpus", SC_ARRAY, true, gpu_fields},      {0},
};

/* The version in "r580", "CUDA 12.6", dpkg's "550.54.15-1", or nvidia-smi's lines, one for each GPU. */
static const char *bare_version(sc_arena *arena, const char *text)
{
    sc_strings labels = SC_STRINGS("cuda", "driver_version", "driver", "version", "umd", "kmd");
    const char *version = NULL;
    SC_EACH (word, sc_words(arena, text, " \t\r\n:")) {
        if (sc_contains(labels, sc_lower_case(arena, *word)))
            continue;
        const char *bare = sc_until(arena, *word + (**word == 'r' || **word == 'R'), "-");
        if (version && !sc_equal(version, bare))
            return "";
        version = bare;
    }
    return version ? version : "";
}

bool sc_driver_state(sc_arena *arena, const char *text, sc_driver *driver)
{
    enum { OLDEST_CUDA = 9, NEWEST_CUDA = 30, OLDEST_BRANCH = 384, NEWEST_BRANCH = 1999 };
    text = bare_version(arena, text);
    if (text[strspn(text, "0123456789.")] || strstr(text, "..") || sc_ends(text, "."))
        return false;
    unsigned long first = strtoul(text, NULL, 10);
    *driver = (sc_driver){.stated = true};
    if (first >= OLDEST_CUDA && first <= NEWEST_CUDA) {
        driver->cuda = sc_cuda_parse(text);
    } else if (first / 1000 >= OLDEST_CUDA && first / 1000 <= NEWEST_CUDA && first % 10 == 0 &&
               first % 1000 < 200 && !strchr(text, '.')) {
        /* As cuDriverGetVersion gives it. */
        driver->cuda = (unsigned)first;
    } else if (first >= OLDEST_BRANCH && first <= NEWEST_BRANCH) {
        bool exact = true;
        driver->version = text;
        driver->cuda = sc_cuda_of_driver(text, &exact);
        driver->cuda_is_least = !exact;
    }
    return driver->cuda;
}

const char *sc_driver_name(sc_arena *arena, const sc_driver *driver)
{
    if (!driver->version)
        return sc_format(arena, "a driver for CUDA %s", sc_cuda_name(arena, driver->cuda));
    return sc_format(arena, "driver %s (CUDA %s%s)", driver->version, sc_cuda_name(arena, driver->cuda),
                     driver->cuda_is_least ? " or later" : "");
}

const char *sc_driver_version(sc_arena *arena, const sc_driver *driver)
{
    return driver->version || !driver->cuda ? driver->version : sc_cuda_name(arena, driver->cuda);
}

unsigned sc_driver_branch(const sc_driver *driver)
{
    if (driver->version)
        return (unsigned)strtoul(driver->version, NULL, 10);
    return driver->cuda ? sc_branch_of_cuda(driver->cuda) : 0;
}

const char *sc_driver_file_version(const char *real_path)
{
    return sc_glob("*.so.[1-9][0-9][0-9].*", sc_basename(real_path)) ? sc_soname_version(real_path) : NULL;
}

bool sc_driver_is_below(const sc_driver *driver, unsigned cuda)
{
    return driver->cuda && driver->cuda < cuda;
}

bool sc_drives(const sc_driver *driver, unsigned gpu)
{
    const char *last = sc_get_text(sc_gpu_row(gpu), "last_driver");
    /* A CUDA version that has no branch yet is past them all. */
    unsigned branch = sc_driver_branch(driver);
    return driver->cuda >= sc_cuda_parse(sc_get_text(sc_gpu_row(gpu), "cuda")) &&
           (!last || (branch && branch <= strtoul(last, NULL, 10)));
}

sc_finding *sc_need_cuda(sc_finding *finding, unsigned cuda)
{
    sc_add_facts(finding, SC_FACTS({"cuda", sc_cuda_name(finding->arena, cuda)},
                                   {"driver_needed", sc_driver_for(finding->arena, cuda)}));
    finding->needs_cuda = cuda;
    return finding;
}

sc_finding *sc_name_driver(sc_finding *finding, const sc_driver *driver)
{
    sc_arena *arena = finding->arena;
    sc_add_facts(finding, SC_FACTS({"driver", sc_driver_name(arena, driver)},
                                   {"driver_cuda", driver->cuda ? sc_cuda_name(arena, driver->cuda) : NULL},
                                   {"_driver_major", sc_format(arena, "%u", driver->cuda / 1000)}));
    if (driver->cuda_is_least) {
        finding->cause = sc_cause_driver_past_table;
        finding->effect = SC_MAY_FAIL;
        finding->evidence = SC_GUESSED;
    }
    return finding;
}

sc_finding *sc_blame_driver(sc_finding *finding, const sc_driver *driver, unsigned cuda)
{
    return sc_name_driver(sc_need_cuda(finding, cuda), driver);
}

void sc_driver_store(sc_value *record, const sc_driver *driver)
{
    sc_arena *arena = record->arena;
    const char *source = driver->stated ? "stated" : "not asked";
    sc_set_text(record, "source", driver->probed ? "probed" : source);
    sc_set_text(record, "library", driver->library);
    sc_set_text(record, "version", driver->version);
    sc_set_text(record, "cuda",
                driver->cuda && !driver->cuda_is_least ? sc_cuda_name(arena, driver->cuda) : NULL);
    sc_set_text(record, "kernel_module", driver->kernel_module);
    if (driver->error)
        sc_set_number(record, "error", driver->error);
    sc_set_text(record, "unopened", driver->unopened);
    sc_set_text(record, "crash", driver->crash);
    sc_value *gpus = sc_set_new(record, "gpus", SC_ARRAY);
    SC_EACH (gpu, driver->gpus) {
        sc_value *row = sc_set_new(gpus, NULL, SC_OBJECT);
        sc_set_text(row, "name", gpu->name);
        sc_set_text(row, "arch", sc_gpu_name(arena, gpu->arch));
    }
}

sc_driver sc_driver_restore(sc_arena *arena, const sc_value *record)
{
    const char *cuda = sc_get_text(record, "cuda"), *source = sc_get_text(record, "source");
    sc_driver driver = {
        .probed = sc_equal(source, "probed"),
        .stated = sc_equal(source, "stated"),
        .cuda = sc_cuda_parse(cuda),
        .error = (int)sc_get_number(record, "error"),
        .library = sc_get_text(record, "library"),
        .version = sc_get_text(record, "version"),
        .kernel_module = sc_get_text(record, "kernel_module"),
        .unopened = sc_get_text(record, "unopened"),
        .crash = sc_get_text(record, "crash"),
    };
    if (driver.stated && !cuda && driver.version)
        sc_driver_state(arena, driver.version, &driver);
    SC_EACH (row, sc_get_members(record, "gpus"))
        SC_PUSH(arena, driver.gpus,
                {sc_get_text(row->value, "name"), sc_arch_parse(sc_get_text(row->value, "arch")).number});
    return driver;
}
