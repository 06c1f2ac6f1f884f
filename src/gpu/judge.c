#include "gpu/judge.h"

/* What the driver makes of a bundle on one GPU. Each is the first that holds. */
typedef enum { NO_IMAGE, JIT_FORCED, JIT_DISABLED, FORM_TOO_NEW, PTX_TOO_NEW, RUNS, OUTCOMES } outcome;

/* The bundles with one outcome, and one of them to show. */
typedef struct tally {
    size_t count;
    const sc_bundle *bundle;
    const sc_image *image;
} tally;

typedef struct judgement {
    symcheck_report *report;
    sc_arena *arena;
    const sc_device_code *code;
    const sc_driver *driver;
    sc_device_verdict verdict;
    /* Of all the images that are taken. */
    unsigned toolkit;
    sc_map late_calls, undefined;
    bool is_on_hopper, needs_link;
} judgement;

/* A library keeps LTO IR to hand it to nvJitLink, so a driver is given only the kinds before that. */
static bool holds_kind_before(const sc_bundle *bundle, sc_image_kind kind)
{
    SC_EACH (image, bundle->images)
        if (image->kind < kind)
            return !bundle->relocatable;
    return false;
}

/* `image` is the one that the driver takes, or else would take if it were newer, or left to take cubins. */
static outcome outcome_of(const sc_driver *driver, const sc_bundle *bundle, unsigned gpu,
                          const sc_image **image)
{
    *image = sc_choose_image(driver, bundle, gpu);
    if (*image && (*image)->kind == SC_IMAGE_PTX && driver->disables_ptx_jit)
        return JIT_DISABLED;
    if (*image)
        return sc_is_ptx_too_new(driver, *image) ? PTX_TOO_NEW : RUNS;
    *image = sc_choose_image(&(sc_driver){.forces_ptx_jit = driver->forces_ptx_jit}, bundle, gpu);
    if (*image)
        return FORM_TOO_NEW;
    *image = sc_choose_image(&(sc_driver){0}, bundle, gpu);
    return *image ? JIT_FORCED : NO_IMAGE;
}

static void judge_demands(const judgement *job, const sc_image *image, unsigned gpu)
{
    /* A block gets more than 48 KiB only as dynamic shared memory, unless its target is one architecture. */
    unsigned shared = (unsigned)sc_get_number(sc_gpu_row(gpu), "shared_kib") << 10;
    const struct {
        unsigned most;
        const char *unit;
    } limits[] = {
        [SC_THREADS] = {1024, "threads in a block"},
        [SC_CLUSTER_BLOCKS] = {16, "blocks in a cluster"},
        [SC_SHARED_BYTES] = {image->arch.suffix == 'a' ? shared : 48 << 10, "bytes of static shared memory"},
        [SC_EXTERN_BYTES] = {shared, "bytes of shared memory"},
    };
    for (sc_demand what = 0; what < SC_DEMANDS; what++)
        if (limits[what].most && image->details->demands[what] > limits[what].most)
            sc_report_add(job->report, &sc_cause_launch_beyond_limit, SC_FAILS, job->code->subject,
                          SC_FACTS({"value", sc_format(job->arena, "%u", image->details->demands[what])},
                                   {"unit", limits[what].unit},
                                   {"limit", sc_format(job->arena, "%u", limits[what].most)},
                                   {"gpu", sc_gpu_name(job->arena, gpu)}));
}

/* Where no GPU is known, any image of the bundle may be the one. */
static void take(judgement *job, const sc_bundle *bundle, const sc_image *chosen, unsigned gpu)
{
    job->verdict.needs_jit |= chosen->kind == SC_IMAGE_PTX;
    SC_EACH (image, bundle->images) {
        if (!image->details || (gpu && image != chosen))
            continue;
        SC_EACH (call, image->details->late_calls)
            sc_map_add(job->arena, &job->late_calls, *call, image);
        SC_EACH (name, image->details->undefined)
            sc_map_add(job->arena, &job->undefined, *name, image);
        job->is_on_hopper |= image->details->late_calls.count && image->arch.number == 90;
        job->needs_link |= image->details->needs_link;
        if (gpu)
            judge_demands(job, image, gpu);
    }
}

static void describe_images(sc_finding *finding, const sc_bundle *example, unsigned gpu)
{
    static const char *const kinds[] = {"a cubin", "PTX", "Tile IR"};
    sc_arena *arena = finding->arena;
    sc_strings held = {0};
    SC_EACH (image, example->images) {
        if (image->kind >= SC_IMAGE_LTO)
            continue;
        sc_add_once(arena, &held,
                    sc_format(arena, "%s for %s", kinds[image->kind], sc_arch_name(arena, image->arch)));
        bool is_older = image->arch.number < gpu, is_near = is_older && image->arch.number / 10 == gpu / 10;
        if (image->arch.suffix == 'a' && (is_near || (is_older && image->kind == SC_IMAGE_PTX)))
            sc_add_facts(finding, SC_FACTS({"_of_one_architecture", ""}));
        else if (is_near)
            sc_add_facts(finding, SC_FACTS({"_of_tegra", ""}));
    }
    bool has_family = gpu > 100 && gpu % 10 && !sc_get_number(sc_gpu_row(gpu), "tegra");
    sc_add_facts(finding,
                 SC_FACTS({"images", .list = held}, {"_number", sc_format(arena, "%u", gpu)},
                          {"family", has_family ? sc_format(arena, "sm_%uf", gpu / 10 * 10) : NULL}));
}

