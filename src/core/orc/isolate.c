#include "core/orc/isolate.h"

#include "core/base/map.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <unistd.h>

enum { PAGE = 4096 };
/* Each item of a request is a part with one of these letters, a part with a name, and a part with bytes. */
enum { IR = 'I', OBJECT = 'O', GIVEN = 'G', WANTED = 'W' };

/* glibc has it from 2.32 on. It is false once a thread has been started. */
extern char glibc_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

static void put_item(sc_buffer *request, char kind, const char *name, sc_bytes bytes)
{
    sc_put_part(request, &kind, 1);
    sc_put_part(request, name, strlen(name));
    sc_put_part(request, bytes.data, bytes.size);
}

/* A library may lie any distance from JIT code, so what links against a far address links against all. Code
 * for Windows reaches imported names by 32 bits. The kernel maps libc near where it will map that code. */
static void link_with_placeholders(sc_jit_plan *plan, sc_buffer *errors)
{
    uintptr_t near = (uintptr_t)gnu_get_libc_version() & ~(uintptr_t)(PAGE - 1),
              far = near ^ (uintptr_t)1 << 40;
    SC_EACH (symbol, plan->given)
        symbol->address = (void *)(sc_jit_is_for_windows(plan) ? near : far);
    const char *problem = sc_jit_link(errors->arena, plan);
    sc_put(errors, problem ? problem : "");
}

void sc_serve_llvm(void *kept, sc_bytes request, sc_buffer *answer)
{
    sc_jit_plan plan = {.shared = kept};
    while (request.size) {
        uint64_t kind = sc_uint(sc_next_part(&request), 0, 1);
        const char *name = (const char *)sc_next_part(&request).data;
        sc_bytes bytes = sc_next_part(&request);
        if (kind == IR) {
            sc_jit_compile(bytes, (sc_ir_depth)*name, answer);
            return;
        }
        if (kind == OBJECT)
            SC_PUSH(answer->arena, plan.objects, {name, bytes});
        else if (kind == GIVEN)
            SC_PUSH(answer->arena, plan.given, {name, NULL});
        else
            SC_PUSH(answer->arena, plan.wanted, {name, NULL});
    }
    link_with_placeholders(&plan, answer);
}

