#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int descending(const void *a, const void *b)
{
    return *(const int *)b - *(const int *)a;
}

int entry(void)
{
    static int numbers[] = {7, 42, 19};
    volatile double angle = 0.5;
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, descending);
    (void)fprintf(stdout, "%d %.3f\n", numbers[1], cos(angle));
    (void)fflush(stderr);
    return numbers[0];
}
