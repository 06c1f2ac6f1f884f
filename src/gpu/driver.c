#include "gpu/driver.h"

#include "core/format/cuda_names.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"
#include "gpu/versions.h"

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
    static const char *labels[] = {"cuda", "driver_version", "driver", "version", "umd", "kmd"};
    sc_strings words = sc_words(arena, text, " \t\r\n:");
    const char *version = NULL;
    SC_EACH (word, words) {
        if (sc_contains((sc_strings){labels, SC_COUNT(labels)}, sc_lower_case(arena, *word)))
            continue;
        const char *start = *word + (**word == 'r' || **word == 'R');
        const char *bare = sc_dup_n(arena, start, strcspn(start, "-"));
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
    bool exact = true;
    *driver = (sc_driver){.stated = true};
    if (first >= OLDEST_CUDA && first <= NEWEST_CUDA) {
        driver->cuda = sc_cuda_parse(text);
    } else if (first / 1000 >= OLDEST_CUDA && first / 1000 <= NEWEST_CUDA && first % 10 == 0 &&
               first % 1000 < 200 && !strchr(text, '.')) {
        /* As cuDriverGetVersion gives it. */
        driver->cuda = (unsigned)first;
    } else if (first >= OLDEST_BRANCH && first <= NEWEST_BRANCH) {
        driver->version = text;
        driver->cuda = sc_cuda_of_driver(text, &exact);
    }
    driver->cuda_is_least = !exact;
    return driver->cuda;
}

sc_drivers sc_known_driver_versions(sc_arena *arena)
{
    sc_drivers drivers = {0};
    SC_EACH (row, sc_known_drivers.members) {
        sc_driver driver;
        const char *first = sc_get_text(row->value, sc_get(row->value, "driver") ? "first" : "cuda");
        if (first && sc_driver_state(arena, first, &driver))
            SC_PUSH(arena, drivers, driver);
    }
    return drivers;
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

sc_finding *sc_blame_driver(sc_finding *finding, const sc_driver *driver, unsigned cuda)
{
    sc_arena *arena = finding->arena;
    sc_add_facts(finding, SC_FACTS({"driver", sc_driver_name(arena, driver)},
                                   {"driver_cuda", driver->cuda ? sc_cuda_name(arena, driver->cuda) : NULL},
                                   {"_driver_major", sc_format(arena, "%u", driver->cuda / 1000)},
                                   {"cuda", sc_cuda_name(arena, cuda)},
                                   {"driver_needed", sc_driver_for(arena, cuda)}));
    finding->needs_cuda = cuda;
    if (driver->cuda_is_least) {
        finding->cause = sc_cause_driver_past_table;
        finding->effect = SC_MAY_FAIL;
        finding->evidence = SC_GUESSED;
    }
    return finding;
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
        sc_set_text(row, "arch", sc_arch_name(arena, (sc_arch){gpu->arch, 0}));
    }
}

sc_driver sc_driver_restore(sc_arena *arena, const sc_value *record)
{
    const char *cuda = sc_get_text(record, "cuda"), *source = sc_get_text(record, "source");
    sc_driver driver = {
        .probed = sc_equal(source, "probed"),
        .stated = sc_equal(source, "stated"),
        .cuda = cuda ? sc_cuda_parse(cuda) : 0,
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
