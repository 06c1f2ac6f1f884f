#include "cuda/limits.h"

#include "cuda/versions.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024, MOST_CLUSTER_BLOCKS = 16, DIMENSIONS = 3 };

static void demand(sc_image *image, sc_demand what, uint64_t amount)
{
    if (amount > image->demands[what])
        image->demands[what] = (uint32_t)SC_MIN(amount, UINT32_MAX);
}

static uint64_t times(uint64_t product, uint64_t factor)
{
    return SC_MIN(product, UINT32_MAX) * SC_MIN(factor, UINT32_MAX);
}

/* Each record of .nv.info.KERNEL has a format, an attribute and two bytes, which for one format are the size
 * of what follows. ptxas itself holds a cubin's registers and static shared memory within its architecture's
 * limits. */
static void read_attributes(sc_bytes info, sc_image *image)
{
    enum { HEADER = 4, SIZED = 4, REQUIRED_THREADS = 0x10, BLOCKS_PER_CLUSTER = 0x3d };
    for (size_t at = 0; sc_has(info, at, HEADER);) {
        size_t size = info.data[at] == SIZED ? sc_uint(info, at + 2, 2) : 0;
        uint8_t attribute = info.data[at + 1];
        at += HEADER;
        uint64_t product = 1;
        for (size_t i = 0; i < DIMENSIONS; i++)
            product = times(product, sc_uint(info, at + i * sizeof(uint32_t), sizeof(uint32_t)));
        if (size == DIMENSIONS * sizeof(uint32_t) &&
            (attribute == REQUIRED_THREADS || attribute == BLOCKS_PER_CLUSTER))
            demand(image, attribute == REQUIRED_THREADS ? SC_THREADS : SC_CLUSTER_BLOCKS, product);
        at += size;
    }
}

static uint64_t product_of(sc_strings words)
{
    uint64_t product = 1;
    for (size_t i = 1; i < words.count && isdigit((unsigned char)*words.at[i]); i++)
        product = times(product, strtoull(words.at[i], NULL, 0));
    return product;
}

/* Compilers write each of these directives at the start of a line, and shared arrays as bytes. */
static void read_directives(sc_arena *arena, sc_bytes text, sc_image *image)
{
    enum { LONGEST = 512 };
    static const char *const directives[] = {
        [SC_THREADS] = ".reqntid", [SC_CLUSTER_BLOCKS] = ".reqnctapercluster", [SC_SHARED_BYTES] = ".shared"};
    for (sc_demand what = 0; what < SC_DEMANDS; what++)
        for (size_t at = sc_find(text, 0, directives[what]); at < text.size;
             at = sc_find(text, at + 1, directives[what])) {
            size_t start = at;
            while (start && (text.data[start - 1] == ' ' || text.data[start - 1] == '\t'))
                start--;
            if (start && text.data[start - 1] != '\n')
                continue;
            char *line = sc_dup_n(arena, text.data + at, SC_MIN(text.size - at, LONGEST));
            line[strcspn(line, ";\n")] = '\0';
            if (what != SC_SHARED_BYTES)
                demand(image, what, product_of(sc_words(arena, line, " \t,")));
            else if (strchr(line, '['))
                demand(image, what, product_of(sc_words(arena, strchr(line, '[') - 1, "[]")));
        }
}

void sc_read_demands(sc_arena *arena, sc_bytes bytes, sc_image *image)
{
    sc_elf elf;
    if (image->kind == SC_IMAGE_PTX)
        read_directives(arena, bytes, image);
    else if (!sc_elf_read(arena, bytes, &elf))
        SC_EACH (section, elf.sections)
            if (sc_starts(section->name, ".nv.info."))
                read_attributes(section->bytes, image);
}

void sc_judge_demands(symcheck_report *report, const char *subject, const sc_image *image, unsigned gpu)
{
    static const char *const units[] = {[SC_THREADS] = "threads in a block",
                                        [SC_CLUSTER_BLOCKS] = "blocks in a cluster",
                                        [SC_SHARED_BYTES] = "bytes of shared memory"};
    sc_arena *arena = report->arena;
    const int64_t limits[] = {[SC_THREADS] = MOST_THREADS,
                              [SC_CLUSTER_BLOCKS] = MOST_CLUSTER_BLOCKS,
                              [SC_SHARED_BYTES] = sc_get_number(sc_gpu_row(gpu), "shared_kib") * 1024};
    for (sc_demand what = 0; what < SC_DEMANDS; what++)
        if (limits[what] && image->demands[what] > limits[what])
            sc_report_add(report, &sc_cause_launch_beyond_limit, SYMCHECK_ERROR, subject,
                          SC_FACTS({"value", sc_format(arena, "%u", image->demands[what])},
                                   {"unit", units[what]},
                                   {"limit", sc_format(arena, "%u", (unsigned)limits[what])},
                                   {"gpu", sc_gpu_name(arena, gpu)}));
}
