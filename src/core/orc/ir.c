#include "core/orc/ir.h"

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

/* Text IR has no version, but a compiler signs it in !llvm.ident. */
static const char *writer_of(sc_arena *arena, sc_bytes ir)
{
    size_t version =
        sc_holds(ir, "!llvm.ident") ? sc_find(ir, sc_find(ir, 0, "!llvm.ident"), " version ") : ir.size;
    if (version == ir.size)
        return NULL;
    size_t start = version;
    while (start && ir.data[start - 1] != '"')
        start--;
    sc_bytes number = sc_from(ir, version + strlen(" version "));
    return sc_dup_n(arena, ir.data + start,
                    (size_t)(number.data - ir.data) - start +
                        SC_MIN(sc_find(number, 0, " "), sc_find(number, 0, "\"")));
}

static const char *describe_error(sc_arena *arena, sc_bytes ir, const char *error)
{
    const char *writer = writer_of(arena, ir);
    /* The bitcode reader names both releases itself. */
    if (!sc_jit_version() || (!writer && !strstr(error, "Producer: 'LLVM")))
        return sc_format(arena, "cannot be compiled: %s", error);
    return sc_format(
        arena,
        "cannot be compiled: %s; it seems to come from a newer LLVM%s than symcheck's %s, so have its "
        "compiler emit an object instead",
        error, writer ? sc_format(arena, " (that of %s)", writer) : "", sc_jit_version());
}

static const char *read_ir(const sc_compiler *compiler, sc_arena *arena, const char *name, sc_bytes ir,
                           sc_object *object)
{
    sc_subprocess_result result = sc_isolated_compile(arena, compiler->isolation, ir, compiler->names_only);
    /* Code generation is the slow part, and the symbols can be judged without it. */
    bool timed_out = result.timed_out && !compiler->names_only;
    if (timed_out)
        result = sc_isolated_compile(arena, compiler->isolation, ir, true);
    if (!result.started)
        return sc_format(arena, "cannot be compiled: no process could be started for LLVM (%s)",
                         result.failure);
    if (result.failure)
        return sc_format(arena, "cannot be compiled: LLVM %s%s", result.failure,
                         result.timed_out ? "; give it a longer timeout" : "");
    sc_signatures *signatures = SC_NEW(arena, sc_signatures);
    sc_bytes output = read_signatures(arena, result.output, signatures), rest = sc_from(output, 1);
    uint64_t kind = sc_uint(output, 0, 1);
    if (kind != SC_COMPILED_NAMES && kind != SC_COMPILED_OBJECT)
        return describe_error(arena, ir, sc_dup_n(arena, rest.data, sc_find(rest, 0, "\n")));
    *object = (sc_object){.name = name};
    const char *problem = kind == SC_COMPILED_NAMES ? read_names(arena, rest, object)
                                                    : sc_object_read(arena, name, rest, object);
    object->signatures = signatures;
    object->timed_out = timed_out;
    return problem;
}

sc_compiler sc_orc_compiler(const sc_isolation *isolation, bool names_only)
{
    return (sc_compiler){read_ir, isolation, names_only};
}
