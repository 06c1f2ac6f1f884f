#include "environment/verdict/judge.h"

/* Importing a JIT compiles nothing, so what it lacks matters as much as the user's choice of it. */
static sc_reach reach_of_package(const sc_model *model, const sc_placed_fault *fault)
{
    const sc_finding *finding = fault->finding;
    bool is_chosen = sc_is_chosen(model, fault->package);
    if (sc_fact_of(finding, "_only_if_chosen").text && !(is_chosen && model->target->driver.gpus.count))
        return SC_UNREACHED;
    if (finding->fault == SC_OF_JIT)
        return is_chosen ? SC_BY_ROOT : SC_ON_REQUEST;
    return sc_is_gpu_fault(fault) ? SC_ON_REQUEST : SC_BY_ROOT;
}

/* Of a fault that comes after the load. */
static sc_reach reach_of_call(const sc_model *model, const sc_placed_fault *fault)
{
    if (sc_is_root(model, fault->package) && fault->package->manager != SC_DPKG)
        return SC_BY_ROOT;
    return fault->finding->effect == SC_FAILS ? SC_ON_REQUEST : SC_UNREACHED;
}

static sc_reach reach_of_file(const sc_model *model, const sc_placed_fault *fault)
{
    const sc_native_file *file = fault->file;
    const sc_finding *finding = fault->finding;
    /* A file that is cut short is never meant so, whatever loads it. */
    if (file->item->is_named || (finding->fault == SC_FILE_DAMAGED && !file->file))
        return SC_BY_ROOT;
    if (!sc_is_packaged(file) && file->use.reach == SC_UNREACHED)
        return SC_UNREACHED;
    if (finding->fault == SC_WHEN_USED && !file->use.is_passed_over)
        return reach_of_call(model, fault);
    if (!sc_is_packaged(file) || finding->fault == SC_REGARDLESS)
        return SC_BY_ROOT;
    if (sc_fails_to_load(file))
        return sc_stops_load(finding) ? file->use.reach : SC_UNREACHED;
    /* A package's loose cubins and PTX are picked at run time, or are input for a link. */
    if (file->use.is_passed_over || (file->file && sc_is_device_code(file->file->is.kind)))
        return SC_FOR_OTHER_SETUP;
    return sc_is_gpu_fault(fault) ? SC_FOR_OTHER_SETUP : SC_BY_ROOT;
}

void sc_judge(const sc_model *model, sc_placed_faults faults, const sc_map *always_loaded)
{
    SC_EACH (fault, faults) {
        sc_finding *finding = fault->finding;
        if (finding->evidence == SC_SEEN)
            continue;
        finding->reach = fault->file ? reach_of_file(model, fault) : reach_of_package(model, fault);
        if (fault->file && finding->reach == fault->file->use.reach &&
            fault->file->use.evidence == SC_GUESSED)
            finding->evidence = SC_GUESSED;
    }
    /* Each GPU is judged by itself, so that its verdict does not depend on the others. */
    SC_EACH (gpu, model->target->driver.gpus)
        sc_judge_gpu_use(model, faults, always_loaded, sc_gpu_name(model->arena, gpu->arch));
    if (!model->target->driver.gpus.count && sc_target_has_device(model->target))
        sc_judge_gpu_use(model, faults, always_loaded, "");
}
