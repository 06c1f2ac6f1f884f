#include "check/rules/rules.h"

#include "core/format/x86.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* The levels of the x86-64 psABI, which are all that a target tells of its processor. */
enum { WITH_SSE4 = 2, WITH_AVX2 = 3, WITH_AVX512 = 4 };
enum { EAX, EBX, ECX, EDX, REGISTERS };
enum { ANY_PREFIX = 0xf, WITH_66 = 1 << 1, WITH_F3 = 1 << 2, WITH_F2 = 1 << 3 };

/* What lies outside the levels, and compilers use for a "native" target. Opcodes and CPUID bits are those of
 * Intel's manual, volume 2, and for FMA4 of AMD's, volume 4. */
static const struct {
    const char *name;
    uint8_t encoding, map, prefixes, first, last;
    uint32_t leaf;
    uint8_t subleaf, word, bit;
} extensions[] = {
    {"AMX", SC_VEX, 2, ANY_PREFIX, 0x49, 0x49, 7, 0, EDX, 24},
    {"AMX", SC_VEX, 2, ANY_PREFIX, 0x4b, 0x4b, 7, 0, EDX, 24},
    {"AMX", SC_VEX, 2, ANY_PREFIX, 0x5c, 0x5e, 7, 0, EDX, 24},
    {"AVX-VNNI", SC_VEX, 2, WITH_66, 0x50, 0x53, 7, 1, EAX, 4},
    {"AVX512-VNNI", SC_EVEX, 2, WITH_66, 0x50, 0x53, 7, 0, ECX, 11},
    {"AVX512-BF16", SC_EVEX, 2, WITH_F3, 0x52, 0x52, 7, 1, EAX, 5},
    {"AVX512-BF16", SC_EVEX, 2, WITH_F3 | WITH_F2, 0x72, 0x72, 7, 1, EAX, 5},
    {"AVX512-FP16", SC_EVEX, 5, ANY_PREFIX, 0x10, 0x7e, 7, 0, EDX, 23},
    {"AVX512-FP16", SC_EVEX, 6, ANY_PREFIX, 0x13, 0xd7, 7, 0, EDX, 23},
    {"AVX512-VBMI2", SC_EVEX, 2, WITH_66, 0x70, 0x73, 7, 0, ECX, 6},
    {"FMA4", SC_VEX, 3, WITH_66, 0x5c, 0x5f, 0x80000001, 0, ECX, 16},
    {"FMA4", SC_VEX, 3, WITH_66, 0x68, 0x7f, 0x80000001, 0, ECX, 16},
};

typedef struct processor {
    unsigned level;
    bool is_local; /* so that what lies outside the levels can be asked */
    enum { NOT_ASKED, PRESENT, ABSENT } has[SC_COUNT(extensions)];
} processor;

/* What a module's host code needs beyond the processor. */
typedef struct demands {
    unsigned needed, stated;
    sc_strings functions, extensions;
    bool is_sure; /* that the target lacks one: a processor of one level may have a part of the next */
    bool asks;    /* which processor it is on */
    bool is_in_doubt;
} demands;

static bool is_in(sc_x86_instruction code, unsigned map, unsigned first, unsigned last)
{
    return code.map == map && code.opcode >= first && code.opcode <= last;
}

static unsigned level_of(sc_x86_instruction code)
{
    bool is_on_masks = is_in(code, 1, 0x41, 0x4b) || is_in(code, 1, 0x90, 0x99) || is_in(code, 3, 0x30, 0x33);
    if (code.encoding != SC_LEGACY)
        return code.encoding == SC_EVEX || is_on_masks ? WITH_AVX512 : WITH_AVX2;
    bool is_movbe = is_in(code, 2, 0xf0, 0xf1) && code.prefix < 2, is_popcnt = is_in(code, 1, 0xb8, 0xb8);
    if (is_movbe)
        return WITH_AVX2;
    return code.map > 1 || is_popcnt ? WITH_SSE4 : 1;
}

