#include "core/base/text.h"

#include <iconv.h>

bool sc_has_utf16_mark(sc_bytes raw)
{
    return sc_begins(raw, "\xfe\xff") || sc_begins(raw, "\xff\xfe");
}

sc_bytes sc_decode_text(sc_arena *arena, sc_bytes raw)
{
    if (!sc_has_utf16_mark(raw)) {
        raw = sc_begins(raw, "\xef\xbb\xbf") ? sc_from(raw, 3) : raw;
        return (sc_bytes){(uint8_t *)sc_dup_n(arena, raw.data, raw.size), raw.size};
    }
    /* Two bytes become three at most. */
    size_t room = raw.size / 2 * 3;
    char *text = sc_alloc(arena, room + 1, 1), *out = text, *in = (char *)raw.data;
    iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
    if (converter == (iconv_t)-1)
        sc_fail(arena, "this system's iconv cannot read UTF-16; save the file as UTF-8");
    (void)iconv(converter, &in, &raw.size, &out, &room);
    iconv_close(converter);
    return (sc_bytes){(const uint8_t *)text, (size_t)(out - text)};
}
