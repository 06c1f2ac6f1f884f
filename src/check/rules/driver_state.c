#include "check/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "core/format/file_names.h"

/* What cuInit gives. */
enum { STUB = 34, NO_DEVICE = 100, SYSTEM_NOT_READY = 802, MISMATCH = 803, NO_FORWARD_COMPATIBILITY = 804 };

typedef struct inspection {
    sc_diagnosis *diagnosis;
    const sc_driver *driver;
    sc_candidate libcuda; /* as the loader finds it; without a rule if it does not */
    const sc_file *file;
    const char *path;
} inspection;

static sc_finding *report(const inspection *job, const sc_cause *cause, sc_effect effect, sc_fact own)
{
    sc_arena *arena = job->diagnosis->arena;
    return sc_report_add(
        job->diagnosis->report, cause, effect, job->path,
        SC_FACTS({"driver", job->driver->cuda ? sc_driver_name(arena, job->driver) : "the driver"},
                 {"error", job->driver->error ? sc_format(arena, "%d", job->driver->error) : NULL},
                 {"rule", job->libcuda.rule ? sc_rule_name(job->libcuda.rule) : NULL},
                 {"_by_cache", job->libcuda.rule == SC_BY_CACHE ? "" : NULL},
                 {"directory", strchr(job->path, '/') ? sc_dirname(arena, job->path) : NULL}, own));
}

static const char *version_at(sc_arena *arena, sc_place place)
{
    return sc_driver_file_version(sc_real_path(arena, place.tree, place.path));
}

/* A libcuda that the loaded one shadows and that may do better; its path is NULL if there is none. */
static sc_place better_copy(const inspection *job)
{
    if (job->libcuda.rule)
        SC_EACH (copy, sc_other_copies(job->diagnosis, NULL, SC_LIBCUDA, job->file)) {
            const char *version = version_at(job->diagnosis->arena, *copy);
            if (!version || !job->driver->kernel_module || sc_equal(version, job->driver->kernel_module))
                return *copy;
        }
    return (sc_place){0};
}

static void report_wrong_copy(const inspection *job, int error)
{
    sc_place copy = better_copy(job);
    const char *kernel = job->driver->kernel_module;
    if (!kernel && copy.path)
        kernel = version_at(job->diagnosis->arena, copy);
    const sc_cause *cause = error == STUB ? &sc_cause_libcuda_is_stub : &sc_cause_compat_library_unsupported;
    if (error == MISMATCH)
        cause = copy.path || strstr(job->path, "compat") ? &sc_cause_compat_library_older
                                                         : &sc_cause_kernel_module_differs;
    sc_finding *finding = report(job, cause, SC_FAILS, (sc_fact){"other_copy", copy.path});
    sc_add_facts(finding, SC_FACTS({"kernel_module", kernel}));
    if (copy.path)
        sc_set_fix(finding, sc_fix_loader(job->diagnosis, &job->libcuda, copy, (sc_strings){0}));
}

