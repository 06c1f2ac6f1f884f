#include "sources/image/image.h"

#include <dlfcn.h>
#include <isa-l/crc.h>

enum { MOST_INPUT = 1 << 30 };

struct sc_gzip {
    __typeof__(isal_inflate_init) *start;
    __typeof__(isal_inflate) *inflate;
    __typeof__(crc32_gzip_refl) *crc32;
};

const sc_gzip *sc_gzip_find(sc_arena *arena)
{
#ifdef SC_LINKS_ISAL
    sc_gzip gzip = {isal_inflate_init, isal_inflate, crc32_gzip_refl};
#else
    /* Debian has no archive of it to link in, and the command must work when it is copied alone. */
    void *library = dlopen("libisal.so.2", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return NULL;
    sc_gzip gzip = {(__typeof__(gzip.start))dlsym(library, "isal_inflate_init"),
                    (__typeof__(gzip.inflate))dlsym(library, "isal_inflate"),
                    (__typeof__(gzip.crc32))dlsym(library, "crc32_gzip_refl")};
    dlclose(library);
#endif
    return SC_COPY(arena, gzip);
}

uint32_t sc_crc32(const sc_gzip *gzip, uint32_t earlier, sc_bytes bytes)
{
    return gzip->crc32(earlier, bytes.data, bytes.size);
}

const char *sc_inflate(const sc_layer *layer, sc_inflater *self, uint8_t *output, size_t *size)
{
    struct inflate_state *state = &self->state;
    size_t room = *size;
    for (*size = 0;
         !*size && (self->is_inside || sc_begins(sc_from(layer->bytes, self->taken), "\x1f\x8b"));) {
        if (!self->is_inside) {
            layer->gzip->start(state);
            state->crc_flag = ISAL_GZIP;
        }
        sc_bytes input = sc_from(layer->bytes, self->taken);
        size_t offered = SC_MIN(input.size, MOST_INPUT);
        state->next_in = (uint8_t *)input.data;
        state->avail_in = (uint32_t)offered;
        state->next_out = output;
        state->avail_out = (uint32_t)room;
        if (layer->gzip->inflate(state) != ISAL_DECOMP_OK)
            return "its gzip data is not valid, or does not have its checksum";
        *size = room - state->avail_out;
        self->taken += offered - state->avail_in;
        self->given += *size;
        self->is_inside = state->block_state != ISAL_BLOCK_FINISH;
        if (offered == state->avail_in && !*size && self->is_inside)
            return "its gzip data ends early";
    }
    return NULL;
}
