#include "cuda/judge.h"

enum { MOST_KERNELS_SHOWN = 8 };

typedef struct judgement {
    symcheck_report *report;
    sc_arena *arena;
    const sc_device_code *code;
    const sc_driver *driver;
    size_t judged; /* bundles that hold anything for a driver */
    bool needs_jit;
} judgement;

sc_value *sc_list_images(sc_arena *arena, const sc_device_code *code)
{
    static const char *const kinds[] = {"cubin", "ptx", "other"}, *const packings[] = {NULL, "lz4", "zstd"};
    sc_value *list = sc_value_new(arena, SC_ARRAY);
    SC_EACH (bundle, code->bundles)
        SC_EACH (image, bundle->images) {
            sc_value *row = sc_set_new(list, NULL, SC_OBJECT);
            sc_set_text(row, "kind", kinds[image->kind]);
            sc_set_text(row, "arch", sc_arch_name(arena, image->arch));
            sc_set_text(row, "isa",
                        image->isa ? sc_format(arena, "%u.%u", image->isa / 10, image->isa % 10) : NULL);
            sc_set_text(row, "compression", packings[image->packing]);
            sc_set_number(row, "fatbin", bundle - code->bundles.at);
        }
    return list;
}

static bool is_for_driver(const sc_bundle *bundle)
{
    SC_EACH (image, bundle->images)
        if (image->kind != SC_IMAGE_OTHER)
            return !bundle->relocatable;
    return false;
}

static bool is_too_new(const judgement *job, const sc_image *image)
{
    return image->kind == SC_IMAGE_PTX && sc_driver_is_below(job->driver, sc_cuda_of_ptx(image->isa));
}

/* The driver takes the nearest PTX even if it cannot read it. Where the GPU is unknown, that is not assumed.
 */
static unsigned merit(const judgement *job, const sc_image *image, unsigned gpu)
{
    unsigned rank = image->kind == SC_IMAGE_CUBIN ? 2 : gpu || !is_too_new(job, image);
    return rank << 24 | (image->arch.number & 0xffff) << 1 | (image->arch.suffix != 0);
}

/* A cubin before PTX, and the nearest architecture first. With a `gpu` of 0, any image fits. */
static const sc_image *choose(const judgement *job, const sc_bundle *bundle, unsigned gpu)
{
    const sc_image *best = NULL;
    SC_EACH (image, bundle->images)
        if ((gpu ? sc_image_runs_on(image, gpu) : image->kind != SC_IMAGE_OTHER) &&
            (!best || merit(job, image, gpu) > merit(job, best, gpu)))
            best = image;
    return best;
}

/* What a library's user never calls need not run. */
static symcheck_severity severity_for(const judgement *job, size_t failing)
{
    return job->code->is_library && failing < job->judged ? SYMCHECK_WARNING : SYMCHECK_ERROR;
}

static const char *share(const judgement *job, size_t failing)
{
    return job->judged == 1 ? "" : sc_format(job->arena, " in %zu of its %zu fatbins", failing, job->judged);
}

static void report_no_image(const judgement *job, unsigned gpu, size_t failing, const sc_bundle *example)
{
    sc_arena *arena = job->arena;
    sc_strings held = {0};
    const char *lesson = "a cubin runs only within its major version, on the same or a later minor one, and "
                         "PTX only on the same or a later GPU";
    SC_EACH (image, example->images) {
        if (image->kind != SC_IMAGE_OTHER)
            sc_add_once(arena, &held,
                        sc_format(arena, "%s %s", image->kind == SC_IMAGE_PTX ? "PTX for" : "a cubin for",
                                  sc_arch_name(arena, image->arch)));
        if (image->arch.suffix == 'a' && image->arch.number < gpu &&
            (image->kind == SC_IMAGE_PTX || image->arch.number / 10 == gpu / 10))
            lesson = "code for an `a` target runs on that one architecture only";
    }
    sc_finding *finding =
        sc_report_add(job->report, SC_NO_KERNEL_IMAGE, severity_for(job, failing), job->code->subject,
                      "%s has no image for sm_%u%s", job->code->subject, gpu, share(job, failing));
    finding->shown.cause =
        sc_format(arena, "%s %s; %s", job->judged == 1 ? "it holds" : "the first of them holds",
                  sc_join(arena, held, ", "), lesson);
    finding->shown.fix = sc_format(
        arena,
        "build for sm_%u%s: `-gencode arch=compute_%u,code=sm_%u` with nvcc, CUTE_DSL_ARCH with CuTe DSL",
        gpu, gpu > 100 && gpu % 10 ? sc_format(arena, " or sm_%uf", gpu / 10 * 10) : "", gpu, gpu);
}

