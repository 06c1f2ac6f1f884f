#include "core/fs/tree.h"

/* A process has some 65,000 mappings, so only large tables get one. */
enum { LARGEST_COPIED_TABLE = 128 << 10 };

sc_bytes sc_backing_read(sc_arena *arena, const sc_backing *backing)
{
    sc_arena *scratch = sc_scratch(arena);
    int descriptor = backing->path ? sc_open_to_read(scratch, backing->path) : backing->descriptor;
    sc_bytes bytes;
    if ((backing->path && !sc_has_stamp(descriptor, backing->stamp)) ||
        sc_file_read_part(arena, descriptor, backing->offset, backing->size, backing->access, &bytes) != 0)
        sc_fail(scratch, sc_file_changed);
    sc_arena_release(scratch);
    return bytes;
}

static void keep_table(sc_arena *arena, sc_bytes whole, sc_backing range, sc_bytes *table)
{
    if (!table->data)
        return;
    range.offset += (uint64_t)(table->data - whole.data);
    range.size = table->size;
    if (table->size > LARGEST_COPIED_TABLE)
        *table = sc_backing_read(arena, &range);
    else
        table->data = sc_copy(arena, table->data, table->size);
}

static void keep_names(sc_arena *arena, sc_dso *dso)
{
    const char **names[] = {&dso->soname, &dso->rpath, &dso->runpath, &dso->interpreter};
    SC_EACH (name, SC_ALL(names))
        **name = sc_dup(arena, **name);
    dso->needed = sc_dup_all(arena, dso->needed);
    dso->auxiliary = sc_dup_all(arena, dso->auxiliary);
    dso->dlopen_notes = sc_dup_all(arena, dso->dlopen_notes);
    dso->versions.at = sc_copy(arena, dso->versions.at, dso->versions.count * sizeof *dso->versions.at);
    dso->versions.capacity = dso->versions.count;
    SC_EACH (version, dso->versions)
        *version = (sc_version){sc_dup(arena, version->name), sc_dup(arena, version->file), version->weak};
}

static sc_dso *keep_dso(sc_arena *arena, sc_bytes whole, const sc_backing *backing, const sc_dso *read)
{
    sc_dso *dso = sc_copy(arena, read, sizeof *dso);
    keep_names(arena, dso);
    /* The dynamic section does not say where these three end, so they were taken as far as is mapped. */
    size_t count = sc_dso_symbol_count(dso),
           entry_size = dso->symbols.is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    dso->symbols.entries.size = SC_MIN(dso->symbols.entries.size, count * entry_size);
    dso->version_indices.size = SC_MIN(dso->version_indices.size, count * sizeof(Elf64_Versym));
    dso->gnu_hash.chains.size = SC_MIN(dso->gnu_hash.chains.size, count * sizeof(Elf64_Word));
    sc_bytes *tables[] = {&dso->symbols.entries,     &dso->symbols.strings,         &dso->version_indices,
                          &dso->relocations.entries, &dso->plt_relocations.entries, &dso->gnu_hash.bloom,
                          &dso->gnu_hash.buckets,    &dso->gnu_hash.chains,         &dso->sysv_hash.buckets,
                          &dso->sysv_hash.chains};
    for (size_t i = 0; i < SC_COUNT(tables); i++)
        keep_table(arena, whole, *backing, tables[i]);
    return dso;
}

sc_contents sc_identify_and_let_go(sc_arena *scratch, sc_arena *keep, sc_bytes bytes, sc_backing *backing)
{
    /* A DLL's tables are made anew, and none lies in the file. */
    bool is_dll = sc_begins(bytes, "MZ");
    sc_contents is = sc_identify(is_dll ? keep : scratch, bytes);
    is.detail = sc_dup(keep, is.detail);
    if (is.dso && !is_dll)
        is.dso = keep_dso(keep, bytes, backing, is.dso);
    backing->offset += is.bytes.data ? (uint64_t)(is.bytes.data - bytes.data) : 0;
    backing->size = is.bytes.size;
    is.bytes = (sc_bytes){0};
    return is;
}
