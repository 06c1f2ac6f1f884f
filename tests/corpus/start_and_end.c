#include <stdio.h>
#include <stdlib.h>

int started;
__attribute__((weak)) int defined_nowhere(void);

static void goodbye(void)
{
    puts("atexit");
}

__attribute__((constructor(200))) static void first(int count, char **words, char **variables)
{
    started = count > 0 && words[0][0] && !words[count] && variables[0] ? 21 : 1;
}

__attribute__((constructor)) static void second(void)
{
    started *= 2;
}

int entry(void)
{
    return atexit(goodbye) == 0 && !defined_nowhere ? started : 0;
}