static void report_new_ptx(const judgement *job, unsigned gpu, size_t failing, const sc_image *image)
{
    sc_arena *arena = job->arena;
    unsigned needed = sc_cuda_of_ptx(image->isa);
    sc_finding *finding =
        sc_report_add(job->report, SC_PTX_TOO_NEW, severity_for(job, failing), job->code->subject,
                      "%s relies on PTX of ISA %u.%u%s%s, which %s cannot compile", job->code->subject,
                      image->isa / 10, image->isa % 10, gpu ? sc_format(arena, " for sm_%u", gpu) : "",
                      share(job, failing), sc_driver_name(arena, job->driver));
    finding->shown.cause = sc_format(arena,
                                     "that ISA came with CUDA %s, and minor-version compatibility does not "
                                     "cover PTX; the driver gives error 222",
                                     sc_cuda_name(arena, needed));
    finding->shown.fix = sc_format(arena, "install %s, or add a cubin for the GPU, or build with CUDA %s",
                                   sc_driver_for(arena, needed), sc_cuda_name(arena, job->driver->cuda));
}

/* Reported with 550 and measured with 580, both on sm_90; measured to be gone with 590.48.01. */
static void report_starved(const judgement *job, sc_strings calls, const char *kernel, bool on_hopper)
{
    sc_arena *arena = job->arena;
    unsigned branch = sc_driver_branch(job->driver);
    bool known = on_hopper && (branch == 550 || branch == 580);
    sc_finding *finding =
        sc_report_add(job->report, SC_CALL_AFTER_REGISTER_RELEASE, known ? SYMCHECK_ERROR : SYMCHECK_WARNING,
                      job->code->subject,
                      "in %s, kernel %s can call printf, malloc or free after releasing its registers to 24",
                      job->code->subject, kernel);
    for (size_t i = 0; i < SC_MIN(calls.count, MOST_KERNELS_SHOWN); i++)
        SC_PUSH(arena, finding->details, calls.at[i]);
    if (calls.count > MOST_KERNELS_SHOWN)
        SC_PUSH(arena, finding->details,
                sc_format(arena, "  and %zu more", calls.count - MOST_KERNELS_SHOWN));
    finding->shown.cause =
        known ? sc_format(arena, "%s ends such a call with error 715, illegal instruction",
                          sc_driver_name(arena, job->driver))
              : "on sm_90, drivers 550 and 580 end such a call with error 715, illegal instruction, and "
                "590.48.01 does not; other drivers and GPUs were not measured";
    finding->shown.fix = "release to 32 or more (setmaxnreg.dec 32, or warpgroup_reg_dealloc(32)), or move "
                         "the call before the release";
}

typedef struct starvation {
    sc_strings calls;
    sc_map listed;
    const char *kernel;
    bool on_hopper;
} starvation;

static void gather_starved(const judgement *job, const sc_image *image, starvation *all)
{
    SC_EACH (call, image->starved) {
        const char *line = sc_format(job->arena, "  %s calls %s", call->kernel, call->function);
        if (sc_map_add(job->arena, &all->listed, line, line))
            SC_PUSH(job->arena, all->calls, line);
        all->kernel = all->kernel ? all->kernel : call->kernel;
        all->on_hopper |= image->arch.number == 90;
    }
}

/* nvcc gives a source file without kernels or device variables a fatbin too, which nothing ever loads. */
static bool is_hollow(const judgement *job, const sc_bundle *bundle)
{
    enum { LARGEST_HOLLOW = 8192 };
    const sc_image *image = bundle->images.at;
    if (!bundle->registered || image->kind != SC_IMAGE_CUBIN || image->unpacked_size > LARGEST_HOLLOW)
        return false;
    sc_bytes cubin = sc_unpack(job->arena, image, SIZE_MAX);
    return cubin.data && !sc_holds(cubin, ".text.") && !sc_holds(cubin, ".nv.global") &&
           !sc_holds(cubin, ".nv.constant3");
}

