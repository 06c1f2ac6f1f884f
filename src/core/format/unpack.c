#include "core/format/readers.h"

#include "core/base/limits.h"

#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

static size_t unpack_zstd(sc_arena *arena, sc_bytes packed, void *data, size_t size)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        sc_fail(arena, sc_out_of_memory);
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    ZSTD_outBuffer out = {data, size, 0};
    size_t result = ZSTD_decompressStream(context, &out, &in);
    ZSTD_freeDCtx(context);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        sc_fail(arena, sc_out_of_memory);
    return ZSTD_isError(result) ? 0 : out.pos;
}

sc_bytes sc_unpack(sc_arena *arena, const sc_image *image, size_t size)
{
    if (image->packing == SC_UNPACKED || !image->payload.data)
        return sc_slice(image->payload, image->offset, image->unpacked_size);
    if (image->unpacked_size > SC_MAX_IMAGE_UNPACKED || image->offset > SC_MAX_IMAGE_UNPACKED ||
        image->payload.size > SC_MAX_IMAGE_UNPACKED)
        sc_fail(arena, "a device image unpacks to more than 1 GiB");
    size = image->offset + SC_MIN(size, image->unpacked_size);
    void *data = sc_alloc(arena, size, 1);
    size_t got = image->packing == SC_ZSTD
                     ? unpack_zstd(arena, image->payload, data, size)
                     : (size_t)LZ4_decompress_safe_partial((const char *)image->payload.data, data,
                                                           (int)image->payload.size, (int)size, (int)size);
    return got == size ? sc_from((sc_bytes){data, size}, image->offset) : (sc_bytes){0};
}
