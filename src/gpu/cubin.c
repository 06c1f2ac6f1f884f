#include "gpu/images.h"

#include "core/base/limits.h"
#include "core/format/readers.h"

/* Attributes of .nv.info.KERNEL, and of .nv.info. */
enum { REQUIRED_THREADS = 0x10, BLOCKS_PER_CLUSTER = 0x3d, REGISTER_COUNT = 0x2f };

static void note_dimensions(sc_arena *arena, const sc_section *info, uint8_t attribute, uint32_t *most)
{
    SC_EACH (value, sc_cubin_attributes(arena, info, attribute)) {
        uint64_t product = 1;
        for (size_t dimension = 0; dimension < 3; dimension++)
            product = SC_MIN(product * sc_uint(*value, dimension * 4, 4), UINT32_MAX);
        *most = SC_MAX(*most, (uint32_t)product);
    }
}

sc_image_details sc_read_cubin(sc_arena *arena, sc_bytes cubin)
{
    sc_elf elf;
    sc_image_details details = {.problem = sc_elf_read(arena, cubin, &elf)};
    if (details.problem)
        return details;
    bool is_relocatable = sc_uint(cubin, offsetof(Elf64_Ehdr, e_type), 2) == ET_REL;
    /* The driver takes relocatable code as it is, unless it has variables with initial values, or strings. */
    details.needs_link = is_relocatable && sc_elf_section(&elf, ".nv.global.init");
    for (size_t i = 1; i < sc_symbol_count(&elf.symbols); i++) {
        sc_symbol symbol = sc_symbol_at(&elf.symbols, i);
        if (symbol.section != SHN_UNDEF && symbol.type == STT_FUNC)
            SC_PUSH(arena, details.entries, symbol.name);
        /* In a linked cubin, an undefined variable is dynamic shared memory, which the launch supplies. */
        if (symbol.section == SHN_UNDEF && symbol.bind == STB_GLOBAL &&
            (symbol.type == STT_FUNC || is_relocatable))
            SC_PUSH(arena, details.undefined, symbol.name);
    }
    /* ptxas itself holds a cubin's registers and static shared memory within its architecture's limits. */
    SC_EACH (section, elf.sections)
        if (sc_starts(section->name, ".nv.info.")) {
            note_dimensions(arena, section, REQUIRED_THREADS, &details.demands[SC_THREADS]);
            note_dimensions(arena, section, BLOCKS_PER_CLUSTER, &details.demands[SC_CLUSTER_BLOCKS]);
        }
    return details;
}

typedef struct kernel {
    const char *name;
    unsigned registers;
} kernel;

/* Each quarter of a multiprocessor has its own registers, and gives them to a warp 256 at a time. */
static unsigned threads_with(unsigned registers)
{
    enum { REGISTERS_OF_A_BLOCK = 65536, QUARTERS = 4, WARP = 32, UNIT = 256 };
    return REGISTERS_OF_A_BLOCK / QUARTERS / ((registers * WARP + UNIT - 1) / UNIT * UNIT) * QUARTERS * WARP;
}

static int greediest_first(const void *left, const void *right)
{
    const kernel *a = left, *b = right;
    return a->registers != b->registers ? (int)b->registers - (int)a->registers : strcmp(a->name, b->name);
}

sc_strings sc_register_limits(sc_arena *arena, const sc_device_code *code, unsigned gpu)
{
    enum { IN_A_FULL_BLOCK = 64, MOST_REGISTERS = 255 };
    SC_VEC(kernel) kernels = {0};
    sc_strings lines = {0};
    uint64_t unpacked = 0;
    SC_EACH (bundle, code->bundles) {
        const sc_image *image = bundle->relocatable ? NULL : sc_choose_image(&(sc_driver){0}, bundle, gpu);
        if (!image || image->kind != SC_IMAGE_CUBIN)
            continue;
        unpacked += SC_MIN(image->unpacked_size, UINT32_MAX) + SC_MIN(image->offset, UINT32_MAX);
        if (unpacked > 64 * SC_MIB)
            return lines;
        sc_elf elf;
        if (sc_elf_read(arena, sc_unpack(arena, image, SIZE_MAX), &elf))
            continue;
        SC_EACH (value, sc_cubin_attributes(arena, sc_elf_section(&elf, ".nv.info"), REGISTER_COUNT)) {
            kernel each = {sc_symbol_at(&elf.symbols, sc_uint(*value, 0, 4)).name,
                           (unsigned)sc_uint(*value, 4, 4)};
            if (*each.name && each.registers > IN_A_FULL_BLOCK && each.registers <= MOST_REGISTERS)
                SC_PUSH(arena, kernels, each);
        }
    }
    SC_SORT(kernels, greediest_first);
    SC_EACH (each, kernels)
        SC_PUSH(arena, lines,
                sc_format(arena, "%s has %u for each thread, so at most %u threads",
                          sc_readable(arena, each->name), each->registers, threads_with(each->registers)));
    return lines;
}