/* The file that holds this code; where it is linked into a program, the installed library. */
static const char *own_library(void)
{
    Dl_info info;
    struct link_map *map;
    bool is_shared = dladdr1((void *)own_library, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
    return is_shared ? map->l_name : "libsymcheck.so.0";
}

static bool may_fork(const sc_isolation *isolation)
{
    return !sc_jit_is_inherited() &&
           (isolation->has_one_thread || (&glibc_single_threaded && glibc_single_threaded));
}

typedef struct sc_linker {
    sc_arena *arena;
    sc_child *child; /* may be NULL */
    unsigned answers;
    uint64_t last_linked; /* the hash of that request */
    bool expects_one;     /* so that the child's end need not be waited for */
} sc_linker;

static void start_linker(sc_linker *linker)
{
    linker->child = sc_subprocess_fork_ahead(linker->arena, sc_jit_new_shared, sc_serve_llvm);
    linker->answers = 0;
}

void sc_expect_links(sc_arena *arena, sc_isolation *isolation)
{
    if (sc_jit_version() && isolation->wanted)
        isolation->linker = sc_copy(arena, &(sc_linker){arena}, sizeof(sc_linker));
}

void sc_expect_link(sc_arena *arena, sc_isolation *isolation)
{
    sc_expect_links(arena, isolation);
    if (!isolation->linker || !may_fork(isolation))
        return;
    start_linker(isolation->linker);
    isolation->linker->expects_one = true;
}

/* No module may be blamed for what an earlier one has left behind, so only a fresh child's failure counts. */
static sc_subprocess_result ask_linker(sc_arena *arena, const sc_isolation *isolation, sc_bytes request)
{
    enum { MOST_ANSWERS = 1000 }; /* each leaves an empty JITDylib behind */
    sc_linker *linker = isolation->linker;
    for (;;) {
        if (!linker->child && may_fork(isolation))
            start_linker(linker);
        if (!linker->child)
            return (sc_subprocess_result){0};
        sc_subprocess_result result = sc_subprocess_ask(arena, linker->child, request, isolation->seconds);
        bool is_link = sc_uint(sc_next_part(&(sc_bytes){request.data, request.size}), 0, 1) != IR,
             failed = result.failure || (is_link && result.output.size), is_fresh = !linker->answers++;
        if (failed || linker->answers == MOST_ANSWERS || linker->expects_one) {
            (linker->expects_one ? sc_subprocess_release : sc_subprocess_dismiss)(linker->child);
            linker->child = NULL;
            linker->expects_one = false;
        }
        if (!failed || is_fresh || result.timed_out)
            return result;
    }
}

static sc_subprocess_result ask_llvm(const sc_isolation *isolation, const sc_buffer *request)
{
    sc_arena *arena = request->arena;
    sc_bytes bytes = {(const uint8_t *)sc_buffer_text(request), request->size};
    /* After a fork, LLVM's locks may be held by a thread that was left behind. */
    bool inherited = sc_jit_is_inherited();
    if (!sc_jit_version() || (!isolation->wanted && !inherited)) {
        sc_buffer answer = {.arena = arena};
        sc_serve_llvm(NULL, bytes, &answer);
        return (sc_subprocess_result){true, {(const uint8_t *)sc_buffer_text(&answer), answer.size}, NULL};
    }
    sc_subprocess_result result =
        isolation->linker ? ask_linker(arena, isolation, bytes) : (sc_subprocess_result){0};
    if (result.started)
        return result;
    if (may_fork(isolation))
        return sc_subprocess_fork(arena, sc_serve_llvm, bytes, isolation->seconds);
    return sc_subprocess_helper(arena, (const char *[]){"symcheck-helper", "llvm", own_library(), NULL},
                                (const char *const *)environ, bytes, isolation->seconds);
}

sc_subprocess_result sc_isolated_link(sc_arena *arena, const sc_isolation *isolation, const sc_jit_plan *plan)
{
    sc_buffer request = {.arena = arena};
    SC_EACH (symbol, plan->given)
        put_item(&request, GIVEN, symbol->name, (sc_bytes){0});
    SC_EACH (symbol, plan->wanted)
        put_item(&request, WANTED, symbol->name, (sc_bytes){0});
    /* They come last, so that the buffer does not move with a large one in it. */
    SC_EACH (object, plan->objects)
        put_item(&request, OBJECT, object->name, object->bytes);
    /* Most machines of a fleet lead to the very same link. */
    sc_linker *linker = isolation->linker && !isolation->linker->expects_one ? isolation->linker : NULL;
    uint64_t hash = linker ? sc_hash_bytes(request.data, request.size, 0) : 0;
    if (linker && linker->last_linked == hash)
        return (sc_subprocess_result){true};
    sc_subprocess_result result = ask_llvm(isolation, &request);
    if (linker && !result.failure && !result.output.size)
        linker->last_linked = hash;
    return result;
}

sc_subprocess_result sc_isolated_compile(sc_arena *arena, const sc_isolation *isolation, sc_bytes ir,
                                         sc_ir_depth depth)
{
    sc_buffer request = {.arena = arena};
    put_item(&request, IR, (char[]){(char)depth, 0}, ir);
    /* Code generation aborts on what it cannot handle, even in valid IR, so it is kept out of the host
     * wherever a process can be started. */
    sc_isolation apart = *isolation;
    apart.wanted = true;
    sc_subprocess_result result = ask_llvm(&apart, &request);
    return result.started || isolation->wanted ? result : ask_llvm(isolation, &request);
}
