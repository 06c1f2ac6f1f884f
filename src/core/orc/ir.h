/* Reads LLVM IR and bitcode as the object that a JIT would make of it. */
#pragma once

#include "core/orc/isolate.h"
#include "core/resolve/module.h"

/* `isolation` must outlive the compiler. */
sc_compiler sc_orc_compiler(const sc_isolation *isolation, bool names_only);