static void report_outcome(const judgement *job, outcome what, tally failing, unsigned gpu, bool others_fit)
{
    static const sc_cause *const causes[] = {&sc_cause_no_image_for_gpu, &sc_cause_ptx_jit_forced,
                                             &sc_cause_ptx_jit_disabled, &sc_cause_fatbin_format_too_new,
                                             &sc_cause_ptx_isa_too_new};
    sc_arena *arena = job->arena;
    const char *name = gpu ? sc_gpu_name(arena, gpu) : NULL;
    /* What a library's user never calls need not run. */
    bool is_partial = job->code->is_library && others_fit;
    sc_finding *finding =
        sc_report_add(job->report, causes[what], is_partial ? SC_MAY_FAIL : SC_FAILS, job->code->subject,
                      SC_FACTS({"gpu", name}, {"gpus", .list = sc_words(arena, name, "")}));
    if (job->verdict.fatbins > 1)
        sc_add_facts(finding, SC_FACTS({"failing_fatbins", sc_format(arena, "%zu", failing.count)},
                                       {"fatbins", sc_format(arena, "%zu", job->verdict.fatbins)}));
    if (what == NO_IMAGE) {
        finding->cause = is_partial ? sc_cause_some_fatbins_for_other_gpus : finding->cause;
        finding->fault = is_partial ? SC_FEW_KERNELS : SC_NO_KERNELS;
        describe_images(finding, failing.bundle, gpu);
    } else if (what == FORM_TOO_NEW) {
        sc_blame_driver(finding, job->driver, sc_cuda_of_form(failing.image, &finding->origin));
        sc_add_facts(finding, SC_FACTS({"feature", finding->origin}));
    } else if (what == PTX_TOO_NEW) {
        finding->fault = SC_NEEDS_PTX_COMPILED;
        finding->origin = sc_isa_name(arena, failing.image->isa);
        sc_blame_driver(finding, job->driver, sc_cuda_of_ptx(failing.image->isa));
        sc_add_facts(finding, SC_FACTS({"isa", finding->origin}));
    } else {
        finding->origin = "";
    }
}

/* The CUDA version that made the smallest cubin for the GPU, if that is beyond the driver; else 0. NVIDIA's
 * CUDA Compatibility guide: within a major version, the compiler may be newer than the driver. */
static unsigned newer_toolkit(const judgement *job, unsigned gpu)
{
    const sc_image *least = NULL;
    SC_EACH (bundle, job->code->bundles)
        SC_EACH (image, bundle->images)
            if (image->toolkit && (!least || image->unpacked_size < least->unpacked_size) &&
                (!gpu || sc_image_runs_on(image, gpu)))
                least = image;
    return least && sc_driver_is_below(job->driver, least->toolkit / 1000 * 1000) ? least->toolkit : 0;
}

static void judge_for(judgement *job, unsigned gpu)
{
    tally all[OUTCOMES] = {0};
    bool has_cubin = false;
    SC_EACH (bundle, job->code->bundles) {
        if (!holds_kind_before(bundle, SC_IMAGE_LTO))
            continue;
        const sc_image *image;
        tally *own = &all[outcome_of(job->driver, bundle, gpu, &image)];
        has_cubin |= image && image->kind == SC_IMAGE_CUBIN;
        if (own == &all[RUNS])
            take(job, bundle, image, gpu);
        if (bundle->is_empty)
            continue;
        if (!own->count || (image && image->isa > own->image->isa))
            *own = (tally){own->count, bundle, image};
        own->count += 1 + bundle->copies;
    }
    /* What only this driver, or a variable, keeps from running is reported as that, and is no lack of
     * kernels. */
    bool fits =
        all[RUNS].count || all[FORM_TOO_NEW].count || all[JIT_FORCED].count || all[JIT_DISABLED].count;
    if (fits)
        SC_PUSH(job->arena, job->verdict.fitting, gpu ? sc_gpu_name(job->arena, gpu) : "");
    unsigned toolkit = has_cubin ? newer_toolkit(job, gpu) : 0;
    job->toolkit = SC_MAX(job->toolkit, toolkit);
    /* A driver that could only unpack the cubins of a newer CUDA would not help. */
    for (outcome what = 0; what < RUNS; what++)
        if (all[what].count && !(what == FORM_TOO_NEW && toolkit))
            report_outcome(job, what, all[what], gpu,
                           what == NO_IMAGE ? fits || all[PTX_TOO_NEW].count : all[RUNS].count > 0);
}

