/* The seam to LLVM. Behind it stand the files of llvm/, or absent.c in the flavour without LLVM. */
#pragma once

#include "core/os/subprocess.h"
#include "core/resolve/resolution.h"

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

/* What LLVM is told that the unit of that index is called. */
const char *sc_plan_object_name(sc_arena *arena, size_t index);
/* NULL in the flavour without LLVM. */
const char *sc_jit_version(void);
/* Returns NULL, or ORC's errors, one a line. The code stays mapped as long as the arena lives. */
const char *sc_jit_link(sc_arena *arena, sc_jit_plan *plan);

typedef struct sc_isolation {
    bool wanted;
    bool has_one_thread; /* the caller says so */
    unsigned seconds;
    struct sc_linker *linker; /* may be NULL; one thread at a time may make requests with it */
} sc_isolation;

/* Says that a link is likely. Where it would be done in a forked copy, that starts LLVM meanwhile. */
void sc_expect_link(sc_arena *arena, sc_isolation *isolation);
/* Says that many may come. One forked copy, which lives as long as the arena, then does them all. */
void sc_expect_links(sc_arena *arena, sc_isolation *isolation);

/* Links against placeholder addresses. The output is ORC's errors, one a line. */
sc_subprocess_result sc_isolated_link(sc_arena *arena, const sc_isolation *isolation,
                                      const sc_resolution *resolution);

/* The first byte of what sc_isolated_compile puts out says what follows. */
enum {
    /* A function's name, classes and text, which each end in a NUL byte; and then the next such byte. */
    SC_COMPILED_CALL = 'C',
    SC_COMPILED_DEFINITION = 'D',
    SC_COMPILED_OBJECT = 'O',
    SC_COMPILED_ERROR = 'E',
    /* Where no code is made: its triple, then each name after one of U, w, T or W. All end in a NUL byte. */
    SC_COMPILED_NAMES = 'N',
};
sc_subprocess_result sc_isolated_compile(sc_arena *arena, const sc_isolation *isolation, sc_bytes ir,
                                         sc_ir_depth depth);

/* ir.c: Reads LLVM IR as the object that a JIT would make of it. `isolation` must outlive the compiler. */
sc_compiler sc_orc_compiler(const sc_isolation *isolation, sc_ir_depth depth);
