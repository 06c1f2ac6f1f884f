/* Child processes: the helper, forked copies of this process, and the user's own tools. */
#include "core/os/subprocess.h"

#include "core/base/embedded.h"
#include "core/base/limits.h"
#include "core/os/file.h"
#include "core/os/helper_protocol.h"
#include "core/os/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

SC_EMBED(helper_program, SC_BUILD_ROOT "/symcheck-helper")

enum { OUTPUT, ERRORS, STREAMS };
enum { FIXED_DESCRIPTORS = SC_HELPER_OUTPUT + 1, REAP_MS = 2000, POLL_MS = 50 };

struct sc_child {
    pid_t pid;
    int status;       /* -1 where the host ignores SIGCHLD, which discards it */
    bool leads_group; /* which is ended as a whole */
    struct pollfd streams[STREAMS];
};

static int64_t now_ms(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool has_ended(sc_child *child)
{
    if (child->pid > 0 && waitpid(child->pid, &child->status, WNOHANG) != 0)
        child->pid = 0;
    return child->pid <= 0;
}

/* A process stuck inside a kernel driver ignores even SIGKILL, so the wait has a bound. */
static bool ends_within(sc_child *child, int64_t milliseconds)
{
    int64_t deadline = now_ms() + milliseconds;
    for (long pause_ns = 20000; !has_ended(child) && now_ms() < deadline; pause_ns += pause_ns / 16)
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
    return child->pid <= 0;
}

static void close_stream(struct pollfd *stream)
{
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = -1;
}

void sc_subprocess_dismiss(sc_child *child)
{
    if (child->pid > 0 && (child->leads_group || !has_ended(child)))
        kill(child->leads_group ? -child->pid : child->pid, SIGKILL);
    SC_EACH (stream, SC_ALL(child->streams))
        close_stream(stream);
}

static void finish(void *resource)
{
    sc_child *child = resource;
    sc_subprocess_dismiss(child);
    ends_within(child, REAP_MS);
    child->pid = 0;
}

static sc_child *new_child(sc_arena *arena)
{
    sc_child *child = SC_CLONE(arena, sc_child, .status = -1, .streams = {{-1, POLLIN}, {-1, POLLIN}});
    sc_defer(arena, finish, child);
    return child;
}

/* Adds what comes in that time to the text of its stream, and returns whether anything came. */
static bool read_some(sc_child *child, sc_buffer texts[STREAMS], int milliseconds)
{
    sc_fail_if_interrupted(texts->arena);
    if (poll(child->streams, STREAMS, milliseconds) <= 0)
        return false;
    for (int which = 0; which < STREAMS; which++) {
        struct pollfd *stream = &child->streams[which];
        char chunk[4096];
        bool is_ready = stream->revents & ~POLLOUT;
        ssize_t got = is_ready ? TEMP_FAILURE_RETRY(read(stream->fd, chunk, sizeof chunk)) : 0;
        if (is_ready && got <= 0)
            close_stream(stream);
        sc_append(&texts[which], chunk, got > 0 ? (size_t)got : 0);
    }
    return true;
}

/* A copy above the descriptors that a child gives a fixed meaning. Both are closed with the arena. */
static int spare(sc_arena *scratch, int descriptor)
{
    if (sc_defer_close(scratch, descriptor) < 0 || descriptor >= FIXED_DESCRIPTORS)
        return descriptor;
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, FIXED_DESCRIPTORS);
    errno = errno == EINVAL ? EMFILE : errno;
    return sc_defer_close(scratch, copy);
}

/* Returns the child's end of it. */
static int open_stream(sc_arena *scratch, struct pollfd *stream)
{
    int ends[2] = {-1, -1};
    stream->fd = pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1;
    return spare(scratch, ends[1]);
}

