/* What a relocatable object needs and offers. */
#pragma once

#include "core/base/map.h"
#include "core/format/elf.h"

/* signature.c: The arguments of a function, as far as they decide how it is called. These are the classes of
 * the System V ABI. A small struct is one of them for each register that it takes. */
enum {
    SC_INTEGER_CLASS = 'i', /* of any width, and pointers */
    SC_FLOAT_CLASS = 'f',
    SC_DOUBLE_CLASS = 'd',
    SC_FLOATS_CLASS = 's', /* a part of a struct, which compilers write as either of those two */
    SC_LONG_DOUBLE_CLASS = 'x',
    SC_MEMORY_CLASS = 'm',
    /* Each of these two ends the list. */
    SC_VARIADIC = '.',
    SC_UNKNOWN_CLASS = '?',
};

typedef struct sc_signature {
    const char *classes;
    const char *text; /* "int f(int, double)" */
    uint64_t address; /* of a definition in a shared object; 0 if it is not known */
} sc_signature;

/* By the function's symbol. */
typedef struct sc_signatures {
    sc_map declared, defined;
} sc_signatures;

/* False wherever one of them leaves it open. */
bool sc_signatures_differ(const sc_signature *one, const sc_signature *other);

typedef struct sc_object_need {
    const char *name;
    uint32_t index;
    bool weak;
} sc_object_need;

typedef struct sc_definition {
    const char *name;
    bool strong; /* a second strong definition is an error; weak, common and COMDAT ones merge */
    bool is_function, is_thread_local;
    uint32_t index; /* among the symbols */
} sc_definition;

/* How far LLVM IR is read: to its code, to the names that it uses, or to those that it declares. Each step is
 * ten times as fast as the one before. */
typedef enum { SC_IR_CODE, SC_IR_USES, SC_IR_DECLARATIONS } sc_ir_depth;

typedef struct sc_object {
    const char *name;
    sc_elf elf;
    SC_VEC(sc_object_need) needs;
    SC_VEC(sc_definition) definitions;
    bool has_thread_locals, defines_ifunc;
    bool has_compact_relocations;    /* CREL, which clang writes with -Wa,--crel */
    sc_bytes coff;                   /* of an object for Windows, whose `elf` has only sections */
    const sc_signatures *signatures; /* of the IR that it was compiled from; else NULL */
    bool timed_out;                  /* so it has the names of that IR, and no code */
    sc_bytes unread_ir;              /* whose declarations are its needs, though it may not use them all */
} sc_object;

/* Returns NULL, or what is wrong with the file. */
const char *sc_object_read(sc_arena *arena, const char *name, sc_bytes bytes, sc_object *object);

/* Data in a second section called .text, as CuTe DSL wrote up to 4.4. ld takes it, and JITLink does not. */
bool sc_is_writable_text(const sc_section *section);

/* Whether __start_NAME and __stop_NAME may stand for its ends, so that it is used without being named. */
bool sc_has_bounds(const sc_section *section);

typedef enum { SC_NOT_A_HOOK, SC_INITIALIZERS, SC_FINALIZERS } sc_hook_kind;
sc_hook_kind sc_section_hook_kind(const sc_section *section);

enum {
    SC_REFERENCED = 1,
    SC_NEAR_REFERENCE = 2,
    SC_THREAD_LOCAL_REFERENCE = 4,
    SC_STATIC_TLS_REFERENCE = 8,
    SC_CALLED = 16
};
/* For each symbol, how the sections that a JIT keeps refer to it. `lost` has the names of its definitions
 * that another object's displace. NULL if its relocations cannot be read. */
const uint8_t *sc_object_references(sc_arena *arena, const sc_object *object, const sc_map *lost);
