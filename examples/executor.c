/* A small JIT executor with its own LLJIT, built twice: as it is, and with symcheck.
 *
 *   executor MODULE ENTRY     with the runtime named in CUTE_DSL_LIBS
 */
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_SYMCHECK
#include <symcheck/lljit.h>

static bool passes(symcheck_report *report)
{
    bool ok = symcheck_report_ok(report);
    if (!ok)
        (void)fputs(symcheck_report_render(report, SYMCHECK_TEXT), stderr);
    symcheck_report_free(report);
    return ok;
}

static bool prepare(LLVMOrcJITDylibRef dylib, LLVMMemoryBufferRef object, const char *name, const char *entry)
{
    symcheck_target *target = symcheck_target_new();
    symcheck_target_add(target, SYMCHECK_VARIABLE, "CUTE_DSL_LIBS");
    bool ok = passes(symcheck_lljit_check(target, name, object, entry)) &&
              passes(symcheck_lljit_attach(target, dylib));
    symcheck_target_free(target);
    return ok;
}
#else
static bool prepare(LLVMOrcJITDylibRef dylib, LLVMMemoryBufferRef object, const char *name, const char *entry)
{
    (void)dylib, (void)object, (void)name, (void)entry;
    const char *runtime = getenv("CUTE_DSL_LIBS");
    return !runtime || !LLVMLoadLibraryPermanently(runtime);
}
#endif

static bool succeeds(LLVMErrorRef error)
{
    LLVMConsumeError(error);
    return !error;
}

static bool run(LLVMOrcLLJITRef jit, const char *path, const char *entry)
{
    LLVMOrcJITDylibRef dylib = LLVMOrcLLJITGetMainJITDylib(jit);
    LLVMMemoryBufferRef object;
    char *problem;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &object, &problem)) {
        (void)fprintf(stderr, "%s: %s\n", path, problem);
        LLVMDisposeMessage(problem);
        return false;
    }
    if (!prepare(dylib, object, path, entry)) {
        LLVMDisposeMemoryBuffer(object);
        return false;
    }
    LLVMOrcExecutorAddress address;
    if (!succeeds(LLVMOrcLLJITAddObjectFile(jit, dylib, object)) ||
        !succeeds(LLVMOrcLLJITLookup(jit, &address, entry))) {
        /* Without symcheck, this is all that an executor knows. */
        (void)fprintf(stderr, "Unknown function %s\n", entry);
        return false;
    }
    float source[] = {1, 2, 3}, result[3];
    int error = ((int (*)(const float *, float *, int))address)(source, result, 3);
    return !error && printf("%s(1 2 3) = %g %g %g\n", entry, result[0], result[1], result[2]) > 0;
}

int main(int count, char **words)
{
    LLVMOrcLLJITRef jit;
    if (count != 3) {
        (void)fputs("usage: executor MODULE ENTRY\n", stderr);
        return 2;
    }
    if (LLVMInitializeNativeTarget() || !succeeds(LLVMOrcCreateLLJIT(&jit, NULL)))
        return EXIT_FAILURE;
    bool ok = run(jit, words[1], words[2]);
    return succeeds(LLVMOrcDisposeLLJIT(jit)) && ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
