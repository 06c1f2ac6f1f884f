/* Work that may crash or hang, done in a subprocess under a time limit. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/text.h"

typedef struct sc_subprocess_result {
    bool started;
    sc_bytes output;     /* NUL-terminated; as far as it came */
    const char *failure; /* NULL, or for instance "was killed by SIGSEGV" */
    bool timed_out;
} sc_subprocess_result;

/* `kept` is what a copy that answers many requests got ready with; else NULL. */
typedef void sc_server(void *kept, sc_bytes request, sc_buffer *answer);

/* Has a forked copy of this process answer the request. Only for a process with one thread: the copy would
 * inherit the locks that other threads hold. */
sc_subprocess_result sc_subprocess_fork(sc_arena *arena, sc_server *serve, sc_bytes request,
                                        unsigned seconds);

/* The same in two steps, so that the copy gets ready while this process works out its requests. NULL if it
 * cannot be started. It ends with the arena, or at the first request that it fails to answer. */
typedef struct sc_child sc_child;
sc_child *sc_subprocess_fork_ahead(sc_arena *arena, void *(*get_ready)(void), sc_server *serve);
sc_subprocess_result sc_subprocess_ask(sc_arena *arena, sc_child *ahead, sc_bytes request, unsigned seconds);
void sc_subprocess_dismiss(sc_child *ahead);
/* Lets it end by itself, while this process goes on. */
void sc_subprocess_release(sc_child *ahead);
/* Has the helper program answer it. Both lists end with NULL. */
sc_subprocess_result sc_subprocess_helper(sc_arena *arena, const char *const *arguments,
                                          const char *const *environment, sc_bytes request, unsigned seconds);
/* The helper's side of that. Returns its exit status. */
int sc_subprocess_serve(sc_server *serve);

/* A request is a series of parts, each after its size. */
void sc_put_part(sc_buffer *request, const void *data, size_t size);
/* Takes the next one from `rest`; no data at the end. */
sc_bytes sc_next_part(sc_bytes *rest);
