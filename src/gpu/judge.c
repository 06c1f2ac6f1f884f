#include "gpu/judge.h"

#include "gpu/images.h"
#include "gpu/versions.h"

/* The bundles that fail in one way on one GPU. */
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
    size_t judged; /* bundles that hold anything for a driver */
    sc_device_verdict verdict;
    unsigned toolkit; /* the latest CUDA release whose cubins a GPU is given */
    sc_strings late_calls, undefined;
    sc_map listed;
    const char *late_kernel;
    bool is_on_hopper, needs_link;
} judgement;

sc_value *sc_list_images(sc_arena *arena, const sc_device_code *code)
{
    static const char *const kinds[] = {"cubin", "ptx", "other", "other", "other"},
                             *const formats[] = {NULL, NULL, "tile-ir", "lto", NULL},
                             *const packings[] = {NULL, "lz4", "zstd"};
    sc_value *list = sc_value_new(arena, SC_ARRAY);
    SC_EACH (bundle, code->bundles)
        SC_EACH (image, bundle->images) {
            sc_value *row = sc_set_new(list, NULL, SC_OBJECT);
            sc_set_text(row, "kind", kinds[image->kind]);
            sc_set_text(row, "format", formats[image->kind]);
            sc_set_text(row, "arch", sc_arch_name(arena, image->arch));
            sc_set_text(row, "isa", image->isa ? sc_isa_name(arena, image->isa) : NULL);
            sc_set_text(row, "compression", packings[image->packing]);
            sc_set_number(row, "fatbin", bundle - code->bundles.at);
        }
    return list;
}

static bool holds_kind_before(const sc_bundle *bundle, sc_image_kind kind)
{
    SC_EACH (image, bundle->images)
        if (image->kind < kind)
            return !bundle->relocatable;
    return false;
}

/* A library keeps LTO IR to hand it to nvJitLink. */
static bool is_for_driver(const sc_bundle *bundle)
{
    return holds_kind_before(bundle, SC_IMAGE_LTO);
}

static sc_finding *report_tally(const judgement *job, const sc_cause *cause, unsigned gpu,
                                const tally *failing, bool others_fit)
{
    sc_arena *arena = job->arena;
    /* What a library's user never calls need not run. */
    sc_effect effect = job->code->is_library && others_fit ? SC_MAY_FAIL : SC_FAILS;
    sc_finding *finding = sc_report_add(job->report, cause, effect, job->code->subject,
                                        SC_FACTS({"gpu", gpu ? sc_gpu_name(arena, gpu) : NULL}));
    sc_add_facts(finding, SC_FACTS({"gpus", .list = sc_words(arena, sc_fact_of(finding, "gpu").text, "")}));
    if (job->judged > 1)
        sc_add_facts(finding, SC_FACTS({"failing_fatbins", sc_format(arena, "%zu", failing->count)},
                                       {"fatbins", sc_format(arena, "%zu", job->judged)}));
    return finding;
}

static void describe_images(const judgement *job, sc_finding *finding, const sc_bundle *example, unsigned gpu)
{
    static const char *const kinds[] = {"a cubin", "PTX", "Tile IR"};
    sc_arena *arena = job->arena;
    sc_strings held = {0};
    SC_EACH (image, example->images) {
        if (image->kind >= SC_IMAGE_LTO)
            continue;
        sc_add_once(arena, &held,
                    sc_format(arena, "%s for %s", kinds[image->kind], sc_arch_name(arena, image->arch)));
        bool is_near = image->arch.number < gpu && image->arch.number / 10 == gpu / 10;
        if (image->arch.suffix == 'a' &&
            (is_near || (image->kind == SC_IMAGE_PTX && image->arch.number < gpu)))
            sc_add_facts(finding, SC_FACTS({"_of_one_architecture", ""}));
        else if (is_near)
            sc_add_facts(finding, SC_FACTS({"_of_tegra", ""}));
    }
    bool has_family = gpu > 100 && gpu % 10 && !sc_get_number(sc_gpu_row(gpu), "tegra");
    sc_add_facts(finding,
                 SC_FACTS({"images", .list = held}, {"_number", sc_format(arena, "%u", gpu)},
                          {"family", has_family ? sc_format(arena, "sm_%uf", gpu / 10 * 10) : NULL}));
}

static void gather(judgement *job, const sc_image *image)
{
    sc_arena *arena = job->arena;
    SC_EACH (call, image->late_calls) {
        const char *line = sc_format(arena, "%s calls %s", call->kernel, call->function);
        if (sc_map_add(arena, &job->listed, line, line))
            SC_PUSH(arena, job->late_calls, line);
        if (!job->late_kernel)
            job->late_kernel = call->kernel;
        job->is_on_hopper |= image->arch.number == 90;
    }
    job->needs_link |= image->needs_link;
    SC_EACH (name, image->undefined)
        if (sc_map_add(arena, &job->listed, *name, *name))
            SC_PUSH(arena, job->undefined, *name);
}

static void count(tally *failing, const sc_bundle *bundle, const sc_image *image)
{
    if (!failing->count || (image && image->isa > failing->image->isa))
        *failing = (tally){failing->count, bundle, image};
    failing->count += 1 + bundle->copies;
}

