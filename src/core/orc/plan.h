/* From a resolution to the objects and symbols of its ORC link. */
#pragma once

#include "core/orc/jit.h"

#include <symcheck/symcheck.h>

/* The names that support.c uses. */
#define SC_HANDLE_SYMBOL "symcheck.handle"
#define SC_ATEXIT_SYMBOL "symcheck.cxa_atexit"
#define SC_TLS_GET_ADDR_SYMBOL "symcheck.tls_get_addr"
#define SC_TLSDESC_SYMBOL "symcheck.tlsdesc"
#define SC_STORAGE_SYMBOL "symcheck.thread_storage"
#define SC_STORAGE_ADDRESS_SYMBOL "symcheck.thread_storage_address"

/* thread_storage.c: Each thread's copy of the thread-local variables of one load. */
typedef struct sc_tls_variable {
    uint64_t offset;  /* in a thread's block; for a library's variable, from its address */
    const char *name; /* NULL unless a library defines it */
    void *library;    /* the handle to ask for it */
} sc_tls_variable;

/* The initial values of one section. */
typedef struct sc_tls_image {
    uint64_t offset, size;
    size_t wanted; /* its index among the plan's wanted symbols */
    const void *address;
} sc_tls_image;

typedef struct sc_thread_storage {
    uint64_t size, alignment;
    SC_VEC(sc_tls_variable) variables; /* the code names them by index */
    SC_VEC(sc_tls_image) images;
    pthread_key_t key;
} sc_thread_storage;

/* Returns 0 or an errno value. The storage is usable as long as the arena lives. */
int sc_thread_storage_start(sc_arena *arena, sc_thread_storage *storage);
/* What the loaded code calls. NULL if memory runs out. */
void *sc_thread_storage_address(const sc_thread_storage *storage, size_t variable);

typedef struct sc_hook {
    symcheck_hook shown;
    size_t wanted, unit; /* its indices among the plan's wanted symbols, and the resolution's units */
} sc_hook;

typedef enum { SC_FOR_CHECK, SC_FOR_LOAD, SC_FOR_GUARD } sc_purpose;

typedef struct sc_plan {
    sc_arena *arena;
    const sc_resolution *resolution;
    sc_purpose purpose;
    const char *prefix; /* of the names that it adds */
    sc_jit_plan jit;
    SC_VEC(sc_hook) hooks; /* in the order in which a static linker lays them out */
    sc_thread_storage *storage;
    sc_map given;                   /* the bindings of those symbols, by name */
    sc_map tls_places, tls_indices; /* of sections in a thread's block, and of storage->variables */
    bool has_support;               /* then its handle is the last of the wanted symbols */
} sc_plan;

sc_plan sc_plan_link(sc_arena *arena, const sc_resolution *resolution, sc_purpose purpose);

/* edit.c: A 64-bit object that is changed before its link. A section is copied when it is first changed. */
typedef struct sc_edit {
    sc_arena *arena;
    const sc_elf *elf;   /* the original */
    Elf64_Shdr *headers; /* beside its sections, like the next */
    sc_buffer *copies;
} sc_edit;

sc_edit sc_edit_begin(sc_arena *arena, const sc_elf *elf);
/* Its contents, to change or to add to. */
sc_buffer *sc_edit_section(sc_edit *edit, uint32_t section);
/* The bytes of a section that start `before` bytes ahead of the offset; NULL if they are not all in it. */
uint8_t *sc_edit_code(sc_edit *edit, uint32_t section, uint64_t offset, size_t before, size_t size);
/* It moves when a symbol is added. */
Elf64_Sym *sc_edit_symbol(sc_edit *edit, size_t index);
/* Adds a global symbol at an offset in a section, a common byte or a need, and returns its index. */
uint32_t sc_edit_add_symbol(sc_edit *edit, const char *name, uint32_t section, uint64_t offset);

/* Changes a relocation of that section, and returns whether to keep it. */
typedef bool sc_relocation_editor(void *context, uint32_t section, Elf64_Rela *relocation);
void sc_edit_relocations(sc_edit *edit, sc_relocation_editor *editor, void *context);
/* Joins the sections that have global symbols, as a static linker does. ORC follows what each such section
 * depends on, and takes seconds over a few thousand. With `hides`, each keeps one global symbol alone. */
void sc_edit_join_sections(sc_edit *edit, bool hides);
/* Leaves out the contents of each section whose header has a size of 0, or the type SHT_NOBITS. */
sc_bytes sc_edit_finish(sc_edit *edit);

/* far_data.c: On x86-64, -fPIE code reaches a library's data by a 32-bit offset, and relies on the static
 * linker to copy the data into the program. A JIT cannot, so each such instruction moves to a thunk that uses
 * the GOT. */
void sc_reach_far_data(const sc_resolution *resolution, sc_edit *edit);

/* thread_locals.c: ORC has thread-local storage only with its runtime, which the C API cannot set up. So
 * thread-local sections become plain data, from which each thread's copy is made, and each access passes a
 * variable's index to the support object. */
void sc_tls_rewrite(sc_plan *plan, sc_edit *edit);
/* The offset of a thread-local section in the one block that holds those of all units. */
uint64_t sc_tls_place(sc_plan *plan, const sc_section *section);
