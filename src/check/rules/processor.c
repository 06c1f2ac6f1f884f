#include "check/rules/rules.h"

#include "core/base/limits.h"
#include "core/orc/jit.h"

/* The levels of the x86-64 psABI, which are all that a target tells of its processor. */
enum { WITH_SSE4 = 2, WITH_AVX2 = 3, WITH_AVX512 = 4 };

typedef struct survey {
    sc_arena *arena;
    unsigned level; /* the target's */
    unsigned needed, stated;
    sc_strings instructions; /* that are beyond the target */
    bool is_sure; /* that the target lacks one: a processor of one level may have a part of the next */
    bool may_dispatch;
    bool is_unread;
    bool is_local;         /* so that what lies outside the levels can be asked */
    sc_strings extensions; /* outside the levels, which it needs and the target may lack */
    sc_map asked, present; /* extensions of this processor */
} survey;

/* An instruction's encoding tells its extension (Intel's manual, volume 2, chapter 2). */
static unsigned level_of(sc_bytes bytes, const char *text)
{
    enum { EVEX = 0x62, LONG_VEX = 0xc4, SHORT_VEX = 0xc5, REX = 0x40, MAP_38 = 0x380f, MAP_3A = 0x3a0f };
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    while (bytes.size > 1 &&
           (memchr(prefixes, bytes.data[0], sizeof prefixes - 1) || (bytes.data[0] & 0xf0) == REX))
        bytes = sc_from(bytes, 1);
    if (bytes.data[0] == EVEX || strstr(text, "%k") || strstr(text, "%tmm"))
        return WITH_AVX512;
    if (bytes.data[0] == LONG_VEX || bytes.data[0] == SHORT_VEX || sc_starts(text, "movbe"))
        return WITH_AVX2;
    uint64_t map = sc_uint(bytes, 0, 2);
    return map == MAP_38 || map == MAP_3A || sc_starts(text, "popcnt") ? WITH_SSE4 : 1;
}

/* That of the instruction at the start of the bytes, unless the target is known to have it; else NULL. */
static const char *doubtful_extension(survey *code, sc_bytes bytes)
{
    const char *extension = sc_x86_extension_of(bytes);
    /* In a virtual machine CPUID is slow, so each extension is asked for once. */
    if (extension && code->is_local && sc_map_add(code->arena, &code->asked, extension, extension) &&
        sc_this_processor_has(extension))
        sc_map_add(code->arena, &code->present, extension, extension);
    return extension && !sc_map_get(&code->present, extension) ? extension : NULL;
}

static void visit(void *context, sc_bytes bytes, const char *text)
{
    survey *code = context;
    /* Data among the code may read as any instruction. */
    code->may_dispatch |= !text || sc_starts(text, "cpuid");
    unsigned level = text ? level_of(bytes, text) : 0;
    const char *extension = text && level <= code->level ? doubtful_extension(code, bytes) : NULL;
    if (extension)
        sc_add_once(code->arena, &code->extensions, extension);
    if (level <= code->level)
        return;
    code->needed = level > code->needed ? level : code->needed;
    /* Integers in 256 bits are AVX2, but for vpermil, vperm2f128 and vptest. */
    bool is_avx2 = sc_starts(text, "vp") && strstr(text, "%ymm") && !sc_starts(text, "vperm") &&
                   !sc_starts(text, "vptest");
    code->is_sure |= level == WITH_AVX512 || is_avx2 || level > code->level + 1;
    sc_add_once(code->arena, &code->instructions, sc_dup_n(code->arena, text, strcspn(text, " \t")));
}

/* Starting LLVM takes longer than a whole check, and little code holds what looks like an EVEX prefix. */
static bool may_hold_evex(sc_bytes code)
{
    for (size_t at = sc_find(code, 0, "\x62"); at < code.size; at = sc_find(code, at + 1, "\x62"))
        if (sc_uint(code, at + 1, 1) & 7 && !(sc_uint(code, at + 1, 1) & 8) && sc_uint(code, at + 2, 1) & 4)
            return true;
    return false;
}

static bool may_hold_extension(survey *code, sc_bytes text)
{
    for (; text.size; text = sc_from(text, 1))
        if (doubtful_extension(code, text))
            return true;
    return false;
}

