/* x86-64 code, one instruction after another, by LLVM's disassembler. */
#include "core/orc/jit.h"

#include <llvm-c/Disassembler.h>

static void dispose(void *disassembler)
{
    LLVMDisasmDispose(disassembler);
}

bool sc_jit_disassemble(sc_arena *arena, sc_bytes code, sc_instruction_visitor *visit, void *context)
{
    sc_jit_start();
    LLVMDisasmContextRef disassembler = LLVMCreateDisasm("x86_64-linux-gnu", NULL, 0, NULL, NULL);
    if (!disassembler)
        return false;
    sc_defer(arena, dispose, disassembler);
    while (code.size) {
        char text[128];
        size_t size =
            LLVMDisasmInstruction(disassembler, (uint8_t *)code.data, code.size, 0, text, sizeof text);
        visit(context, sc_slice(code, 0, size ? size : 1), size ? text + strspn(text, " \t") : NULL);
        code = sc_from(code, size ? size : 1);
    }
    return true;
}
