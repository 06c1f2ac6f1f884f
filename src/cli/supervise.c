/* If we lead a process group, the job leads one of its own, as `kill -- -$$` needs.
 *
 * A terminal signals our whole group, `kill` or Docker only us, and Slurm or systemd every process. Nothing
 * in a signal tells which, and the job must get it once. So a witness in each of the two groups notes who has
 * sent what to it. */
#include "cli/arguments.h"

#include "cli/relay.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    BETWEEN_SIGNALS_MS = 30,
    MILLISECOND = 1000000,
    SECOND_MS = 1000,
    MOST_WAITING = 1024,
    EXIT_BY_SIGNAL = 128
};

/* Shared with the process. */
typedef struct witness {
    _Atomic pid_t id;
    _Atomic pid_t senders[NSIG]; /* the last of each signal, plus 1 */
    sem_t answer, ready;
} witness;

typedef struct supervisor {
    pid_t self, job;
    bool leads, is_in_pipeline;
    int terminal;
    witness *with_job, *with_us;
    /* Slurm and systemd signal one process after another, so each signal waits a moment for the witnesses. */
    struct waiting {
        int number;
        pid_t sender;
        long due;
    } waiting[MOST_WAITING];
    size_t first, end;
} supervisor;

static bool is_for_terminal(int number)
{
    return number == SIGTTIN || number == SIGTTOU;
}

static bool dies_with(pid_t parent, int number)
{
    return prctl(PR_SET_PDEATHSIG, number) == 0 && getppid() == parent;
}

/* The witness in our group is the other's child, so even its SIGKILL and its SIGSTOP can be passed on. */
static void follow_our_group(const supervisor *all, int options)
{
    int status;
    if (all->with_us->id > 0 && waitpid(all->with_us->id, &status, options) > 0 && !WIFEXITED(status))
        kill(-all->job, WIFSTOPPED(status) ? SIGSTOP : SIGKILL);
}

static _Noreturn void watch(const supervisor *all, witness *own, pid_t parent)
{
    sigset_t every;
    sigfillset(&every);
    own->id = getpid();
    for (bool lives = dies_with(parent, SIGRTMAX); lives; lives = getppid() == parent) {
        siginfo_t sent;
        int number = sigwaitinfo(&every, &sent);
        if (number == SIGRTMAX - 1 && sent.si_pid == parent)
            break;
        /* Our question comes after all others that are pending. */
        if (number == SIGRTMAX)
            sem_post(&own->answer);
        else if (number == SIGCHLD)
            follow_our_group(all, WNOHANG | WUNTRACED);
        else if (number > 0 && sent.si_pid != all->self)
            own->senders[number] = sent.si_pid + 1;
        /* The job itself may ignore these, as `timeout` does. */
        if (is_for_terminal(number) && own == all->with_job)
            kill(all->self, SIGCHLD);
    }
    if (own == all->with_job) {
        /* The kernel's own SIGKILL does not reach a job that has changed its user. */
        if (getppid() != parent)
            kill(all->job, SIGKILL);
        if (all->with_us->id > 0 && kill(all->with_us->id, SIGRTMAX - 1) == 0)
            follow_our_group(all, 0);
    }
    _exit(EXIT_SUCCESS);
}

static void start_witnesses(const supervisor *all)
{
    (void)sem_init(&all->with_job->answer, true, 0);
    (void)sem_init(&all->with_us->answer, true, 0);
    pid_t first = fork();
    if (first) {
        all->with_job->id = first;
        if (first < 0)
            sem_post(&all->with_job->ready);
        return;
    }
    /* `pkill symcheck` is not meant for them. */
    (void)prctl(PR_SET_NAME, "signal-witness");
    close_inherited_but(-1);
    first = getpid();
    pid_t second = all->leads ? fork() : -1;
    if (second == 0)
        watch(all, all->with_us, first);
    all->with_us->id = second;
    if (all->leads)
        (void)setpgid(0, all->job);
    sem_post(&all->with_job->ready);
    watch(all, all->with_job, all->self);
}

static bool has_seen(const supervisor *all, witness *other, struct waiting sent)
{
    /* One that was stopped has answered too late. */
    (void)sem_trywait(&other->answer);
    if (other->id <= 0 || kill(other->id, SIGRTMAX) != 0)
        return false;
    (void)sem_timedwait(&other->answer, &(struct timespec){time(NULL) + 2});
    bool has = other->senders[sent.number] == sent.sender + 1, is_last = true;
    for (size_t i = all->first; i < all->end; i++)
        is_last = is_last && all->waiting[i % MOST_WAITING].number != sent.number;
    if (is_last)
        other->senders[sent.number] = 0;
    return has;
}

/* Returns whether the first group had it. */
static bool hand_terminal(const supervisor *all, pid_t from, pid_t to)
{
    return all->leads && tcgetpgrp(all->terminal) == from && tcsetpgrp(all->terminal, to) == 0;
}

static void pass_on(supervisor *all, struct waiting sent)
{
    /* Another command of our pipeline wants the terminal back. */
    if (is_for_terminal(sent.number) && hand_terminal(all, all->job, all->self)) {
        kill(0, SIGCONT);
        return;
    }
    if (sent.number == SIGCONT && !all->is_in_pipeline)
        hand_terminal(all, all->self, all->job);
    /* A witness that was stopped cannot answer. */
    bool resumes = sent.number == SIGCONT && all->leads;
    bool was_for_group = resumes || has_seen(all, all->with_us, sent);
    if (resumes || !has_seen(all, all->with_job, sent))
        kill(was_for_group ? -all->job : all->job, sent.number);
}

