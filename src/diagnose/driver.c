/* Findings about the driver itself, from what the probe saw and from where its files are. */
#include "base/quote.h"
#include "target/setup.h"

typedef struct inspection {
    sc_diagnosis *diagnosis;
    sc_arena *arena;
    const sc_target *target;
    const sc_driver *driver;
    sc_candidate libcuda; /* as the loader finds it; the rule is NULL if it does not */
    const sc_file *file;
    const char *path;
} inspection;

static sc_finding *add(const inspection *job, sc_code code, symcheck_severity severity, const char *message,
                       const char *cause, const char *fix)
{
    sc_finding *finding = sc_report_add(job->diagnosis->report, code, severity, job->path, "%s", message);
    finding->shown.cause = cause;
    finding->shown.fix = fix;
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

static const char *how_found(const inspection *job)
{
    return job->libcuda.rule ? job->libcuda.rule : "the loader";
}

static void offer_copy(const inspection *job, sc_finding *finding, sc_place copy)
{
    if (copy.path)
        sc_set_fix(finding, sc_fix_loader(job->diagnosis, &job->libcuda, copy, (sc_strings){0}),
                   finding->shown.fix);
}

static const char *take_out(const inspection *job)
{
    return sc_format(
        job->arena, "take %s out of %s", sc_shell_word(job->arena, sc_dirname(job->arena, job->path)),
        sc_equal(job->libcuda.rule, "ld.so.cache") ? "/etc/ld.so.conf.d, and run ldconfig" : how_found(job));
}

static void report_stub(const inspection *job)
{
    sc_finding *finding = add(
        job, SC_DRIVER_IS_STUB, SYMCHECK_ERROR,
        sc_format(job->arena, "%s is the CUDA toolkit's stub, not a driver", job->path),
        sc_format(job->arena,
                  "it was found through %s; it is there to link against, and every call of it gives error 34",
                  how_found(job)),
        sc_format(job->arena, "%s; the real one comes with the NVIDIA driver", take_out(job)));
    offer_copy(job, finding, better_copy(job));
}

static void report_mismatch(const inspection *job)
{
    sc_arena *arena = job->arena;
    const sc_driver *driver = job->driver;
    sc_place copy = better_copy(job);
    const char *kernel = driver->kernel_module;
    if (!kernel && copy.path)
        kernel = version_at(arena, copy);
    sc_finding *finding = add(
        job, SC_DRIVER_MISMATCH, SYMCHECK_ERROR,
        sc_format(arena, "%s is %s, and does not fit the kernel module%s%s: cuInit gives error %d", job->path,
                  sc_driver_name(arena, driver), kernel ? " " : "", kernel ? kernel : "", driver->error),
        "the two halves of the driver are of different versions, as after an upgrade without a reboot",
        "reboot, or install the driver's libraries of the kernel module's version");
    if (driver->error == SC_CUDA_NO_FORWARD_COMPATIBILITY)
        finding->shown.cause = sc_format(
            arena,
            "it is a forward-compatibility library, found through %s, and this GPU does not support those",
            how_found(job));
    else if (copy.path || strstr(job->path, "compat"))
        finding->shown.cause = sc_format(arena,
                                         "it was found through %s, and shadows %s; a forward-compatibility "
                                         "library serves only a kernel module older than itself",
                                         how_found(job), copy.path ? copy.path : "the host's own libcuda");
    else
        return;
    finding->shown.fix = take_out(job);
    offer_copy(job, finding, copy);
}

static void report_no_device(const inspection *job, symcheck_severity severity)
{
    const char *visible = sc_target_variable(job->target, "CUDA_VISIBLE_DEVICES");
    add(job, SC_NO_DEVICE, severity,
        sc_format(job->arena, "%s sees no GPU", sc_driver_name(job->arena, job->driver)),
        visible ? sc_format(job->arena, "CUDA_VISIBLE_DEVICES is \"%s\", which selects none here", visible)
                : "the machine has none, its kernel module is not loaded, or this container or job was given "
                  "none",
        visible ? "unset CUDA_VISIBLE_DEVICES"
                : "run with a GPU (docker run --gpus all, srun --gpus 1), or name the target with --arch and "
                  "--driver");
}

static void report_unopened(const inspection *job, symcheck_severity severity)
{
    add(job, SC_DRIVER_MISSING, job->libcuda.rule ? SYMCHECK_ERROR : severity,
        job->libcuda.rule ? sc_format(job->arena, "%s cannot be loaded", job->path)
                          : "there is no NVIDIA driver here: " SC_LIBCUDA " was not found",
        sc_format(job->arena, "the loader says: %s", job->driver->unopened),
        "install the driver, or give the container a GPU (docker run --gpus all); on a build machine, name "
        "the target's with --driver");
}

void sc_check_driver(sc_diagnosis *diagnosis, symcheck_severity absence)
{
    sc_arena *arena = diagnosis->arena;
    const sc_target *target = ((const sc_setup *)diagnosis->context)->target;
    const sc_driver *driver = &target->driver;
    if (driver->stated)
        return;
    inspection job = {diagnosis, arena, target, driver, .path = SC_LIBCUDA};
    job.file = sc_locate(arena, &diagnosis->resolution->search->loader, NULL, SC_LIBCUDA, &job.libcuda);
    if (driver->library || job.libcuda.rule)
        job.path = driver->library ? driver->library : job.libcuda.place.path;
    if (driver->crash)
        add(&job, SC_DRIVER_CRASHED, SYMCHECK_ERROR,
            sc_format(arena, "the driver, %s, %s", job.path, driver->crash),
            "it would do the same to any process that uses CUDA; the probe ran in a process of its own",
            "see whether nvidia-smi works, and what dmesg says; reinstall or upgrade the driver");
    else if (driver->unopened)
        report_unopened(&job, absence);
    else if (driver->probed
                 ? driver->error == SC_CUDA_STUB
                 : job.libcuda.rule && sc_is_stub(diagnosis->resolution->search, job.path, job.file))
        report_stub(&job);
    else if (driver->error == SC_CUDA_MISMATCH || driver->error == SC_CUDA_NO_FORWARD_COMPATIBILITY)
        report_mismatch(&job);
    else if (driver->error == SC_CUDA_NO_DEVICE || (driver->probed && !driver->error && !driver->gpus.count))
        report_no_device(&job, absence);
    else if (driver->error)
        add(&job, SC_DRIVER_MISMATCH, SYMCHECK_ERROR,
            sc_format(arena, "the driver, %s, does not start: it gives error %d", job.path, driver->error),
            "symcheck does not know the cause of that error",
            "look the number up under CUresult in the Driver API manual, and see whether nvidia-smi works");
}

void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, symcheck_severity severity,
                             const char *purpose)
{
    sc_arena *arena = diagnosis->arena;
    const sc_driver *driver = &((const sc_setup *)diagnosis->context)->target->driver;
    if (!driver->library || !driver->cuda)
        return;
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
    sc_finding *finding =
        sc_report_add(diagnosis->report, other ? SC_DRIVER_MISMATCH : SC_DRIVER_MISSING, severity, name,
                      "%s lacks its %s, which %s", sc_driver_name(arena, driver), name, purpose);
    finding->shown.cause = sc_format(
        arena, "%s; the driver then crashes, or gives error 221, PTX JIT compiler library not found",
        other
            ? sc_format(arena, "the loader finds %s, of another version", other)
            : "the loader does not find that part of the driver, as when a container is given libcuda alone");
    finding->shown.fix = sc_format(
        arena, "install or mount %s beside libcuda; for containers, upgrade the NVIDIA Container Toolkit",
        names[0]);
}