/* It asks the processor, or is named as one of several variants, among which its caller picks. */
static bool tells_of_dispatch(const char *name)
{
    static const char *const words[] = {"cpu",     "avx", "sse2",   "sse4", "amx", "skylake",
                                        "haswell", "x86", "auxval", "_v3",  "_v4"};
    for (size_t i = 0; i < SC_COUNT(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

static void look_at_symbols(survey *code, const sc_symbol_table *symbols, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        sc_symbol symbol = sc_symbol_at(symbols, i);
        code->may_dispatch |=
            symbol.type == STT_GNU_IFUNC || (symbol.type != STT_FILE && tells_of_dispatch(symbol.name));
    }
}

static void look_at(survey *code, const sc_elf *elf)
{
    sc_buffer text = {.arena = code->arena};
    SC_EACH (section, elf->sections) {
        if (!(section->flags & SHF_EXECINSTR))
            continue;
        code->may_dispatch |= sc_holds(section->bytes, "\x0f\xa2") && code->level == WITH_AVX2 &&
                              !may_hold_evex(section->bytes);
        if (text.size + section->bytes.size > SC_MAX_DISASSEMBLED)
            code->is_unread |= code->level < WITH_AVX512;
        else if (code->level < WITH_AVX2 || (code->level == WITH_AVX2 && may_hold_evex(section->bytes)) ||
                 may_hold_extension(code, section->bytes))
            sc_append(&text, section->bytes.data, section->bytes.size);
    }
    if (text.size &&
        !sc_jit_disassemble(code->arena, (sc_bytes){(uint8_t *)text.data, text.size}, visit, code))
        code->is_unread |= code->level < WITH_AVX512;
    look_at_symbols(code, &elf->symbols, sc_symbol_count(&elf->symbols));
}

static survey survey_of(sc_arena *arena, const sc_module *module, unsigned level, bool is_local)
{
    survey code = {arena, level, .is_local = is_local,
                   .may_dispatch = tells_of_dispatch(sc_basename(module->name))};
    SC_EACH (object, module->objects) {
        const sc_section *note = sc_elf_section(&(*object)->elf, ".note.gnu.property");
        unsigned stated = note ? sc_isa_level_in(note->bytes, sizeof(uint64_t)) : 0;
        code.stated = stated > code.stated ? stated : code.stated;
        /* A JIT compiles IR for the machine that it runs on. */
        if (!(*object)->signatures)
            look_at(&code, &(*object)->elf);
    }
    const sc_dso *dso = module->file->is.dso;
    sc_elf elf;
    /* The loader refuses one whose note asks for too much, and that has been told. */
    if (dso && dso->isa_level <= level && !sc_elf_read(arena, sc_bytes_of(arena, module->file), &elf)) {
        look_at(&code, &elf);
        look_at_symbols(&code, &dso->symbols, sc_dso_symbol_count(dso));
    }
    return code;
}

static void report_lack(symcheck_report *report, const char *subject, const survey *code, bool may_dispatch)
{
    static const char *const extensions[] = {
        [WITH_SSE4] = "SSE4", [WITH_AVX2] = "AVX, AVX2", [WITH_AVX512] = "AVX-512"};
    sc_arena *arena = report->arena;
    bool says_so = code->stated > code->level, fails = says_so || (code->is_sure && !may_dispatch);
    unsigned needed = SC_MIN(says_so ? code->stated : code->needed, WITH_AVX512);
    sc_report_add(
        report, &sc_cause_instructions_beyond_processor, fails ? SC_FAILS : SC_MAY_FAIL, subject,
        SC_FACTS({"level", sc_format(arena, "x86-64-v%u", needed)}, {"extension", extensions[needed]},
                 {"target_level", code->level > 1 ? sc_format(arena, "x86-64-v%u", code->level) : "x86-64"},
                 {"instructions", .list = code->instructions}, {"_says_so", says_so ? "" : NULL},
                 {"_may_work", fails ? NULL : ""}));
}

void sc_check_processor(symcheck_report *report, const sc_target *target, sc_modules modules)
{
    unsigned level = 1 + (unsigned)target->hwcaps.count;
    /* An image will run on some other processor than this machine's. */
    if (!target->snapshot && (target->root || SC_NATIVE_MACHINE != EM_X86_64))
        return;
    survey *surveys = sc_alloc(report->arena, modules.count, sizeof *surveys);
    bool may_dispatch = false;
    for (size_t i = 0; i < modules.count; i++)
        if (modules.at[i]->machine == EM_X86_64 && modules.at[i]->stands_alone) {
            surveys[i] = survey_of(report->arena, modules.at[i], level, !target->snapshot);
            may_dispatch |= surveys[i].may_dispatch || surveys[i].is_unread;
        }
    for (size_t i = 0; i < modules.count; i++)
        if (surveys[i].needed || surveys[i].stated > level)
            report_lack(report, modules.at[i]->name, &surveys[i], may_dispatch);
        else if (surveys[i].extensions.count)
            sc_report_add(report,
                          target->snapshot ? &sc_cause_extension_not_recorded
                                           : &sc_cause_extension_beyond_processor,
                          target->snapshot || may_dispatch ? SC_MAY_FAIL : SC_FAILS, modules.at[i]->name,
                          SC_FACTS({"extension", sc_join(report->arena, surveys[i].extensions, ", ")},
                                   {"_may_work", may_dispatch ? "" : NULL}));
        else if (surveys[i].is_unread)
            sc_report_add(report, &sc_cause_instructions_not_read, SC_HARMLESS, modules.at[i]->name, NULL)
                ->origin = "";
}
