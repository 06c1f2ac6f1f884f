#include "core/os/program.h"

#include "core/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT, ERRORS, STREAMS };
enum { POLL_MS = 50 };

typedef struct running {
    pid_t pid;
    int status;
    int pipes[STREAMS][2];
} running;

static void close_end(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void end_program(void *resource)
{
    running *program = resource;
    if (program->pid > 0) {
        kill(-program->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(program->pid, NULL, 0));
    }
    program->pid = 0;
    for (int stream = 0; stream < STREAMS; stream++) {
        close_end(&program->pipes[stream][0]);
        close_end(&program->pipes[stream][1]);
    }
}

static char *const *with_end(sc_arena *arena, sc_strings words)
{
    words.capacity = words.count;
    SC_PUSH(arena, words, NULL);
    return (char *const *)words.at;
}

/* In a process group of its own, which can be ended as a whole. */
static int start(running *program, char *const *words, char *const *environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return ENOMEM;
    int error = posix_spawnattr_init(&attributes);
    if (!error) {
        bool is_ready =
            posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP) == 0 &&
            posix_spawn_file_actions_adddup2(&actions, program->pipes[OUTPUT][1], STDOUT_FILENO) == 0 &&
            posix_spawn_file_actions_adddup2(&actions, program->pipes[ERRORS][1], STDERR_FILENO) == 0 &&
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0;
        error = is_ready ? posix_spawn(&program->pid, words[0], &actions, &attributes, words, environment)
                         : ENOMEM;
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

typedef struct stream {
    sc_buffer text;
    size_t heard;
} stream;

static void read_some(int *descriptor, stream *from, sc_listener listener)
{
    char chunk[4096];
    ssize_t got = read(*descriptor, chunk, sizeof chunk);
    if (got == 0 || (got < 0 && errno != EINTR))
        close_end(descriptor);
    if (from->text.size > SC_MAX_TEXT_SIZE)
        sc_fail(from->text.arena, "an installer or skopeo has printed more than 256 MiB");
    sc_append(&from->text, chunk, got > 0 ? (size_t)got : 0);
    for (const char *end; listener.hear && (end = strchr(sc_buffer_text(&from->text) + from->heard, '\n'));) {
        const char *line = from->text.data + from->heard;
        listener.hear(listener.context, sc_dup_n(from->text.arena, line, (size_t)(end - line)));
        from->heard += (size_t)(end - line) + 1;
    }
}

sc_program_result sc_run_program(sc_arena *arena, sc_strings words, sc_strings environment,
                                 sc_listener listener)
{
    running *program =
        sc_copy(arena, &(running){.status = -1, .pipes = {{-1, -1}, {-1, -1}}}, sizeof *program);
    sc_defer(arena, end_program, program);
    bool has_pipes =
        pipe2(program->pipes[OUTPUT], O_CLOEXEC) == 0 && pipe2(program->pipes[ERRORS], O_CLOEXEC) == 0;
    int error = has_pipes ? start(program, with_end(arena, words), with_end(arena, environment)) : errno;
    if (error) {
        program->pid = 0;
        end_program(program);
        sc_fail_if_exhausted(arena, error);
        return (sc_program_result){false, "",
                                   sc_format(arena, "%s: %s", words.at[0], sc_error_text(arena, error))};
    }
    stream streams[STREAMS] = {{{.arena = arena}}, {{.arena = arena}}};
    close_end(&program->pipes[OUTPUT][1]);
    close_end(&program->pipes[ERRORS][1]);
    while (program->pipes[OUTPUT][0] >= 0 || program->pipes[ERRORS][0] >= 0) {
        sc_fail_if_interrupted(arena);
        struct pollfd waiting[STREAMS] = {{program->pipes[OUTPUT][0], POLLIN},
                                          {program->pipes[ERRORS][0], POLLIN}};
        (void)poll(waiting, STREAMS, POLL_MS);
        for (int which = 0; which < STREAMS; which++)
            if (waiting[which].revents)
                read_some(&program->pipes[which][0], &streams[which], listener);
    }
    (void)TEMP_FAILURE_RETRY(waitpid(program->pid, &program->status, 0));
    program->pid = 0;
    return (sc_program_result){program->status == 0, sc_buffer_text(&streams[OUTPUT].text),
                               sc_buffer_text(&streams[ERRORS].text)};
}
