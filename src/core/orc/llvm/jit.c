/* One link through the LLVM ORC C API. */
#include "core/orc/llvm/llvm.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>

typedef struct session {
    LLVMOrcLLJITRef jit;
    LLVMOrcExecutionSessionRef orc;
    LLVMOrcJITDylibRef dylib;
    sc_jit_plan *plan;
    sc_jit_symbol *asked; /* until the lookup has answered */
    sc_llvm_messages errors;
    bool is_shared; /* the JIT; the plan may be gone when the session ends */
} session;

const char *sc_jit_version(void)
{
    return LLVM_VERSION_STRING;
}

/* From deferred.ld. Without it both are NULL, and the constructors have run as usual. */
extern void (*const sc_llvm_constructors[])(void) __attribute__((weak, visibility("hidden")));
extern void (*const sc_llvm_constructors_end[])(void) __attribute__((weak, visibility("hidden")));

/* LLVM's own state is global, and this belongs to it: the process in which that state was set up. */
static _Atomic pid_t started_in;

bool sc_jit_is_inherited(void)
{
    return started_in && started_in != getpid();
}

static void register_target(void)
{
    started_in = getpid();
    for (void (*const *constructor)(void) = sc_llvm_constructors; constructor != sc_llvm_constructors_end;
         constructor++)
        (*constructor)();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
}

void sc_jit_start(void)
{
    /* LLVM's registry of targets is global, and is not safe to fill from two threads. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_target);
}

void sc_llvm_note(sc_llvm_messages *messages, const char *text)
{
    size_t used = strlen(messages->text);
    (void)snprintf(messages->text + used, sizeof messages->text - used, "%s\n", text);
}

static void note_error(void *context, LLVMErrorRef error)
{
    session *link = context;
    if (!error)
        return;
    char *text = LLVMGetErrorMessage(error);
    /* The cause has gone to the error reporter before; this is only its echo. */
    if (!link->errors.text[0] || !sc_starts(text, "Failed to materialize"))
        sc_llvm_note(&link->errors, text);
    LLVMDisposeErrorMessage(text);
}

static void end_session(void *resource)
{
    session *link = resource;
    if (!link->is_shared)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(link->jit));
    else if (link->dylib)
        LLVMConsumeError(LLVMOrcJITDylibClear(link->dylib));
}

static void define_given(session *link, LLVMOrcCSymbolMapPair *pairs)
{
    sc_jit_symbols given = link->plan->given;
    for (size_t i = 0; i < given.count; i++)
        pairs[i] =
            (LLVMOrcCSymbolMapPair){LLVMOrcExecutionSessionIntern(link->orc, given.at[i].name),
                                    {(uintptr_t)given.at[i].address, {LLVMJITSymbolGenericFlagsExported, 0}}};
    if (!given.count)
        return;
    LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(pairs, given.count);
    LLVMErrorRef error = LLVMOrcJITDylibDefine(link->dylib, unit);
    if (error)
        LLVMOrcDisposeMaterializationUnit(unit);
    note_error(link, error);
}

static void take_addresses(LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, size_t count, void *context)
{
    session *link = context;
    note_error(link, error);
    if (count && link->asked)
        link->asked->address = (void *)(uintptr_t)found->Sym.Address;
    link->asked = NULL;
}

/* One name at a time: ORC returns a set in no order, and only the first lookup of an object links it. */
static void look_up_wanted(session *link)
{
    LLVMOrcCJITDylibSearchOrderElement order = {link->dylib, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    SC_EACH (symbol, link->plan->wanted) {
        if (link->errors.text[0])
            return;
        LLVMOrcCLookupSetElement name = {LLVMOrcExecutionSessionIntern(link->orc, symbol->name),
                                         LLVMOrcSymbolLookupFlagsRequiredSymbol};
        link->asked = symbol;
        /* The lookup takes the name over, so it is not released here. */
        LLVMOrcExecutionSessionLookup(link->orc, LLVMOrcLookupKindStatic, &order, 1, &name, 1, take_addresses,
                                      link);
        if (link->asked)
            sc_llvm_note(&link->errors, "ORC did not finish the lookup");
    }
}

/* Objects are compiled already, so the JIT need not learn this processor's features, which is slow. */
static LLVMOrcLLJITBuilderRef plain_builder(const char *triple)
{
    LLVMTargetRef target;
    if (LLVMGetTargetFromTriple(triple, &target, NULL))
        return NULL;
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelNone,
                                                           LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
        builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine));
    return builder;
}

void *sc_jit_new_shared(void)
{
    LLVMOrcLLJITRef jit = NULL;
    sc_jit_start();
    LLVMConsumeError(LLVMOrcCreateLLJIT(&jit, plain_builder(LLVM_HOST_TRIPLE)));
    return jit;
}

const char *sc_jit_link(sc_arena *arena, sc_jit_plan *plan)
{
    session *link = SC_NEW(arena, session);
    LLVMOrcCSymbolMapPair *pairs = sc_alloc(arena, plan->given.count, sizeof *pairs);
    link->plan = plan;
    /* With this host's triple, each object for Windows fails on __ImageBase. */
    bool is_coff = sc_jit_is_for_windows(plan);
    link->is_shared = plan->shared && !is_coff;
    link->jit = link->is_shared ? plan->shared : NULL;
    sc_defer(arena, end_session, link);
    sc_jit_start();
    const char *triple = is_coff ? "x86_64-pc-windows-msvc" : LLVM_HOST_TRIPLE;
    if (!link->jit)
        note_error(link, LLVMOrcCreateLLJIT(&link->jit, plain_builder(triple)));
    if (!link->jit)
        return link->errors.text;
    link->orc = LLVMOrcLLJITGetExecutionSession(link->jit);
    LLVMOrcExecutionSessionSetErrorReporter(link->orc, note_error, link);
    /* The main JITDylib would see all that this process has loaded. */
    link->dylib = LLVMOrcExecutionSessionCreateBareJITDylib(link->orc, "symcheck");
    define_given(link, pairs);
    SC_EACH (object, plan->objects)
        note_error(link, LLVMOrcLLJITAddObjectFile(
                             link->jit, link->dylib,
                             LLVMCreateMemoryBufferWithMemoryRange((const char *)object->bytes.data,
                                                                   object->bytes.size, object->name, false)));
    look_up_wanted(link);
    return link->errors.text[0] ? link->errors.text : NULL;
}
