/* timed-checks RUNS MODULE SEARCH_PATH: the milliseconds that each check takes through the C API. */
#include <stdio.h>
#include <stdlib.h>
#include <symcheck/symcheck.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    symcheck_target *target = symcheck_target_new();
    symcheck_target_set_flags(target, getenv("NO_LINK") ? SYMCHECK_NO_LINK : 0);
    if (*words[3])
        symcheck_target_add(target, SYMCHECK_LIBS, words[3]);
    bool ok = true;
    for (long run = strtol(words[1], NULL, 10); run > 0; run--) {
        double start = now();
        symcheck_report *report = symcheck_check_file(target, words[2], NULL);
        ok &= symcheck_report_ok(report);
        symcheck_report_free(report);
        printf("%f\n", now() - start);
    }
    symcheck_target_free(target);
    return !ok;
}
