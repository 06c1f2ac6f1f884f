/* Requests to LLVM, which may crash or hang on damaged input. Each is answered in this process, in a forked
 * copy of it, or in the helper program. */
#include "core/orc/llvm/llvm.h"
#include "core/orc/plan.h"
#include "core/os/helper_protocol.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdio.h>

enum { PAGE = 4096 };
/* Each item of a request is a part with one of these letters and a name. The first two have a further part
 * with bytes. A request ends with IR or LINK. */
enum { IR = 'I', OBJECT = 'O', GIVEN = 'G', WANTED = 'W', LINK = 'L' };

/* glibc has it from 2.32 on. It is false once a thread has been started. */
extern char glibc_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));
/* The helper program opens this library for it, so no header declares it. */
__attribute__((visibility("default"))) int symcheck_private_serve(void);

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

typedef struct service {
    FILE *input;
    void *jit;
    sc_buffer answer;
} service;

/* With a NUL byte after it. */
static sc_bytes read_part(const service *job)
{
    uint64_t size = 0;
    uint8_t *data =
        fread(&size, sizeof size, 1, job->input) ? sc_alloc(job->answer.arena, size + 1, 1) : NULL;
    if (!data || fread(data, 1, size, job->input) != size)
        sc_fail(job->answer.arena, "there are no more requests");
    return (sc_bytes){data, size};
}

static void answer_request(void *context)
{
    service *job = context;
    sc_arena *arena = job->answer.arena;
    sc_jit_plan plan = {.shared = job->jit};
    const char *item;
    while (*(item = (const char *)read_part(job).data) != IR && *item != LINK)
        if (*item == OBJECT)
            SC_PUSH(arena, plan.objects, {item + 1, read_part(job)});
        else
            SC_PUSH(arena, *(*item == GIVEN ? &plan.given : &plan.wanted), {item + 1});
    if (*item == IR)
        sc_jit_compile(read_part(job), (sc_ir_depth)item[1], &job->answer);
    else
        link_with_placeholders(&plan, &job->answer);
    sc_put(&job->answer, SC_HELPER_DONE);
}

int symcheck_private_serve(void)
{
    sc_arena arena = {0};
    service job = {fdopen(SC_HELPER_INPUT, "r"), sc_jit_new_shared(), {&arena}};
    while (job.input && !sc_guard(&arena, answer_request, &job) &&
           sc_write_all(SC_HELPER_OUTPUT, job.answer.data, job.answer.size) == 0) {
        sc_arena_release(&arena);
        job.answer = (sc_buffer){&arena};
    }
    return 1;
}

