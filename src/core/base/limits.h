/* Every bound on input. docs/limits.md states them for users. */
#pragma once

#include <stddef.h>

#define SC_MIB ((size_t)1 << 20)

#define SC_MAX_FILE_SIZE (16384 * SC_MIB)
#define SC_MAX_WHEEL_UNPACKED (16384 * SC_MIB)
#define SC_MAX_IMAGE_UNPACKED (1024 * SC_MIB)
#define SC_MAX_LAYER_UNPACKED (262144 * SC_MIB)
#define SC_MAX_IMAGE_SIZE (16777216 * SC_MIB)
#define SC_MAX_KEPT_DATA (16 * SC_MIB)
#define SC_MAX_DWARF_SIZE (256 * SC_MIB)
#define SC_MAX_LOG_SIZE (2048 * SC_MIB)
#define SC_MAX_TEXT_SIZE (256 * SC_MIB)

enum {
    SC_MAX_SYMBOLS = 1 << 24,
    SC_MAX_LAYER_ENTRIES = 1 << 24,
    SC_MAX_DEPENDENCY_DEPTH = 1024,
    SC_MAX_DIRECTORY_DEPTH = 256,
    SC_MAX_JSON_DEPTH = 64,
    SC_MAX_PYTHON_NESTING = 200,
    SC_MAX_PYTHON_TOKENS = 65536, /* of one logical line */
    SC_MAX_SYMLINKS = 40,
    SC_MAX_DEMANGLED = 4096,
    SC_DEFAULT_TIMEOUT_SECONDS = 30,
};