/* `given` has each fixed descriptor of the child, or 0 for /dev/null. Returns 0 or an errno value. */
static int spawn(sc_child *child, const char *path, const char *const *words, const char *const *environment,
                 const int given[FIXED_DESCRIPTORS])
{
    /* In glibc, only the addition of an action can fail. */
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, child->leads_group ? POSIX_SPAWN_SETPGROUP : 0);
    int error = 0;
    for (int own = 0; own < FIXED_DESCRIPTORS && !error; own++)
        if (given[own])
            error = posix_spawn_file_actions_adddup2(&actions, given[own], own);
        else if (own <= STDERR_FILENO)
            error = posix_spawn_file_actions_addopen(&actions, own, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn(&child->pid, path, &actions, &attributes, (char **)words, (char **)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static const char *start_problem(sc_arena *arena, sc_child *child, const char *step, int error)
{
    finish(child);
    sc_fail_if_exhausted(arena, error);
    return sc_format(arena, "%s: %s", step, sc_error_text(arena, error));
}

static const char *const *with_end(sc_arena *arena, sc_strings words)
{
    words.capacity = words.count;
    SC_PUSH(arena, words, NULL);
    return words.at;
}

sc_program_result sc_run_program(sc_arena *arena, sc_strings words, sc_strings environment,
                                 sc_listener listener)
{
    sc_child *child = new_child(arena);
    child->leads_group = true;
    sc_arena *scratch = sc_scratch(arena);
    int given[FIXED_DESCRIPTORS] = {[STDOUT_FILENO] = open_stream(scratch, &child->streams[OUTPUT]),
                                    [STDERR_FILENO] = open_stream(scratch, &child->streams[ERRORS])};
    int error = spawn(child, words.at[0], with_end(scratch, words), with_end(scratch, environment), given);
    sc_arena_release(scratch);
    if (error)
        return (sc_program_result){false, "", start_problem(arena, child, words.at[0], error)};
    sc_buffer texts[STREAMS] = {{arena}, {arena}};
    size_t heard[STREAMS] = {0};
    while (child->streams[OUTPUT].fd >= 0 || child->streams[ERRORS].fd >= 0) {
        read_some(child, texts, POLL_MS);
        if (SC_MAX(texts[OUTPUT].size, texts[ERRORS].size) > SC_MAX_TEXT_SIZE)
            sc_fail(arena, "an installer or skopeo has printed more than 256 MiB");
        for (int which = 0; listener.hear && which < STREAMS; which++)
            for (const char *text = sc_buffer_text(&texts[which]), *end;
                 (end = strchr(text + heard[which], '\n'));) {
                listener.hear(listener.context, sc_between(arena, text + heard[which], end));
                heard[which] = (size_t)(end - text) + 1;
            }
    }
    (void)TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, 0));
    child->pid = 0;
    return (sc_program_result){child->status == 0, sc_buffer_text(&texts[OUTPUT]),
                               sc_buffer_text(&texts[ERRORS])};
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

sc_subprocess_result sc_subprocess_ask(sc_arena *arena, sc_child *child, sc_bytes request, unsigned seconds)
{
    const size_t mark = strlen(SC_HELPER_DONE);
    sc_buffer texts[STREAMS] = {{arena}, {arena}}, *output = &texts[OUTPUT];
    bool over = false;
    for (int64_t deadline = now_ms() + (int64_t)seconds * 1000; !over && now_ms() < deadline;) {
        /* A child that is stuck takes nothing, and one that has died raises no SIGPIPE. */
        ssize_t sent = request.size ? send(child->streams[OUTPUT].fd, request.data, request.size,
                                           MSG_NOSIGNAL | MSG_DONTWAIT)
                                    : 0;
        request = sc_from(request, (size_t)SC_MAX(sent, 0));
        child->streams[OUTPUT].events = request.size ? POLLIN | POLLOUT : POLLIN;
        /* Another thread's child may have inherited the pipe, so its end cannot be waited for. */
        bool ended = has_ended(child);
        over = read_some(child, texts, ended ? 0 : POLL_MS) ? child->streams[OUTPUT].fd < 0 : ended;
        /* A child that has answered is reaped with the arena, so that the caller need not wait for its end.
         */
        if (output->size >= mark && sc_equal(output->data + output->size - mark, SC_HELPER_DONE)) {
            output->data[output->size -= mark] = '\0';
            return (sc_subprocess_result){true, sc_buffer_bytes(output)};
        }
    }
    sc_subprocess_result result = {true, sc_buffer_bytes(output), .timed_out = !over};
    if (!over || !ends_within(child, REAP_MS))
        result.failure = sc_format(arena, "gave no answer in %s", sc_counted(arena, seconds, "second"));
    else if (child->status == W_EXITCODE(SC_HELPER_NO_LIBRARY, 0))
        result = (sc_subprocess_result){.failure = "the helper cannot open libsymcheck.so"};
    else
        result.failure = describe_end(arena, child->status);
    finish(child);
    return result;
}

/* -1 sets errno. */
static int file_in_memory(sc_arena *scratch, sc_bytes bytes)
{
    int file = spare(scratch, memfd_create("symcheck-helper", MFD_CLOEXEC));
    return file < 0 || sc_write_all(file, bytes.data, bytes.size) || lseek(file, 0, SEEK_SET) ? -1 : file;
}

/* The program runs from memory, so that the command stays one file and nothing is written to disk. */
sc_subprocess_result sc_subprocess_helper(sc_arena *arena, const char *const *arguments,
                                          const char *const *environment, sc_bytes request, unsigned seconds)
{
    sc_child *child = new_child(arena);
    sc_arena *scratch = sc_scratch(arena);
    int given[FIXED_DESCRIPTORS] = {[SC_HELPER_OUTPUT] = open_stream(scratch, &child->streams[OUTPUT])};
    int program = file_in_memory(scratch, helper_program());
    int input = given[SC_HELPER_INPUT] = program < 0 ? -1 : file_in_memory(scratch, request);
    int error = input < 0 ? errno
                          : spawn(child, sc_format(scratch, "/proc/self/fd/%d", program), arguments,
                                  environment, given);
    sc_arena_release(scratch);
    const char *step = input < 0 ? "memfd_create" : "exec through /proc/self/fd";
    return error ? (sc_subprocess_result){.failure = start_problem(arena, child, step, error)}
                 : sc_subprocess_ask(arena, child, (sc_bytes){0}, seconds);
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
    SC_EACH (number, SC_ALL(fatal))
        (void)signal(*number, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    grow_heap_in_huge_pages();
}

sc_child *sc_subprocess_fork(sc_arena *arena, int (*serve)(void))
{
    sc_child *child = new_child(arena);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    child->streams[OUTPUT].fd = ends[0];
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        bool is_connected = dup2(ends[1], SC_HELPER_INPUT) >= 0 && dup2(ends[1], SC_HELPER_OUTPUT) >= 0;
        leave_host();
        _exit(is_connected ? serve() : 1);
    }
    close(ends[1]);
    if (child->pid > 0)
        sc_move_to_another_core(child->pid);
    return child->pid > 0 ? child : NULL;
}
