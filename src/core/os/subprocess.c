#include "core/os/subprocess.h"

#include "core/base/embedded.h"
#include "core/os/file.h"
#include "core/os/helper_protocol.h"
#include "core/os/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

SC_EMBED(helper_program, SC_BUILD_ROOT "/symcheck-helper")

enum { READ_END, WRITE_END, WAIT_END, GO_END, PROGRAM, INPUT, DESCRIPTORS };
enum { FIRST_SPARE_DESCRIPTOR = 6, REAP_MS = 2000, POLL_MS = 50 };

typedef struct sc_child {
    pid_t pid;
    int status; /* -1 where the host ignores SIGCHLD, which discards it */
    int descriptors[DESCRIPTORS];
} child;

static int64_t now_ms(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool has_ended(child *self)
{
    if (self->pid > 0 && waitpid(self->pid, &self->status, WNOHANG) != 0)
        self->pid = 0;
    return self->pid <= 0;
}

/* A process stuck inside a kernel driver ignores even SIGKILL, so the wait has a bound. */
static bool ends_within(child *self, int64_t milliseconds)
{
    int64_t deadline = now_ms() + milliseconds;
    for (long pause_ns = 20000; !has_ended(self) && now_ms() < deadline; pause_ns += pause_ns / 16)
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
    return self->pid <= 0;
}

static void close_descriptor(child *self, int which)
{
    if (self->descriptors[which] >= 0)
        close(self->descriptors[which]);
    self->descriptors[which] = -1;
}

static void finish(void *resource)
{
    child *self = resource;
    if (!has_ended(self)) {
        kill(self->pid, SIGKILL);
        ends_within(self, REAP_MS);
    }
    self->pid = 0;
    for (int which = 0; which < DESCRIPTORS; which++)
        close_descriptor(self, which);
}

/* Moves a descriptor above those that a child gives a fixed meaning. */
static int make_spare(int descriptor)
{
    if (descriptor < 0 || descriptor >= FIRST_SPARE_DESCRIPTOR)
        return descriptor;
    int spare = fcntl(descriptor, F_DUPFD_CLOEXEC, FIRST_SPARE_DESCRIPTOR);
    int error = errno == EINVAL ? EMFILE : errno;
    close(descriptor);
    errno = error;
    return spare;
}

static child *prepare(sc_arena *arena)
{
    child *self = SC_CLONE(arena, child, .status = -1, .descriptors = {-1, -1, -1, -1, -1, -1});
    sc_defer(arena, finish, self);
    if (pipe2(self->descriptors, O_CLOEXEC) != 0)
        sc_fail_if_exhausted(arena, errno);
    self->descriptors[WRITE_END] = make_spare(self->descriptors[WRITE_END]);
    return self;
}

static sc_subprocess_result not_started(sc_arena *arena, child *self, const char *step, int error)
{
    finish(self);
    sc_fail_if_exhausted(arena, error);
    return (sc_subprocess_result){.output = {(const uint8_t *)"", 0},
                                  .failure = sc_format(arena, "%s: %s", step, sc_error_text(arena, error))};
}

static const char *describe_end(sc_arena *arena, int status)
{
    static const char *const signals[] = {
        [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
        [SIGFPE] = "SIGFPE", [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV"};
    if (status == -1)
        return "ended without an answer";
    if (!WIFSIGNALED(status))
        return sc_format(arena, "exited with status %d", WEXITSTATUS(status));
    size_t number = (size_t)WTERMSIG(status);
    if (number < SC_COUNT(signals) && signals[number])
        return sc_format(arena, "was killed by %s", signals[number]);
    return sc_format(arena, "was killed by signal %zu", number);
}

static sc_subprocess_result collect(sc_arena *arena, child *self, unsigned seconds)
{
    close_descriptor(self, WRITE_END);
    const size_t mark = strlen(SC_HELPER_DONE);
    sc_buffer output = {.arena = arena};
    int64_t deadline = now_ms() + (int64_t)seconds * 1000;
    bool done = false, over = false;
    while (!done && !over && now_ms() < deadline) {
        sc_fail_if_interrupted(arena);
        /* Another thread's child may have inherited the pipe, so its end cannot be waited for. */
        bool ended = has_ended(self);
        struct pollfd readable = {.fd = self->descriptors[READ_END], .events = POLLIN};
        if (poll(&readable, 1, ended ? 0 : POLL_MS) <= 0) {
            over = ended;
            continue;
        }
        char chunk[4096];
        ssize_t got = read(readable.fd, chunk, sizeof chunk);
        over = got == 0;
        sc_append(&output, chunk, got > 0 ? (size_t)got : 0);
        done = output.size >= mark && sc_equal(output.data + output.size - mark, SC_HELPER_DONE);
    }
    sc_subprocess_result result = {.started = true};
    if (done)
        output.data[output.size -= mark] = '\0';
    else if (over && ends_within(self, REAP_MS) && self->status == W_EXITCODE(SC_HELPER_NO_LIBRARY, 0))
        result = (sc_subprocess_result){.failure = "the helper cannot open libsymcheck.so"};
    else if (over && self->pid <= 0)
        result.failure = describe_end(arena, self->status);
    else
        result.failure = sc_format(arena, "gave no answer in %s", sc_counted(arena, seconds, "second"));
    result.timed_out = !done && !over;
    /* A child that has answered is reaped with the arena, so that the caller need not wait for its end. */
    if (!done)
        finish(self);
    result.output = (sc_bytes){(const uint8_t *)sc_buffer_text(&output), output.size};
    return result;
}

typedef struct service {
    sc_server *serve;
    void *kept;
    sc_bytes request; /* without data, it is read from the helper's input */
    sc_buffer answer;
} service;

static void run_service(void *context)
{
    service *job = context;
    size_t size = job->request.data ? 0 : (size_t)lseek(SC_HELPER_INPUT, 0, SEEK_END);
    if (size && sc_file_read_part(job->answer.arena, SC_HELPER_INPUT, 0, size, SC_MAP_FILE, &job->request))
        sc_fail(job->answer.arena, sc_out_of_memory);
    job->serve(job->kept, job->request, &job->answer);
    sc_put(&job->answer, SC_HELPER_DONE);
}

/* Where the process ends after this, nothing need be released. */
static int answer_on(int descriptor, service job)
{
    sc_arena arena = {0};
    job.answer.arena = &arena;
    int failed =
        sc_guard(&arena, run_service, &job) || sc_write_all(descriptor, job.answer.data, job.answer.size);
    if (job.kept && !failed)
        sc_arena_release(&arena);
    return failed;
}

int sc_subprocess_serve(sc_server *serve)
{
    return answer_on(SC_HELPER_OUTPUT, (service){serve});
}

/* With small pages, LLVM spends a third of its time on page faults. */
static void grow_heap_in_huge_pages(void)
{
    enum { ROOM = 256 << 20, PAGE = 65536 };
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    char *room = malloc(ROOM);
    if (room)
        madvise(room + -(uintptr_t)room % PAGE, ROOM - PAGE, MADV_HUGEPAGE);
    free(room);
}

/* The host's crash handlers, core files and terminal are not for this process. */
static void leave_host(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    for (size_t i = 0; i < SC_COUNT(fatal); i++)
        (void)signal(fatal[i], SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    grow_heap_in_huge_pages();
}

sc_subprocess_result sc_subprocess_fork(sc_arena *arena, sc_server *serve, sc_bytes request, unsigned seconds)
{
    child *self = prepare(arena);
    self->pid = self->descriptors[WRITE_END] < 0 ? -1 : fork();
    if (self->pid < 0)
        return not_started(arena, self, "fork", errno);
    if (self->pid == 0) {
        leave_host();
        _exit(answer_on(self->descriptors[WRITE_END], (service){serve, NULL, request}));
    }
    return collect(arena, self, seconds);
}

sc_child *sc_subprocess_fork_ahead(sc_arena *arena, void *(*get_ready)(void), sc_server *serve)
{
    child *self = prepare(arena);
    int *descriptors = self->descriptors;
    descriptors[INPUT] = make_spare(memfd_create("symcheck-request", MFD_CLOEXEC));
    bool has_all = descriptors[WRITE_END] >= 0 && descriptors[INPUT] >= 0 &&
                   pipe2(&descriptors[WAIT_END], O_CLOEXEC) == 0;
    self->pid = has_all ? fork() : -1;
    if (self->pid < 0) {
        finish(self);
        return NULL;
    }
    if (self->pid > 0) {
        sc_move_to_another_core(self->pid);
        return self;
    }
    close_descriptor(self, GO_END);
    descriptors[WAIT_END] = make_spare(descriptors[WAIT_END]);
    leave_host();
    service job = {serve, get_ready()};
    bool failed = dup2(descriptors[INPUT], SC_HELPER_INPUT) < 0;
    /* A byte says that a request has been written. The pipe ends with the parent. */
    for (char go; !failed && TEMP_FAILURE_RETRY(read(descriptors[WAIT_END], &go, 1)) == 1;)
        failed = answer_on(descriptors[WRITE_END], job);
    _exit(failed);
}

sc_subprocess_result sc_subprocess_ask(sc_arena *arena, sc_child *ahead, sc_bytes request, unsigned seconds)
{
    int input = ahead->descriptors[INPUT];
    /* The child may still have the last request mapped, and reads no more of it. */
    int error = lseek(input, 0, SEEK_SET) != 0 || ftruncate(input, (off_t)request.size) != 0 ? errno : 0;
    error = error ? error : sc_write_all(input, request.data, request.size);
    /* This process holds the other end too, so a child that has died raises no SIGPIPE. */
    error = error ? error : sc_write_all(ahead->descriptors[GO_END], "", 1);
    return error ? not_started(arena, ahead, "write", error) : collect(arena, ahead, seconds);
}

void sc_subprocess_dismiss(sc_child *ahead)
{
    finish(ahead);
}

void sc_subprocess_release(sc_child *ahead)
{
    close_descriptor(ahead, GO_END);
}

static int hold_in_memory(child *self, int which, sc_bytes bytes)
{
    self->descriptors[which] = make_spare(memfd_create("symcheck-helper", MFD_CLOEXEC));
    return self->descriptors[which] < 0 ? errno
                                        : sc_write_all(self->descriptors[which], bytes.data, bytes.size);
}

static int start(child *self, const char *path, const char *const *arguments, const char *const *environment)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, self->descriptors[INPUT], SC_HELPER_INPUT);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, self->descriptors[WRITE_END], SC_HELPER_OUTPUT);
    for (int standard = 0; standard <= STDERR_FILENO && !error; standard++)
        error = posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);

    if (!error)
        error = posix_spawn(&self->pid, path, &actions, NULL, (char *const *)arguments,
                            (char *const *)environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The program runs from memory, so that the command stays one file and nothing is written to disk. */
sc_subprocess_result sc_subprocess_helper(sc_arena *arena, const char *const *arguments,
                                          const char *const *environment, sc_bytes request, unsigned seconds)
{
    child *self = prepare(arena);
    if (self->descriptors[WRITE_END] < 0)
        return not_started(arena, self, "pipe", errno);
    int error = hold_in_memory(self, PROGRAM, helper_program());
    if (!error)
        error = hold_in_memory(self, INPUT, request);
    if (error)
        return not_started(arena, self, "memfd_create", error);
    error =
        start(self, sc_format(arena, "/proc/self/fd/%d", self->descriptors[PROGRAM]), arguments, environment);
    return error ? not_started(arena, self, "exec through /proc/self/fd", error)
                 : collect(arena, self, seconds);
}
