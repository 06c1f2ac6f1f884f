/* Processor architectures, and what the loader does differently on each. */
#pragma once

#include "core/base/text.h"

#include <elf.h>

/* e_machine, with these marks. */
typedef uint32_t sc_machine;
enum { SC_32_BIT = 1 << 16, SC_BIG_ENDIAN = 1 << 17, SC_WINDOWS = 1 << 18 };
#define SC_WINDOWS_X86_64 ((sc_machine)EM_X86_64 | SC_WINDOWS)

#if defined(_WIN64)
#define SC_NATIVE_MACHINE SC_WINDOWS_X86_64
#elif defined(__x86_64__)
#define SC_NATIVE_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define SC_NATIVE_MACHINE EM_AARCH64
#else
#error "symcheck runs on x86-64 and aarch64"
#endif

typedef struct sc_abi {
    const char *name;
    const char *triplet;     /* Debian's multiarch directory */
    const char *library_dir; /* where there is no multiarch */
    sc_machine machine;
    uint32_t cache_flags;                 /* of its entries in ld.so.cache */
    uint32_t jump_slot, copy, static_tls; /* relocation types */
} sc_abi;

/* NULL for a machine whose loader is not modelled. */
const sc_abi *sc_abi_of(sc_machine machine);
const char *sc_machine_name(sc_arena *arena, sc_machine machine);
/* 0 if the name, or the start of an LLVM triple, is not known. */
sc_machine sc_machine_named(const char *name);
