#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

static const char greeting[] = "hello";
_Thread_local int counter = 40;
static _Thread_local const char *text = greeting;
static _Thread_local _Alignas(256) char zeros[1000];

static void *count(void *step)
{
    counter += *(int *)step;
    printf("%s %d %d %d\n", text++, counter, zeros[999]++, (int)((uintptr_t)zeros % 256));
    return NULL;
}

int entry(void)
{
    pthread_t other;
    count(&(int){1});
    if (pthread_create(&other, NULL, count, &(int){100}) != 0 || pthread_join(other, NULL) != 0)
        return 0;
    count(&(int){1});
    return counter;
}
