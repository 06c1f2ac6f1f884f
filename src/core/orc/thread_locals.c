#include "core/orc/plan.h"

#include <inttypes.h>

enum { MOST_ALIGNMENT = 1 << 21, MOST_AARCH64_VARIABLES = 1 << 16 };

uint64_t sc_tls_place(sc_plan *plan, const sc_section *section)
{
    const char *key = sc_address_key(plan->arena, section);
    const uint64_t *known = sc_map_get(&plan->tls_places, key);
    if (known)
        return *known;
    uint64_t alignment = 1;
    while (alignment < SC_MIN(section->alignment, MOST_ALIGNMENT))
        alignment *= 2;
    uint64_t offset = (plan->storage->size + alignment - 1) / alignment * alignment;
    plan->storage->size = offset + SC_MIN(section->size, INT32_MAX);
    plan->storage->alignment = SC_MAX(plan->storage->alignment, alignment);
    sc_map_set(plan->arena, &plan->tls_places, key, SC_COPY(plan->arena, offset));
    return offset;
}

typedef struct rewriting {
    sc_plan *plan;
    sc_edit *edit;
    uint32_t resolver; /* the index of the support object's function among the symbols */
} rewriting;

static sc_tls_variable variable_of(const rewriting *job, sc_symbol symbol, uint64_t addend)
{
    const sc_winner *winner = sc_map_get(&job->plan->resolution->definitions, symbol.name);
    const sc_elf *elf = job->edit->elf;
    if (winner && symbol.bind != STB_LOCAL) {
        elf = &winner->unit->object->elf;
        symbol = sc_symbol_at(&elf->symbols, winner->definition->index);
    }
    if (symbol.section >= elf->sections.count || !(elf->sections.at[symbol.section].flags & SHF_TLS))
        return (sc_tls_variable){addend, sc_dup(job->plan->arena, symbol.name)};
    return (sc_tls_variable){sc_tls_place(job->plan, &elf->sections.at[symbol.section]) + symbol.value +
                             addend};
}

static uint32_t index_of(sc_plan *plan, sc_tls_variable variable)
{
    const char *key = sc_format(plan->arena, "%" PRIu64 " %s", variable.offset, variable.name ?: "");
    uint32_t next = (uint32_t)plan->storage->variables.count;
    if (sc_map_add(plan->arena, &plan->tls_indices, key, SC_COPY(plan->arena, next)))
        SC_PUSH(plan->arena, plan->storage->variables, variable);
    return *(const uint32_t *)sc_map_get(&plan->tls_indices, key);
}

/* `lea x@tlsgd(%rip), %rdi` becomes `mov $index, %rdi`, which is as long. */
static bool pass_index(const rewriting *job, uint32_t section, const Elf64_Rela *relocation,
                       sc_tls_variable variable)
{
    static const uint8_t lea[] = {0x48, 0x8d, 0x3d}, mov[] = {0x48, 0xc7, 0xc7};
    uint8_t *code =
        sc_edit_code(job->edit, section, relocation->r_offset, sizeof lea, sizeof lea + sizeof(uint32_t));
    if (!code || memcmp(code, lea, sizeof lea) != 0)
        return false;
    uint32_t index = index_of(job->plan, variable);
    memcpy(code, mov, sizeof mov);
    memcpy(code + sizeof mov, &index, sizeof index);
    return true;
}

/* A relocation that cannot be rewritten stays, so that ORC names it. */
static bool rewrite_x86_64(void *context, uint32_t section, Elf64_Rela *relocation)
{
    const rewriting *job = context;
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    sc_symbol symbol = sc_symbol_at(&job->edit->elf->symbols, ELF64_R_SYM(relocation->r_info));
    if (type == R_X86_64_TLSGD)
        return !pass_index(job, section, relocation, variable_of(job, symbol, 0));
    /* Local-dynamic code asks for the start of the block, and adds offsets that are known now. */
    if (type == R_X86_64_TLSLD)
        return !pass_index(job, section, relocation, (sc_tls_variable){0});
    if (type == R_X86_64_DTPOFF32 || type == R_X86_64_DTPOFF64) {
        size_t size = type == R_X86_64_DTPOFF32 ? sizeof(uint32_t) : sizeof(uint64_t);
        uint8_t *field = sc_edit_code(job->edit, section, relocation->r_offset, 0, size);
        sc_tls_variable variable = variable_of(job, symbol, relocation->r_addend);
        if (field)
            memcpy(field, &variable.offset, size);
        return !field;
    }
    if (symbol.section == SHN_UNDEF && sc_equal(symbol.name, "__tls_get_addr"))
        relocation->r_info = ELF64_R_INFO(job->resolver, type);
    return true;
}

/* In `adrp x0; ldr xN; add x0; blr xN`, the first two fetch our resolver from the GOT, and the third gives it
 * the index. A direct call might pass through a stub, which changes registers that the caller keeps. */
static bool rewrite_aarch64(void *context, uint32_t section, Elf64_Rela *relocation)
{
    static const uint32_t movz_x0 = 0xd2800000;
    const rewriting *job = context;
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type == R_AARCH64_TLSDESC_ADR_PAGE21 || type == R_AARCH64_TLSDESC_LD64_LO12) {
        type = type == R_AARCH64_TLSDESC_ADR_PAGE21 ? R_AARCH64_ADR_GOT_PAGE : R_AARCH64_LD64_GOT_LO12_NC;
        *relocation = (Elf64_Rela){relocation->r_offset, ELF64_R_INFO(job->resolver, type)};
        return true;
    }
    uint8_t *code = sc_edit_code(job->edit, section, relocation->r_offset, 0, sizeof movz_x0);
    if (type != R_AARCH64_TLSDESC_ADD_LO12 || !code)
        return type != R_AARCH64_TLSDESC_CALL;
    sc_symbol symbol = sc_symbol_at(&job->edit->elf->symbols, ELF64_R_SYM(relocation->r_info));
    uint32_t index = index_of(job->plan, variable_of(job, symbol, relocation->r_addend));
    if (index >= MOST_AARCH64_VARIABLES)
        sc_fail(job->plan->arena, "the modules have more than 65536 thread-local variables");
    uint32_t instruction = movz_x0 | index << 5;
    memcpy(code, &instruction, sizeof instruction);
    return false;
}

void sc_tls_rewrite(sc_plan *plan, sc_edit *edit)
{
    const sc_elf *elf = edit->elf;
    bool is_x86 = elf->machine == EM_X86_64;
    const char *resolver = is_x86 ? SC_TLS_GET_ADDR_SYMBOL : SC_TLSDESC_SYMBOL;
    rewriting job = {plan, edit, sc_edit_add_symbol(edit, resolver, SHN_UNDEF, 0)};
    sc_edit_relocations(edit, is_x86 ? rewrite_x86_64 : rewrite_aarch64, &job);
    for (uint32_t i = 1; i < elf->sections.count; i++)
        edit->headers[i].sh_flags &= ~(uint64_t)SHF_TLS;
    for (size_t i = 1; i < sc_symbol_count(&elf->symbols); i++) {
        Elf64_Sym *symbol = sc_edit_symbol(edit, i);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
            symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_NOTYPE);
    }
}
