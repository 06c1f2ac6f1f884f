#include "core/orc/plan.h"

#include "core/format/x86.h"

enum { FIELD_SIZE = 4, CALL = 0xe8, JUMP = 0xe9, NOP = 0x90, RSP = 4, RBP = 5, R11 = 3 };

typedef struct rewriting {
    const sc_resolution *resolution;
    sc_edit *edit;
    sc_x86_code code;
} rewriting;

/* The code before and after the moved instruction. `before` ends with a load of the address from the GOT. */
typedef struct thunk {
    uint8_t entry; /* CALL or JUMP */
    uint8_t base;  /* the register that holds the address, as ModRM counts it */
    const char *before, *after;
    const char *opcode; /* in place of the instruction's own, with its ModRM byte; may be NULL */
} thunk;

static thunk thunk_for(sc_arena *arena, sc_x86_instruction instruction, uint8_t modrm)
{
    enum { INDIRECT = 0xff, CALLS = 2, JUMPS = 4, PUSHES = 6 };
    unsigned field = modrm >> 3 & 7,
             operation = !instruction.map && instruction.opcode == INDIRECT ? field : 0;
    /* Any call may change %r11. The return address stays in the function, where an exception can unwind. */
    if (operation == CALLS || operation == JUMPS) /* mov GOT, %r11; jmp *(%r11) */
        return (thunk){operation == CALLS ? CALL : JUMP, R11, "\x4c\x8b\x1d", "", "\x41\xff\xa3"};
    if (operation == PUSHES) /* push %rbp; mov GOT, %rbp; mov (%rbp), %rbp; xchg %rbp, (%rsp) */
        return (thunk){JUMP, RBP, "\x55\x48\x8b\x2d", "\x48\x87\x2c\x24", "\x48\x8b\xad"};
    /* No instruction with ModRM uses %rbp, %rsi or %rdi without naming it, and one can name only two. */
    uint8_t base = RBP;
    while (base == field || (instruction.encoding != SC_LEGACY && base == (~instruction.vex >> 3 & 7)))
        base++;
    /* lea -128(%rsp), %rsp steps over the red zone, and keeps the flags; then push %base; mov GOT, %base.
     * The way back takes two steps, since 128 does not fit in a signed byte. */
    return (thunk){JUMP, base,
                   sc_format(arena, "\x48\x8d\x64\x24\x80%c\x48\x8b%c", 0x50 + base, base << 3 | 5),
                   sc_format(arena, "%c\x48\x8d\x64\x24\x7f\x48\x8d\x64\x24\x01", 0x58 + base)};
}

static void put_field(sc_buffer *text, uint64_t value)
{
    sc_append(text, &value, FIELD_SIZE);
}

static void move_to_thunk(sc_buffer *text, sc_bytes old, sc_x86_instruction instruction,
                          Elf64_Rela *relocation)
{
    thunk plan = thunk_for(text->arena, instruction, old.data[instruction.modrm]);
    sc_bytes immediate = sc_from(old, instruction.modrm + 1 + FIELD_SIZE);
    uint64_t end = instruction.start + instruction.size, distance = text->size - end;
    memset(text->data + instruction.start, NOP, instruction.size);
    text->data[end - FIELD_SIZE - 1] = (char)plan.entry;
    memcpy(text->data + end - FIELD_SIZE, &distance, FIELD_SIZE);

    sc_put(text, plan.before);
    uint64_t offset_in_data = (uint64_t)relocation->r_addend + FIELD_SIZE + immediate.size;
    *relocation = (Elf64_Rela){text->size, ELF64_R_INFO(ELF64_R_SYM(relocation->r_info), R_X86_64_GOTPCREL),
                               -FIELD_SIZE};
    put_field(text, 0);
    if (plan.opcode) {
        sc_put(text, plan.opcode);
    } else {
        sc_append(text, old.data, instruction.modrm);
        sc_putf(text, "%c", 0x80 | (old.data[instruction.modrm] & 0x38) | plan.base);
    }
    put_field(text, offset_in_data);
    sc_append(text, immediate.data, immediate.size);
    sc_putf(text, "%s%c", plan.after, JUMP);
    put_field(text, end - (text->size + FIELD_SIZE));
}

/* A thunk moves %rsp. These are POP, and the 64-bit moves and sums that name it. */
static bool uses_stack_pointer(sc_x86_instruction instruction, uint8_t modrm)
{
    bool names_it = (modrm >> 3 & 7) == RSP && (instruction.rex & 0xc) == 8;
    return !instruction.map && (instruction.opcode == 0x8f || (names_it && instruction.opcode < 0x8e &&
                                                               (instruction.opcode & 0xfc) != 0x80));
}

/* What cannot be moved stays. The check's placeholders lie out of its reach, so ORC names it. */
static bool rewrite(void *context, uint32_t section, Elf64_Rela *relocation)
{
    rewriting *job = context;
    const sc_elf *elf = job->edit->elf;
    uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
    /* The large code model needs no PLT to reach anything, and JITLink makes none for it. */
    if (type == R_X86_64_PLTOFF64)
        relocation->r_info = ELF64_R_INFO(index, R_X86_64_GOTOFF64);
    if (type != R_X86_64_PC32 || !(elf->sections.at[section].flags & SHF_EXECINSTR))
        return true;
    sc_symbol symbol = sc_symbol_at(&elf->symbols, index);
    if (symbol.section != SHN_UNDEF || sc_defining_unit(job->resolution, symbol.name) ||
        sc_is_linker_made(job->resolution, symbol.name))
        return true;
    sc_x86_instruction instruction = sc_x86_instruction_at(&job->code, section, relocation->r_offset);
    sc_bytes old = sc_slice(elf->sections.at[section].bytes, instruction.start, instruction.size);
    uint8_t modrm = (uint8_t)sc_uint(old, instruction.modrm, 1);
    /* Assemblers before binutils 2.31 give a branch this type, for which JITLink makes no stub. */
    if (old.size && !instruction.modrm)
        relocation->r_info = ELF64_R_INFO(index, R_X86_64_PLT32);
    else if ((modrm & 0xc7) == 5 && relocation->r_offset == instruction.start + instruction.modrm + 1 &&
             !uses_stack_pointer(instruction, modrm))
        move_to_thunk(sc_edit_section(job->edit, section), old, instruction, relocation);
    return true;
}

void sc_reach_far_data(const sc_resolution *resolution, sc_edit *edit)
{
    if (edit->elf->machine == EM_X86_64)
        sc_edit_relocations(edit, rewrite, &(rewriting){resolution, edit, {edit->arena, edit->elf}});
}
