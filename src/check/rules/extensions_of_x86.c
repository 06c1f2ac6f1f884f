#include "check/rules/rules.h"

#include "core/base/text.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { VEX = 0xc4, EVEX = 0x62 };
enum { EAX, EBX, ECX, EDX, REGISTERS };
enum { ANY_PREFIX = 0xf, WITH_66 = 1 << 1, WITH_F3 = 1 << 2, WITH_F2 = 1 << 3 };

/* Opcodes and CPUID bits are those of Intel's manual, volume 2, and for FMA4 of AMD's, volume 4. */
static const struct {
    const char *name;
    uint8_t encoding, map, prefixes, first, last;
    uint32_t leaf;
    uint8_t subleaf, word, bit;
} extensions[] = {
    {"AMX", VEX, 2, ANY_PREFIX, 0x49, 0x49, 7, 0, EDX, 24},
    {"AMX", VEX, 2, ANY_PREFIX, 0x4b, 0x4b, 7, 0, EDX, 24},
    {"AMX", VEX, 2, ANY_PREFIX, 0x5c, 0x5e, 7, 0, EDX, 24},
    {"AVX-VNNI", VEX, 2, WITH_66, 0x50, 0x53, 7, 1, EAX, 4},
    {"AVX512-VNNI", EVEX, 2, WITH_66, 0x50, 0x53, 7, 0, ECX, 11},
    {"AVX512-BF16", EVEX, 2, WITH_F3, 0x52, 0x52, 7, 1, EAX, 5},
    {"AVX512-BF16", EVEX, 2, WITH_F3 | WITH_F2, 0x72, 0x72, 7, 1, EAX, 5},
    {"AVX512-FP16", EVEX, 5, ANY_PREFIX, 0x10, 0x7e, 7, 0, EDX, 23},
    {"AVX512-FP16", EVEX, 6, ANY_PREFIX, 0x13, 0xd7, 7, 0, EDX, 23},
    {"AVX512-VBMI2", EVEX, 2, WITH_66, 0x70, 0x73, 7, 0, ECX, 6},
    {"FMA4", VEX, 3, WITH_66, 0x5c, 0x5f, 0x80000001, 0, ECX, 16},
    {"FMA4", VEX, 3, WITH_66, 0x68, 0x7f, 0x80000001, 0, ECX, 16},
};

const char *sc_x86_extension_of(sc_bytes code)
{
    uint64_t encoding = sc_uint(code, 0, 1), second = sc_uint(code, 1, 1), third = sc_uint(code, 2, 1);
    if (encoding != VEX && (encoding != EVEX || !(third & 4)))
        return NULL;
    uint64_t map = second & (encoding == VEX ? 0x1f : 0xf),
             opcode = sc_uint(code, encoding == VEX ? 3 : 4, 1);
    for (size_t i = 0; i < SC_COUNT(extensions); i++)
        if (extensions[i].encoding == encoding && extensions[i].map == map &&
            extensions[i].prefixes >> (third & 3) & 1 && opcode >= extensions[i].first &&
            opcode <= extensions[i].last)
            return extensions[i].name;
    return NULL;
}

bool sc_this_processor_has(const char *extension)
{
    for (size_t i = 0; i < SC_COUNT(extensions); i++)
        if (sc_equal(extensions[i].name, extension)) {
            unsigned words[REGISTERS] = {0};
#if defined(__x86_64__)
            __get_cpuid_count(extensions[i].leaf, extensions[i].subleaf, &words[EAX], &words[EBX],
                              &words[ECX], &words[EDX]);
#endif
            return words[extensions[i].word] >> extensions[i].bit & 1;
        }
    return false;
}
