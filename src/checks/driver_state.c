#include "checks/driver_state.h"

#include "cuda/versions.h"
#include "diagnose/fixes.h"
#include "diagnose/nearby.h"
#include "format/cuda_names.h"
#include "resolve/sources.h"

#include <stdlib.h>

#define FOUND "found through [[{rule}||the loader]]"
#define TAKE_OUT                                                                                             \
    "take {directory:sh} out of [[{?_by_cache}/etc/ld.so.conf.d, and run ldconfig||{rule}||the loader's "    \
    "path]]"
#define MISMATCH(id, cause, fix)                                                                             \
    {id, SC_DRIVER_MISMATCH,                                                                                 \
     "{subject} is {driver}, and does not fit the kernel module[[ {kernel_module}]]: cuInit gives error "    \
     "{error}",                                                                                              \
     cause, fix}
#define LACKS_PART(id, code, cause)                                                                          \
    {id, code, "{driver} lacks its {subject}, which [[{jit} may need at launch||it needs to compile PTX]]",  \
     cause "; the driver then crashes, or gives error 221, PTX JIT compiler library not found",              \
     "install or mount {library_name} beside libcuda; for containers, upgrade the NVIDIA Container Toolkit"}
#define GET_DRIVER                                                                                           \
    "install the driver, or give the container a GPU (docker run --gpus all); on a build machine, name the " \
    "target's with {--driver}"

static const sc_cause not_probed = {
    "probe-not-started", SC_NOT_CHECKED, "the driver and the GPUs were not checked",
    "no process could be started for the probe ({problem})",
    "leave the probe out with --no-probe, or name the driver and the GPU with {--driver} and {--arch}"};
static const sc_cause crashed = {
    "driver-ended-probe", SC_DRIVER_CRASHED, "the driver, {subject}, {problem}",
    "it would do the same to any process that uses CUDA; the probe ran in a process of its own",
    "see whether nvidia-smi works, and what dmesg says; reinstall or upgrade the driver"};
static const sc_cause absent = {"no-libcuda", SC_DRIVER_MISSING,
                                "there is no NVIDIA driver here: " SC_LIBCUDA " was not found",
                                "the loader says: {problem}", GET_DRIVER};
static const sc_cause unopened = {"libcuda-unloadable", SC_DRIVER_MISSING, "{subject} cannot be loaded",
                                  "the loader says: {problem}", GET_DRIVER};
static const sc_cause stub = {
    "libcuda-is-stub", SC_DRIVER_IS_STUB, "{subject} is the CUDA toolkit's stub, not a driver",
    "it was " FOUND "; it is there to link against, and every call of it gives error 34",
    TAKE_OUT "; the real one comes with the NVIDIA driver"};
static const sc_cause halves_differ =
    MISMATCH("kernel-module-differs",
             "the two halves of the driver are of different versions, as after an upgrade without a reboot",
             "reboot, or install the driver's libraries of the kernel module's version");
static const sc_cause compat_unsupported = MISMATCH(
    "compat-library-unsupported",
    "it is a forward-compatibility library, " FOUND ", and this GPU does not support those", TAKE_OUT);
static const sc_cause compat_older =
    MISMATCH("compat-library-older",
             "it was " FOUND ", and shadows [[{other_copy}||the host's own libcuda]]; a "
             "forward-compatibility library serves only a kernel module older than itself",
             TAKE_OUT);
static const sc_cause no_fabric = {
    "fabric-manager-not-running", SC_DRIVER_MISMATCH,
    "the driver, {subject}, does not start: it gives error 802, system not yet initialized",
    "on a machine with NVSwitch, CUDA waits for the fabric manager, which is not running or is of another "
    "version than the driver",
    "install nvidia-fabricmanager of the driver's version on the host, and run `systemctl start "
    "nvidia-fabricmanager`"};
static const sc_cause unknown_error = {
    "driver-does-not-start", SC_DRIVER_MISMATCH,
    "the driver, {subject}, does not start: it gives error {error}",
    "symcheck does not know the cause of that error",
    "look the number up under CUresult in the Driver API manual, and see whether nvidia-smi works"};
static const sc_cause hidden_gpus = {"no-visible-gpu", SC_NO_DEVICE, "{driver} sees no GPU",
                                     "CUDA_VISIBLE_DEVICES is \"{visible_devices}\", which selects none here",
                                     "unset CUDA_VISIBLE_DEVICES"};
static const sc_cause no_gpu = {
    "no-gpu", SC_NO_DEVICE, "{driver} sees no GPU",
    "the machine has none, its kernel module is not loaded, or this container or job was given none",
    "run with a GPU (docker run --gpus all, srun --gpus 1), or name the target with {--arch} and {--driver}"};