/* The file that holds this code; where it is linked into a program, the installed library. */
static const char *own_library(void)
{
    Dl_info info;
    struct link_map *map;
    bool is_shared = dladdr1((void *)own_library, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
    return is_shared ? map->l_name : "libsymcheck.so.0";
}

typedef struct sc_linker {
    sc_arena *arena;  /* of its last child */
    bool expects_one; /* request, so its child need not stay */
    sc_child *child;  /* may be NULL */
    unsigned answers;
    uint64_t last_linked; /* the hash of that request */
} sc_linker;

/* After a fork, LLVM's locks may be held by a thread that was left behind. */
static void start_linker(sc_linker *linker, const sc_isolation *isolation)
{
    bool has_one_thread = isolation->has_one_thread || (&glibc_single_threaded && glibc_single_threaded);
    sc_arena_release(linker->arena);
    if (has_one_thread && !sc_jit_is_inherited())
        linker->child = sc_subprocess_fork(linker->arena, symcheck_private_serve);
    linker->answers = 0;
}

void sc_expect_links(sc_arena *arena, sc_isolation *isolation)
{
    if (isolation->wanted)
        isolation->linker = SC_CLONE(arena, sc_linker, sc_scratch(arena));
}

void sc_expect_link(sc_arena *arena, sc_isolation *isolation)
{
    if (isolation->wanted)
        start_linker(isolation->linker = SC_CLONE(arena, sc_linker, sc_scratch(arena), true), isolation);
}

/* No module may be blamed for what an earlier one has left behind, so only a fresh child's failure counts. */
static sc_subprocess_result ask(const sc_isolation *isolation, const sc_buffer *request, bool is_link)
{
    enum { MOST_ANSWERS = 1000 }; /* each leaves an empty JITDylib behind */
    sc_arena *arena = request->arena;
    sc_bytes bytes = sc_buffer_bytes(request);
    sc_linker *linker = isolation->linker ? isolation->linker : &(sc_linker){sc_scratch(arena), true};
    for (;;) {
        if (!linker->child)
            start_linker(linker, isolation);
        if (!linker->child)
            return sc_subprocess_helper(arena,
                                        (const char *[]){"symcheck-helper", "llvm", own_library(), NULL},
                                        (const char *const *)environ, bytes, isolation->seconds);
        sc_subprocess_result result = sc_subprocess_ask(arena, linker->child, bytes, isolation->seconds);
        bool failed = result.failure || (is_link && result.output.size), is_fresh = !linker->answers++;
        if (failed || linker->answers == MOST_ANSWERS || linker->expects_one) {
            sc_subprocess_dismiss(linker->child);
            linker->child = NULL;
            linker->expects_one = false;
        }
        if (!failed || is_fresh || result.timed_out)
            return result;
    }
}

static bool must_be_apart(const sc_isolation *isolation)
{
    return isolation->wanted || sc_jit_is_inherited();
}

static void put_item(sc_buffer *request, char kind, const char *name)
{
    sc_append(request, &(uint64_t){1 + strlen(name)}, sizeof(uint64_t));
    sc_append(request, &kind, 1);
    sc_put(request, name);
}

sc_subprocess_result sc_isolated_link(sc_arena *arena, const sc_isolation *isolation,
                                      const sc_resolution *resolution)
{
    sc_jit_plan plan = sc_plan_link(arena, resolution, SC_FOR_CHECK).jit;
    sc_buffer request = {arena}, errors = {arena};
    if (!must_be_apart(isolation)) {
        link_with_placeholders(&plan, &errors);
        return (sc_subprocess_result){true, sc_buffer_bytes(&errors)};
    }
    SC_EACH (symbol, plan.given)
        put_item(&request, GIVEN, symbol->name);
    SC_EACH (symbol, plan.wanted)
        put_item(&request, WANTED, symbol->name);
    /* They come last, so that the buffer does not move with a large one in it. */
    SC_EACH (object, plan.objects) {
        put_item(&request, OBJECT, object->name);
        sc_put_part(&request, object->bytes.data, object->bytes.size);
    }
    put_item(&request, LINK, "");
    /* Most machines of a fleet lead to the very same link. */
    sc_linker *linker = isolation->linker && !isolation->linker->expects_one ? isolation->linker : NULL;
    uint64_t hash = linker ? sc_hash_bytes(request.data, request.size, 0) : 0;
    if (linker && linker->last_linked == hash)
        return (sc_subprocess_result){true};
    sc_subprocess_result result = ask(isolation, &request, true);
    if (linker && !result.failure && !result.output.size)
        linker->last_linked = hash;
    return result;
}

/* Code generation aborts on what it cannot handle, even in valid IR, so it is kept out of the host wherever a
 * process can be started. */
sc_subprocess_result sc_isolated_compile(sc_arena *arena, const sc_isolation *isolation, sc_bytes ir,
                                         sc_ir_depth depth)
{
    sc_buffer request = {arena}, answer = {arena};
    put_item(&request, IR, (char[]){(char)depth, 0});
    sc_put_part(&request, ir.data, ir.size);
    sc_subprocess_result result = ask(isolation, &request, false);
    if (result.started || must_be_apart(isolation))
        return result;
    sc_jit_compile(ir, depth, &answer);
    return (sc_subprocess_result){true, sc_buffer_bytes(&answer)};
}
