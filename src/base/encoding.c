#include "base/encoding.h"

#include "base/text.h"

size_t sc_encode_utf8(uint32_t code, char *out)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);
    for (size_t i = more; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(lead[more] | code);
    return more + 1;
}

uint32_t sc_join_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

sc_bytes sc_decode_text(sc_arena *arena, sc_bytes raw)
{
    bool big_endian = sc_begins(raw, "\xfe\xff");
    if (!big_endian && !sc_begins(raw, "\xff\xfe")) {
        raw = sc_begins(raw, "\xef\xbb\xbf") ? sc_from(raw, 3) : raw;
        return (sc_bytes){(uint8_t *)sc_dup_n(arena, raw.data, raw.size), raw.size};
    }
    char *text = sc_alloc(arena, raw.size, 2);
    size_t size = 0;
    uint32_t high = 0;
    for (size_t at = 2; at + 1 < raw.size; at += 2) {
        uint32_t unit = (uint32_t)raw.data[at + !big_endian] << 8 | raw.data[at + big_endian];
        if ((unit & 0xfc00) == 0xd800)
            high = unit;
        else
            size += sc_encode_utf8((unit & 0xfc00) == 0xdc00 ? sc_join_surrogates(high, unit) : unit,
                                   text + size);
    }
    return (sc_bytes){(const uint8_t *)text, size};
}
