
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static volatile sig_atomic_t is_wanted, is_counting, is_shown, ticks;

static void tick(int number)
{
    static const char line[] = CLEAR_LINE "symcheck is at work...";
    (void)number;
    if (!is_wanted || is_counting)
        return;
    is_shown = 1;
    ticks = (ticks + 1) % 3;
    (void)!write(STDERR_FILENO, line, sizeof line - sizeof ".." + (size_t)ticks);
}

void start_progress(void)
{
    is_wanted = isatty(STDERR_FILENO);
    if (is_wanted &&
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL) == 0)
        (void)setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = 1, .it_interval.tv_usec = 500000},
                        NULL);
}

void count_progress(void *context, size_t done, size_t total)
{
    (void)context;
    is_counting = done < total;
    if (!is_wanted || (is_counting && done % 16 != 1))
        return;
    is_shown = 1;
    (void)fprintf(stderr, CLEAR_LINE "scanning: %zu of %zu files", done, total);
}

void end_progress(void)
{
    is_wanted = 0;
    if (is_shown)
        (void)fputs(CLEAR_LINE, stderr);
    is_shown = 0;
}

void tell_progress(void *context, const char *line)
{
    (void)context;
    (void)fprintf(stderr, "%s%s\n", is_wanted ? CLEAR_LINE : "", line);
}
