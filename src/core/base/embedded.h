/* Files that the build puts into the library. */
#pragma once

#include "core/base/bytes.h"
/* Changes with the files, which the compiler does not list as dependencies. */
#include "embedded_stamp.h"

#ifdef _WIN32
#define SC_ENTER_DATA ".section .rdata,\"dr\"\n"
#define SC_LEAVE_DATA ".text"
#else
#define SC_ENTER_DATA ".pushsection .rodata\n"
#define SC_LEAVE_DATA ".popsection"
#endif

/* Defines `static sc_bytes name(void)`. The data is followed by a NUL byte. */
#define SC_EMBED(name, path)                                                                                 \
    __asm__(SC_ENTER_DATA ".balign 16\n" #name "_start:\n.incbin \"" path "\"\n" #name                       \
                          "_end:\n.byte 0\n" SC_LEAVE_DATA);                                                 \
    extern const uint8_t name##_start[] __attribute__((visibility("hidden")));                               \
    extern const uint8_t name##_end[] __attribute__((visibility("hidden")));                                 \
    static sc_bytes name(void)                                                                               \
    {                                                                                                        \
        return (sc_bytes){name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start};                    \
    }
