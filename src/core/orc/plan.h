/* From a resolution to the objects and symbols of its ORC link. */
#pragma once

#include "core/orc/far_data.h"
#include "core/orc/jit.h"
#include "core/orc/thread_storage.h"

/* The names that support.c uses. */
#define SC_HANDLE_SYMBOL "symcheck.handle"
#define SC_ATEXIT_SYMBOL "symcheck.cxa_atexit"
#define SC_STORAGE_SYMBOL "symcheck.thread_storage"
#define SC_STORAGE_ADDRESS_SYMBOL "symcheck.thread_storage_address"

/* An array of initializers or finalizers. */
typedef struct sc_hooks {
    sc_hook_kind kind;
    long priority;
    bool backwards; /* .ctors and .dtors are stored the other way round */
    size_t count;
    size_t wanted; /* its index among the plan's wanted symbols */
} sc_hooks;

typedef struct sc_plan {
    sc_jit_plan jit;             /* the given symbols have no addresses yet */
    SC_VEC(sc_binding) bindings; /* beside them */
    SC_VEC(sc_hooks) hooks;      /* in the order in which a static linker lays them out */
    sc_thread_storage *storage;
    sc_slots slots;
    size_t first_slot; /* among the wanted symbols */
    bool has_support;  /* then its handle is the last of those */
} sc_plan;

/* What LLVM is told that the unit of that index is called. */
const char *sc_plan_object_name(sc_arena *arena, size_t index);
sc_plan sc_plan_link(sc_arena *arena, const sc_resolution *resolution);