/* A shell must see us stop as well, and the rest of a pipeline that did not have the terminal. */
static void stop_by(const supervisor *all, int number)
{
    sigset_t one, pending;
    sigemptyset(&one);
    sigaddset(&one, number);
    kill(all->leads && tcgetpgrp(all->terminal) == all->job ? 0 : all->self, number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    /* The kernel does not stop an orphaned group, and without us the job's would be one. */
    if (sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT))
        kill(all->leads ? -all->job : all->job, SIGCONT);
}

/* As PID 1 we inherit every orphan, and must reap it. */
static bool has_ended(const supervisor *all, int *status)
{
    /* In a pipeline, the job gets the terminal when it uses it. */
    _Atomic pid_t *senders = all->with_job->senders;
    if (all->leads && atomic_exchange(senders + SIGTTIN, 0) + atomic_exchange(senders + SIGTTOU, 0) &&
        hand_terminal(all, all->self, all->job))
        kill(-all->job, SIGCONT);
    for (pid_t child; (child = waitpid(-1, status, WNOHANG | WUNTRACED)) > 0;) {
        if (child == all->with_job->id && !WIFSTOPPED(*status))
            all->with_job->id = all->with_us->id = 0;
        if (child != all->job)
            continue;
        if (!WIFSTOPPED(*status))
            return true;
        int number = WSTOPSIG(*status);
        pid_t in_front = tcgetpgrp(all->terminal);
        if (is_for_terminal(number) && hand_terminal(all, all->self, all->job))
            kill(-all->job, SIGCONT);
        /* Whoever sends SIGSTOP to the job alone, as a profiler does, continues it alone. But a terminal must
         * go back to its shell. */
        else if (number != SIGSTOP || in_front == getpgrp() || in_front == all->job)
            stop_by(all, number);
    }
    return false;
}

static long milliseconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / MILLISECOND;
}

static int wait_for_job(supervisor *all, const sigset_t *every)
{
    int status;
    while (!has_ended(all, &status)) {
        bool is_any = all->first < all->end;
        long left = is_any ? all->waiting[all->first % MOST_WAITING].due - milliseconds() : 0;
        siginfo_t sent;
        if (is_any && (left <= 0 || all->end - all->first == MOST_WAITING))
            pass_on(all, all->waiting[all->first++ % MOST_WAITING]);
        else if (sigtimedwait(every, &sent, is_any ? &(struct timespec){0, left * MILLISECOND} : NULL) > 0 &&
                 sent.si_signo != SIGCHLD && sent.si_pid != all->self)
            all->waiting[all->end++ % MOST_WAITING] =
                (struct waiting){sent.si_signo, sent.si_pid, milliseconds() + BETWEEN_SIGNALS_MS};
    }
    /* Its workers may live on, and a signal for the group is for them too. */
    while (all->first < all->end && all->leads)
        pass_on(all, all->waiting[all->first++ % MOST_WAITING]);
    return status;
}

static bool is_pipe(int stream)
{
    struct stat status;
    return fstat(stream, &status) == 0 && S_ISFIFO(status.st_mode);
}

int supervise(char **words, const int outputs[2], int (*refuse)(const char *program))
{
    witness *both = mmap(NULL, 2 * sizeof *both, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (both == MAP_FAILED)
        return -1;
    supervisor all = {.self = getpid(),
                      .leads = getpgrp() == getpid(),
                      .is_in_pipeline = is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO),
                      .terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK),
                      .with_job = both,
                      .with_us = both + 1};
    sigset_t every, before;
    struct sigaction on_child;
    sigfillset(&every);
    sigprocmask(SIG_BLOCK, &every, &before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    (void)sem_init(&both->ready, true, 0);
    all.job = fork();
    /* Both do it, as either may run first. */
    if (all.job >= 0 && all.leads && setpgid(all.job, all.job) == 0 && !all.job && !all.is_in_pipeline)
        hand_terminal(&all, all.self, getpid());
    if (all.job <= 0) {
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &before, NULL);
    }
    if (all.job < 0)
        return -1;
    if (all.job == 0) {
        if (!dies_with(all.self, SIGKILL))
            _exit(EXIT_FAILURE);
        /* Only the witness hears that a child of the job has asked for the terminal. */
        if (all.leads && all.is_in_pipeline && all.terminal >= 0)
            (void)sem_wait(&both->ready);
        (void)dup2(outputs[0], STDOUT_FILENO);
        (void)dup2(outputs[1], STDERR_FILENO);
        close(outputs[0]);
        close(outputs[1]);
        execvp(*words, words);
        _exit(refuse(*words));
    }
    start_witnesses(&all);
    close_inherited_but(STDERR_FILENO);
    /* So that no file that is opened later takes the place of a stream. */
    for (int null = 0; null >= 0 && null < STDOUT_FILENO;)
        null = open("/dev/null", O_RDWR);
    int status = wait_for_job(&all, &every);
    hand_terminal(&all, all.job, all.self);
    if (both->id > 0 && kill(both->id, SIGRTMAX - 1) == 0 && kill(both->id, SIGCONT) == 0)
        waitpid(both->id, NULL, 0);
    /* What has come meanwhile was meant for the job. */
    while (sigtimedwait(&every, NULL, &(struct timespec){0}) > 0)
        continue;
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