void sc_check_driver(sc_diagnosis *diagnosis, sc_effect absence)
{
    const sc_driver *driver = &diagnosis->target->driver;
    if (driver->stated)
        return;
    inspection job = {diagnosis, driver, .path = sc_driver_library(diagnosis->loader->abi->machine)};
    job.file = sc_locate(diagnosis->arena, diagnosis->loader, NULL, job.path, &job.libcuda);
    if (driver->library || job.libcuda.rule)
        job.path = driver->library ? driver->library : job.libcuda.place.path;
    const char *visible = sc_target_variable(diagnosis->target, "CUDA_VISIBLE_DEVICES");
    bool looks_like_stub =
        !driver->probed && job.libcuda.rule && sc_is_stub(diagnosis->search, job.path, job.file);
    int error = looks_like_stub ? STUB : driver->error;

    if (driver->probe_not_started)
        sc_report_add(diagnosis->report, &sc_cause_probe_not_started, SC_MAY_FAIL, SC_LIBCUDA,
                      SC_FACTS({"problem", driver->probe_not_started}));
    if (driver->crash)
        report(&job, &sc_cause_driver_ended_probe, SC_FAILS, (sc_fact){"problem", driver->crash});
    else if (driver->unopened)
        report(&job, job.libcuda.rule ? &sc_cause_libcuda_unloadable : &sc_cause_no_libcuda,
               job.libcuda.rule ? SC_FAILS : absence, (sc_fact){"problem", driver->unopened});
    else if (error == STUB || error == MISMATCH || error == NO_FORWARD_COMPATIBILITY)
        report_wrong_copy(&job, error);
    else if (error == NO_DEVICE || (driver->probed && !error && !driver->gpus.count))
        report(&job, visible ? &sc_cause_no_visible_gpu : &sc_cause_no_gpu, absence,
               (sc_fact){"visible_devices", visible});
    else if (error)
        report(&job,
               error == SYSTEM_NOT_READY ? &sc_cause_fabric_manager_not_running
                                         : &sc_cause_driver_does_not_start,
               SC_FAILS, (sc_fact){0});
}

void sc_check_gpus(symcheck_report *report, const sc_driver *driver)
{
    SC_EACH (gpu, driver->gpus) {
        /* A GPU that has a name is one that the driver itself listed. */
        if (!driver->cuda || (gpu->name && !driver->stated) || sc_drives(driver, gpu->arch))
            continue;
        const sc_value *row = sc_gpu_row(gpu->arch);
        unsigned cuda = sc_cuda_parse(sc_get_text(row, "cuda"));
        const char *name = sc_gpu_name(report->arena, gpu->arch);
        if (driver->cuda < cuda)
            sc_blame_driver(sc_report_add(report, &sc_cause_gpu_newer_than_driver, SC_FAILS, name, NULL),
                            driver, cuda);
        else
            sc_report_add(report, &sc_cause_gpu_dropped_by_driver, SC_FAILS, name,
                          SC_FACTS({"driver", sc_driver_name(report->arena, driver)},
                                   {"last_driver", sc_get_text(row, "last_driver")}));
    }
}

void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, sc_effect effect, const char *user)
{
    sc_arena *arena = diagnosis->arena;
    const sc_driver *driver = &diagnosis->target->driver;
    if (!driver->library || !driver->cuda || sc_is_dll_name(driver->library) ||
        driver->error == SYSTEM_NOT_READY)
        return;
    /* On WSL, libcuda takes its parts from Windows's driver store, where the loader does not look. */
    if (strstr(driver->library, "/wsl/") || sc_exists(arena, diagnosis->target->tree, "/usr/lib/wsl/drivers"))
        return;
    /* The driver's own answer outweighs what its files suggest. */
    bool has_loaded_all = driver->answers.count && !driver->crash;
    SC_EACH (answer, driver->answers)
        has_loaded_all &= !answer->error;
    if (has_loaded_all)
        return;
    /* libcuda opens the file of its own version, or else the one named .so.1. */
    const char *own = sc_format(arena, "%s.%s", name, driver->version ? driver->version : "1"), *other = NULL;
    SC_EACH (each, SC_STRINGS(own, sc_format(arena, "%s.1", name))) {
        sc_candidate found;
        const sc_file *file = sc_locate(arena, diagnosis->loader, NULL, *each, &found);
        const char *version = found.rule ? version_at(arena, found.place) : NULL;
        if (file && (!version || !driver->version || sc_equal(version, driver->version)))
            return;
        other = file ? sc_real_path(arena, found.place.tree, found.place.path) : other;
    }
    sc_report_add(diagnosis->report, other ? &sc_cause_driver_part_differs : &sc_cause_driver_part_missing,
                  effect, name,
                  SC_FACTS({"driver", sc_driver_name(arena, driver)}, {"jit", user}, {"library", other},
                           {"library_name", own}))
        ->origin = name;
}
