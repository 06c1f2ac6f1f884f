#include "cli/supervise.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BETWEEN_SIGNALS_MS = 30,
    WAIT_FOR_WITNESS_MS = 1000,
    LOOK_AT_GROUP_NS = 50000000,
    EXIT_BY_SIGNAL = 128
};

/* Nothing can pass SIGKILL on, so the kernel does. */
static void die_with(pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
}

/* Those that the job has inherited: a pipe's reader must see its end when the job closes it. */
static void close_all_but(int kept, int other)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && descriptor != kept && descriptor != other &&
            descriptor != dirfd(listing) && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC))
            close(descriptor);
    }
    if (listing)
        closedir(listing);
}

/* A terminal, torchrun and Slurm signal the job and us alike, and `kill` or Docker only us. Nothing in a
 * signal tells which, and the job must get it once. So a third process reports each signal that it gets too.
 */
typedef struct witness {
    pid_t id;
    int reports;
    sigset_t seen;
} witness;

static witness start_witness(const sigset_t *watched)
{
    int ends[2];
    pid_t parent = getpid();
    witness other = {pipe(ends) == 0 ? fork() : -1};
    other.reports = other.id > 0 ? ends[0] : -1;
    sigemptyset(&other.seen);
    if (other.id)
        return other;
    die_with(parent);
    /* `pkill symcheck` is not meant for it. */
    (void)prctl(PR_SET_NAME, "signal-witness");
    close_all_but(ends[1], ends[1]);
    for (;;) {
        siginfo_t sent;
        int number = sigwaitinfo(watched, &sent);
        /* Our own signal is a question, and its answer is 0. It comes after all others that are pending. */
        if (number > 0)
            (void)!write(ends[1], &(unsigned char){sent.si_pid == parent ? 0 : (unsigned char)number}, 1);
    }
}

static bool hear(const witness *other, int milliseconds, unsigned char *number)
{
    return poll(&(struct pollfd){.fd = other->reports, .events = POLLIN}, 1, milliseconds) > 0 &&
           read(other->reports, number, 1) == 1;
}

/* Slurm and systemd signal one process after another, so the witness is given a moment, and then asked. */
static bool was_witnessed(witness *other, int number)
{
    unsigned char seen;
    if (other->id <= 0)
        return false;
    while (!sigismember(&other->seen, number) && hear(other, BETWEEN_SIGNALS_MS, &seen))
        sigaddset(&other->seen, seen);
    kill(other->id, SIGRTMAX);
    while (hear(other, WAIT_FOR_WITNESS_MS, &seen) && seen)
        sigaddset(&other->seen, seen);
    bool was = sigismember(&other->seen, number);
    sigdelset(&other->seen, number);
    return was;
}

/* A shell must see us stop as well. */
static void stop_by(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

/* As PID 1 we inherit every orphan, and must reap it. */
static bool has_changed(pid_t job, int *status)
{
    for (pid_t child; (child = waitpid(-1, status, WNOHANG | WUNTRACED)) > 0;)
        if (child == job)
            return true;
    return false;
}

/* A shell has made us the leader of a group, and that group alone uses the terminal. */
static bool leads_at_terminal(void)
{
    struct stat output;
    return getpgrp() == getpid() && tcgetpgrp(STDERR_FILENO) > 0 &&
           !(fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode));
}

/* `timeout` makes a group of its own. Without us it would have led the one that has the terminal already. */
static void hand_over_terminal(pid_t job)
{
    if (getpgid(job) == job && tcgetpgrp(STDERR_FILENO) == getpgrp() && tcsetpgrp(STDERR_FILENO, job) == 0)
        kill(-job, SIGCONT);
}

static void pass_on(pid_t job, witness *other, int number)
{
    bool was_for_group = was_witnessed(other, number);
    /* A job that has made a process group of its own gets nothing that is sent to ours. */
    if (!was_for_group || getpgid(job) != getpgrp())
        kill(was_for_group && getpgid(job) == job && getpgrp() == getpid() ? -job : job, number);
}

static int wait_for(pid_t job, const sigset_t *watched, witness *other, bool is_at_terminal)
{
    for (int status;;) {
        int number =
            sigtimedwait(watched, NULL, is_at_terminal ? &(struct timespec){0, LOOK_AT_GROUP_NS} : NULL);
        while (number == SIGCHLD && has_changed(job, &status)) {
            pid_t in_front = tcgetpgrp(STDERR_FILENO);
            if (!WIFSTOPPED(status)) {
                if (is_at_terminal && in_front == job)
                    (void)tcsetpgrp(STDERR_FILENO, getpgrp());
                return status;
            }
            /* It has used the terminal before that was handed over. */
            bool is_early = is_at_terminal && in_front == getpgrp() && getpgid(job) == job &&
                            (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU);
            /* Whoever sends SIGSTOP to the job alone, as a profiler does, continues it alone. But a
             * terminal must go back to its shell. */
            if (!is_early && (WSTOPSIG(status) != SIGSTOP || in_front == getpgrp() || in_front == job))
                stop_by(WSTOPSIG(status));
        }
        if (is_at_terminal)
            hand_over_terminal(job);
        if (number > 0 && number != SIGCHLD)
            pass_on(job, other, number);
    }
}

int supervise(char **words, int (*refuse)(const char *program))
{
    sigset_t all, before;
    struct sigaction on_child;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    pid_t parent = getpid(), job = fork();
    if (job == 0) {
        die_with(parent);
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(*words, words);
        _exit(refuse(*words));
    }
    int status = -1;
    if (job > 0) {
        bool is_at_terminal = leads_at_terminal();
        witness other = start_witness(&all);
        close_all_but(STDERR_FILENO, other.reports);
        /* So that no file that is opened later takes the place of a stream. */
        for (int null = 0; null >= 0 && null < STDOUT_FILENO;)
            null = open("/dev/null", O_RDWR);
        status = wait_for(job, &all, &other, is_at_terminal);
        if (other.id > 0 && kill(other.id, SIGKILL) == 0)
            waitpid(other.id, NULL, 0);
        /* What has come meanwhile was meant for the job. */
        while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
            continue;
    } else {
        sigaction(SIGCHLD, &on_child, NULL);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

void end_like(int status)
{
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    /* The core that matters is the job's. */
    (void)prctl(PR_SET_DUMPABLE, 0);
    sigset_t none;
    sigemptyset(&none);
    (void)signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)raise(WTERMSIG(status));
    /* PID 1 cannot be ended by its own signal. */
    _exit(EXIT_BY_SIGNAL + WTERMSIG(status));
}
