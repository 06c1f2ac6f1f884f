/* The flavour without LLVM. */
#include "core/orc/jit.h"

#define NO_LLVM "this build of symcheck has no LLVM"

const char *sc_jit_version(void)
{
    return NULL;
}

bool sc_jit_is_inherited(void)
{
    return false;
}

const char *sc_jit_link(sc_arena *arena, sc_jit_plan *plan)
{
    (void)arena, (void)plan;
    return NO_LLVM;
}

void sc_jit_compile(sc_bytes ir, sc_ir_depth depth, sc_buffer *out)
{
    (void)ir, (void)depth;
    sc_putf(out, "%c%s", SC_COMPILED_ERROR, NO_LLVM);
}

void *sc_jit_new_shared(void)
{
    return NULL;
}
