#include "gpu/images.h"

#include "core/base/limits.h"
#include "core/format/readers.h"
#include "gpu/versions.h"

#include <stdlib.h>

enum { MOST_THREADS = 1024, REGISTERS_OF_A_BLOCK = 65536, MOST_CLUSTER_BLOCKS = 16, DIMENSIONS = 3 };

typedef struct attribute {
    uint8_t kind;
    sc_bytes value;
} attribute;

/* Each record of .nv.info and .nv.info.KERNEL has a format, an attribute and two bytes, which for one format
 * are the size of what follows. */
static bool next_attribute(sc_bytes *info, attribute *next)
{
    enum { HEADER = 4, SIZED = 4 };
    size_t size = sc_uint(*info, 0, 1) == SIZED ? sc_uint(*info, 2, 2) : 0;
    if (!sc_has(*info, HEADER, size))
        return false;
    *next = (attribute){info->data[1], sc_slice(*info, HEADER, size)};
    *info = sc_from(*info, HEADER + size);
    return true;
}

static uint64_t word_at(sc_bytes value, size_t index)
{
    return sc_uint(value, index * sizeof(uint32_t), sizeof(uint32_t));
}

/* ptxas itself holds a cubin's registers and static shared memory within its architecture's limits. */
static void read_attributes(sc_bytes info, sc_image *image)
{
    enum { REQUIRED_THREADS = 0x10, BLOCKS_PER_CLUSTER = 0x3d };
    for (attribute each; next_attribute(&info, &each);) {
        uint64_t product = 1;
        for (size_t i = 0; i < DIMENSIONS; i++)
            product = SC_MIN(product * word_at(each.value, i), UINT32_MAX);
        uint32_t *most = &image->demands[each.kind == REQUIRED_THREADS ? SC_THREADS : SC_CLUSTER_BLOCKS];
        if ((each.kind == REQUIRED_THREADS || each.kind == BLOCKS_PER_CLUSTER) && product > *most)
            *most = (uint32_t)product;
    }
}

void sc_read_demands(sc_arena *arena, sc_bytes bytes, sc_image *image)
{
    sc_elf elf;
    if (image->kind == SC_IMAGE_PTX)
        sc_demands_in_ptx(arena, bytes, image->demands);
    else if (!sc_elf_read(arena, bytes, &elf))
        SC_EACH (section, elf.sections)
            if (sc_starts(section->name, ".nv.info."))
                read_attributes(section->bytes, image);
}

typedef struct greedy_kernel {
    const char *name;
    unsigned registers;
} greedy_kernel;
typedef SC_VEC(greedy_kernel) greedy_kernels;

/* Each quarter of a multiprocessor has its own registers, and gives them to a warp 256 at a time. */
static unsigned threads_with(unsigned registers)
{
    enum { QUARTERS = 4, WARP = 32, UNIT = 256 };
    return REGISTERS_OF_A_BLOCK / QUARTERS / ((registers * WARP + UNIT - 1) / UNIT * UNIT) * QUARTERS * WARP;
}

static void add_greedy_kernels(sc_arena *arena, sc_bytes cubin, greedy_kernels *kernels)
{
    enum { REGISTER_COUNT = 0x2f, MOST_REGISTERS = 255 };
    sc_elf elf;
    const sc_section *section = sc_elf_read(arena, cubin, &elf) ? NULL : sc_elf_section(&elf, ".nv.info");
    sc_bytes info = section ? section->bytes : (sc_bytes){0};
    for (attribute each; next_attribute(&info, &each);) {
        uint64_t symbol = word_at(each.value, 0), registers = word_at(each.value, 1);
        if (each.kind == REGISTER_COUNT && symbol < sc_symbol_count(&elf.symbols) &&
            registers > REGISTERS_OF_A_BLOCK / MOST_THREADS && registers <= MOST_REGISTERS)
            SC_PUSH(arena, *kernels, {sc_symbol_at(&elf.symbols, symbol).name, (unsigned)registers});
    }
}

static int greediest_first(const void *left, const void *right)
{
    const greedy_kernel *a = left, *b = right;
    return a->registers != b->registers ? (int)b->registers - (int)a->registers : strcmp(a->name, b->name);
}

sc_strings sc_register_limits(sc_arena *arena, const sc_device_code *code, unsigned gpu)
{
    greedy_kernels kernels = {0};
    uint64_t unpacked = 0;
    SC_EACH (bundle, code->bundles) {
        const sc_image *image = bundle->relocatable ? NULL : sc_choose_image(&(sc_driver){0}, bundle, gpu);
        if (!image || image->kind != SC_IMAGE_CUBIN)
            continue;
        unpacked += SC_MIN(image->unpacked_size, UINT32_MAX) + SC_MIN(image->offset, UINT32_MAX);
        if (unpacked > 64 * SC_MIB)
            return (sc_strings){0};
        add_greedy_kernels(arena, sc_unpack(arena, image, SIZE_MAX), &kernels);
    }
    if (kernels.count)
        qsort(kernels.at, kernels.count, sizeof *kernels.at, greediest_first);
    sc_strings lines = {0};
    SC_EACH (kernel, kernels)
        SC_PUSH(arena, lines,
                sc_format(arena, "%s has %u for each thread, so at most %u threads",
                          sc_readable(arena, kernel->name), kernel->registers,
                          threads_with(kernel->registers)));
    return lines;
}

void sc_judge_demands(symcheck_report *report, const char *subject, const sc_image *image, unsigned gpu)
{
    static const char *const units[] = {[SC_THREADS] = "threads in a block",
                                        [SC_CLUSTER_BLOCKS] = "blocks in a cluster",
                                        [SC_SHARED_BYTES] = "bytes of static shared memory",
                                        [SC_EXTERN_BYTES] = "bytes of shared memory"};
    sc_arena *arena = report->arena;
    /* A block gets more than 48 KiB only as dynamic shared memory, unless its target is one architecture. */
    int64_t shared_kib = sc_get_number(sc_gpu_row(gpu), "shared_kib");
    const int64_t limits[] = {[SC_THREADS] = MOST_THREADS,
                              [SC_CLUSTER_BLOCKS] = MOST_CLUSTER_BLOCKS,
                              [SC_SHARED_BYTES] = (image->arch.suffix == 'a' ? shared_kib : 48) * 1024,
                              [SC_EXTERN_BYTES] = shared_kib * 1024};
    for (sc_demand what = 0; what < SC_DEMANDS; what++)
        if (limits[what] && image->demands[what] > limits[what])
            sc_report_add(report, &sc_cause_launch_beyond_limit, SC_FAILS, subject,
                          SC_FACTS({"value", sc_format(arena, "%u", image->demands[what])},
                                   {"unit", units[what]},
                                   {"limit", sc_format(arena, "%u", (unsigned)limits[what])},
                                   {"gpu", sc_gpu_name(arena, gpu)}));
}
