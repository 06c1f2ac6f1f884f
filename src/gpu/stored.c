#include "gpu/stored.h"

#include "gpu/images.h"
#include "gpu/judge.h"

/* The count of bundles comes first, so a library without any has bytes too. Each bundle is followed by its
 * images. No pointer in them is set. */
sc_bytes sc_store_device_code(sc_arena *arena, const sc_contents *library)
{
    sc_device_code code = {.is_library = true};
    sc_device_code_in_file(arena, library, &code);
    sc_examine_device_code(arena, &code, NULL, 0);
    /* This tells which bundles are empty, and the toolkit of each architecture. */
    sc_device_code summary = sc_summarise_device_code(arena, &code);
    sc_buffer out = {.arena = arena};
    sc_append(&out, &code.bundles.count, sizeof code.bundles.count);
    SC_EACH (bundle, code.bundles) {
        sc_bundle bare = *bundle;
        bare.bytes = (sc_bytes){0};
        bare.images.at = NULL;
        sc_append(&out, &bare, sizeof bare);
        SC_EACH (image, bundle->images) {
            if (image->late_calls.count || image->undefined.count || image->unreadable)
                return (sc_bytes){0};
            image->payload = (sc_bytes){0};
            SC_EACH (kind, summary.bundles)
                SC_EACH (asked, kind->images)
                    if (asked->toolkit && asked->arch.number == image->arch.number &&
                        asked->arch.suffix == image->arch.suffix)
                        image->toolkit = asked->toolkit;
            sc_append(&out, image, sizeof *image);
        }
    }
    return (sc_bytes){(const uint8_t *)out.data, code.damage ? 0 : out.size};
}

void sc_restore_device_code(sc_arena *arena, sc_bytes stored, sc_device_code *code)
{
    for (size_t at = sizeof code->bundles.count; at < stored.size;) {
        sc_bundle bundle;
        memcpy(&bundle, stored.data + at, sizeof bundle);
        size_t size = bundle.images.count * sizeof(sc_image);
        bundle.images.at = sc_copy(arena, stored.data + at + sizeof bundle, size);
        bundle.images.capacity = bundle.images.count;
        SC_PUSH(arena, code->bundles, bundle);
        at += sizeof bundle + size;
    }
}
