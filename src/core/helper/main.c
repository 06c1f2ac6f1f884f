/* The helper program: a fresh process image for work that may crash. os/helper_protocol.h has its usage. */
#include "core/os/helper_protocol.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* LLVM is 25 MB, so the helper borrows the library's instead of holding one. */
static int serve_llvm(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    int (*serve)(void) = library ? (int (*)(void))dlsym(library, "symcheck_private_serve") : NULL;
    return serve ? serve() : SC_HELPER_NO_LIBRARY;
}

int main(int count, char **words)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (count == 3 && strcmp(words[1], "llvm") == 0)
        _exit(serve_llvm(words[2]));
    probe_driver();
    /* A driver's exit handlers may hang. */
    _exit(0);
}
