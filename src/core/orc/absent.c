/* The flavour without LLVM. */
#include "core/orc/jit.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
#define NO_LLVM "this build of symcheck has no LLVM"

const char *sc_jit_version(void)
{
    return NULL;
}

const char *sc_jit_link(sc_arena *arena, sc_jit_plan *plan)
{
    return NO_LLVM;
}

void sc_expect_link(sc_arena *arena, sc_isolation *isolation)
{
}

void sc_expect_links(sc_arena *arena, sc_isolation *isolation)
{
}

sc_subprocess_result sc_isolated_link(sc_arena *arena, const sc_isolation *isolation,
                                      const sc_resolution *resolution)
{
    return (sc_subprocess_result){.failure = NO_LLVM};
}

sc_subprocess_result sc_isolated_compile(sc_arena *arena, const sc_isolation *isolation, sc_bytes ir,
                                         sc_ir_depth depth)
{
    return (sc_subprocess_result){true, sc_text_bytes(sc_format(arena, "%c%s", SC_COMPILED_ERROR, NO_LLVM))};
}
/* NOLINTEND(misc-unused-parameters) */
