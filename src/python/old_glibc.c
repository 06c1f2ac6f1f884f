/* What Debian 12's LLVM takes from a glibc later than 2.28. Only the manylinux wheel is linked with this. */
#include <stdint.h>
#include <sys/random.h>

#pragma GCC visibility push(hidden)

/* False is always safe: it only makes reference counts atomic. */
char single_threaded __asm__("__libc_single_threaded");

typedef struct heap_figures {
    size_t figures[10];
} heap_figures;

/* LLVM reads it only for reports on its own passes, which are never asked for. */
heap_figures heap_in_use(void) __asm__("mallinfo2");
uint32_t random_word(void) __asm__("arc4random");

heap_figures heap_in_use(void)
{
    return (heap_figures){{0}};
}

uint32_t random_word(void)
{
    uint32_t word = 0;
    (void)!getrandom(&word, sizeof word, 0);
    return word;
}

#pragma GCC visibility pop
