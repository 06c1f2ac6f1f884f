/* LLVM IR to an object, since code generation adds needs of its own, such as memcpy. */
#include "core/orc/llvm/llvm.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>

typedef struct compilation {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef object;
    char *message; /* of the last call */
    sc_llvm_messages errors;
} compilation;

static void end_compilation(void *resource)
{
    compilation *job = resource;
    if (job->object)
        LLVMDisposeMemoryBuffer(job->object);
    if (job->machine)
        LLVMDisposeTargetMachine(job->machine);
    if (job->context)
        LLVMContextDispose(job->context);
}

/* Without a handler, LLVM prints an error and exits. */
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        sc_llvm_note(context, text);
    LLVMDisposeMessage(text);
}

static bool succeeded(compilation *job, LLVMBool failed)
{
    if (failed)
        sc_llvm_note(&job->errors, job->message ? job->message : "LLVM gave no reason");
    LLVMDisposeMessage(job->message);
    job->message = NULL;
    return !job->errors.text[0];
}

/* A JIT drops the body of a function that is available externally, and with it what only that calls. */
static bool is_used(LLVMValueRef global)
{
    for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user))
            user = LLVMGetBasicBlockParent(LLVMGetInstructionParent(user));
        if (!LLVMIsAGlobalValue(user) || LLVMGetLinkage(user) != LLVMAvailableExternallyLinkage)
            return true;
    }
    return false;
}

static void put_name(sc_buffer *out, LLVMValueRef global, sc_ir_depth depth)
{
    size_t size;
    const char *name = LLVMGetValueName2(global, &size);
    LLVMLinkage linkage = LLVMGetLinkage(global);
    if (!size || sc_starts(name, "llvm.") || linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage)
        return;
    name += *name == '\1'; /* which only says that the name is not to be mangled */
    if (!LLVMIsDeclaration(global) && linkage != LLVMAvailableExternallyLinkage)
        sc_putf(out, "%c%s%c", linkage == LLVMExternalLinkage ? 'T' : 'W', name, 0);
    else if (depth == SC_IR_DECLARATIONS || is_used(global))
        sc_putf(out, "%c%s%c", linkage == LLVMExternalWeakLinkage ? 'w' : 'U', name, 0);
}

static void put_names(sc_buffer *out, LLVMModuleRef module, const char *triple, sc_ir_depth depth)
{
    sc_putf(out, "%c%s%c", SC_COMPILED_NAMES, triple, 0);
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        put_name(out, at, depth);
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
        put_name(out, at, depth);
    for (LLVMValueRef at = LLVMGetFirstGlobalAlias(module); at; at = LLVMGetNextGlobalAlias(at))
        put_name(out, at, depth);
}

/* As part of a program, a variable would be reached by a model that only the system's linker can lay out. */
static void treat_as_library(LLVMModuleRef module)
{
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
        if (LLVMIsThreadLocal(at))
            LLVMSetThreadLocalMode(at, LLVMGeneralDynamicTLSModel);
    enum { MOST_FLAGS = 256, KEY = 1, VALUE = 2, OPERANDS = 3 };
    LLVMValueRef flags[MOST_FLAGS], operands[OPERANDS];
    unsigned count = LLVMGetNamedMetadataNumOperands(module, "llvm.module.flags"), size;
    if (count > MOST_FLAGS)
        return;
    LLVMGetNamedMetadataOperands(module, "llvm.module.flags", flags);
    LLVMValueRef zero = LLVMConstNull(LLVMInt32TypeInContext(LLVMGetModuleContext(module)));
    /* The verifier has seen to it that each flag has three operands, and a string as its key. */
    for (unsigned i = 0; i < count; i++) {
        LLVMGetMDNodeOperands(flags[i], operands);
        const char *key = LLVMGetMDString(operands[KEY], &size);
        if (size == strlen("PIE Level") && memcmp(key, "PIE Level", size) == 0)
            LLVMReplaceMDNodeOperandWith(flags[i], VALUE, LLVMValueAsMetadata(zero));
    }
}

/* Only code generation shows the symbols of inline assembly, and that an IFUNC cannot be linked. */
static bool hides_symbols(LLVMModuleRef module)
{
    size_t size;
    LLVMGetModuleInlineAsm(module, &size);
    return size || LLVMGetFirstGlobalIFunc(module);
}

static void generate(compilation *job, sc_ir_depth depth, sc_buffer *out)
{
    LLVMTargetRef target;
    const char *triple = *LLVMGetTarget(job->module) ? LLVMGetTarget(job->module) : LLVM_HOST_TRIPLE;
    if (depth == SC_IR_CODE &&
        !succeeded(job, LLVMVerifyModule(job->module, LLVMReturnStatusAction, &job->message)))
        return;
    sc_llvm_put_signatures(out, job->module);
    if (depth != SC_IR_CODE || sc_machine_named(triple) != SC_NATIVE_MACHINE || strstr(triple, "apple") ||
        strstr(triple, "windows")) {
        put_names(out, job->module, triple, depth);
        return;
    }
    if (!succeeded(job, LLVMGetTargetFromTriple(LLVM_HOST_TRIPLE, &target, &job->message)))
        return;
    /* As lli does: IR may use an intrinsic of this processor without saying so. */
    char *processor = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    job->machine = LLVMCreateTargetMachine(target, LLVM_HOST_TRIPLE, processor, features,
                                           LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(processor);
    LLVMDisposeMessage(features);
    treat_as_library(job->module);
    LLVMBool failed = LLVMTargetMachineEmitToMemoryBuffer(job->machine, job->module, LLVMObjectFile,
                                                          &job->message, &job->object);
    if (!succeeded(job, failed))
        return;
    sc_putf(out, "%c", SC_COMPILED_OBJECT);
    sc_append(out, LLVMGetBufferStart(job->object), LLVMGetBufferSize(job->object));
}

/* NOLINTNEXTLINE(misc-no-recursion): it goes one step down at most */
void sc_jit_compile(sc_bytes ir, sc_ir_depth depth, sc_buffer *out)
{
    compilation *job = SC_NEW(out->arena, compilation);
    sc_defer(out->arena, end_compilation, job);
    sc_jit_start();
    job->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(job->context, note_diagnostic, &job->errors);
    LLVMMemoryBufferRef source =
        LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)ir.data, ir.size, "line");
    bool is_lazy = depth == SC_IR_DECLARATIONS && sc_begins(ir, "BC");
    bool is_read =
        succeeded(job, is_lazy ? LLVMGetBitcodeModuleInContext2(job->context, source, &job->module)
                               : LLVMParseIRInContext(job->context, source, &job->module, &job->message));
    if (is_read && depth != SC_IR_CODE && hides_symbols(job->module))
        sc_jit_compile(ir, SC_IR_CODE, out);
    else if (is_read)
        generate(job, depth, out);
    if (job->errors.text[0])
        sc_putf(out, "%c%s", SC_COMPILED_ERROR, job->errors.text);
}
