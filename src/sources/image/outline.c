#include "sources/image/outline.h"

#include "core/format/identify.h"
#include "core/os/file.h"
#include "gpu/stored.h"

#include <sys/mman.h>

static size_t blocks_in(uint64_t size)
{
    return (size + SC_OUTLINE_BLOCK - 1) / SC_OUTLINE_BLOCK;
}

/* The loader's tables are allocated, and have types of their own. Checks look for names among the constants.
 */
static bool is_kept(const sc_section *section)
{
    if (section->type != SHT_PROGBITS)
        return section->flags & SHF_ALLOC || sc_equal(section->name, ".shstrtab");
    return sc_starts(section->name, ".rodata");
}

/* Returns false if something is appended to the library, since that may be any file. */
static bool choose_blocks(const sc_elf *elf, uint8_t *kept)
{
    size_t end =
        sc_uint(elf->bytes, offsetof(Elf64_Ehdr, e_shoff), 8) + elf->sections.count * sizeof(Elf64_Shdr);
    memset(kept, true, blocks_in(elf->bytes.size));
    SC_EACH (section, elf->sections) {
        size_t start = section->bytes.size ? (size_t)(section->bytes.data - elf->bytes.data) : 0,
               stop = start + section->bytes.size;
        end = stop > end ? stop : end;
        for (size_t block = blocks_in(start); !is_kept(section) && block < stop / SC_OUTLINE_BLOCK; block++)
            kept[block] = false;
    }
    return end + SC_OUTLINE_BLOCK > elf->bytes.size;
}

bool sc_outline_write(sc_arena *arena, sc_store *store, sc_bytes library, uint64_t offset,
                      const sc_inflater *near_end)
{
    sc_contents contents = sc_identify(arena, library);
    size_t count = blocks_in(library.size);
    uint8_t *kept = sc_alloc(arena, count, 1);
    sc_elf elf;
    if (contents.kind != SC_SHARED || contents.machine & (SC_32_BIT | SC_WINDOWS) ||
        sc_elf_read(arena, library, &elf) || !choose_blocks(&elf, kept))
        return false;
    sc_bytes summary = sc_store_device_code(arena, &contents);
    size_t blocks = blocks_in(offsetof(sc_outline, parts) + count + summary.size);
    for (size_t i = 0; i < count; i++)
        blocks += kept[i];
    sc_outline *start = SC_NEW(arena, sc_outline);
    *start = (sc_outline){blocks * SC_OUTLINE_BLOCK, offset, library.size, summary.size, *near_end};
    sc_store_append(arena, store, (sc_bytes){(const uint8_t *)start, offsetof(sc_outline, parts)});
    sc_store_append(arena, store, (sc_bytes){kept, count});
    sc_store_append(arena, store, summary);
    sc_store_align(store, SC_OUTLINE_BLOCK);
    for (size_t i = 0, at = 0; i < count; i++, at += SC_OUTLINE_BLOCK)
        if (kept[i])
            sc_store_append(arena, store, sc_slice(library, at, SC_MIN(SC_OUTLINE_BLOCK, library.size - at)));
    /* The last block of a library may be short. */
    size_t padding = -store->size % SC_OUTLINE_BLOCK;
    sc_store_append(arena, store, (sc_bytes){sc_alloc(arena, padding, 1), padding});
    return true;
}

const sc_outline *sc_outline_before(const sc_layer *layer, uint64_t offset)
{
    const sc_outline *last = NULL;
    for (sc_bytes rest = layer->outlines; rest.size >= SC_OUTLINE_BLOCK; rest = sc_from(rest, last->length)) {
        if (((const sc_outline *)rest.data)->offset > offset)
            break;
        last = (const sc_outline *)rest.data;
    }
    return last;
}

sc_bytes sc_outline_summary(const sc_outline *outline)
{
    return (sc_bytes){outline->parts + blocks_in(outline->size), outline->summary_size};
}

static void unmap(void *resource)
{
    const sc_bytes *bytes = resource;
    if (bytes->data != MAP_FAILED)
        munmap((void *)bytes->data, bytes->size);
}

sc_bytes sc_outline_map(sc_arena *arena, const sc_layer *layer, const sc_outline *outline)
{
    sc_bytes *bytes = sc_copy(arena, &(sc_bytes){MAP_FAILED, outline->size}, sizeof *bytes),
             summary = sc_outline_summary(outline);
    sc_defer(arena, unmap, bytes);
    bytes->data = mmap(NULL, bytes->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool is_mapped = bytes->data != MAP_FAILED;
    size_t count = blocks_in(outline->size),
           next = blocks_in((size_t)(summary.data + summary.size - layer->outlines.data));
    for (size_t block = 0, run; is_mapped && block < count; block += run + !run, next += run) {
        for (run = 0; block + run < count && outline->parts[block + run];)
            run++;
        size_t at = block * SC_OUTLINE_BLOCK;
        is_mapped = !run || mmap((void *)(bytes->data + at), SC_MIN(run * SC_OUTLINE_BLOCK, bytes->size - at),
                                 PROT_READ, MAP_PRIVATE | MAP_FIXED, layer->outline_store->descriptor,
                                 (off_t)(next * SC_OUTLINE_BLOCK)) != MAP_FAILED;
    }
    if (!is_mapped)
        sc_fail(arena, sc_out_of_memory);
    return *bytes;
}

sc_bytes sc_outline_read_whole(sc_arena *arena, const sc_layer *layer, const sc_outline *outline)
{
    enum { CHUNK = 1 << 18 };
    sc_arena *scratch = sc_scratch(arena);
    uint64_t start = outline->offset, end = start + outline->size;
    const sc_outline *before = sc_outline_before(layer, start - 1);
    sc_inflater *inflater =
        before ? sc_copy(scratch, &before->near_end, sizeof *inflater) : SC_NEW(scratch, sc_inflater);
    sc_store *store = sc_store_new(scratch, NULL);
    uint8_t *chunk = sc_alloc(scratch, CHUNK, 1);
    while (inflater->given < end) {
        sc_fail_if_interrupted(scratch);
        size_t size = SC_MIN(CHUNK, (inflater->given < start ? start : end) - inflater->given);
        if (sc_inflate(layer->gzip, inflater, layer->bytes, chunk, &size) || !size)
            sc_fail(scratch, sc_file_changed);
        if (inflater->given > start)
            sc_store_append(arena, store, (sc_bytes){chunk, size});
    }
    sc_bytes bytes;
    if (sc_store_map(arena, store, &bytes))
        sc_fail(arena, "a library of the image does not fit into TMPDIR");
    sc_arena_release(scratch);
    return bytes;
}
