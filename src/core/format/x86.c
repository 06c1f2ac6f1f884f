/* After Intel's manual, volume 2, chapter 2 and appendix A. The tests compare it with objdump. */
#include "core/format/x86.h"

#include <stdlib.h>

/* What follows each opcode of the first two maps:
 *   .  nothing      m  ModRM      b w e d  an immediate of 1, 2, 3 or 4 bytes     z  of 2 or 4, by its prefix
 *   B Z D  ModRM and such an immediate     t  ModRM, and an immediate for TEST    v  of 2, 4 or 8
 *   o  an address   p  a prefix   x  an escape to another map                     !  no instruction */
static const char forms[2][257] = {
    "mmmmbz!!mmmmbz!xmmmmbz!!mmmmbz!!mmmmbzp!mmmmbzp!mmmmbzp!mmmmbzp!"
    "pppppppppppppppp................!!xmppppzZbB....bbbbbbbbbbbbbbbb"
    "BZ!Bmmmmmmmmmmmm..........!.....oooo....bz......bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..b!.mmmm!!!.mmmmmmmmbbbbbbbbdd!b....p.pp..tt......mm",

    "mmmm!.....!.!m.Bmmmmmmmmmmmmmmmmmmmm!!!!mmmmmmmm......!.x!x!!!!!"
    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
    "ddddddddddddddddmmmmmmmmmmmmmmmm...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
    "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm",
};

enum { LONGEST = 15, ESCAPE = 0x0f, EVEX = 0x62, XOP = 0x8f, LONG_VEX = 0xc4, SHORT_VEX = 0xc5, REX_W = 8 };

/* Returns where the opcode is. */
static const uint8_t *read_escape(const uint8_t *at, sc_x86_instruction *found)
{
    if (*at == ESCAPE) {
        found->map = at[1] == 0x38 ? 2 : 1 + 2 * (at[1] == 0x3a);
        return at + (found->map == 1 ? 1 : 2);
    }
    /* XOP shares its first byte with POP, and has only the maps from 8 on. */
    if (forms[0][*at] != 'x' && (*at != XOP || (at[1] & 0x1f) < 8))
        return at;
    found->encoding = *at == EVEX ? SC_EVEX : SC_VEX + (*at == XOP) * (SC_XOP - SC_VEX);
    found->map = *at == SHORT_VEX ? 1 : at[1] & (*at == EVEX ? 7 : 0x1f);
    found->vex = at[*at == SHORT_VEX ? 1 : 2];
    found->prefix = found->vex & 3;
    return at + (*at == SHORT_VEX ? 2 : 3 + (*at == EVEX));
}

static char form_of(const sc_x86_instruction *found)
{
    /* By the map, where all of its opcodes have one form. */
    static const char uniform[][32] = {
        [SC_LEGACY] = "??mB", [SC_VEX] = "!?mB", [SC_EVEX] = "!?mB!mm", [SC_XOP] = "!!!!!!!!BmD"};
    const char *maps = uniform[found->encoding];
    if (!maps[found->map] || (found->encoding == SC_EVEX && !(found->vex & 4)))
        return '!';
    return (char)(maps[found->map] == '?' ? forms[found->map][found->opcode] : maps[found->map]);
}

/* ModRM, SIB and the displacement. */
static size_t operand_size(const uint8_t *modrm)
{
    static const uint8_t displacements[] = {0, 1, 4, 0};
    unsigned mode = *modrm >> 6, has_sib = mode != 3 && (*modrm & 7) == 4, base = modrm[has_sib] & 7;
    return 1 + has_sib + (mode == 0 && base == 5 ? 4 : displacements[mode]);
}

