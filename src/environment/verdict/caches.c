#include "environment/verdict/judge.h"

#define ANOTHER_GPU "another GPU"

/* What the entry was made for, if that is the finding's cause; else NULL. */
static const char *made_for(const sc_native_file *file, const sc_finding *finding)
{
    if (finding->fault == SC_NO_KERNELS || finding->fault == SC_FEW_KERNELS)
        return ANOTHER_GPU;
    /* A JIT that stores PTX as an entry takes a cubin where the driver is too old for it. */
    if (finding->fault == SC_NEEDS_PTX_COMPILED && file->file->is.kind == SC_PTX)
        return "a newer driver";
    const char *id = finding->cause.id;
    if (sc_equal(id, sc_cause_instructions_beyond_processor.id))
        return "another processor";
    bool is_of_release =
        sc_equal(id, sc_cause_runtime_of_other_release.id) ||
        sc_equal(id, sc_cause_loader_of_other_release.id) ||
        (sc_equal(id, sc_cause_runtime_does_not_fit.id) && sc_fact_of(finding, "_is_installed").text);
    return is_of_release ? "another release" : NULL;
}

void sc_judge_cache_entry(const sc_model *model, const sc_native_file *file)
{
    if (!sc_get_number(file->cache, "compiles_again") || !file->file)
        return;
    sc_arena *arena = model->arena;
    const char *name = sc_get_text(file->cache, "name"),
               *release =
                   sc_other_release_of_entry(arena, model->target, file->cache, file->item->place.path);
    SC_EACH (at, file->report->findings) {
        sc_finding *finding = *at;
        const char *purpose = release ? sc_format(arena, "release %s", release) : made_for(file, finding);
        sc_kind kind = file->file->is.kind;
        bool is_replaced =
            (kind == SC_EMPTY || kind == SC_DAMAGED) && sc_get_number(file->cache, "replaces_damaged");
        if (!purpose && !is_replaced)
            continue;
        /* An entry whose key leaves the GPU out is loaded on any. */
        bool may_be_loaded = sc_equal(purpose, ANOTHER_GPU) && sc_get_number(file->cache, "ignores_gpu");
        sc_cause cause = purpose ? sc_cause_cache_entry_for_another : sc_cause_cache_entry_damaged;
        cause = may_be_loaded ? sc_cause_cache_entry_ignores_gpu : cause;
        cause.code = finding->cause.code;
        finding->cause = cause;
        finding->effect = may_be_loaded ? SC_MAY_FAIL : SC_HARMLESS;
        purpose = purpose ? purpose : "nothing";
        finding->origin = sc_format(arena, "%s %s", name, purpose);
        sc_add_facts(finding, SC_FACTS({"cache", name}, {"made_for", purpose}));
    }
}
