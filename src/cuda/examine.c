#include "cuda/examine.h"

#include "base/parallel.h"
#include "cuda/choice.h"
#include "cuda/ptx.h"
#include "cuda/sass.h"
#include "format/unpack.h"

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

void sc_examine_device_code(sc_arena *arena, sc_device_code *code, const unsigned *gpus, size_t gpu_count)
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
            if (wanted && may_release && image->kind <= SC_IMAGE_PTX && !bundle->relocatable)
                SC_PUSH(arena, images, image);
        }
    sc_parallel(arena, images.count, examine_one, (void *)images.at);
}