typedef struct tallies {
    tally lacking, unreadable, forced, disabled, too_new;
} tallies;

/* Why the driver takes none: it is the way of failing that would go away if the driver were newer, or were
 * left to take cubins. */
static void count_unchosen(const judgement *job, const sc_bundle *bundle, unsigned gpu, tallies *all)
{
    sc_driver lenient = {.forces_ptx_jit = job->driver->forces_ptx_jit};
    const sc_image *image = sc_choose_image(&lenient, bundle, gpu);
    if (image)
        count(&all->unreadable, bundle, image);
    else
        count(sc_choose_image(&(sc_driver){0}, bundle, gpu) ? &all->forced : &all->lacking, bundle, NULL);
}

static void take(judgement *job, const sc_bundle *bundle, const sc_image *image, unsigned gpu)
{
    job->verdict.needs_jit |= image->kind == SC_IMAGE_PTX;
    SC_EACH (other, bundle->images)
        if (other == image || !gpu)
            gather(job, other);
}

static void judge_for(judgement *job, unsigned gpu)
{
    tallies all = {0};
    bool some_fit = false, takes_cubin = false;
    SC_EACH (bundle, job->code->bundles) {
        if (!is_for_driver(bundle))
            continue;
        const sc_image *image = sc_choose_image(job->driver, bundle, gpu);
        /* A cubin that the driver cannot unpack still tells its release. */
        const sc_image *meant = image ? image : sc_choose_image(&(sc_driver){0}, bundle, gpu);
        takes_cubin |= meant && meant->kind == SC_IMAGE_CUBIN;
        bool disabled = image && image->kind == SC_IMAGE_PTX && job->driver->disables_ptx_jit;
        if (image && !disabled && !sc_is_ptx_too_new(job->driver, image)) {
            take(job, bundle, image, gpu);
            if (gpu)
                sc_judge_demands(job->report, job->code->subject, image, gpu);
            some_fit = some_fit || !sc_is_empty_fatbin(job->arena, bundle);
        } else if (sc_is_empty_fatbin(job->arena, bundle)) {
            continue;
        } else if (image) {
            count(disabled ? &all.disabled : &all.too_new, bundle, image);
        } else {
            count_unchosen(job, bundle, gpu, &all);
        }
    }
    unsigned toolkit = takes_cubin && job->driver->cuda ? sc_toolkit_for(job->arena, job->code, gpu) : 0;
    job->toolkit = toolkit > job->toolkit ? toolkit : job->toolkit;
    /* What only this driver, or a variable, keeps from running is reported as that, and is no lack of
     * kernels. */
    if (some_fit || all.unreadable.count || all.forced.count || all.disabled.count)
        SC_PUSH(job->arena, job->verdict.fitting, gpu ? sc_gpu_name(job->arena, gpu) : "");

    if (all.lacking.count) {
        /* Those that only this driver cannot take are kernels for this GPU too. */
        bool has_own =
            some_fit || all.too_new.count || all.unreadable.count || all.forced.count || all.disabled.count;
        const sc_cause *cause = has_own && job->code->is_library ? &sc_cause_some_fatbins_for_other_gpus
                                                                 : &sc_cause_no_image_for_gpu;
        sc_finding *finding = report_tally(job, cause, gpu, &all.lacking, has_own);
        finding->fault = cause == &sc_cause_no_image_for_gpu ? SC_NO_KERNELS : SC_FEW_KERNELS;
        describe_images(job, finding, all.lacking.bundle, gpu);
    }
    if (all.forced.count)
        report_tally(job, &sc_cause_ptx_jit_forced, gpu, &all.forced, some_fit)->origin = "";
    if (all.disabled.count)
        report_tally(job, &sc_cause_ptx_jit_disabled, gpu, &all.disabled, some_fit)->origin = "";
    if (all.unreadable.count) {
        sc_new_feature newest = sc_feature_too_new(job->driver, all.unreadable.image);
        sc_finding *finding =
            report_tally(job, &sc_cause_fatbin_format_too_new, gpu, &all.unreadable, some_fit);
        sc_blame_driver(finding, job->driver, newest.cuda);
        sc_add_facts(finding, SC_FACTS({"feature", newest.feature}));
        finding->origin = newest.feature;
    }
    if (all.too_new.count) {
        sc_finding *finding = report_tally(job, &sc_cause_ptx_isa_too_new, gpu, &all.too_new, some_fit);
        sc_blame_driver(finding, job->driver, sc_cuda_of_ptx(all.too_new.image->isa));
        sc_add_facts(finding, SC_FACTS({"isa", sc_isa_name(job->arena, all.too_new.image->isa)}));
        finding->fault = SC_NEEDS_PTX_COMPILED;
        finding->origin = sc_isa_name(job->arena, all.too_new.image->isa);
    }
}

