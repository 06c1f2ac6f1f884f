#include "gpu/images.h"

/* How a step was reached with 24 registers. A return leads to every caller only from the function that
 * released them. */
enum { IN_CALLEE = 1, IN_RELEASER = 2 };

typedef struct sc_function {
    SC_VEC(size_t) calls;
    unsigned returned; /* how its returns were reached */
} sc_function;

typedef struct walk {
    sc_arena *arena;
    sc_flow steps;
    SC_VEC(size_t) pending;
} walk;

static void reach(walk *self, size_t index, unsigned how, const char *kernel)
{
    if (index >= self->steps.count || !(how & ~self->steps.at[index].reached))
        return;
    self->steps.at[index].reached |= how;
    self->steps.at[index].kernel = kernel;
    SC_PUSH(self->arena, self->pending, index);
}

static void take(walk *self, size_t index, sc_strings *found)
{
    const sc_flow_step *steps = self->steps.at, *step = &steps[index];
    const char *callee = sc_equal(step->callee, "vprintf") ? "printf" : step->callee;
    /* Other functions work with 24 registers. */
    if (callee && sc_contains(SC_STRINGS("vprintf", "malloc", "free"), step->callee))
        sc_add_once(self->arena, found, sc_format(self->arena, "%s calls %s", step->kernel, callee));
    if (step->kind == SC_RETURN && step->reached & ~step->function->returned) {
        step->function->returned |= step->reached;
        SC_EACH (call, step->function->calls) {
            reach(self, *call + 1, step->reached & IN_RELEASER, step->kernel);
            reach(self, *call + 1, step->reached & IN_CALLEE ? steps[*call].reached : 0, steps[*call].kernel);
        }
    }
    bool goes_on = step->conditional || step->kind == SC_PLAIN || step->kind == SC_RELEASE_TO_24;
    SC_EACH (target, step->targets) {
        reach(self, *target, step->kind == SC_CALL ? IN_CALLEE : step->reached, step->kernel);
        /* A function from elsewhere is taken to return as it was called. */
        if (step->kind == SC_CALL)
            goes_on |= *target >= self->steps.count || steps[*target].function->returned & IN_CALLEE;
    }
    if (goes_on)
        reach(self, index + 1, step->reached, step->kernel);
}

void sc_find_late_calls(sc_arena *arena, sc_flow steps, sc_strings *found)
{
    walk self = {arena, steps};
    SC_EACH (step, steps)
        step->function =
            step == steps.at || step->starts_function ? SC_NEW(arena, sc_function) : step[-1].function;
    for (size_t i = 0; i < steps.count; i++)
        SC_EACH (target, steps.at[i].targets)
            if (steps.at[i].kind == SC_CALL && *target < steps.count)
                SC_PUSH(arena, steps.at[*target].function->calls, i);
    for (size_t i = 0; i < steps.count; i++) {
        if (steps.at[i].kind == SC_RELEASE_TO_24)
            reach(&self, i, IN_RELEASER, steps.at[i].kernel);
        while (self.pending.count)
            take(&self, self.pending.at[--self.pending.count], found);
    }
}
