#include "sources/image/inflate.h"

#include <dlfcn.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

enum { MOST_INPUT = 1 << 30, GZIP_WINDOW = 16 + MAX_WBITS };

struct sc_gzip {
    __typeof__(isal_inflate_init) *start;
    __typeof__(isal_inflate) *inflate;
    __typeof__(crc32_gzip_refl) *crc32;
};

struct sc_inflater {
    sc_arena *arena;
    const sc_gzip *gzip;
    bool is_inside; /* a member: a file may be several, one after another */
    struct inflate_state fast;
    z_stream plain;
};

const sc_gzip *sc_gzip_find(sc_arena *arena)
{
    sc_gzip *gzip = SC_NEW(arena, sc_gzip);
#ifdef SC_LINKS_ISAL
    *gzip = (sc_gzip){isal_inflate_init, isal_inflate, crc32_gzip_refl};
#else
    /* Debian has no archive of it to link in, and the command must work when it is copied alone. */
    void *library = dlopen("libisal.so.2", RTLD_NOW | RTLD_NODELETE);
    if (library) {
        *gzip = (sc_gzip){(__typeof__(gzip->start))dlsym(library, "isal_inflate_init"),
                          (__typeof__(gzip->inflate))dlsym(library, "isal_inflate"),
                          (__typeof__(gzip->crc32))dlsym(library, "crc32_gzip_refl")};
        dlclose(library);
    }
#endif
    return gzip;
}

uint32_t sc_crc32(const sc_gzip *gzip, uint32_t earlier, sc_bytes bytes)
{
    if (!bytes.size)
        return earlier;
    return gzip->crc32 ? gzip->crc32(earlier, bytes.data, bytes.size)
                       : (uint32_t)crc32_z(earlier, bytes.data, bytes.size);
}

static void end_zlib(void *stream)
{
    inflateEnd(stream);
}

sc_inflater *sc_inflater_new(sc_arena *arena, const sc_gzip *gzip)
{
    sc_inflater *self = SC_NEW(arena, sc_inflater);
    self->arena = arena;
    self->gzip = gzip;
    sc_defer(arena, end_zlib, &self->plain);
    if (!gzip->inflate && inflateInit2(&self->plain, GZIP_WINDOW) != Z_OK)
        sc_fail(arena, sc_out_of_memory);
    return self;
}

/* Each of the two leaves in `taken` and `size` what it has read and written. */
static bool by_isal(sc_inflater *self, const uint8_t *input, size_t *taken, uint8_t *output, size_t *size)
{
    struct inflate_state *state = &self->fast;
    if (!self->is_inside) {
        self->gzip->start(state);
        state->crc_flag = ISAL_GZIP;
    }
    state->next_in = (uint8_t *)input;
    state->avail_in = (uint32_t)*taken;
    state->next_out = output;
    state->avail_out = (uint32_t)*size;
    int status = self->gzip->inflate(state);
    *taken -= state->avail_in;
    *size -= state->avail_out;
    self->is_inside = state->block_state != ISAL_BLOCK_FINISH;
    return status == ISAL_DECOMP_OK;
}

static bool by_zlib(sc_inflater *self, const uint8_t *input, size_t *taken, uint8_t *output, size_t *size)
{
    z_stream *state = &self->plain;
    if (!self->is_inside)
        inflateReset(state);
    state->next_in = (uint8_t *)input;
    state->avail_in = (uInt)*taken;
    state->next_out = output;
    state->avail_out = (uInt)*size;
    int status = inflate(state, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR)
        sc_fail(self->arena, sc_out_of_memory);
    *taken -= state->avail_in;
    *size -= state->avail_out;
    self->is_inside = status != Z_STREAM_END;
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

const char *sc_inflate(sc_inflater *self, sc_bytes *input, uint8_t *output, size_t *size)
{
    size_t room = *size;
    for (*size = 0; !*size && (self->is_inside || sc_begins(*input, "\x1f\x8b"));) {
        size_t taken = SC_MIN(input->size, MOST_INPUT);
        *size = room;
        if (!(self->gzip->inflate ? by_isal : by_zlib)(self, input->data, &taken, output, size))
            return "its gzip data is not valid, or does not have its checksum";
        *input = sc_from(*input, taken);
        if (!taken && !*size && self->is_inside)
            return "its gzip data ends early";
    }
    return NULL;
}
