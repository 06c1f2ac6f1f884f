#include "orc/ir.h"

static const char *read_names(sc_arena *arena, sc_bytes names, sc_object *object)
{
    const char *triple = names.data ? (const char *)names.data : "";
    object->elf.machine = strstr(triple, "linux") ? sc_machine_named(triple) : 0;
    if (!object->elf.machine)
        return sc_format(arena, "is LLVM IR for %s, not for a Linux host", triple);
    for (size_t at = strlen(triple) + 1; at < names.size; at += strlen(triple + at) + 1) {
        const char *line = triple + at;
        if (*line == 'U' || *line == 'w')
            SC_PUSH(arena, object->needs, {.name = line + 1, .weak = *line == 'w'});
        else
            SC_PUSH(arena, object->definitions, {.name = line + 1, .strong = *line == 'T'});
    }
    return NULL;
}

static const char *read_ir(const sc_isolation *isolation, sc_arena *arena, const char *name, sc_bytes ir,
                           sc_object *object)
{

    sc_subprocess_result result = sc_isolated_compile(arena, isolation, ir);
    if (!result.started)
        return sc_format(arena, "cannot be compiled: no process could be started for LLVM (%s)",
                         result.failure);
    if (result.failure)
        return sc_format(arena, "cannot be compiled: LLVM %s", result.failure);
    sc_bytes rest = sc_from(result.output, 1);
    *object = (sc_object){.name = name};
    if (result.output.data[0] == SC_COMPILED_NAMES)
        return read_names(arena, rest, object);
    if (result.output.data[0] == SC_COMPILED_OBJECT)
        return sc_object_read(arena, name, rest, object);
    return sc_format(arena, "cannot be compiled: %s", sc_dup_n(arena, rest.data, sc_find(rest, 0, "\n")));
}

sc_compiler sc_orc_compiler(const sc_isolation *isolation)
{
    return (sc_compiler){read_ir, isolation};
}
