/* What the files behind the seam share. */
#pragma once

#include "core/orc/jit.h"

#include <llvm-c/Types.h>

/* Messages from LLVM's callbacks, which must not unwind through its frames. */
typedef struct sc_llvm_messages {
    char text[4096];
} sc_llvm_messages;

/* Runs LLVM's constructors and registers its target, once. Whatever needs that calls it. */
void sc_jit_start(void);
/* Whether this process is a forked copy of one that had started LLVM. */
bool sc_jit_is_inherited(void);
/* A JIT for one link after another, which lives as long as the process. It may be NULL. */
void *sc_jit_new_shared(void);
void sc_jit_compile(sc_bytes ir, sc_ir_depth depth, sc_buffer *out);
void sc_llvm_note(sc_llvm_messages *messages, const char *text);
void sc_llvm_put_signatures(sc_buffer *out, LLVMModuleRef module);

static inline bool sc_jit_is_for_windows(const sc_jit_plan *plan)
{
    return plan->objects.count && !sc_begins(plan->objects.at[0].bytes, ELFMAG);
}
