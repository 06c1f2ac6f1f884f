/* The seam to LLVM. The files that include llvm.h stand behind it, or absent.c in the flavour without LLVM.
 */
#pragma once

#include "core/base/text.h"
#include "core/format/object.h"

typedef struct sc_jit_object {
    const char *name;
    sc_bytes bytes;
    size_t unit; /* its index in the resolution */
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

static inline bool sc_jit_is_for_windows(const sc_jit_plan *plan)
{
    return plan->objects.count && !sc_begins(plan->objects.at[0].bytes, "\177ELF");
}

/* NULL in the flavour without LLVM. */
const char *sc_jit_version(void);
/* Whether this process is a forked copy of one that had started LLVM. */
bool sc_jit_is_inherited(void);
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
    /* Where no code is made: its triple, then each name after one of U, w, T or W. All end in a NUL byte. */
    SC_COMPILED_NAMES = 'N',
};
void sc_jit_compile(sc_bytes ir, sc_ir_depth depth, sc_buffer *out);
