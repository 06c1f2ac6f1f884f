#include "core/os/parallel.h"

#include <sched.h>
#include <sys/resource.h>

enum { MOST_WORKERS = 64 };

typedef struct queue {
    void (*job)(sc_arena *, void *, size_t);
    void *context;
    size_t count;
    atomic_size_t next;
    cpu_set_t cores;
} queue;

typedef struct worker {
    sc_arena *arena;
    queue *jobs;
    pthread_t thread;
    const char *failure;
} worker;

static void take_jobs(void *context)
{
    worker *self = context;
    for (size_t index; (index = atomic_fetch_add(&self->jobs->next, 1)) < self->jobs->count;) {
        sc_fail_if_interrupted(self->arena);
        self->jobs->job(self->arena, self->jobs->context, index);
    }
}

static void *run_worker(void *context)
{
    worker *self = context;
    self->failure = sc_guard(self->arena, take_jobs, self);
    if (self->failure)
        atomic_store(&self->jobs->next, self->jobs->count);
    return NULL;
}

static void *run_helper(void *context)
{
    const cpu_set_t *cores = &((worker *)context)->jobs->cores;
    (void)sched_setaffinity(0, sizeof *cores, cores);
    return run_worker(context);
}

/* New work starts on this core, and the scheduler would take longer to move it than it lasts. */
static cpu_set_t without_this_core(cpu_set_t cores)
{
    int here = sched_getcpu();
    if (here >= 0)
        CPU_CLR((size_t)here, &cores);
    return cores;
}

void sc_move_to_another_core(pid_t child)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return;
    cpu_set_t others = without_this_core(cores);
    (void)sched_setaffinity(child, sizeof others, &others);
    (void)sched_setaffinity(child, sizeof cores, &cores);
}

/* On the other cores. False if no thread can be had. */
static bool start_helper(worker *helper)
{
    cpu_set_t others = without_this_core(helper->jobs->cores);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    (void)pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    bool started = pthread_create(&helper->thread, &attributes, run_helper, helper) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

/* Under `ulimit -v`, each thread's stack, its heap and the file that it has mapped all count. */
static size_t workers_with_room(void)
{
    const rlim_t room_for_one = (rlim_t)512 << 20;
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? SC_MIN(limit.rlim_cur / room_for_one + 1, MOST_WORKERS)
                                             : MOST_WORKERS;
}

void sc_parallel(sc_arena *arena, size_t count, void (*job)(sc_arena *, void *, size_t), void *context)
{
    if (!count)
        return;
    queue jobs = {.job = job, .context = context, .count = count};
    size_t wanted =
        sched_getaffinity(0, sizeof jobs.cores, &jobs.cores) == 0 ? (size_t)CPU_COUNT(&jobs.cores) : 1;
    wanted = SC_MIN(wanted, count);
    wanted = wanted > 1 ? SC_MIN(wanted, workers_with_room()) : 1;
    worker *workers = sc_alloc(arena, wanted, sizeof *workers);
    for (size_t i = 0; i < wanted; i++)
        workers[i] = (worker){sc_scratch(arena), &jobs};
    /* The caller is the first worker, so the jobs get done even if no thread starts. */
    size_t started = 1;
    while (started < wanted && start_helper(&workers[started]))
        started++;
    run_worker(&workers[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < started; i++)
        if (workers[i].failure)
            sc_fail(arena, workers[i].failure);
}
