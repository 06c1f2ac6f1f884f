/* The instructions of x86-64 code: where each one lies, and how it is encoded. */
#pragma once

#include "core/format/elf.h"

typedef enum { SC_LEGACY, SC_VEX, SC_EVEX, SC_XOP } sc_x86_encoding;

typedef struct sc_x86_instruction {
    uint64_t start; /* in its section */
    uint8_t size;   /* 0 if the bytes are no instruction */
    uint8_t encoding, rex, opcode;
    uint8_t map;    /* 0 for one byte, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
    uint8_t prefix; /* as VEX counts them: none, 66, F3, F2 */
    uint8_t modrm;  /* the offset of that byte; 0 if there is none */
    uint8_t vex;    /* the byte of a VEX prefix that has its register and its vector length */
} sc_x86_instruction;

sc_x86_instruction sc_x86_decode(sc_bytes code, uint64_t start);

/* Instructions differ in length, so one is found only by decoding from the symbol before it. */
typedef struct sc_x86_code {
    sc_arena *arena;
    const sc_elf *elf;
    SC_VEC(sc_symbol) symbols; /* in code, by section and offset; the first is a nameless one */
    const sc_symbol *symbol;   /* the one before the instruction that was found last */
    uint32_t section;
    uint64_t position;
    bool has_data; /* bytes on the way were no instruction, so those after them may be none either */
} sc_x86_code;

/* The instruction that holds that byte. It is fastest for rising offsets. */
sc_x86_instruction sc_x86_instruction_at(sc_x86_code *code, uint32_t section, uint64_t offset);
