#include "environment/verdict/kernels.h"

typedef struct lack {
    const sc_package *package;
    sc_finding *finding;
    const char *gpu;
    size_t fatbins;
} lack;
typedef SC_VEC(lack) lacks;

static lacks find_lacks(const sc_model *model)
{
    lacks all = {0};
    SC_EACH (file, model->files)
        for (size_t i = 0; file->package && file->report && i < file->report->findings.count; i++) {
            sc_finding *finding = file->report->findings.at[i];
            const char *gpu = sc_fact_of(finding, "gpu").text;
            if (finding->fault == SC_NO_KERNELS && finding->effect != SC_HARMLESS && gpu)
                SC_PUSH(model->arena, all, {file->package, finding, gpu, file->device.fatbins});
        }
    return all;
}

/* Another build of a package brings other builds of what it requires. So a lack is told of the outermost
 * package that has it as an error, such as torch and not cuBLAS. */
void sc_join_lacks_of_kernels(const sc_model *model)
{
    sc_arena *arena = model->arena;
    lacks all = find_lacks(model);
    sc_map closures = {0};
    SC_EACH (each, all)
        if (each->finding->effect == SC_FAILS && !sc_map_get(&closures, each->package->directory)) {
            sc_package_list closure = sc_requirement_closure(arena, each->package, false);
            sc_map_set(arena, &closures, each->package->directory, sc_copy(arena, &closure, sizeof closure));
        }
    SC_EACH (each, all) {
        const lack *outermost = NULL;
        size_t widest = 0;
        SC_EACH (other, all) {
            const sc_package_list *closure = sc_map_get(&closures, other->package->directory);
            if (other->finding->effect == SC_FAILS && closure->count > widest &&
                sc_equal(other->gpu, each->gpu) && sc_list_has_package(*closure, each->package)) {
                outermost = other;
                widest = closure->count;
            }
        }
        if (!outermost)
            continue;
        each->finding->origin = sc_format(arena, "%s %s", outermost->package->name, each->gpu);
        /* The file to show is that package's largest. */
        each->finding->rank = outermost->package == each->package ? 1 + (int)each->fatbins : 0;
    }
}
