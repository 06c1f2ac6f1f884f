#include "environment/rules/parts.h"

#include "gpu/images.h"

typedef enum { KNOWS_GPU, BEFORE_GPU, AFTER_GPU, WITHOUT_GPU } gpu_fit;

static gpu_fit fit_to_gpu(const sc_part_check *job, const sc_tool *tool, const char *release, unsigned arch)
{
    const sc_value *gpu = sc_gpu_row(arch);
    const char *gap = sc_get_text(tool->row, "lacks_gpu"), *last = sc_get_text(gpu, "last_cuda");
    if (sc_cuda_parse(release) < sc_cuda_parse(sc_get_text(gpu, "cuda")))
        return BEFORE_GPU;
    if (last && sc_cuda_parse(release) > sc_cuda_parse(last))
        return AFTER_GPU;
    return gap && sc_arch_parse(gap).number == arch &&
                   sc_version_matches(job->search.arena, release, sc_get_text(tool->row, "lacks_gpu_in"))
               ? WITHOUT_GPU
               : KNOWS_GPU;
}

/* A JIT may refuse a compiler whose release it does not know. */
static bool is_taken(const sc_part_check *job, const sc_value *row, const char *release)
{
    sc_arena *arena = job->search.arena;
    const char *takes = sc_get_text(row, "takes"), *versions = sc_get_text(row, "takes_in");
    return !takes || sc_version_matches(arena, release, takes) ||
           (versions && job->search.package &&
            !sc_version_matches(arena, job->search.package->version, versions));
}

static void offer_one_for_gpu(const sc_part_check *job, sc_finding *finding, const sc_value *row,
                              unsigned arch)
{
    SC_EACH (place, sc_tool_places(&job->search, row, "found_elsewhere")) {
        sc_tool other = sc_tool_at(&job->search, *place);
        const char *release = other.path ? sc_tool_release(&job->search, &other) : NULL;
        if (release && sc_get(row, "fix_elsewhere") && is_taken(job, row, release) &&
            fit_to_gpu(job, &other, release, arch) == KNOWS_GPU) {
            sc_offer_copy(job, finding, &other);
            return;
        }
    }
}

static void report_unknown_gpu(sc_part_check *job, const sc_tool *tool, const char *release, unsigned arch,
                               gpu_fit fit)
{
    sc_arena *arena = job->search.arena;
    const sc_value *known = sc_gpu_row(arch);
    sc_finding *finding =
        sc_report_part(job, &sc_cause_compiler_lacks_gpu, tool->row, tool->name,
                       SC_FACTS({"gpu", sc_gpu_name(arena, arch)}, {"path", tool->path}, {"release", release},
                                {"cuda", fit == BEFORE_GPU ? sc_get_text(known, "cuda") : NULL},
                                {"last_cuda", fit == AFTER_GPU ? sc_get_text(known, "last_cuda") : NULL}));
    /* That build lacks a part of its release. */
    if (fit == WITHOUT_GPU)
        finding->cause.code = SC_TOOLKIT_INCOMPLETE;
    if (fit == AFTER_GPU)
        sc_add_facts(finding, SC_FACTS({"_fix", sc_format(arena, "use the %s of CUDA %s or earlier",
                                                          tool->name, sc_get_text(known, "last_cuda"))}));
    offer_one_for_gpu(job, finding, tool->row, arch);
}

/* A cubin needs a driver of its compiler's major version, and PTX one of its very release. */
static void check_driver(sc_part_check *job, const sc_tool *tool, const char *release, bool is_ptx,
                         unsigned arch)
{
    sc_arena *arena = job->search.arena;
    const char *gpu = sc_gpu_name(arena, arch);
    const sc_driver *driver = &job->search.target->driver;
    unsigned cuda = is_ptx ? sc_cuda_parse(release) : sc_cuda_parse(release) / 1000 * 1000;
    if (!sc_driver_is_below(driver, cuda))
        return;
    sc_finding *finding = sc_report_part(
        job, is_ptx ? &sc_cause_compiler_writes_newer_ptx : &sc_cause_compiler_newer_than_driver, tool->row,
        tool->name,
        SC_FACTS({"gpu", gpu}, {"gpus", .list = sc_list_of(arena, gpu)}, {"path", tool->path},
                 {"release", release}));
    sc_blame_driver(finding, driver, cuda)->origin =
        sc_format(arena, "%s %s", job->profile->name, tool->path);
    finding->yields = cuda / 1000 > driver->cuda / 1000;
    finding->culprit = finding->yields ? sc_format(arena, "CUDA %u", cuda / 1000) : NULL;
}