/* Integers in 256 bits, which a processor with AVX alone lacks. */
static bool is_avx2(sc_x86_instruction code)
{
    return code.encoding == SC_VEX && code.vex & 4 &&
           (is_in(code, 1, 0x60, 0x6d) || is_in(code, 1, 0x71, 0x76) || is_in(code, 1, 0xd1, 0xe5) ||
            is_in(code, 1, 0xf1, 0xfe) || is_in(code, 2, 0x00, 0x0b) || is_in(code, 2, 0x30, 0x47));
}

/* NULL if the instruction has no extension, or the target is known to have it. */
static const char *doubtful_extension(processor *target, sc_x86_instruction code)
{
    for (size_t i = 0; i < SC_COUNT(extensions); i++) {
        if (extensions[i].encoding != code.encoding || !(extensions[i].prefixes >> code.prefix & 1) ||
            !is_in(code, extensions[i].map, extensions[i].first, extensions[i].last))
            continue;
#if defined(__x86_64__)
        /* In a virtual machine CPUID is slow, so each row is asked for once. */
        unsigned words[REGISTERS];
        if (target->is_local && !target->has[i] &&
            __get_cpuid_count(extensions[i].leaf, extensions[i].subleaf, &words[EAX], &words[EBX],
                              &words[ECX], &words[EDX]))
            target->has[i] = words[extensions[i].word] >> extensions[i].bit & 1 ? PRESENT : ABSENT;
#endif
        return target->has[i] == PRESENT ? NULL : extensions[i].name;
    }
    return NULL;
}

static bool is_cpuid(sc_x86_instruction code)
{
    return code.size && code.encoding == SC_LEGACY && is_in(code, 1, 0xa2, 0xa2);
}

static bool is_beyond(processor *target, sc_x86_instruction code)
{
    return code.size && (level_of(code) > target->level || doubtful_extension(target, code));
}

/* Decodes a function only if the marker is in it, and would start an instruction that matters. */
static void search(demands *found, processor *target, sc_x86_code *code, const char *marker)
{
    for (uint32_t section = 1; section < code->elf->sections.count; section++) {
        const sc_section *text = &code->elf->sections.at[section];
        sc_bytes bytes = text->flags & SHF_EXECINSTR ? text->bytes : (sc_bytes){0};
        for (size_t at = sc_find(bytes, 0, marker); at < bytes.size; at = sc_find(bytes, at + 1, marker)) {
            sc_x86_instruction instruction = sc_x86_decode(bytes, at);
            if (!is_beyond(target, instruction) && !is_cpuid(instruction))
                continue;
            instruction = sc_x86_instruction_at(code, section, at);
            found->asks |= is_cpuid(instruction);
            if (!is_beyond(target, instruction))
                continue;
            unsigned level = level_of(instruction);
            if (level <= target->level) {
                sc_add_once(code->arena, &found->extensions, doubtful_extension(target, instruction));
                continue;
            }
            found->needed = SC_MAX(found->needed, level);
            found->is_sure |= level == WITH_AVX512 || is_avx2(instruction) || level > target->level + 1;
            if (*code->symbol->name && !found->functions.count)
                SC_PUSH(code->arena, found->functions, code->symbol->name);
        }
    }
}

static void look_at_symbols(demands *found, const sc_symbol_table *symbols, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        sc_symbol symbol = sc_symbol_at(symbols, i);
        const char *need = symbol.section == SHN_UNDEF ? symbol.name : "";
        /* __builtin_cpu_supports reads __cpu_model. A library's function for that can only be guessed. */
        found->asks |= symbol.type == STT_GNU_IFUNC || sc_starts(need, "__cpu_");
        found->is_in_doubt |= strcasestr(need, "cpu") || sc_equal(need, "getauxval");
    }
}

static void look_at(sc_arena *arena, demands *found, processor *target, const sc_elf *elf)
{
    /* CPUID, EVEX, the two forms of VEX, and then SSE4's maps and POPCNT. Each level needs fewer of them. */
    static const char *const markers[] = {"\x0f\xa2", "\x62",     "\xc4",    "\xc5",
                                          "\x0f\x38", "\x0f\x3a", "\x0f\xb8"};
    static const size_t counts[] = {[1] = 7, [WITH_SSE4] = 5, [WITH_AVX2] = 4, [WITH_AVX512] = 3};
    sc_x86_code code = {arena, elf};
    for (size_t i = 0; i < counts[target->level]; i++)
        search(found, target, &code, markers[i]);
    found->is_in_doubt |= code.has_data;
    look_at_symbols(found, &elf->symbols, sc_symbol_count(&elf->symbols));
}

