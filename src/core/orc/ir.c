#include "core/orc/jit.h"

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

/* Returns what follows them. */
static sc_bytes read_signatures(sc_arena *arena, sc_bytes output, sc_signatures *signatures)
{
    const char *at = (const char *)output.data;
    while (*at == SC_COMPILED_CALL || *at == SC_COMPILED_DEFINITION) {
        sc_signature *signature = SC_NEW(arena, sc_signature);
        sc_map_set(arena, *at == SC_COMPILED_CALL ? &signatures->declared : &signatures->defined, at + 1,
                   signature);
        signature->classes = at + strlen(at) + 1;
        signature->text = signature->classes + strlen(signature->classes) + 1;
        at = signature->text + strlen(signature->text) + 1;
    }
    return sc_from(output, (size_t)(at - (const char *)output.data));
}

static const char *read_ir(const sc_compiler *compiler, sc_arena *arena, const char *name, sc_bytes ir,
                           sc_object *object)
{
    sc_subprocess_result result = sc_isolated_compile(arena, compiler->isolation, ir, compiler->depth);
    /* Code generation is the slow part, and the symbols can be judged without it. */
    bool timed_out = result.timed_out && compiler->depth == SC_IR_CODE;
    if (timed_out)
        result = sc_isolated_compile(arena, compiler->isolation, ir, SC_IR_USES);
    if (!result.started)
        return sc_format(arena, "cannot be compiled: no process could be started for LLVM (%s)",
                         result.failure);
    if (result.failure)
        return sc_format(arena, "cannot be compiled: LLVM %s%s", result.failure,
                         result.timed_out ? "; give it a longer timeout" : "");
    sc_signatures *signatures = SC_NEW(arena, sc_signatures);
    sc_bytes output = read_signatures(arena, result.output, signatures), rest = sc_from(output, 1);
    uint64_t kind = sc_uint(output, 0, 1);
    const char
        *version = sc_jit_version(),
        *advice = "; if it is from a newer LLVM than symcheck's %s, have its compiler emit an object instead";
    if (kind != SC_COMPILED_NAMES && kind != SC_COMPILED_OBJECT)
        return sc_format(arena, "cannot be compiled: %s%s",
                         sc_dup_n(arena, rest.data, sc_find(rest, 0, "\n")),
                         version ? sc_format(arena, advice, version) : "");
    *object = (sc_object){.name = name};
    const char *problem = kind == SC_COMPILED_NAMES ? read_names(arena, rest, object)
                                                    : sc_object_read(arena, name, rest, object);
    object->signatures = signatures;
    object->timed_out = timed_out;
    if (kind == SC_COMPILED_NAMES && compiler->depth == SC_IR_DECLARATIONS)
        object->unread_ir = ir;
    return problem;
}

sc_compiler sc_orc_compiler(const sc_isolation *isolation, sc_ir_depth depth)
{
    return (sc_compiler){read_ir, isolation, depth};
}