sc_x86_instruction sc_x86_decode(sc_bytes code, uint64_t start)
{
    static const uint8_t immediates[128] = {['b'] = 1, ['B'] = 1, ['w'] = 2, ['e'] = 3, ['d'] = 4, ['D'] = 4};
    sc_x86_instruction found = {start};
    uint8_t padded[2 * LONGEST] = {0};
    sc_bytes rest = sc_from(code, start);
    if (!rest.size)
        return found;
    const uint8_t *bytes =
        rest.size < sizeof padded ? memcpy(padded, rest.data, SC_MIN(rest.size, LONGEST)) : rest.data;
    const uint8_t *at = bytes;
    size_t word = 4, address = 8;
    for (; forms[0][*at] == 'p' && at < bytes + LONGEST; at++) {
        found.rex = (*at & 0xf0) == 0x40 ? *at : 0;
        word = *at == 0x66 ? 2 : word;
        address = *at == 0x67 ? 4 : address;
        found.prefix = *at == 0xf3 || *at == 0xf2 ? (uint8_t)(0xf5 - *at) : found.prefix;
    }
    found.prefix += !found.prefix && word == 2;
    word = found.rex & REX_W ? 4 : word;
    at = read_escape(at, &found);
    found.opcode = *at++;
    char form = form_of(&found);
    if (form == 't' && (*at & 0x30) == 0)
        form = found.opcode & 1 ? 'Z' : 'B';
    if (form == 'm' || form == 't' || (form >= 'A' && form <= 'Z')) {
        found.modrm = (uint8_t)(at - bytes);
        at += operand_size(at);
    }
    size_t size = (size_t)(at - bytes) + immediates[(int)form] + (form == 'o' ? address : 0);
    if (form == 'z' || form == 'Z' || form == 'v')
        size += form == 'v' && found.rex & REX_W ? 8 : word;
    found.size = form == '!' || form == 'x' || size > SC_MIN(rest.size, LONGEST) ? 0 : (uint8_t)size;
    return found;
}

static int by_place(const void *left, const void *right)
{
    const sc_symbol *a = left, *b = right;
    if (a->section != b->section)
        return a->section < b->section ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static void list_symbols(sc_x86_code *code)
{
    const sc_elf *elf = code->elf;
    SC_PUSH(code->arena, code->symbols, {.name = ""});
    for (size_t i = 1; i < sc_symbol_count(&elf->symbols); i++) {
        sc_symbol symbol = sc_symbol_at(&elf->symbols, i);
        if (symbol.section >= elf->sections.count || (symbol.type != STT_FUNC && symbol.type != STT_OBJECT) ||
            !(elf->sections.at[symbol.section].flags & SHF_EXECINSTR))
            continue;
        symbol.value -= elf->sections.at[symbol.section].address;
        SC_PUSH(code->arena, code->symbols, symbol);
    }
    qsort(code->symbols.at + 1, code->symbols.count - 1, sizeof(sc_symbol), by_place);
}

static const sc_symbol *symbol_before(const sc_x86_code *code, sc_symbol place)
{
    size_t low = 0;
    for (size_t high = code->symbols.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(by_place(&code->symbols.at[middle], &place) <= 0 ? &low : &high) = middle;
    }
    return &code->symbols.at[code->symbols.at[low].section == place.section ? low : 0];
}

/* With the decoder inlined, only the sizes are worked out on the way. */
__attribute__((flatten)) sc_x86_instruction sc_x86_instruction_at(sc_x86_code *code, uint32_t section,
                                                                  uint64_t offset)
{
    if (!code->symbols.count)
        list_symbols(code);
    const sc_symbol *symbol = symbol_before(code, (sc_symbol){.value = offset, .section = section});
    if (symbol != code->symbol || section != code->section || offset < code->position)
        code->position = symbol->value + (symbol->type == STT_OBJECT ? symbol->size : 0);
    code->symbol = symbol;
    code->section = section;
    sc_bytes bytes = code->elf->sections.at[section].bytes;
    while (code->position <= offset && offset < bytes.size) {
        size_t size = sc_x86_decode(bytes, code->position).size;
        if (code->position + size > offset)
            return sc_x86_decode(bytes, code->position);
        code->has_data |= !size;
        code->position += SC_MAX(size, 1);
    }
    return (sc_x86_instruction){0};
}
