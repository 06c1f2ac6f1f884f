#include "cli/supervise.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_FOR_WITNESS_MS = 150, EXIT_BY_SIGNAL = 128 };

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
static pid_t start_witness(const sigset_t *watched, int *reports)
{
    int ends[2];
    pid_t parent = getpid(), witness = pipe(ends) == 0 ? fork() : -1;
    *reports = witness > 0 ? ends[0] : -1;
    if (witness)
        return witness;
    die_with(parent);
    /* `pkill symcheck` is not meant for it. */
    (void)prctl(PR_SET_NAME, "signal-witness");
    close_all_but(ends[1], ends[1]);
    for (;;) {
        int number = sigwaitinfo(watched, NULL);
        if (number > 0)
            (void)!write(ends[1], &(unsigned char){(unsigned char)number}, 1);
    }
}

static bool was_witnessed(int reports, int number, sigset_t *witnessed)
{
    unsigned char seen;
    while (reports >= 0 &&
           poll(&(struct pollfd){.fd = reports, .events = POLLIN}, 1,
                sigismember(witnessed, number) ? 0 : WAIT_FOR_WITNESS_MS) > 0 &&
           read(reports, &seen, 1) == 1)
        sigaddset(witnessed, seen);
    bool was = sigismember(witnessed, number);
    sigdelset(witnessed, number);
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

static int wait_for(pid_t job, const sigset_t *watched, int reports)
{
    sigset_t witnessed;
    sigemptyset(&witnessed);
    for (int status;;) {
        int number = sigwaitinfo(watched, NULL);
        while (number == SIGCHLD && has_changed(job, &status)) {
            if (!WIFSTOPPED(status))
                return status;
            /* Whoever sends SIGSTOP to the job alone, as a profiler does, continues it alone. But a
             * terminal must go back to its shell. */
            if (WSTOPSIG(status) != SIGSTOP || tcgetpgrp(STDERR_FILENO) == getpgrp())
                stop_by(WSTOPSIG(status));
        }
        if (number <= 0 || number == SIGCHLD)
            continue;
        /* A job that has made a process group of its own gets nothing that is sent to ours. */
        if (!was_witnessed(reports, number, &witnessed) || getpgid(job) != getpgrp())
            kill(job, number);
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
        int reports;
        pid_t witness = start_witness(&all, &reports);
        close_all_but(STDERR_FILENO, reports);
        /* So that no file that is opened later takes the place of a stream. */
        for (int null = 0; null >= 0 && null < STDOUT_FILENO;)
            null = open("/dev/null", O_RDWR);
        status = wait_for(job, &all, reports);
        if (witness > 0 && kill(witness, SIGKILL) == 0)
            waitpid(witness, NULL, 0);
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
