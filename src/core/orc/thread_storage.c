#include "core/orc/plan.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* The blocks of other threads that still run are not freed: only they may touch them. */
static void stop(void *resource)
{
    const sc_thread_storage *storage = resource;
    free(pthread_getspecific(storage->key));
    pthread_key_delete(storage->key);
}

int sc_thread_storage_start(sc_arena *arena, sc_thread_storage *storage)
{
    int error = pthread_key_create(&storage->key, free);
    if (!error)
        sc_defer(arena, stop, storage);
    return error;
}

/* The address of each variable comes first, and the variables follow. */
static char **new_block(const sc_thread_storage *storage)
{
    size_t alignment = SC_MAX(storage->alignment, sizeof(void *));
    size_t start = (storage->variables.count * sizeof(char *) + alignment - 1) / alignment * alignment;
    void *block;
    if (posix_memalign(&block, alignment, start + storage->size) != 0)
        return NULL;
    memset(block, 0, start + storage->size);
    char **addresses = (char **)block, *own = (char *)block + start;
    SC_EACH (image, storage->images)
        memcpy(own + image->offset, image->address, image->size);
    for (size_t i = 0; i < storage->variables.count; i++) {
        const sc_tls_variable *variable = &storage->variables.at[i];
        /* For a thread-local, dlsym gives the calling thread's copy. */
        addresses[i] =
            (variable->name ? (char *)dlsym(variable->library, variable->name) : own) + variable->offset;
    }
    if (pthread_setspecific(storage->key, block) == 0)
        return addresses;
    free(block);
    return NULL;
}

void *sc_thread_storage_address(const sc_thread_storage *storage, size_t variable)
{
    char **addresses = (char **)pthread_getspecific(storage->key);
    if (!addresses) {
        /* Reading a variable must not change errno. */
        int error = errno;
        addresses = new_block(storage);
        errno = error;
    }
    return addresses ? addresses[variable] : NULL;
}
