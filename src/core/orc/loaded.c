#include "core/orc/loaded.h"

#include "core/base/limits.h"
#include "core/os/file.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>

void run_exit_handlers(void *owner) __asm__("__cxa_finalize");

/* dlsym also looks through a library's dependencies, and libc is one of those. */
static bool is_served(const symcheck_loaded *loaded, const void *address)
{
    Dl_info info;
    struct link_map *library;
    if (!loaded->serves_host && dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP))
        SC_EACH (served, loaded->served)
            if (*served == library)
                return true;
    return loaded->serves_host;
}

void *sc_loaded_lookup(const symcheck_loaded *loaded, const char *name)
{
    if (!loaded || !name)
        return NULL;
    void *address = sc_map_get(&loaded->addresses, name);
    for (size_t i = 0; !address && i < loaded->libraries.count; i++) {
        address = dlsym(loaded->libraries.at[i], name);
        address = address && is_served(loaded, address) ? address : NULL;
    }
    return address;
}

typedef struct taking {
    symcheck_loaded *loaded;
    const char *name;
    symcheck_module *member;
} taking;

static sc_bytes read_whole(sc_arena *arena, const char *path)
{
    sc_bytes bytes = {0};
    return sc_file_read(arena, path, SC_MAX_FILE_SIZE, SC_MAP_FILE, &bytes, NULL) == 0 ? bytes
                                                                                       : (sc_bytes){0};
}

static void take_member(void *context)
{
    taking *job = context;
    sc_arena *arena = &job->loaded->arena;
    SC_EACH (archive, job->loaded->archives) {
        if (!archive->contents) {
            archive->contents = SC_NEW(arena, sc_archive);
            (void)sc_archive_read(arena, read_whole(arena, archive->path), archive->contents);
        }
        const sc_archive_member *member = sc_map_get(&archive->contents->index, job->name);
        if (!member)
            continue;
        const char *key = sc_format(arena, "%s %" PRIu64, archive->path, member->offset);
        if (!sc_map_add(arena, &job->loaded->members_taken, key, member))
            return;
        sc_bytes bytes =
            archive->contents->thin
                ? read_whole(arena, sc_path(arena, sc_dirname(arena, archive->path), member->name))
                : member->bytes;
        symcheck_module module = {sc_format(arena, "%s(%s)", archive->path, member->name), bytes.data,
                                  bytes.size};
        job->member = bytes.data ? sc_copy(arena, &module, sizeof module) : NULL;
        return;
    }
}

const symcheck_module *sc_loaded_take_member(symcheck_loaded *loaded, const char *name)
{
    taking job = {loaded, name};
    return loaded && name && !sc_guard(&loaded->arena, take_member, &job) ? job.member : NULL;
}

void sc_loaded_close(symcheck_loaded *loaded)
{
    if (!loaded || --loaded->users)
        return;
    if (loaded->atexit_owner)
        run_exit_handlers(loaded->atexit_owner);
    for (size_t i = loaded->finalizers.count; i-- > 0;)
        loaded->finalizers.at[i]();
    /* A finalizer may have registered more. */
    if (loaded->atexit_owner)
        run_exit_handlers(loaded->atexit_owner);
    if (loaded->stays_mapped)
        return;
    SC_EACH (earlier, loaded->earlier)
        sc_loaded_close(*earlier);
    sc_arena_release(&loaded->arena);
    free(loaded);
}
