#include "cuda/flow.h"

#include "base/parallel.h"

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

const char *sc_hungry_function(const char *name)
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

static void note(sc_arena *arena, sc_starved_calls *found, sc_starved_call call)
{
    SC_EACH (earlier, *found)
        if (sc_equal(earlier->kernel, call.kernel) && sc_equal(earlier->function, call.function))
            return;
    SC_PUSH(arena, *found, call);
}

static void take(walk *self, visit at, sc_starved_calls *found)
{
    const sc_step *step = &self->steps.at[at.step];
    visit after = {at.step + 1, at.how, at.kernel};
    if (step->kind == SC_HUNGRY_CALL)
        note(self->arena, found, (sc_starved_call){at.kernel, step->name});
    if (step->kind == SC_RETURN)
        leave(self, at);
    SC_EACH (target, step->targets) {
        if (step->kind == SC_CALL)
            enter(self, *target, after);
        else
            reach(self, (visit){*target, at.how, at.kernel});
    }
    if (step->conditional || step->kind == SC_PLAIN || step->kind == SC_HUNGRY_CALL ||
        step->kind == SC_RELEASE_TO_24)
        reach(self, after);
}

void sc_follow_releases(sc_arena *arena, sc_steps steps, sc_starved_calls *found)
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

/* A cubin begins with its two string tables, and the zeros of the null symbol end them. So the names of
 * what it calls can be had without unpacking its code. */
static bool may_make_hungry_calls(sc_arena *arena, const sc_image *image)
{
    static const char null_symbol[sizeof(Elf64_Sym)] = {0};
    for (size_t size = (size_t)1 << 17; size < image->unpacked_size; size *= 4) {
        sc_bytes names = sc_from(sc_unpack(arena, image, size), sizeof(Elf64_Ehdr));
        if (!sc_begins(sc_from(names, 1), ".shstrtab"))
            return true;
        const uint8_t *end = memmem(names.data, names.size, null_symbol, sizeof null_symbol);
        if (!end)
            continue;
        names.size = (size_t)(end + 1 - names.data);
        return sc_holds(names, "vprintf") || sc_holds(names, "malloc") ||
               memmem(names.data, names.size, "free", sizeof "free");
    }
    return true;
}

typedef struct examination {
    sc_image *image;
    sc_arena *keep;
    sc_starved_calls found;
} examination;

static void copy_found(void *context)
{
    examination *job = context;
    SC_EACH (call, job->found)
        SC_PUSH(job->keep, job->image->starved, {sc_dup(job->keep, call->kernel), call->function});
}

static void examine(sc_arena *scratch, void *context)
{
    examination *job = context;
    sc_image *image = job->image;
    if (image->kind == SC_IMAGE_CUBIN && !may_make_hungry_calls(scratch, image))
        return;
    sc_bytes bytes = sc_unpack(scratch, image, SIZE_MAX);
    if (!bytes.data)
        image->unreadable = "an image in it cannot be unpacked";
    else if (image->kind == SC_IMAGE_CUBIN)
        sc_starved_calls_in_cubin(scratch, bytes, &job->found);
    else
        sc_starved_calls_in_ptx(scratch, bytes, &job->found);
    sc_guard_for(scratch, job->keep, copy_found, job);
}

static void examine_one(sc_arena *arena, void *images, size_t index)
{
    sc_with_scratch(arena, examine, &(examination){.image = ((sc_image **)images)[index], .keep = arena});
}

void sc_find_starved_calls(sc_arena *arena, sc_device_code *code, const unsigned *gpus, size_t gpu_count)
{
    SC_VEC(sc_image *) images = {0};
    SC_EACH (bundle, code->bundles)
        SC_EACH (image, bundle->images) {
            bool wanted = !gpu_count;
            for (size_t i = 0; i < gpu_count; i++)
                wanted |= sc_image_runs_on(image, gpus[i]);
            /* setmaxnreg exists only for `a` and `f` targets, though a bare `f` cubin does not show its
             * letter. */
            bool may_release = image->arch.suffix ||
                               (image->arch.number >= 100 && image->payload.data == bundle->bytes.data);
            if (wanted && may_release && image->kind != SC_IMAGE_OTHER && !bundle->relocatable)
                SC_PUSH(arena, images, image);
        }
    sc_parallel(arena, images.count, examine_one, (void *)images.at);
}
