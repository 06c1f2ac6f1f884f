#include "cli/trial.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECOND_START "symcheck-isolated"
#define OWN_PROGRAM "/proc/self/exe"

enum { TRIAL_SECONDS = 1, HANDLER_STACK = 1 << 16 };

static const int endings[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM};

static struct {
    char **words; /* NULL outside a trial */
    int error_output;
    struct sigaction earlier[sizeof endings / sizeof *endings];
} trial;

void end_trial(void)
{
    if (!trial.words)
        return;
    trial.words = NULL;
    alarm(0);
    dup2(trial.error_output, STDERR_FILENO);
    close(trial.error_output);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        sigaction(endings[i], &trial.earlier[i], NULL);
}

static void start_again(void)
{
    char **words = trial.words;
    if (!words)
        return;
    end_trial();
    words[0] = SECOND_START;
    execv(OWN_PROGRAM, words);
    _exit(2);
}

static void on_ending(int number)
{
    (void)number;
    start_again();
}

bool begin_trial(char **words)
{
    static char stack[HANDLER_STACK];
    if (strcmp(words[0], SECOND_START) == 0 || access(OWN_PROGRAM, X_OK) != 0 || atexit(start_again) != 0)
        return false;
    /* LLVM's last words are not for the user. */
    int quiet = open("/dev/null", O_WRONLY);
    trial.error_output = quiet > STDERR_FILENO ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (trial.error_output >= 0)
        dup2(quiet, STDERR_FILENO);
    if (quiet >= 0)
        close(quiet);
    if (trial.error_output < 0)
        return false;
    trial.words = words;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        sigaction(endings[i],
                  &(struct sigaction){.sa_handler = on_ending, .sa_flags = SA_ONSTACK | SA_NODEFER},
                  &trial.earlier[i]);
    alarm(TRIAL_SECONDS);
    return true;
}
