#include "core/resolve/module.h"

static const char *broken(sc_arena *arena, const char *problem)
{
    return problem ? sc_describe(arena, &(sc_contents){.kind = SC_DAMAGED, .detail = problem}) : NULL;
}

static const char *read_object(sc_arena *arena, sc_compiler compiler, const char *name, const sc_contents *is,
                               sc_object *object)
{
    if (is->kind == SC_LLVM_IR || is->kind == SC_BITCODE)
        return compiler.compile(&compiler, arena, name, is->bytes, object);
    if (is->kind != SC_RELOCATABLE)
        return sc_describe(arena, is);
    const char *problem = sc_object_read(arena, name, is->bytes, object);
    SC_EACH (definition, object->definitions)
        if (sc_equal(definition->name, "__gnu_lto_slim"))
            return "holds only GCC's link-time code, which no JIT reads; compile it without -flto";
    return broken(arena, problem);
}

const char *sc_member_read(sc_arena *arena, sc_compiler compiler, sc_place archive_place,
                           const sc_archive *archive, const sc_archive_member *member, sc_object *object)
{
    const char *name = sc_format(arena, "%s(%s)", archive_place.path, member->name);
    const char *path =
        archive->thin ? sc_path(arena, sc_dirname(arena, archive_place.path), member->name) : NULL;
    sc_contents is = path ? sc_contents_of(arena, sc_open(arena, archive_place.tree, path))
                          : sc_identify(arena, member->bytes);
    const char *problem = read_object(arena, compiler, name, &is, object);
    return problem ? sc_format(arena, "has a member %s that %s", member->name, problem) : NULL;
}

sc_place sc_module_place(const sc_module *module)
{
    return (sc_place){module->place.tree, module->place.path ? module->place.path : module->name};
}

static const char *read_members(sc_arena *arena, sc_compiler compiler, sc_module *module)
{
    sc_archive archive;
    const char *problem = broken(arena, sc_archive_read(arena, sc_bytes_of(arena, module->file), &archive));
    SC_EACH (member, archive.members) {
        /* Linkers pass over members that are not code, such as a Rust library's metadata. */
        if (problem || (!archive.thin && sc_identify(arena, member->bytes).kind == SC_OTHER))
            continue;
        sc_object *object = SC_NEW(arena, sc_object);
        problem = sc_member_read(arena, compiler, sc_module_place(module), &archive, member, object);
        SC_PUSH(arena, module->objects, object);
    }
    return problem;
}

const char *sc_module_read(sc_arena *arena, sc_compiler compiler, sc_module *module)
{
    const sc_contents *is = &module->file->is;
    if (is->dso)
        module->machine = is->machine;
    if (is->dso || sc_is_device_code(is->kind))
        return NULL;
    const char *problem;
    if (is->kind == SC_ARCHIVE) {
        problem = read_members(arena, compiler, module);
    } else {
        SC_PUSH(arena, module->objects, SC_NEW(arena, sc_object));
        sc_contents whole = sc_contents_of(arena, module->file);
        problem = read_object(arena, compiler, module->name, &whole, module->objects.at[0]);
    }
    SC_EACH (object, module->objects) {
        if (!problem && module->machine && module->machine != (*object)->elf.machine)
            problem = "has members for different architectures";
        module->machine = (*object)->elf.machine;
        module->names_only |= !(*object)->elf.bytes.data && !(*object)->coff.data;
    }
    return problem;
}

sc_module *sc_module_of_names(sc_arena *arena, const char *name, const char *const *needs)
{
    sc_object *object = SC_CLONE(arena, sc_object, name);
    for (; *needs; needs++)
        SC_PUSH(arena, object->needs, {.name = sc_dup(arena, *needs)});
    const sc_file *file = sc_file_of(arena, (sc_contents){SC_RELOCATABLE});
    sc_module *module = SC_CLONE(arena, sc_module, name, .file = file, .names_only = true);
    SC_PUSH(arena, module->objects, object);
    return module;
}

bool sc_module_defines(const sc_module *module, const char *name)
{
    SC_EACH (object, module->objects)
        SC_EACH (definition, (*object)->definitions)
            if (sc_equal(definition->name, name))
                return true;
    sc_name wanted = sc_name_of(name, NULL, true);
    return module->file->is.dso && sc_dso_defines(module->file->is.dso, &wanted);
}

sc_strings sc_module_exports(sc_arena *arena, const sc_module *module)
{
    sc_strings entries = {0};
    const sc_dso *dso = module->file->is.dso;
    for (int functions = 1; functions >= 0; functions--) {
        SC_EACH (object, module->objects)
            SC_EACH (definition, (*object)->definitions)
                if (definition->is_function == functions)
                    SC_PUSH(arena, entries, definition->name);
        for (size_t i = 1, count = dso ? sc_dso_symbol_count(dso) : 0; i < count; i++) {
            sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
            if (sc_symbol_is_export(symbol) && (symbol.type == STT_FUNC) == functions && *symbol.name != '#')
                SC_PUSH(arena, entries, symbol.name);
        }
    }
    return entries;
}

sc_strings sc_module_needs(sc_arena *arena, const sc_module *module)
{
    sc_strings needs = {0};
    SC_EACH (object, module->objects)
        SC_EACH (need, (*object)->needs)
            SC_PUSH(arena, needs, need->name);
    const sc_dso *dso = module->file->is.dso;
    for (size_t i = 1; dso && i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (symbol.section == SHN_UNDEF)
            SC_PUSH(arena, needs, symbol.name);
    }
    return needs;
}
