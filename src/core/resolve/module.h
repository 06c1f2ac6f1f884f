/* What a compiler made, ready to be resolved. */
#pragma once

#include "core/format/archive.h"
#include "core/format/object.h"
#include "core/fs/tree.h"

typedef struct sc_module {
    const char *name;
    sc_place place; /* the path is NULL for a buffer */
    const sc_file *file;
    sc_machine machine;          /* 0 for device code and for bare names */
    SC_VEC(sc_object *) objects; /* one, or an archive's members */
    bool names_only;             /* its object has needs and definitions but no code to link */
    /* A JIT's output, or a file that the user has named. An installed library picks its host code and its
     * device images at run time. */
    bool stands_alone;

    const struct sc_value *cache; /* the row of a profile's "caches" that it is an entry of; may be NULL */
} sc_module;

/* Turns LLVM IR or bitcode into an object. Returns NULL, or the problem. */
typedef struct sc_compiler {
    const char *(*compile)(const struct sc_compiler *self, sc_arena *arena, const char *name, sc_bytes ir,
                           sc_object *object);
    const struct sc_isolation *isolation;
    sc_ir_depth depth;
} sc_compiler;

/* Each returns NULL, or what is wrong; the text completes "it ...". */
const char *sc_module_read(sc_arena *arena, sc_compiler compiler, sc_module *module);
const char *sc_member_read(sc_arena *arena, sc_compiler compiler, sc_place archive_place,
                           const sc_archive *archive, const sc_archive_member *member, sc_object *object);
/* A buffer has its name for a path. */
sc_place sc_module_place(const sc_module *module);
/* A module that only needs these names. */
sc_module *sc_module_of_names(sc_arena *arena, const char *name, const char *const *needs);
bool sc_module_defines(const sc_module *module, const char *name);
/* What it exports, functions first. */
sc_strings sc_module_exports(sc_arena *arena, const sc_module *module);
sc_strings sc_module_needs(sc_arena *arena, const sc_module *module);
