/* in-process MODULE: the median microseconds of a check of a buffer, as an executor makes it. */
#include <stdio.h>
#include <stdlib.h>
#include <symcheck/symcheck.h>
#include <time.h>

enum { RUNS = 1001, LARGEST = 1 << 20 };

static double now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prints the first time and the median. Returns whether every check passed. */
static bool measure(const char *name, const void *data, size_t size, unsigned flags)
{
    static double times[RUNS];
    symcheck_target *target = symcheck_target_new();
    symcheck_target_set_flags(target, flags);
    bool ok = true;
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        symcheck_report *report = symcheck_check_buffer(target, name, data, size, NULL);
        ok &= symcheck_report_ok(report);
        symcheck_report_free(report);
        times[run] = now() - start;
    }
    symcheck_target_free(target);
    double first = times[0];
    qsort(times, RUNS, sizeof *times, ascending);
    return printf("%.1f %.1f\n", first, times[RUNS / 2]) > 0 && ok;
}

int main(int count, char **words)
{
    static char data[LARGEST];
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(data, 1, sizeof data, file);
    (void)fclose(file);
    return measure(words[1], data, size, SYMCHECK_NO_LINK) && measure(words[1], data, size, 0) ? 0 : 1;
}
