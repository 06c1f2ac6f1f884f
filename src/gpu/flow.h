/* Device code reduced to its control flow and its register count, to find calls made with 24 registers. */
#pragma once

#include "core/format/device_code.h"

typedef enum {
    SC_PLAIN,
    SC_JUMP,
    SC_CALL,
    SC_RETURN,
    SC_STOP,
    SC_RELEASE_TO_24,
    SC_RAISE,
    SC_SYSTEM_CALL
} sc_step_kind;

typedef struct sc_step {
    sc_step_kind kind;
    bool conditional;
    bool starts_function;
    SC_VEC(size_t) targets;
    const char *name; /* for SC_SYSTEM_CALL the callee; for SC_RELEASE_TO_24 the function that it is in */
} sc_step;
typedef SC_VEC(sc_step) sc_steps;

/* "printf" for vprintf, and malloc and free; NULL for a function that works with 24 registers. */
const char *sc_system_call_name(const char *name);
void sc_follow_releases(sc_arena *arena, sc_steps steps, sc_late_calls *found);