static void judge_for(judgement *job, unsigned gpu, starvation *starved)
{
    size_t lacking = 0, too_new = 0;
    const sc_bundle *lacks = NULL;
    const sc_image *newest = NULL;
    SC_EACH (bundle, job->code->bundles) {
        if (!is_for_driver(bundle))
            continue;
        const sc_image *image = choose(job, bundle, gpu);
        if (!image && is_hollow(job, bundle))
            continue;
        if (!image) {
            lacks = lacking++ ? lacks : bundle;
        } else if (is_too_new(job, image)) {
            newest = too_new++ && newest->isa > image->isa ? newest : image;
        } else {
            job->needs_jit |= image->kind == SC_IMAGE_PTX;
            SC_EACH (other, bundle->images)
                if (other == image || !gpu)
                    gather_starved(job, other, starved);
        }
    }
    if (lacks)
        report_no_image(job, gpu, lacking, lacks);
    if (newest)
        report_new_ptx(job, gpu, too_new, newest);
}

/* Within a major version the compiler may be newer than the driver. */
static void judge_toolkit(const judgement *job)
{
    unsigned toolkit = 0, tries = MOST_KERNELS_SHOWN;
    SC_EACH (bundle, job->code->bundles)
        SC_EACH (image, bundle->images)
            if (!toolkit && tries && image->kind == SC_IMAGE_CUBIN && image->packing == SC_UNPACKED) {
                tries--;
                toolkit = sc_cubin_toolkit(job->arena, image->payload);
            }
    unsigned floor = toolkit / 1000 * 1000;
    if (!sc_driver_is_below(job->driver, floor))
        return;
    sc_finding *finding =
        sc_report_add(job->report, SC_DRIVER_TOO_OLD, SYMCHECK_WARNING, job->code->subject,
                      "%s holds cubins from CUDA %s, which are not supported on %s", job->code->subject,
                      sc_cuda_name(job->arena, toolkit), sc_driver_name(job->arena, job->driver));
    finding->shown.cause = "minor-version compatibility holds only within a major version (source: NVIDIA's "
                           "CUDA Compatibility guide)";
    finding->shown.fix =
        sc_format(job->arena, "install %s, or build with CUDA %u (for CuTe DSL, the cu%u flavour)",
                  sc_driver_for(job->arena, floor), job->driver->cuda / 1000, job->driver->cuda / 1000);
}

static void report_answers(const judgement *job, size_t first_bundle)
{
    sc_finding *finding = NULL;
    size_t refused = 0;
    SC_EACH (answer, job->driver->answers) {
        size_t index = answer->bundle - first_bundle;
        if (!job->code->bundles.at || index >= job->code->bundles.count || !answer->error ||
            !is_for_driver(&job->code->bundles.at[index]) || is_hollow(job, &job->code->bundles.at[index]))
            continue;
        if (!finding)
            finding = sc_report_add(job->report, SC_IMAGE_REJECTED, SYMCHECK_ERROR, job->code->subject,
                                    "the driver refused device code of %s with error %d", job->code->subject,
                                    answer->error);
        if (refused++ < MOST_KERNELS_SHOWN)
            SC_PUSH(job->arena, finding->details,
                    sc_format(job->arena, "  fatbin %zu on sm_%u: %d %s", index, answer->arch, answer->error,
                              answer->name));
    }
    if (!finding)
        return;
    finding->shown.severity = severity_for(job, refused);
    finding->shown.cause = "this is the driver's own answer to loading it";
    finding->shown.fix = "mend the other findings for this module, or build it again for this GPU and driver";
}

static void report_damage(const judgement *job)
{
    const char *damage = job->code->damage;
    SC_EACH (bundle, job->code->bundles)
        SC_EACH (image, bundle->images)
            damage = damage ? damage : image->unreadable;
    if (!damage)
        return;
    sc_finding *finding = sc_report_add(job->report, SC_IMAGE_REJECTED, SYMCHECK_ERROR, job->code->subject,
                                        "%s holds device code that cannot be read", job->code->subject);
    finding->shown.cause = damage;
    finding->shown.fix = "compile or copy it again";
}

bool sc_judge_device_code(symcheck_report *report, const sc_device_code *code, const sc_driver *driver,
                          size_t first_bundle)
{
    judgement job = {report, report->arena, code, driver, 0, false};
    SC_EACH (bundle, code->bundles)
        job.judged += is_for_driver(bundle);
    starvation starved = {0};
    SC_EACH (gpu, driver->gpus) {
        const sc_gpu *first = driver->gpus.at;
        while (first->arch != gpu->arch)
            first++;
        if (first == gpu)
            judge_for(&job, gpu->arch, &starved);
    }
    if (!driver->gpus.count)
        judge_for(&job, 0, &starved);
    if (starved.kernel)
        report_starved(&job, starved.calls, starved.kernel, starved.on_hopper);
    if (driver->cuda)
        judge_toolkit(&job);
    report_answers(&job, first_bundle);
    report_damage(&job);
    return job.needs_jit;
}
