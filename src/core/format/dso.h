/* A shared object or a program as the loader sees it: through its program headers alone. */
#pragma once

#include "core/base/map.h"
#include "core/format/elf.h"

typedef struct sc_version {
    const char *name; /* NULL for an unused index, and for the base version */
    const char *file; /* the library that must define it; NULL if it is defined here */
    bool weak;
} sc_version;

/* How relocations use a symbol. With none of these, the loader never looks it up. */
enum { SC_USED_AT_LOAD = 1, SC_USED_AT_CALL = 2, SC_USED_AS_COPY = 4 };

typedef struct sc_uses {
    const uint8_t *at;
    size_t count;
} sc_uses;

typedef struct sc_dso {
    sc_machine machine;
    bool is_program, binds_now, skips_default_directories, refuses_dlopen, defines_versions;
    const char *soname, *rpath, *runpath, *interpreter;
    sc_strings needed;       /* DT_NEEDED and DT_FILTER */
    sc_strings auxiliary;    /* DT_AUXILIARY */
    sc_strings dlopen_notes; /* JSON texts that list what it opens with dlopen */
    /* Of a DLL. Its imports are needs whose version has the name of their DLL, and an ordinal is "#7". */
    sc_strings delayed;       /* DLLs that are loaded at the first call */
    sc_map forwards;          /* an export to "DLL.NAME" */
    const char *file_version; /* "14.26.28720.3"; may be NULL */
    /* What the loader may refuse it for. */
    bool has_odd_header, is_misaligned, wants_executable_stack, has_relr;
    unsigned isa_level;                         /* 4 for x86-64-v4; 0 if it does not say */
    uint64_t static_tls_size, static_tls_align; /* of its own thread-locals, if they need a fixed offset */
    SC_VEC(sc_version) versions;                /* by index */

    sc_symbol_table symbols; /* the entries may run on past the table's end */
    sc_bytes version_indices;
    size_t needs_end; /* no undefined symbol has this index or a higher one */
    sc_relocations relocations, plt_relocations;

    struct {
        sc_bytes bloom, buckets, chains;
        uint32_t first_symbol, shift;
    } gnu_hash;
    struct {
        sc_bytes buckets, chains;
    } sysv_hash;
    /* Of a DLL, and of one that was rebuilt from a snapshot. Its sysv_hash is by the hashes of sc_name. */
    sc_uses stored_uses;
} sc_dso;

typedef struct sc_name {
    const char *text;
    const char *version; /* NULL for any */
    uint32_t hash;
    bool by_dlsym; /* an unversioned dlsym takes the default version, a relocation the oldest */
} sc_name;

sc_name sc_name_of(const char *text, const char *version, bool by_dlsym);

void sc_dso_set_version(sc_arena *arena, sc_dso *dso, uint64_t index, sc_version version);
/* Whether the loader would bind the name here. */
bool sc_dso_defines(const sc_dso *dso, const sc_name *name);
/* The symbol that it would bind to; a nameless one if there is none. */
sc_symbol sc_dso_definition(const sc_dso *dso, const sc_name *name);
bool sc_dso_defines_version(const sc_dso *dso, const char *version);
/* NULL for an unversioned symbol. */
const sc_version *sc_dso_symbol_version(const sc_dso *dso, size_t index);
/* These cost as much as the tables are long. */
size_t sc_dso_symbol_count(const sc_dso *dso);
sc_uses sc_dso_uses(sc_arena *arena, const sc_dso *dso);
/* The number of exported functions if all are empty and it calls nothing, as in a stub; else 0. */
size_t sc_dso_empty_functions(const sc_dso *dso);
bool sc_symbol_is_export(sc_symbol symbol);
