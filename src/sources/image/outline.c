#include "sources/image/image.h"

#include "gpu/judge.h"

#include <sys/mman.h>

/* The blocks of an outline are mapped, so none is smaller than a page. */
enum { BLOCK = 1 << 16, CHUNK = 1 << 18 };

static size_t blocks_in(uint64_t size)
{
    return (size + BLOCK - 1) / BLOCK;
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
        end = SC_MAX(stop, end);
        for (size_t block = blocks_in(start); !is_kept(section) && block < stop / BLOCK; block++)
            kept[block] = false;
    }
    return end + BLOCK > elf->bytes.size;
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
    sc_outline *start =
        SC_CLONE(arena, sc_outline, blocks * BLOCK, offset, library.size, summary.size, *near_end);
    sc_store_append(arena, store, (sc_bytes){(const uint8_t *)start, offsetof(sc_outline, parts)});
    sc_store_append(arena, store, (sc_bytes){kept, count});
    sc_store_append(arena, store, summary);
    sc_store_align(store, BLOCK);
    for (size_t i = 0, at = 0; i < count; i++, at += BLOCK)
        if (kept[i])
            sc_store_append(arena, store, sc_slice(library, at, SC_MIN(BLOCK, library.size - at)));
    /* The last block of a library may be short. */
    size_t padding = -store->size % BLOCK;
    sc_store_append(arena, store, (sc_bytes){sc_alloc(arena, padding, 1), padding});
    return true;
}

const sc_outline *sc_outline_before(const sc_layer *layer, uint64_t offset)
{
    const sc_outline *last = NULL;
    sc_bytes rest = layer->outlines ? layer->outlines->bytes : (sc_bytes){0};
    for (; rest.size >= BLOCK; rest = sc_from(rest, last->length)) {
        if (((const sc_outline *)rest.data)->offset > offset)
            break;
        last = (const sc_outline *)rest.data;
    }
    return last;
}

typedef struct outlined {
    sc_arena *shared;
    const sc_layer *layer;
    const sc_outline *outline;
    uint8_t *mapping;
    sc_bytes whole; /* once that was asked for */
} outlined;

static void unmap(void *resource)
{
    const outlined *file = resource;
    if (file->mapping != MAP_FAILED)
        munmap(file->mapping, file->outline->size);
}

/* The library, with zeros for what is not kept. `next` is the first kept block in the store. */
static bool map_blocks(outlined *file, size_t next)
{
    size_t size = file->outline->size, count = blocks_in(size);
    file->mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool is_mapped = file->mapping != MAP_FAILED;
    for (size_t block = 0, run; is_mapped && block < count; block += run + !run, next += run) {
        for (run = 0; block + run < count && file->outline->parts[block + run];)
            run++;
        size_t at = block * BLOCK;
        is_mapped = !run || mmap(file->mapping + at, SC_MIN(run * BLOCK, size - at), PROT_READ,
                                 MAP_PRIVATE | MAP_FIXED, file->layer->outlines->descriptor,
                                 (off_t)(next * BLOCK)) != MAP_FAILED;
    }
    return is_mapped;
}

static sc_bytes inflate_again(sc_arena *arena, const outlined *file)
{
    sc_arena *scratch = sc_scratch(arena);
    uint64_t start = file->outline->offset, end = start + file->outline->size;
    const sc_outline *before = sc_outline_before(file->layer, start - 1);
    sc_inflater inflater = before ? before->near_end : (sc_inflater){0};
    sc_store *store = sc_store_new(scratch);
    uint8_t *chunk = sc_alloc(scratch, CHUNK, 1);
    while (inflater.given < end) {
        sc_fail_if_interrupted(scratch);
        size_t size = SC_MIN(CHUNK, (inflater.given < start ? start : end) - inflater.given);
        if (sc_inflate(file->layer, &inflater, chunk, &size) || !size)
            sc_fail(scratch, sc_file_changed);
        if (inflater.given > start)
            sc_store_append(arena, store, (sc_bytes){chunk, size});
    }
    if (sc_store_map(arena, store))
        sc_fail(arena, "a library of the image does not fit into TMPDIR");
    sc_bytes whole = store->bytes;
    sc_arena_release(scratch);
    return whole;
}

static sc_bytes read_whole(sc_arena *arena, void *context)
{
    outlined *file = context;
    sc_arena *kept = sc_lock(arena, file->shared);
    file->whole = file->whole.data ? file->whole : inflate_again(kept, file);
    sc_unlock(kept);
    return file->whole;
}

sc_file_outline sc_outline_open(sc_arena *shared, const sc_node *file)
{
    const sc_outline *outline = sc_outline_before(file->layer, file->entry->offset);
    sc_bytes summary = {outline->parts + blocks_in(outline->size), outline->summary_size};
    outlined *self = SC_CLONE(shared, outlined, shared, file->layer, outline, MAP_FAILED);
    sc_defer(shared, unmap, self);
    if (!map_blocks(self,
                    blocks_in((size_t)(summary.data + summary.size - file->layer->outlines->bytes.data))))
        sc_fail(shared, sc_out_of_memory);
    return (sc_file_outline){{self->mapping, outline->size}, summary, read_whole, self};
}
