#include "check/diagnose/diagnosers.h"

#include "core/base/limits.h"

#define FIELD(bytes, type, member) sc_uint(bytes, offsetof(type, member), sizeof((type){0}.member))

/* Empty if it cannot be read. */
static sc_bytes part_of(sc_arena *arena, int file, uint64_t offset, uint64_t size)
{
    sc_bytes part;
    if (size > SC_MAX_KEPT_DATA || sc_file_read_part(arena, file, offset, size, SC_COPY_FILE, &part) != 0)
        return (sc_bytes){0};
    return part;
}

/* The .gnu.hash of a 64-bit library on disk; else empty. The library may have 500 MB, so it is not mapped. */
static sc_bytes hash_table_of(sc_arena *arena, sc_place library)
{
    sc_arena *scratch = sc_scratch(arena);
    const char *path = sc_disk_path(scratch, library.tree, library.path);
    int file = path ? sc_open_to_read(scratch, path) : -1;
    sc_bytes header = part_of(scratch, file, 0, sizeof(Elf64_Ehdr));
    uint64_t count = sc_begins(header, ELFMAG "\2\1") ? FIELD(header, Elf64_Ehdr, e_shnum) : 0;
    sc_bytes rest = part_of(scratch, file, FIELD(header, Elf64_Ehdr, e_shoff), count * sizeof(Elf64_Shdr));
    while (rest.size && FIELD(rest, Elf64_Shdr, sh_type) != SHT_GNU_HASH)
        rest = sc_from(rest, sizeof(Elf64_Shdr));
    sc_bytes table =
        part_of(arena, file, FIELD(rest, Elf64_Shdr, sh_offset), FIELD(rest, Elf64_Shdr, sh_size));
    sc_arena_release(scratch);
    return table;
}

/* A header and a Bloom filter come first. Then each bucket leads to a chain of its symbols' hashes, whose
 * lowest bit marks the last. Without a table, any name may be there. */
static bool may_have(sc_bytes table, uint32_t hash)
{
    enum { WORD = 4, HEADER = 16, FILTER_WORD = 8 };
    uint64_t count = sc_uint(table, 0, WORD);
    sc_bytes buckets = sc_from(table, HEADER + FILTER_WORD * sc_uint(table, 8, WORD));
    uint64_t symbol = count ? sc_uint(buckets, WORD * (hash % count), WORD) : 0;
    sc_bytes chain = sc_from(buckets, WORD * (count + symbol - sc_uint(table, WORD, WORD)));
    while (chain.size && (sc_uint(chain, 0, WORD) | 1) != (hash | 1) && !(*chain.data & 1))
        chain = sc_from(chain, WORD);
    return !count || (symbol && (sc_uint(chain, 0, WORD) | 1) == (hash | 1));
}

typedef struct search {
    sc_diagnosis *diagnosis;
    sc_miss *miss;
} search;

static void claim_likely(void *context)
{
    const search *job = context;
    sc_arena *arena = job->diagnosis->arena;
    sc_places likely = {0};
    SC_EACH (library, sc_installed_libraries(job->diagnosis)) {
        sc_bytes table = sc_read_once(arena, job->diagnosis->target, *library, hash_table_of);
        bool has_one = false;
        SC_EACH (missing, job->miss->names)
            has_one = has_one || may_have(table, missing->name.hash);
        if (has_one)
            SC_PUSH(arena, likely, *library);
    }
    sc_claim_for_files(job->diagnosis, job->miss, likely, &sc_cause_provider_installed, NULL);
}

/* It looks at a thousand files, so a scan does it for objects alone, and a snapshot does not keep them. */
void sc_claim_installed(sc_diagnosis *diagnosis, sc_miss *miss)
{
    if ((miss->needer && diagnosis->setup->is_in_tree) || sc_tree_keeps_log(diagnosis->target->tree))
        return;
    /* A provider that does not fit in memory costs the hint, and not the verdict. */
    const char *failure = sc_guard(diagnosis->arena, claim_likely, &(search){diagnosis, miss});
    if (failure && failure != sc_out_of_memory)
        sc_fail(diagnosis->arena, failure);
}
