/* The seam to LLVM. The files that include llvm.h stand behind it, or absent.c in the flavour without LLVM.
 */
#pragma once

#include "core/base/bytes.h"
#include "core/base/text.h"

typedef struct sc_jit_object {
    const char *name;
    sc_bytes bytes;
} sc_jit_object;

typedef struct sc_jit_symbol {
    const char *name;
    void *address;
} sc_jit_symbol;
typedef SC_VEC(sc_jit_symbol) sc_jit_symbols;

/* One link, which sees these symbols and no others. */
typedef struct sc_jit_plan {
    SC_VEC(sc_jit_object) objects;
    sc_jit_symbols given;
    sc_jit_symbols wanted; /* the link fills in their addresses */
    void *shared;          /* from sc_jit_new_shared, or NULL for a JIT of its own */
} sc_jit_plan;

/* NULL in the flavour without LLVM. */
const char *sc_jit_version(void);
/* Whether this process is a forked copy of one that had started LLVM. */
bool sc_jit_is_inherited(void);
/* Runs LLVM's constructors and registers its target, once. Whatever needs that calls it. */
void sc_jit_start(void);
/* A JIT for one link after another, which lives as long as the process. It may be NULL. */
void *sc_jit_new_shared(void);
/* Returns NULL, or ORC's errors, one a line. The code stays mapped as long as the arena lives. */
const char *sc_jit_link(sc_arena *arena, sc_jit_plan *plan);

/* The first byte of what sc_jit_compile puts out says what follows. */
enum {
    /* A function's name, classes and text, which each end in a NUL byte; and then the next such byte. */
    SC_COMPILED_CALL = 'C',
    SC_COMPILED_DEFINITION = 'D',
    SC_COMPILED_OBJECT = 'O',
    SC_COMPILED_ERROR = 'E',
    /* For another machine: its triple, then each name after one of U, w, T or W. All end in a NUL byte. */
    SC_COMPILED_NAMES = 'N',
};
void sc_jit_compile(sc_bytes ir, sc_buffer *out);

/* Gives each instruction of x86-64 code to `visit`; a byte that starts none has no text. Returns whether this
 * build can. */
typedef void sc_instruction_visitor(void *context, sc_bytes bytes, const char *text);
bool sc_jit_disassemble(sc_arena *arena, sc_bytes code, sc_instruction_visitor *visit, void *context);
