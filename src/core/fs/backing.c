#include "core/fs/backing.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A process has some 65,000 mappings, so only large tables get one. */
enum { LARGEST_COPIED_TABLE = 128 << 10 };

typedef struct part {
    sc_arena *arena;
    const sc_backing *backing;
    int descriptor, error;
    sc_bytes bytes;
} part;

static void read_part(void *context)
{
    part *job = context;
    const sc_backing *backing = job->backing;
    struct stat status;
    if (backing->path &&
        (fstat(job->descriptor, &status) != 0 || !sc_stamp_equal(backing->stamp, sc_stamp_of(&status))))
        job->error = ESTALE;
    else
        job->error = sc_file_read_part(job->arena, job->descriptor, backing->offset, backing->size,
                                       backing->access, &job->bytes);
}

sc_bytes sc_backing_read(sc_arena *arena, const sc_backing *backing)
{
    part job = {arena, backing,
                backing->path ? open(backing->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                              : backing->descriptor};
    job.error = job.descriptor < 0 ? errno : 0;
    const char *failure = job.error ? NULL : sc_guard(arena, read_part, &job);
    if (backing->path && job.descriptor >= 0)
        close(job.descriptor);
    sc_fail_if_exhausted(arena, job.error);
    if (failure || job.error)
        sc_fail(arena, failure ? failure : sc_file_changed);
    return job.bytes;
}

typedef struct keeping {
    sc_arena *arena;
    sc_bytes whole;
    const sc_backing *backing;
    sc_contents is;
} keeping;

static void keep_table(const keeping *job, sc_bytes *table)
{
    if (!table->data)
        return;
    sc_backing range = *job->backing;
    range.offset += (uint64_t)(table->data - job->whole.data);
    range.size = table->size;
    if (table->size > LARGEST_COPIED_TABLE)
        *table = sc_backing_read(job->arena, &range);
    else
        table->data = sc_copy(job->arena, table->data, table->size);
}

static void keep_strings(sc_arena *arena, sc_strings *strings)
{
    sc_strings kept = {0};
    SC_EACH (text, *strings)
        SC_PUSH(arena, kept, sc_dup(arena, *text));
    *strings = kept;
}

static void keep_names(sc_arena *arena, sc_dso *dso)
{
    const char **names[] = {&dso->soname, &dso->rpath, &dso->runpath, &dso->interpreter};
    for (size_t i = 0; i < SC_COUNT(names); i++)
        *names[i] = sc_dup(arena, *names[i]);
    keep_strings(arena, &dso->needed);
    keep_strings(arena, &dso->auxiliary);
    keep_strings(arena, &dso->dlopen_notes);
    dso->versions.at = sc_copy(arena, dso->versions.at, dso->versions.count * sizeof *dso->versions.at);
    dso->versions.capacity = dso->versions.count;
    SC_EACH (version, dso->versions)
        *version = (sc_version){sc_dup(arena, version->name), sc_dup(arena, version->file), version->weak};
}

static void keep_contents(void *context)
{
    keeping *job = context;
    /* A DLL's tables are made anew, and none lies in the file. */
    if (sc_begins(job->whole, "MZ")) {
        job->is = sc_identify(job->arena, job->whole);
        return;
    }
    job->is.detail = sc_dup(job->arena, job->is.detail);
    if (!job->is.dso)
        return;
    sc_dso *dso = sc_copy(job->arena, job->is.dso, sizeof *dso);
    job->is.dso = dso;
    keep_names(job->arena, dso);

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
        keep_table(job, tables[i]);
}

sc_contents sc_identify_and_let_go(sc_arena *scratch, sc_arena *keep, sc_bytes bytes, sc_backing *backing)
{
    keeping job = {keep, bytes, backing,
                   sc_begins(bytes, "MZ") ? (sc_contents){0} : sc_identify(scratch, bytes)};
    sc_guard_for(scratch, keep, keep_contents, &job);
    backing->offset += job.is.bytes.data ? (uint64_t)(job.is.bytes.data - bytes.data) : 0;
    backing->size = job.is.bytes.size;
    job.is.bytes = (sc_bytes){0};
    return job.is;
}
