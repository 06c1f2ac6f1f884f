#include "gpu/flow.h"

/* How a step was reached with 24 registers: a return leads on only from the function that released them. */
enum { IN_CALLEE = 1, IN_RELEASER = 2 };

typedef struct visit {
    size_t step;
    uint8_t how;
    const char *kernel;
} visit;

typedef struct walk {
    sc_arena *arena;
    sc_steps steps;
    uint8_t *seen;
    size_t *function_of;
    /* For each function, by its first step: */
    SC_VEC(visit) *waiting;  /* what follows the calls that were reached, should it return with 24 */
    SC_VEC(size_t) *callers; /* all calls of it */
    bool *returns;
    SC_VEC(visit) pending;
} walk;

const char *sc_system_call_name(const char *name)
{
    if (sc_equal(name, "vprintf"))
        return "printf";
    if (sc_equal(name, "malloc"))
        return "malloc";
    return sc_equal(name, "free") ? "free" : NULL;
}

static void reach(walk *self, visit next)
{
    if (next.step < self->steps.count && !(self->seen[next.step] & next.how)) {
        self->seen[next.step] |= next.how;
        SC_PUSH(self->arena, self->pending, next);
    }
}

static void enter(walk *self, size_t callee, visit after)
{
    if (callee >= self->steps.count || self->returns[self->function_of[callee]])
        reach(self, after);
    else
        SC_PUSH(self->arena, self->waiting[self->function_of[callee]], after);
    reach(self, (visit){callee, IN_CALLEE, after.kernel});
}

static void leave(walk *self, visit at)
{
    size_t function = self->function_of[at.step];
    if (at.how == IN_RELEASER) {
        SC_EACH (call, self->callers[function])
            reach(self, (visit){*call + 1, IN_RELEASER, at.kernel});
        self->callers[function].count = 0;
        return;
    }
    self->returns[function] = true;
    SC_EACH (after, self->waiting[function])
        reach(self, *after);
    self->waiting[function].count = 0;
}

static void note(sc_arena *arena, sc_late_calls *found, sc_late_call call)
{
    SC_EACH (earlier, *found)
        if (sc_equal(earlier->kernel, call.kernel) && sc_equal(earlier->function, call.function))
            return;
    SC_PUSH(arena, *found, call);
}

static void take(walk *self, visit at, sc_late_calls *found)
{
    const sc_step *step = &self->steps.at[at.step];
    visit after = {at.step + 1, at.how, at.kernel};
    if (step->kind == SC_SYSTEM_CALL)
        note(self->arena, found, (sc_late_call){at.kernel, step->name});
    if (step->kind == SC_RETURN)
        leave(self, at);
    SC_EACH (target, step->targets) {
        if (step->kind == SC_CALL)
            enter(self, *target, after);
        else
            reach(self, (visit){*target, at.how, at.kernel});
    }
    if (step->conditional || step->kind == SC_PLAIN || step->kind == SC_SYSTEM_CALL ||
        step->kind == SC_RELEASE_TO_24)
        reach(self, after);
}

void sc_follow_releases(sc_arena *arena, sc_steps steps, sc_late_calls *found)
{
    size_t count = steps.count;
    walk self = {arena,
                 steps,
                 sc_alloc(arena, count, 1),
                 sc_alloc(arena, count, sizeof(size_t)),
                 sc_alloc(arena, count, sizeof *self.waiting),
                 sc_alloc(arena, count, sizeof *self.callers),
                 sc_alloc(arena, count, sizeof(bool)),
                 {0}};
    for (size_t i = 1; i < count; i++)
        self.function_of[i] = steps.at[i].starts_function ? i : self.function_of[i - 1];
    for (size_t i = 0; i < count; i++)
        SC_EACH (target, steps.at[i].targets)
            if (steps.at[i].kind == SC_CALL && *target < count)
                SC_PUSH(arena, self.callers[self.function_of[*target]], i);
    for (size_t i = 0; i < count; i++) {
        if (steps.at[i].kind == SC_RELEASE_TO_24)
            reach(&self, (visit){i, IN_RELEASER, steps.at[i].name});
        while (self.pending.count)
            take(&self, self.pending.at[--self.pending.count], found);
    }
}
