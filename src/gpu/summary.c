#include "gpu/judge.h"

sc_value *sc_list_images(sc_arena *arena, const sc_device_code *code)
{
    static const char *const kinds[] = {"cubin", "ptx", "other", "other", "other"},
                             *const formats[] = {NULL, NULL, "tile-ir", "lto", NULL},
                             *const packings[] = {NULL, "lz4", "zstd"};
    sc_value *list = sc_value_new(arena, SC_ARRAY);
    SC_EACH (bundle, code->bundles)
        SC_EACH (image, bundle->images) {
            sc_value *row = sc_set_new(list, NULL, SC_OBJECT);
            sc_set_text(row, "kind", kinds[image->kind]);
            sc_set_text(row, "format", formats[image->kind]);
            sc_set_text(row, "arch", sc_arch_name(arena, image->arch));
            sc_set_text(row, "isa", image->isa ? sc_isa_name(arena, image->isa) : NULL);
            sc_set_text(row, "compression", packings[image->packing]);
            sc_set_number(row, "fatbin", bundle - code->bundles.at);
        }
    return list;
}

/* NULL for a bundle with something of its own to tell. */
static const char *shape_of(sc_arena *arena, const sc_bundle *bundle)
{
    sc_buffer shape = {.arena = arena};
    sc_putf(&shape, "%d%d", bundle->relocatable, bundle->is_empty);
    SC_EACH (image, bundle->images) {
        if (image->details || image->toolkit)
            return NULL;
        sc_putf(&shape, " %d %u/%d %u %u %d%d", image->kind, image->arch.number, image->arch.suffix,
                image->isa, image->cuda, image->packing, image->concatenated);
    }
    return shape.data;
}

sc_device_code sc_summarise_device_code(sc_arena *keep, const sc_device_code *code)
{
    sc_device_code summary = {sc_dup(keep, code->subject), code->is_library,
                              .has_x86_host = code->has_x86_host, .damage = code->damage};
    sc_arena *scratch = sc_scratch(keep);
    sc_map by_shape = {0};
    SC_EACH (bundle, code->bundles) {
        const char *shape = shape_of(scratch, bundle);
        if (shape && !sc_map_add(scratch, &by_shape, shape, SC_COPY(scratch, summary.bundles.count))) {
            summary.bundles.at[*(size_t *)sc_map_get(&by_shape, shape)].copies++;
            continue;
        }
        SC_PUSH(keep, summary.bundles, {.relocatable = bundle->relocatable, .is_empty = bundle->is_empty});
        SC_APPEND(keep, SC_LAST(summary.bundles).images, bundle->images);
        SC_EACH (image, SC_LAST(summary.bundles).images) {
            image->payload = (sc_bytes){0};
            image->details = image->details ? sc_keep_details(keep, image->details) : NULL;
        }
    }
    sc_arena_release(scratch);
    return summary;
}

/* The count of bundles comes first, so a library without any has bytes too. Each bundle is followed by its
 * images. No pointer in them is set. */
sc_bytes sc_store_device_code(sc_arena *arena, const sc_contents *library)
{
    sc_device_code code = {.is_library = true};
    sc_device_code_in_file(arena, library, &code);
    sc_examine_device_code(arena, &code, (sc_gpus){0});
    sc_buffer out = {.arena = arena};
    sc_append(&out, &code.bundles.count, sizeof code.bundles.count);
    SC_EACH (bundle, code.bundles) {
        sc_bundle bare = *bundle;
        bare.bytes = (sc_bytes){0};
        bare.images.at = NULL;
        sc_append(&out, &bare, sizeof bare);
        SC_EACH (image, bundle->images) {
            if (image->details)
                return (sc_bytes){0};
            image->payload = (sc_bytes){0};
            sc_append(&out, image, sizeof *image);
        }
    }
    return code.damage ? (sc_bytes){0} : sc_buffer_bytes(&out);
}

void sc_restore_device_code(sc_arena *arena, sc_bytes stored, sc_device_code *code)
{
    for (size_t at = sizeof code->bundles.count; at < stored.size;) {
        sc_bundle bundle;
        memcpy(&bundle, stored.data + at, sizeof bundle);
        size_t size = bundle.images.count * sizeof(sc_image);
        bundle.images.at = sc_copy(arena, stored.data + at + sizeof bundle, size);
        SC_PUSH(arena, code->bundles, bundle);
        at += sizeof bundle + size;
    }
}