static demands demands_of(sc_arena *arena, const sc_module *module, processor *target)
{
    demands found = {0};
    SC_EACH (object, module->objects) {
        const sc_section *note = sc_elf_section(&(*object)->elf, ".note.gnu.property");
        found.stated = SC_MAX(found.stated, note ? sc_isa_level_in(note->bytes, sizeof(uint64_t)) : 0);
        /* A JIT compiles IR for the machine that it runs on. */
        if (!(*object)->signatures)
            look_at(arena, &found, target, &(*object)->elf);
    }
    const sc_dso *dso = module->file->is.dso;
    sc_elf elf;
    /* The loader refuses one whose note asks for too much, and that has been told. */
    if (dso && dso->isa_level <= target->level &&
        !sc_elf_read(arena, sc_bytes_of(arena, module->file), &elf)) {
        look_at(arena, &found, target, &elf);
        look_at_symbols(&found, &dso->symbols, sc_dso_symbol_count(dso));
        /* It is a library for another program, which may ask for the processor before it loads it. */
        found.is_in_doubt |= dso->soname != NULL;
    }
    return found;
}

static void report_lack(symcheck_report *report, const char *subject, const demands *found, unsigned level)
{
    static const char *const names[] = {
        [WITH_SSE4] = "SSE4", [WITH_AVX2] = "AVX, AVX2", [WITH_AVX512] = "AVX-512"};
    sc_arena *arena = report->arena;
    bool says_so = found->stated > level, fails = says_so || (found->is_sure && !found->is_in_doubt);
    unsigned needed = SC_MIN(says_so ? found->stated : found->needed, WITH_AVX512);
    sc_report_add(report, &sc_cause_instructions_beyond_processor, fails ? SC_FAILS : SC_MAY_FAIL, subject,
                  SC_FACTS({"level", sc_format(arena, "x86-64-v%u", needed)}, {"extension", names[needed]},
                           {"target_level", level > 1 ? sc_format(arena, "x86-64-v%u", level) : "x86-64"},
                           {"functions", .list = found->functions}, {"_says_so", says_so ? "" : NULL},
                           {"_may_work", fails ? NULL : ""}));
}

void sc_check_processor(sc_diagnosis *diagnosis)
{
    symcheck_report *report = diagnosis->report;
    const sc_target *target = diagnosis->target;
    sc_modules modules = diagnosis->resolution->modules;
    processor machine = {(unsigned)SC_MIN(1 + target->hwcaps.count, WITH_AVX512),
                         .is_local = !target->snapshot};
    /* An image will run on some other processor than this machine's. */
    if (!target->snapshot && (target->root || SC_NATIVE_MACHINE != EM_X86_64))
        return;
    demands *all = sc_alloc(report->arena, modules.count, sizeof *all);
    bool any_asks = false;
    for (size_t i = 0; i < modules.count; i++) {
        if (modules.at[i]->machine == EM_X86_64 && modules.at[i]->stands_alone)
            all[i] = demands_of(report->arena, modules.at[i], &machine);
        any_asks |= all[i].asks;
    }
    for (size_t i = 0; i < modules.count; i++) {
        const demands *found = &all[i];
        const char *name = modules.at[i]->name;
        if (found->stated > machine.level || (found->needed && !any_asks))
            report_lack(report, name, found, machine.level);
        else if (any_asks && (found->needed || found->extensions.count))
            sc_report_add(report, &sc_cause_instructions_not_read, SC_HARMLESS, name, NULL)->origin = "";
        else if (found->extensions.count)
            sc_report_add(report,
                          target->snapshot ? &sc_cause_extension_not_recorded
                                           : &sc_cause_extension_beyond_processor,
                          target->snapshot || found->is_in_doubt ? SC_MAY_FAIL : SC_FAILS, name,
                          SC_FACTS({"extension", sc_join(report->arena, found->extensions, ", ")},
                                   {"_may_work", found->is_in_doubt ? "" : NULL}));
    }
}
