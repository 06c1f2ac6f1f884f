#include "gpu/judge.h"

#include "core/base/map.h"
#include "core/format/readers.h"
#include "gpu/images.h"

bool sc_is_empty_fatbin(sc_arena *arena, const sc_bundle *bundle)
{
    enum { LARGEST_EMPTY = 8192 };
    const sc_image *image = bundle->images.at;
    if (!bundle->bytes.data)
        return bundle->is_empty;
    if (!bundle->registered || !bundle->images.count || image->kind > SC_IMAGE_PTX ||
        image->unpacked_size > LARGEST_EMPTY)
        return false;
    sc_bytes bytes = sc_unpack(arena, image, SIZE_MAX);
    if (image->kind == SC_IMAGE_PTX)
        return bytes.data && !sc_holds(bytes, ".entry") && !sc_holds(bytes, ".global") &&
               !sc_holds(bytes, ".const");
    return bytes.data && !sc_holds(bytes, ".text.") && !sc_holds(bytes, ".nv.global") &&
           !sc_holds(bytes, ".nv.constant3");
}

/* Unpacking is slow, so only the smallest is asked. With `arch`, it is the smallest that is built for that.
 */
static sc_image *smallest_cubin(const sc_device_code *code, unsigned gpu, const sc_arch *arch)
{
    sc_image *smallest = NULL;
    SC_EACH (bundle, code->bundles)
        SC_EACH (image, bundle->images)
            if (image->kind == SC_IMAGE_CUBIN && !bundle->relocatable &&
                (!smallest || image->unpacked_size < smallest->unpacked_size) &&
                (!gpu || sc_image_runs_on(image, gpu)) &&
                (!arch || (image->arch.number == arch->number && image->arch.suffix == arch->suffix)))
                smallest = image;
    return smallest;
}

static unsigned toolkit_of(sc_arena *arena, const sc_image *cubin)
{
    return cubin->payload.data ? sc_cubin_toolkit(arena, sc_unpack(arena, cubin, SIZE_MAX)) : cubin->toolkit;
}

unsigned sc_toolkit_for(sc_arena *arena, const sc_device_code *code, unsigned gpu)
{
    const sc_image *cubin = smallest_cubin(code, gpu, NULL);
    return cubin ? toolkit_of(arena, cubin) : 0;
}

/* NULL for a bundle with something of its own to tell. */
static const char *shape_of(sc_arena *arena, const sc_bundle *bundle)
{
    sc_buffer shape = {.arena = arena};
    sc_putf(&shape, "%d%d%d", bundle->registered, bundle->relocatable, bundle->is_empty);
    SC_EACH (image, bundle->images) {
        if (image->late_calls.count || image->undefined.count || image->needs_link || image->unreadable ||
            image->demands[SC_THREADS] || image->demands[SC_CLUSTER_BLOCKS] ||
            image->demands[SC_SHARED_BYTES] || image->demands[SC_EXTERN_BYTES])
            return NULL;
        sc_putf(&shape, " %d %u/%d %u %u %d%d", image->kind, image->arch.number, image->arch.suffix,
                image->isa, image->cuda, image->packing, image->concatenated);
    }
    return shape.data;
}

sc_device_code sc_summarise_device_code(sc_arena *arena, const sc_device_code *code)
{
    SC_VEC(sc_bundle *) kinds = {0};
    sc_map by_shape = {0};
    SC_EACH (bundle, code->bundles) {
        bundle->is_empty = sc_is_empty_fatbin(arena, bundle);
        const char *shape = shape_of(arena, bundle);
        sc_bundle *kind = shape ? sc_map_get(&by_shape, shape) : NULL;
        if (!kind) {
            kind = sc_copy(arena, bundle, sizeof *kind);
            kind->images.at = sc_copy(arena, bundle->images.at, bundle->images.count * sizeof(sc_image));
            SC_PUSH(arena, kinds, kind);
            if (shape)
                sc_map_set(arena, &by_shape, shape, kind);
            continue;
        }
        kind->copies++;
        /* It is the smallest cubin that is asked for its release. */
        for (size_t i = 0; i < bundle->images.count; i++)
            if (bundle->images.at[i].unpacked_size < kind->images.at[i].unpacked_size)
                kind->images.at[i] = bundle->images.at[i];
    }
    sc_device_code summary = {code->subject, code->is_library, .damage = code->damage};
    SC_EACH (kind, kinds)
        SC_PUSH(arena, summary.bundles, **kind);
    sc_arena *scratch = sc_scratch(arena);
    SC_EACH (bundle, summary.bundles) {
        SC_EACH (image, bundle->images) {
            if (image->kind == SC_IMAGE_CUBIN && image == smallest_cubin(&summary, 0, &image->arch))
                image->toolkit = toolkit_of(scratch, image);
            sc_arena_release(scratch);
            image->payload = (sc_bytes){0};
        }
        bundle->bytes = (sc_bytes){0};
    }
    return summary;
}

static sc_image copy_of(sc_arena *keep, const sc_image *image)
{
    sc_image copy = *image;
    copy.late_calls = (sc_late_calls){0};
    copy.undefined = (sc_strings){0};
    SC_EACH (call, image->late_calls)
        SC_PUSH(keep, copy.late_calls, {sc_dup(keep, call->kernel), call->function});
    SC_EACH (name, image->undefined)
        SC_PUSH(keep, copy.undefined, sc_dup(keep, *name));
    return copy;
}

sc_device_code sc_keep_summary(sc_arena *keep, const sc_device_code *summary)
{
    sc_device_code kept = {sc_dup(keep, summary->subject), summary->is_library, .damage = summary->damage};
    SC_EACH (bundle, summary->bundles) {
        sc_bundle copy = *bundle;
        copy.images = (__typeof__(copy.images)){0};
        SC_EACH (image, bundle->images)
            SC_PUSH(keep, copy.images, copy_of(keep, image));
        SC_PUSH(keep, kept.bundles, copy);
    }
    return kept;
}
