/* For an executor that has its own LLJIT. These functions are compiled into the executor, so they use its
 * LLVM; link it with symcheck-core, which has none. */
#ifndef SYMCHECK_LLJIT_H
#define SYMCHECK_LLJIT_H

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>
#include <stdint.h>
#include <string.h>
#include <symcheck/symcheck.h>

static inline symcheck_request symcheck_lljit_request(void)
{
    symcheck_request request;
    memset(&request, 0, sizeof request);
    request.size = sizeof request;
    request.foreign_linker = true;
    return request;
}

/* Checks an object before it is added. `entry` may be NULL. The buffer stays the caller's. It cannot see what
 * the JIT itself defines, such as earlier modules; the guard of lljit_guard.h can. */
static inline symcheck_report *symcheck_lljit_check(symcheck_target *target, const char *name,
                                                    LLVMMemoryBufferRef object, const char *entry)
{
    symcheck_module module = {name, LLVMGetBufferStart(object), LLVMGetBufferSize(object)};
    const char *entries[] = {entry, NULL};
    symcheck_request request = symcheck_lljit_request();
    request.modules = &module;
    request.module_count = 1;
    request.entries = entries;
    return symcheck_check(target, &request);
}

static inline LLVMErrorRef symcheck_lljit_define_unit(LLVMOrcJITDylibRef dylib,
                                                      LLVMOrcMaterializationUnitRef unit)
{
    LLVMErrorRef error = LLVMOrcJITDylibDefine(dylib, unit);
    if (error)
        LLVMOrcDisposeMaterializationUnit(unit);
    return error;
}

static inline LLVMErrorRef symcheck_lljit_define(LLVMOrcJITDylibRef dylib,
                                                 LLVMOrcSymbolStringPoolEntryRef name, void *address)
{
    LLVMOrcRetainSymbolStringPoolEntry(name);
    LLVMOrcCSymbolMapPair pair = {name, {(uintptr_t)address, {LLVMJITSymbolGenericFlagsExported, 0}}};
    return symcheck_lljit_define_unit(dylib, LLVMOrcAbsoluteSymbols(&pair, 1));
}

static inline LLVMErrorRef symcheck_lljit_generate(LLVMOrcDefinitionGeneratorRef generator, void *libraries,
                                                   LLVMOrcLookupStateRef *state, LLVMOrcLookupKind kind,
                                                   LLVMOrcJITDylibRef dylib, LLVMOrcJITDylibLookupFlags flags,
                                                   LLVMOrcCLookupSet names, size_t count)
{
    (void)generator, (void)state, (void)kind, (void)flags;
    LLVMErrorRef error = LLVMErrorSuccess;
    for (size_t i = 0; i < count && !error; i++) {
        void *address = symcheck_loaded_lookup((symcheck_loaded *)libraries,
                                               LLVMOrcSymbolStringPoolEntryStr(names[i].Name));
        if (address)
            error = symcheck_lljit_define(dylib, names[i].Name, address);
    }
    return error;
}

static inline void symcheck_lljit_release(void *libraries)
{
    symcheck_loaded_close((symcheck_loaded *)libraries);
}

/* Opens the search path and lets the JITDylib take symbols from it, for as long as the JITDylib lives.
 * The host's libraries are left to the JIT's own link order. Nothing is attached unless the report is ok; an
 * archive in the search path is an error. */
static inline symcheck_report *symcheck_lljit_attach(symcheck_target *target, LLVMOrcJITDylibRef dylib)
{
    symcheck_report *report = NULL;
    symcheck_request request = symcheck_lljit_request();
    symcheck_loaded *libraries = symcheck_load(target, &request, &report);
    if (libraries)
        LLVMOrcJITDylibAddGenerator(dylib, LLVMOrcCreateCustomCAPIDefinitionGenerator(
                                               symcheck_lljit_generate, libraries, symcheck_lljit_release));
    return report;
}

#endif