/* An architecture alone says nothing of the host, so only a product is held against it. */
static void judge_host(const judgement *job, const sc_gpu *gpu)
{
    const char *product = gpu->name ? gpu->name : gpu->product;
    const sc_value *row = job->code->has_x86_host && product ? sc_gpu_row(gpu->arch) : NULL;
    if (!row ||
        !(sc_get_number(row, "tegra") || sc_matches(row, "on_arm", sc_lower_case(job->arena, product))))
        return;
    sc_finding *finding = sc_report_add(job->report, &sc_cause_node_is_arm, SC_FAILS, job->code->subject,
                                        SC_FACTS({"product", product}));
    finding->fault = SC_REGARDLESS;
    finding->origin = product;
}

/* Reported with 550 and measured with 580, both on sm_90; measured to be gone with 590.48.01. */
static void report_late_calls(const judgement *job, sc_strings calls)
{
    unsigned branch = sc_driver_branch(job->driver);
    bool known = job->is_on_hopper && (branch == 550 || branch == 580);
    sc_report_add(job->report, &sc_cause_call_with_24_registers, known ? SC_FAILS : SC_MAY_FAIL,
                  job->code->subject,
                  SC_FACTS({"kernel", sc_until(job->arena, calls.at[0], " ")}, {"calls", .list = calls},
                           {"driver", known ? sc_driver_name(job->arena, job->driver) : NULL}));
}

sc_finding *sc_report_newer_cuda(symcheck_report *report, const char *subject, unsigned cuda)
{
    sc_arena *arena = report->arena;
    const char *major = sc_format(arena, "%u", cuda / 1000);
    sc_finding *finding = sc_report_add(report, &sc_cause_built_for_newer_cuda, SC_FAILS, subject, NULL);
    sc_add_facts(sc_need_cuda(finding, cuda / 1000 * 1000),
                 SC_FACTS({"cuda", cuda % 1000 ? sc_cuda_name(arena, cuda) : major}));
    finding->origin = major;
    finding->fault = SC_NEEDS_NEWER_CUDA;
    finding->culprit = sc_format(arena, "CUDA %s", major);
    return finding;
}

static void report_answers(const judgement *job, size_t first_bundle)
{
    sc_strings answers = {0};
    int error = 0;
    SC_EACH (answer, job->driver->answers) {
        size_t index = answer->bundle - first_bundle;
        if (index >= job->code->bundles.count || !answer->error || job->code->bundles.at[index].is_empty ||
            !holds_kind_before(&job->code->bundles.at[index], SC_IMAGE_LTO))
            continue;
        error = error ? error : answer->error;
        SC_PUSH(job->arena, answers,
                sc_format(job->arena, "fatbin %zu on sm_%u: %d %s", index, answer->arch, answer->error,
                          answer->name));
    }
    if (error)
        sc_report_add(job->report, &sc_cause_refused_by_driver,
                      job->code->is_library && answers.count < job->verdict.fatbins ? SC_MAY_FAIL : SC_FAILS,
                      job->code->subject,
                      SC_FACTS({"error", sc_format(job->arena, "%d", error)}, {"answers", .list = answers}));
}

sc_device_verdict sc_judge_device_code(symcheck_report *report, const sc_device_code *code,
                                       const sc_driver *driver, size_t first_bundle)
{
    sc_arena *arena = report->arena;
    judgement job = {report, arena, code, driver};
    bool has_any_image = false;
    SC_EACH (bundle, code->bundles) {
        job.verdict.fatbins += holds_kind_before(bundle, SC_IMAGE_LTO) ? 1 + bundle->copies : 0;
        has_any_image |= holds_kind_before(bundle, SC_IMAGE_OTHER);
    }
    sc_map judged = {0};
    SC_EACH (gpu, driver->gpus) {
        if (job.verdict.fatbins && sc_map_add(arena, &judged, sc_gpu_name(arena, gpu->arch), gpu))
            judge_for(&job, gpu->arch);
        judge_host(&job, gpu);
    }
    if (!driver->gpus.count)
        judge_for(&job, 0);

    if (has_any_image && !job.verdict.fatbins && !code->is_library)
        sc_report_add(report, &sc_cause_only_lto_ir, SC_FAILS, code->subject, NULL);
    if (job.late_calls.count)
        report_late_calls(&job, sc_map_keys(arena, &job.late_calls));
    if (job.undefined.count)
        sc_report_add(report, &sc_cause_undefined_in_device_code, SC_FAILS, code->subject,
                      SC_FACTS({"symbols", .list = sc_map_keys(arena, &job.undefined)}));
    else if (job.needs_link)
        sc_report_add(report, &sc_cause_device_code_not_linked, SC_FAILS, code->subject, NULL);
    if (job.toolkit)
        sc_name_driver(sc_report_newer_cuda(report, code->subject, job.toolkit), driver);
    report_answers(&job, first_bundle);
    if (code->damage)
        sc_report_add(report, &sc_cause_damaged_device_code, SC_FAILS, code->subject,
                      SC_FACTS({"problem", code->damage}));
    return job.verdict;
}
