#include "core/orc/loaded.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

void run_exit_handlers(void *owner) __asm__("__cxa_finalize");

/* dlsym also looks through a library's dependencies, and libc is one of those. */
static bool is_served(const symcheck_loaded *loaded, const void *address)
{
    Dl_info info;
    struct link_map *library;
    return loaded->serves_host ||
           (dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP) && SC_HOLDS(loaded->served, library));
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
