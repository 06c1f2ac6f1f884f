/* Requests to LLVM, which may crash or hang on damaged input. Each is answered in this process, in a forked
 * copy of it, or in the helper program. */
#pragma once

#include "core/orc/jit.h"
#include "core/os/subprocess.h"
#include "core/resolve/module.h"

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
                                      const sc_jit_plan *plan);
/* The output is that of sc_jit_compile. */
sc_subprocess_result sc_isolated_compile(sc_arena *arena, const sc_isolation *isolation, sc_bytes ir,
                                         sc_ir_depth depth);
/* Answers a request that one of those two has made. */
sc_server sc_serve_llvm;

/* ir.c: Reads LLVM IR as the object that a JIT would make of it. `isolation` must outlive the compiler. */
sc_compiler sc_orc_compiler(const sc_isolation *isolation, sc_ir_depth depth);