static const sc_cause gpu_too_new = {"gpu-newer-than-driver", SC_DRIVER_TOO_OLD,
                                     "{driver} does not support {subject}", "that GPU came with CUDA {cuda}",
                                     "install {driver_needed}"};
static const sc_cause gpu_too_old = {
    "gpu-dropped-by-driver", SC_DRIVER_MISMATCH, "{driver} does not support {subject}",
    "branch {last_driver} is the last that drives that GPU", "install a driver of branch {last_driver}"};
static const sc_cause part_missing = LACKS_PART(
    "driver-part-missing", SC_DRIVER_MISSING,
    "the loader does not find that part of the driver, as when a container is given libcuda alone");
static const sc_cause part_differs =
    LACKS_PART("driver-part-differs", SC_DRIVER_MISMATCH, "the loader finds {library}, of another version");

typedef struct inspection {
    sc_diagnosis *diagnosis;
    sc_arena *arena;
    const sc_driver *driver;
    sc_candidate libcuda; /* as the loader finds it; without a rule if it does not */
    const sc_file *file;
    const char *path;
} inspection;

static sc_finding *report(const inspection *job, const sc_cause *cause, symcheck_severity severity,
                          const sc_fact *facts)
{
    sc_finding *finding = sc_report_add(job->diagnosis->report, cause, severity, job->path, facts);
    sc_add_facts(
        finding,
        SC_FACTS({"driver", job->driver->cuda ? sc_driver_name(job->arena, job->driver) : "the driver"},
                 {"error", job->driver->error ? sc_format(job->arena, "%d", job->driver->error) : NULL}));
    if (job->libcuda.rule)
        sc_add_facts(finding, SC_FACTS({"rule", sc_rule_name(job->libcuda.rule)},
                                       {"_by_cache", job->libcuda.rule == SC_BY_CACHE ? "" : NULL}));
    sc_add_facts(finding,
                 SC_FACTS({"directory", strchr(job->path, '/') ? sc_dirname(job->arena, job->path) : NULL}));
    return finding;
}

static const char *version_at(sc_arena *arena, sc_place place)
{
    return sc_driver_file_version(sc_real_path(arena, place.tree, place.path));
}

/* A libcuda that the loaded one shadows and that may do better; its path is NULL if there is none. */
static sc_place better_copy(const inspection *job)
{
    sc_places copies =
        job->libcuda.rule ? sc_other_copies(job->diagnosis, NULL, SC_LIBCUDA, job->file) : (sc_places){0};
    SC_EACH (copy, copies) {
        const char *version = version_at(job->arena, *copy);
        if (!version || !job->driver->kernel_module || sc_equal(version, job->driver->kernel_module))
            return *copy;
    }
    return (sc_place){0};
}

static void offer_copy(const inspection *job, sc_finding *finding, sc_place copy)
{
    if (copy.path)
        sc_set_fix(finding, sc_fix_loader(job->diagnosis, &job->libcuda, copy, (sc_strings){0}));
}

static void report_mismatch(const inspection *job)
{
    sc_place copy = better_copy(job);
    const char *kernel = job->driver->kernel_module;
    if (!kernel && copy.path)
        kernel = version_at(job->arena, copy);
    const sc_cause *cause = &halves_differ;
    if (job->driver->error == SC_CUDA_NO_FORWARD_COMPATIBILITY)
        cause = &compat_unsupported;
    else if (copy.path || strstr(job->path, "compat"))
        cause = &compat_older;
    offer_copy(
        job,
        report(job, cause, SYMCHECK_ERROR, SC_FACTS({"kernel_module", kernel}, {"other_copy", copy.path})),
        copy);
}

