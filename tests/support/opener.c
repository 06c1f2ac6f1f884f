/* opener LIBRARY... MODULE: what glibc says to a host that opens its search path, and then a module. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words)
{
    for (int i = 1; i < count; i++)
        if (!dlopen(words[i], RTLD_NOW | (i + 1 < count ? RTLD_GLOBAL : RTLD_LOCAL))) {
            (void)puts(dlerror());
            return 1;
        }
    return 0;
}