/* Reported with 550 and measured with 580, both on sm_90; measured to be gone with 590.48.01. */
static void report_late_calls(const judgement *job)
{
    unsigned branch = sc_driver_branch(job->driver);
    bool known = job->is_on_hopper && (branch == 550 || branch == 580);
    sc_report_add(job->report, &sc_cause_call_with_24_registers, known ? SC_FAILS : SC_MAY_FAIL,
                  job->code->subject,
                  SC_FACTS({"kernel", job->late_kernel}, {"calls", .list = job->late_calls},
                           {"driver", known ? sc_driver_name(job->arena, job->driver) : NULL}));
}

sc_finding *sc_report_newer_cuda(symcheck_report *report, const sc_driver *driver, const char *subject,
                                 unsigned cuda)
{
    sc_arena *arena = report->arena;
    const char *major = sc_format(arena, "%u", cuda / 1000);
    sc_finding *finding = sc_report_add(report, &sc_cause_built_for_newer_cuda, SC_FAILS, subject, NULL);
    sc_add_facts(sc_blame_driver(finding, driver, cuda / 1000 * 1000),
                 SC_FACTS({"cuda", cuda % 1000 ? sc_cuda_name(arena, cuda) : major}));
    finding->origin = major;
    finding->fault = SC_NEEDS_NEWER_CUDA;
    finding->culprit = sc_format(arena, "CUDA %s", major);
    return finding;
}

/* NVIDIA's CUDA Compatibility guide: within a major version, the compiler may be newer than the driver. */
static void judge_toolkit(const judgement *job)
{
    unsigned toolkit = job->toolkit;
    if (!sc_driver_is_below(job->driver, toolkit / 1000 * 1000))
        return;
    /* That is the one cause: a driver that could only unpack them would not help. */
    sc_findings *findings = &job->report->findings;
    size_t kept = 0;
    SC_EACH (finding, *findings)
        if ((*finding)->subject != job->code->subject ||
            !sc_equal((*finding)->cause.id, sc_cause_fatbin_format_too_new.id))
            findings->at[kept++] = *finding;
    findings->count = kept;
    sc_report_newer_cuda(job->report, job->driver, job->code->subject, toolkit);
}

static void report_answers(const judgement *job, size_t first_bundle)
{
    sc_strings answers = {0};
    int error = 0;
    SC_EACH (answer, job->driver->answers) {
        size_t index = answer->bundle - first_bundle;
        if (index >= job->code->bundles.count || !answer->error ||
            !is_for_driver(&job->code->bundles.at[index]) ||
            sc_is_empty_fatbin(job->arena, &job->code->bundles.at[index]))
            continue;
        error = error ? error : answer->error;
        SC_PUSH(job->arena, answers,
                sc_format(job->arena, "fatbin %zu on sm_%u: %d %s", index, answer->arch, answer->error,
                          answer->name));
    }
    if (error)
        sc_report_add(job->report, &sc_cause_refused_by_driver,
                      job->code->is_library && answers.count < job->judged ? SC_MAY_FAIL : SC_FAILS,
                      job->code->subject,
                      SC_FACTS({"error", sc_format(job->arena, "%d", error)}, {"answers", .list = answers}));
}

static void report_damage(const judgement *job)
{
    const char *problem = job->code->damage;
    SC_EACH (bundle, job->code->bundles)
        SC_EACH (image, bundle->images)
            problem = problem ? problem : image->unreadable;
    if (problem)
        sc_report_add(job->report, &sc_cause_damaged_device_code, SC_FAILS, job->code->subject,
                      SC_FACTS({"problem", problem}));
}

static bool is_first_of_its_kind(const sc_driver *driver, const sc_gpu *gpu)
{
    const sc_gpu *first = driver->gpus.at;
    while (first->arch != gpu->arch)
        first++;
    return first == gpu;
}

sc_device_verdict sc_judge_device_code(symcheck_report *report, const sc_device_code *code,
                                       const sc_driver *driver, size_t first_bundle)
{
    judgement job = {report, report->arena, code, driver};
    bool lto_alone = false;
    SC_EACH (bundle, code->bundles) {
        job.judged += is_for_driver(bundle) ? 1 + bundle->copies : 0;
        lto_alone |= !is_for_driver(bundle) && holds_kind_before(bundle, SC_IMAGE_OTHER);
    }
    SC_EACH (gpu, driver->gpus)
        if (is_first_of_its_kind(driver, gpu))
            judge_for(&job, gpu->arch);
    if (!driver->gpus.count)
        judge_for(&job, 0);

    if (lto_alone && !job.judged && !code->is_library)
        sc_report_add(report, &sc_cause_only_lto_ir, SC_FAILS, code->subject, NULL);
    if (job.late_kernel)
        report_late_calls(&job);
    if (job.undefined.count)
        sc_report_add(report, &sc_cause_undefined_in_device_code, SC_FAILS, code->subject,
                      SC_FACTS({"symbols", .list = job.undefined}));
    else if (job.needs_link)
        sc_report_add(report, &sc_cause_device_code_not_linked, SC_FAILS, code->subject, NULL);
    if (driver->cuda)
        judge_toolkit(&job);
    report_answers(&job, first_bundle);
    report_damage(&job);
    job.verdict.fatbins = job.judged;
    return job.verdict;
}
