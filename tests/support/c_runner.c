/* c-runner MODE SEARCH_PATH STEP...: a JIT in plain C, with the guard on an LLJIT or, for the mode "bare", on
 * a JITDylib that sees nothing. A step adds an object, clears the JITDylib ("clear"), or looks a function up
 * and prints what it returns. */
#include <llvm-c/Target.h>
#include <stdio.h>
#include <symcheck/lljit_guard.h>

static void must(LLVMErrorRef error)
{
    if (error) {
        (void)fputs(LLVMGetErrorMessage(error), stderr);
        _Exit(2);
    }
}

static void call(symcheck_guard *guard, const char *name)
{
    LLVMOrcExecutorAddress address;
    LLVMErrorRef error = symcheck_lljit_lookup(guard, &address, name);
    char *message = error ? LLVMGetErrorMessage(error) : NULL;
    if (message)
        printf("%s\f", message);
    else if (address)
        printf("%d\f", ((int (*)(void))address)());
    LLVMDisposeErrorMessage(message);
}

int main(int count, char **words)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMOrcLLJITRef jit;
    must(LLVMOrcCreateLLJIT(&jit, NULL));
    symcheck_target *target = symcheck_target_new();
    symcheck_target_add(target, SYMCHECK_LIBS, words[2]);
    bool is_bare = strcmp(words[1], "bare") == 0;
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(jit);
    LLVMOrcJITDylibRef dylib = is_bare ? LLVMOrcExecutionSessionCreateBareJITDylib(session, "bare")
                                       : LLVMOrcLLJITGetMainJITDylib(jit);
    symcheck_guard *guard =
        is_bare ? symcheck_orc_guard(target, session, dylib, LLVMOrcLLJITGetObjLinkingLayer(jit))
                : symcheck_lljit_guard(target, jit);
    for (int i = 3; i < count; i++) {
        LLVMMemoryBufferRef object;
        char *message;
        if (strcmp(words[i], "clear") == 0)
            must(LLVMOrcJITDylibClear(dylib));
        else if (!strchr(words[i], '.'))
            call(guard, words[i]);
        else if (!LLVMCreateMemoryBufferWithContentsOfFile(words[i], &object, &message))
            must(LLVMOrcLLJITAddObjectFile(jit, dylib, object));
    }
    must(LLVMOrcDisposeLLJIT(jit));
    symcheck_target_free(target);
    return 0;
}