void sc_check_compiler(sc_part_check *job, const sc_tool *tool)
{
    const char *from = sc_get_text(tool->row, "compiles_from"),
               *below = sc_get_text(tool->row, "compiles_below"), *emits = sc_get_text(tool->row, "emits");
    const char *own = sc_get(tool->row, "takes") && sc_deciding_variable(&job->search, tool->row)
                          ? sc_tool_release(&job->search, tool)
                          : NULL;
    if (own && !is_taken(job, tool->row, own)) {
        sc_report_part(job, &sc_cause_compiler_refused_by_jit, tool->row, tool->name,
                       SC_FACTS({"path", tool->path}, {"release", own}, {"variable", tool->source}));
        return;
    }
    SC_EACH (gpu, job->search.target->driver.gpus) {
        if (!from || gpu->arch < sc_arch_parse(from).number ||
            (below && gpu->arch >= sc_arch_parse(below).number))
            continue;
        const char *release = sc_tool_release(&job->search, tool);
        if (!release)
            continue;
        gpu_fit fit = fit_to_gpu(job, tool, release, gpu->arch);
        /* For a later GPU than it knows, it writes PTX for the driver to compile. */
        bool leaves_it_to_driver =
            fit == BEFORE_GPU && (sc_equal(emits, "ptx") || sc_equal(emits, "cubin-or-ptx"));
        /* Or it compiles for the latest that it knows, whose cubins run within their major version. */
        if (fit == BEFORE_GPU && sc_equal(emits, "nearest-cubin"))
            fit = fit_to_gpu(job, tool, release, gpu->arch / 10 * 10);
        if (fit == KNOWS_GPU)
            check_driver(job, tool, release, sc_equal(emits, "ptx"), gpu->arch);
        else if (!leaves_it_to_driver)
            report_unknown_gpu(job, tool, release, gpu->arch, fit);
    }
}

/* "8.0;9.0+PTX". There is none if it holds what cannot be read, such as the name of a generation. */
static sc_bundle images_for(sc_arena *arena, const char *list)
{
    sc_bundle bundle = {0};
    SC_EACH (word, sc_words(arena, list, " ;,")) {
        sc_arch arch = sc_arch_parse(sc_dup_n(arena, *word, strcspn(*word, "+")));
        if (!arch.number)
            return (sc_bundle){0};
        SC_PUSH(arena, bundle.images, {SC_IMAGE_CUBIN, arch});
        if (sc_ends(*word, "+PTX"))
            SC_PUSH(arena, bundle.images, {SC_IMAGE_PTX, arch});
    }
    return bundle;
}

void sc_check_chosen_architectures(sc_part_check *job, const sc_value *row, const char *variable)
{
    sc_arena *arena = job->search.arena;
    const char *value = sc_target_variable(job->search.target, variable), *after = sc_get_text(row, "after");
    const sc_tool *compiler = after ? sc_tool_named(&job->search, after) : NULL;
    const char *release = compiler ? sc_tool_release(&job->search, compiler) : NULL;
    sc_bundle chosen = images_for(arena, value);
    SC_EACH (image, chosen.images)
        if (release && fit_to_gpu(job, compiler, release, image->arch.number) != KNOWS_GPU) {
            sc_report_part(job, &sc_cause_variable_names_unknown_gpu, row, variable,
                           SC_FACTS({"value", value}, {"architecture", sc_arch_name(arena, image->arch)},
                                    {"path", compiler->path}, {"release", release}));
            return;
        }
    SC_EACH (gpu, job->search.target->driver.gpus) {
        const sc_image *image = sc_choose_image(&(sc_driver){0}, &chosen, gpu->arch);
        if (image && image->kind == SC_IMAGE_PTX && release)
            check_driver(job, compiler, release, true, gpu->arch);
        else if (!image && chosen.images.count)
            sc_report_part(job, &sc_cause_variable_chooses_other_gpu, row, variable,
                           SC_FACTS({"value", value}, {"gpu", sc_gpu_name(arena, gpu->arch)}));
    }
}

void sc_check_oldest_gpu(sc_part_check *job)
{
    sc_arena *arena = job->search.arena;
    SC_EACH (row, job->profile->oldest_gpus) {
        const char *oldest = sc_get_text(row->value, "arch");
        SC_EACH (gpu, job->search.target->driver.gpus)
            if (gpu->arch < sc_arch_parse(oldest).number && sc_tool_row_applies(&job->search, row->value))
                sc_report_part(job, &sc_cause_gpu_older_than_jit, row->value, job->search.package->name,
                               SC_FACTS({"gpu", sc_gpu_name(arena, gpu->arch)},
                                        {"gpus", .list = sc_list_of(arena, sc_gpu_name(arena, gpu->arch))},
                                        {"oldest_gpu", oldest},
                                        {"source", sc_get_text(row->value, "source")}))
                    ->origin = job->profile->name;
    }
}
