/* The readers of single formats, which identify.c and its neighbours call. */
#pragma once

#include "core/base/document.h"
#include "core/format/device_code.h"
#include "core/format/object.h"

/* Unwinds if a file has more symbols than the limit. */
void sc_limit_symbols(sc_arena *arena, uint64_t count);

/* dso_read.c: Finds the tables of a shared object from its dynamic segment, as the loader does. */
/* Returns NULL, or what is wrong with the file. */
const char *sc_dso_read(sc_arena *arena, sc_bytes bytes, sc_dso *dso);

/* dso_store.c: A shared object's linking facts as JSON, and back. docs/deployment.md gives the format. */
void sc_dso_store(sc_value *record, const sc_dso *dso);
const char *sc_dso_restore(sc_arena *arena, const sc_value *record, sc_dso *dso);
/* Makes its tables from the lines that a snapshot has for symbols. Returns NULL, or what is wrong. */
const char *sc_dso_set_symbols(sc_arena *arena, sc_strings lines, bool versioned, sc_dso *dso);
extern const sc_field sc_dso_fields[];

/* dwarf.c: The signatures of C functions, from the DWARF in a file. libdw reads it. */
/* Adds those that it can tell. Damaged DWARF, and DWARF past the limit, tells none. */
void sc_read_signatures(sc_arena *arena, const sc_elf *elf, sc_signatures *signatures);

/* coff.c: The headers that Windows's objects, DLLs and programs share, after Microsoft's "PE Format". */
typedef struct sc_coff {
    sc_machine machine; /* 0 unless the bytes are a PE file, or an object for x86-64 */
    sc_bytes bytes, header, optional_header, sections;
} sc_coff;

sc_coff sc_coff_of(sc_bytes bytes);
/* Its sections, under the names and with the flags that ELF has for them. Each returns NULL, or what is
 * wrong. */
const char *sc_coff_read_sections(sc_arena *arena, const sc_coff *coff, sc_elf *sections);
const char *sc_coff_read_object(sc_arena *arena, const sc_coff *coff, sc_object *object);

/* pe.c: A DLL or a Windows program as the loader sees it. */
/* Nothing in the result points into the file. Returns NULL, or what is wrong with it. */
const char *sc_pe_read(sc_arena *arena, sc_bytes bytes, sc_dso *dso);

/* unpack.c: Fatbin images that are packed with lz4 or zstd. */
/* The first `size` bytes of the image or more, or all of a shorter one. No data if it is damaged. */
sc_bytes sc_unpack(sc_arena *arena, const sc_image *image, size_t size);

/* csv.c: A table as nvidia-smi prints it, or a spreadsheet saves it. */
typedef struct sc_csv_row {
    size_t line;
    sc_strings cells; /* without the space around them */
} sc_csv_row;
typedef SC_VEC(sc_csv_row) sc_csv;

/* The separator is a comma, a semicolon or a tab, as the first row shows. Empty rows are left out. */
sc_csv sc_csv_read(sc_arena *arena, const char *text);