void sc_check_driver(sc_diagnosis *diagnosis, symcheck_severity absence)
{
    const sc_driver *driver = &diagnosis->target->driver;
    if (driver->stated)
        return;
    const sc_search *search = diagnosis->resolution->search;
    inspection job = {diagnosis, diagnosis->arena, driver, .path = SC_LIBCUDA};
    job.file = sc_locate(job.arena, &search->loader, NULL, SC_LIBCUDA, &job.libcuda);
    if (driver->library || job.libcuda.rule)
        job.path = driver->library ? driver->library : job.libcuda.place.path;
    const char *visible = sc_target_variable(diagnosis->target, "CUDA_VISIBLE_DEVICES");

    if (driver->probe_not_started)
        sc_report_add(diagnosis->report, &not_probed, SYMCHECK_WARNING, SC_LIBCUDA,
                      SC_FACTS({"problem", driver->probe_not_started}));
    if (driver->crash)
        report(&job, &crashed, SYMCHECK_ERROR, SC_FACTS({"problem", driver->crash}));
    else if (driver->unopened)
        report(&job, job.libcuda.rule ? &unopened : &absent, job.libcuda.rule ? SYMCHECK_ERROR : absence,
               SC_FACTS({"problem", driver->unopened}));
    else if (driver->probed ? driver->error == SC_CUDA_STUB
                            : job.libcuda.rule && sc_is_stub(search, job.path, job.file))
        offer_copy(&job, report(&job, &stub, SYMCHECK_ERROR, NULL), better_copy(&job));
    else if (driver->error == SC_CUDA_MISMATCH || driver->error == SC_CUDA_NO_FORWARD_COMPATIBILITY)
        report_mismatch(&job);
    else if (driver->error == SC_CUDA_NO_DEVICE || (driver->probed && !driver->error && !driver->gpus.count))
        report(&job, visible ? &hidden_gpus : &no_gpu, absence, SC_FACTS({"visible_devices", visible}));
    else if (driver->error)
        report(&job, driver->error == SC_CUDA_SYSTEM_NOT_READY ? &no_fabric : &unknown_error, SYMCHECK_ERROR,
               NULL);
}

void sc_check_gpus(symcheck_report *report, const sc_driver *driver)
{
    sc_arena *arena = report->arena;
    SC_EACH (gpu, driver->gpus) {
        const sc_value *row = sc_gpu_row(gpu->arch);
        /* A GPU that has a name is one that the driver itself listed. */
        if (!row || !driver->cuda || (gpu->name && !driver->stated))
            continue;
        unsigned cuda = sc_cuda_parse(sc_get_text(row, "cuda"));
        const char *last = sc_get_text(row, "last_driver"), *name = sc_gpu_name(arena, gpu->arch);
        if (sc_driver_is_below(driver, cuda))
            sc_report_add(report, &gpu_too_new, SYMCHECK_ERROR, name,
                          SC_FACTS({"driver", sc_driver_name(arena, driver)},
                                   {"cuda", sc_cuda_name(arena, cuda)},
                                   {"driver_needed", sc_driver_for(arena, cuda)}));
        else if (last && sc_driver_branch(driver) > strtoul(last, NULL, 10))
            sc_report_add(report, &gpu_too_old, SYMCHECK_ERROR, name,
                          SC_FACTS({"driver", sc_driver_name(arena, driver)}, {"last_driver", last}));
    }
}

/* On WSL, libcuda takes its parts from Windows's driver store, where the loader does not look. */
static bool is_wsl(sc_diagnosis *diagnosis)
{
    return strstr(diagnosis->target->driver.library, "/wsl/") ||
           sc_exists(diagnosis->arena, diagnosis->target->tree, "/usr/lib/wsl/drivers");
}

/* The driver's own answer outweighs what its files suggest. */
static bool has_loaded_every_image(const sc_driver *driver)
{
    SC_EACH (answer, driver->answers)
        if (answer->error)
            return false;
    return driver->answers.count && !driver->crash;
}

void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, symcheck_severity severity,
                             const char *user)
{
    sc_arena *arena = diagnosis->arena;
    const sc_driver *driver = &diagnosis->target->driver;
    if (!driver->library || !driver->cuda || driver->error == SC_CUDA_SYSTEM_NOT_READY || is_wsl(diagnosis) ||
        has_loaded_every_image(driver))
        return;
    /* libcuda opens the file of its own version, or else the one named .so.1. */
    const char *names[] = {sc_format(arena, "%s.%s", name, driver->version ? driver->version : "1"),
                           sc_format(arena, "%s.1", name)},
               *other = NULL;
    for (size_t i = 0; i < SC_COUNT(names); i++) {
        sc_candidate found;
        const sc_file *file =
            sc_locate(arena, &diagnosis->resolution->search->loader, NULL, names[i], &found);
        const char *version = found.rule ? version_at(arena, found.place) : NULL;
        if (file && (!version || !driver->version || sc_equal(version, driver->version)))
            return;
        other = file ? sc_real_path(arena, found.place.tree, found.place.path) : other;
    }
    sc_report_add(diagnosis->report, other ? &part_differs : &part_missing, severity, name,
                  SC_FACTS({"driver", sc_driver_name(arena, driver)}, {"jit", user}, {"library", other},
                           {"library_name", names[0]}))
        ->group = name;
}
