#include "core/orc/far_data.h"

#include "core/resolve/resolve.h"

enum { LEA = 0x8d, MOV = 0x8b, EVEX = 0x62, FIELD_SIZE = 4 };

typedef struct rewriting {
    sc_arena *arena;
    const sc_resolution *resolution;
    sc_edit *edit;
    sc_slots *slots;
} rewriting;

/* The opcode of `op symbol(%rip), %reg64`; NULL for any other instruction. */
static uint8_t *opcode_before(sc_edit *edit, uint32_t section, uint64_t offset)
{
    const uint8_t *earlier = sc_edit_code(edit, section, offset, 6, 1);
    uint8_t *code = sc_edit_code(edit, section, offset, 3, 3);
    /* The last byte of an EVEX prefix may look like REX.W. */
    if (!code || !(edit->elf->sections.at[section].flags & SHF_EXECINSTR) || (earlier && *earlier == EVEX))
        return NULL;
    bool is_wide = (code[0] & 0xfb) == 0x48, is_relative = (code[2] & 0xc7) == 0x05;
    return is_wide && is_relative ? code + 1 : NULL;
}

/* Programs all but never assign to these, so a copy serves. */
static bool is_standard_stream(const char *name)
{
    return sc_equal(name, "stdin") || sc_equal(name, "stdout") || sc_equal(name, "stderr");
}

static bool rewrite(void *context, uint32_t section, Elf64_Rela *relocation)
{
    rewriting *job = context;
    uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
    /* The large code model needs no PLT to reach anything, and JITLink makes none for it. */
    if (type == R_X86_64_PLTOFF64)
        relocation->r_info = ELF64_R_INFO(index, R_X86_64_GOTOFF64);
    sc_symbol symbol = sc_symbol_at(&job->edit->elf->symbols, index);
    if (type != R_X86_64_PC32 || symbol.section != SHN_UNDEF || symbol.bind != STB_GLOBAL ||
        sc_defining_unit(job->resolution, symbol.name) || sc_is_linker_made(job->resolution, symbol.name))
        return true;
    uint8_t *opcode = opcode_before(job->edit, section, relocation->r_offset);
    if (!opcode || !(*opcode == LEA || (*opcode == MOV && is_standard_stream(symbol.name))))
        return true;
    sc_slot slot = {sc_format(job->arena, "symcheck.slot.%zu", job->slots->count), symbol.name,
                    relocation->r_addend + FIELD_SIZE, *opcode == MOV};
    SC_PUSH(job->arena, *job->slots, slot);
    *opcode = MOV;
    relocation->r_info =
        ELF64_R_INFO(sc_edit_add_symbol(job->edit, slot.name, SC_SECTION_COMMON, sizeof(void *)), type);
    relocation->r_addend = -FIELD_SIZE;
    return true;
}

void sc_reach_far_data(sc_arena *arena, const sc_resolution *resolution, sc_edit *edit, sc_slots *slots)
{
    if (edit->elf->machine == EM_X86_64)
        sc_edit_relocations(edit, rewrite, &(rewriting){arena, resolution, edit, slots});
}
