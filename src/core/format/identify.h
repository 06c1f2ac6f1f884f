/* What a path holds, told by its contents. */
#pragma once

#include "core/format/dso.h"

/* The names in sc_kind_name are stored in snapshots. */
typedef enum sc_kind {
    SC_MISSING,
    SC_UNRECORDED, /* a snapshot does not say */
    SC_DANGLING,
    SC_UNREADABLE,
    SC_DIRECTORY,
    SC_SPECIAL,
    SC_TOO_LARGE,
    SC_EMPTY,
    SC_DAMAGED,
    SC_LINKER_SCRIPT,
    SC_LFS_POINTER,
    SC_FOREIGN, /* ELF for a machine whose loader is not modelled */
    SC_DEBUG_INFO,
    SC_OTHER,
    SC_SHARED,
    SC_PROGRAM,
    SC_RELOCATABLE,
    SC_ARCHIVE,
    SC_LLVM_IR,
    SC_BITCODE,
    SC_CUBIN,
    SC_FATBIN,
    SC_PTX,
    SC_ZIP,
    SC_KIND_COUNT
} sc_kind;

typedef struct sc_contents {
    sc_kind kind;
    const char *detail; /* for SC_DAMAGED, SC_UNREADABLE and the like */
    sc_bytes bytes;
    sc_machine machine;
    const sc_dso *dso; /* for SC_SHARED and SC_PROGRAM */
} sc_contents;

#define SC_FATBIN_MAGIC "\x50\xed\x55\xba"

sc_contents sc_identify(sc_arena *arena, sc_bytes bytes);
const char *sc_kind_name(sc_kind kind);
bool sc_is_device_code(sc_kind kind);
/* Completes "it ...": "is a Git LFS pointer, not the file itself". */
const char *sc_describe(sc_arena *arena, const sc_contents *contents);
/* What to do about a file that should have been a library or a module; NULL where nothing general holds. */
const char *sc_remedy(const sc_contents *contents);
