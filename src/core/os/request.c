/* The parts of a request to a subprocess. */
#include "core/os/subprocess.h"

void sc_put_part(sc_buffer *request, const void *data, size_t size)
{
    /* ELF is read in place, so each part starts at a multiple of 8; and it may be text, so a NUL follows it.
     */
    static const char padding[8] = {0};
    uint64_t header = size;
    sc_append(request, &header, sizeof header);
    sc_append(request, data, size);
    sc_append(request, padding, sizeof padding - size % sizeof padding);
}

sc_bytes sc_next_part(sc_bytes *rest)
{
    sc_bytes part = sc_slice(*rest, sizeof(uint64_t), sc_uint(*rest, 0, sizeof(uint64_t)));
    *rest = sc_from(*rest, sizeof(uint64_t) + (part.size / 8 + 1) * 8);
    return part;
}
