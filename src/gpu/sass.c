#include "gpu/images.h"

enum {
    INSTRUCTION = 16,
    ALWAYS = 7,
    ZERO_REGISTER = 0xff,
    ADDRESS_BANK = 4,
    LOOK_BACK = 256,
    CALL_ABSOLUTE = 0x343,
    IMAD_MOVE = 0x424,
    HFMA_MOVE = 0x435,
    HFMA2_MOVE = 0x431,
    MOVE = 0x802,
    CALL_RELATIVE = 0x944,
    BRANCH = 0x947,
    BRANCH_INDEXED = 0x949,
    BRANCH_UNIFORM = 0x547,
    EXIT = 0x94d,
    RETURN = 0x950,
    SET_MAX_REGISTERS = 0x9c8,
    LOAD_CONSTANT = 0xb82,
    INDIRECT_TARGETS = 0x34,
};

typedef struct kernel {
    sc_arena *arena;
    const sc_elf *elf;
    const sc_section *text;
} kernel;

static uint64_t bits(const kernel *code, size_t step, unsigned first, unsigned count)
{
    size_t size = SC_MIN(sizeof(uint64_t), INSTRUCTION - first / 8);
    uint64_t value = sc_uint(code->text->bytes, step * INSTRUCTION + first / 8, size);
    return value >> first % 8 & ((UINT64_C(1) << count) - 1);
}

static uint64_t opcode(const kernel *code, size_t step)
{
    return bits(code, step, 0, 12);
}

/* The offset counts words of four bytes from the next instruction, and is stored in two pieces. */
static size_t branch_target(const kernel *code, size_t step)
{
    uint64_t words = bits(code, step, 16, 8) | bits(code, step, 34, 48) << 8;
    return step + 1 + (size_t)(((int64_t)(words << 8) >> 8) / 4);
}

static const char *name_relocated_at(const kernel *code, const sc_section *target, uint64_t offset)
{
    const sc_elf *elf = code->elf;
    SC_EACH (section, elf->sections) {
        sc_relocations table = sc_section_relocations(elf, section);
        bool is_for_target = table.entries.size && &elf->sections.at[section->info] == target;
        for (size_t i = 0; is_for_target && i < sc_relocation_count(&table); i++)
            if (sc_relocation_at(&table, i).offset == offset)
                return sc_symbol_at(&elf->symbols, sc_relocation_at(&table, i).symbol).name;
    }
    return NULL;
}

/* The nearest earlier step of the wanted kind that writes the register; SIZE_MAX if there is none. */
static size_t writer_of(const kernel *code, size_t step, uint64_t reg, bool load)
{
    for (size_t back = 1; back <= SC_MIN(step, LOOK_BACK); back++) {
        uint64_t operation = opcode(code, step - back);
        bool moves_a_number =
            operation == MOVE || operation == IMAD_MOVE || operation == HFMA_MOVE || operation == HFMA2_MOVE;
        if ((load ? operation == LOAD_CONSTANT : moves_a_number) && bits(code, step - back, 16, 8) == reg)
            return step - back;
    }
    return SIZE_MAX;
}

/* The callee's address is relocated into the call itself, or into a slot of constant bank 4. */
static const char *absolute_callee(const kernel *code, size_t step)
{
    const char *name = name_relocated_at(code, code->text, step * INSTRUCTION);
    size_t load = name ? SIZE_MAX : writer_of(code, step, bits(code, step, 24, 8), true);
    if (load == SIZE_MAX || bits(code, load, 54, 5) != ADDRESS_BANK)
        return name;
    uint64_t slot = bits(code, load, 38, 16), index = bits(code, load, 24, 8);
    size_t move = index == ZERO_REGISTER ? SIZE_MAX : writer_of(code, load, index, false);
    return name_relocated_at(code, sc_elf_section(code->elf, ".nv.constant4"),
                             slot + (move == SIZE_MAX ? 0 : bits(code, move, 32, 32)));
}

static sc_flow_step decode(const kernel *code, size_t at)
{
    uint64_t operation = opcode(code, at);
    sc_flow_step step = {.conditional = bits(code, at, 12, 4) != ALWAYS};
    bool has_second_predicate = bits(code, at, 87, 4) != ALWAYS;
    if (operation == BRANCH || operation == BRANCH_UNIFORM) {
        /* A mode such as .DIV also makes it conditional. */
        step.conditional |= has_second_predicate || bits(code, at, 32, 2) > 1 || operation == BRANCH_UNIFORM;
        step.kind = SC_JUMP;
        SC_PUSH(code->arena, step.targets, branch_target(code, at));
    } else if (operation == CALL_RELATIVE) {
        step.kind = SC_CALL;
        SC_PUSH(code->arena, step.targets, branch_target(code, at));
    } else if (operation == BRANCH_INDEXED) {
        step.kind = SC_JUMP;
    } else if (operation == CALL_ABSOLUTE) {
        step.callee = absolute_callee(code, at);
    } else if (operation == EXIT || operation == RETURN) {
        step.conditional |= has_second_predicate;
        step.kind = operation == EXIT ? SC_STOP : SC_RETURN;
    } else if (operation == SET_MAX_REGISTERS) {
        step.kind = bits(code, at, 32, 9) <= 24 ? SC_RELEASE_TO_24 : SC_RAISE;
        step.kernel = code->text->name + strlen(".text.");
    }
    return step;
}

/* Each record is the offset of a branch, a word of flags, a count, and that many offsets. */
static void add_indexed_targets(const kernel *code, sc_bytes records, sc_flow steps)
{
    while (sc_has(records, 0, 12)) {
        uint64_t from = sc_uint(records, 0, 4) / INSTRUCTION;
        sc_bytes targets = sc_slice(records, 12, sc_uint(records, 8, 4) * 4);
        for (size_t at = 0; from < steps.count && at < targets.size; at += 4)
            SC_PUSH(code->arena, steps.at[from].targets, sc_uint(targets, at, 4) / INSTRUCTION);
        records = sc_from(records, 12 + targets.size);
    }
}

static void examine_kernel(const kernel *code, sc_strings *found)
{
    size_t count = code->text->bytes.size / INSTRUCTION;
    bool releases = false, calls = false;
    for (size_t at = 0; at < count; at++) {
        releases |= opcode(code, at) == SET_MAX_REGISTERS && decode(code, at).kind == SC_RELEASE_TO_24;
        calls |= opcode(code, at) == CALL_ABSOLUTE;
    }
    if (!releases || !calls)
        return;
    sc_flow steps = {sc_alloc(code->arena, count, sizeof(sc_flow_step)), count, count};
    for (size_t at = 0; at < count; at++)
        steps.at[at] = decode(code, at);
    /* A kernel's section holds its own copy of each function that it calls. */
    SC_EACH (step, steps)
        if (step->kind == SC_CALL && step->targets.at[0] < count)
            steps.at[step->targets.at[0]].starts_function = true;
    const char *info = sc_format(code->arena, ".nv.info%s", code->text->name + strlen(".text"));
    SC_EACH (records, sc_cubin_attributes(code->arena, sc_elf_section(code->elf, info), INDIRECT_TARGETS))
        add_indexed_targets(code, *records, steps);
    sc_find_late_calls(code->arena, steps, found);
}

sc_strings sc_late_calls_in_cubin(sc_arena *arena, sc_bytes cubin)
{
    sc_strings found = {0};
    sc_elf elf;
    if (!sc_elf_read(arena, cubin, &elf))
        SC_EACH (section, elf.sections)
            if (sc_starts(section->name, ".text."))
                examine_kernel(&(kernel){arena, &elf, section}, &found);
    return found;
}
