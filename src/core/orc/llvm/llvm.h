/* What the files behind the seam share. */
#pragma once

#include "core/base/text.h"

#include <llvm-c/Types.h>

/* Messages from LLVM's callbacks, which must not unwind through its frames. */
typedef struct sc_llvm_messages {
    char text[4096];
} sc_llvm_messages;

/* Runs LLVM's constructors and registers its target, once. Whatever needs that calls it. */
void sc_jit_start(void);
void sc_llvm_note(sc_llvm_messages *messages, const char *text);
void sc_llvm_put_signatures(sc_buffer *out, LLVMModuleRef module);
