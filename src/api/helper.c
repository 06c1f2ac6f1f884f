/* The way in for the helper program, which opens this library to use its LLVM. No header declares it. */
#include "core/orc/isolate.h"

#include <symcheck/symcheck.h>

__attribute__((visibility("default"))) int symcheck_private_serve(void);

int symcheck_private_serve(void)
{
    return sc_subprocess_serve(sc_serve_llvm);
}
