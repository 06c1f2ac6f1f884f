/* The driver opens this library in each process of a job, through CUDA_INJECTION64_PATH. It appends the calls
 * that the driver refuses to the job's journal. It needs only libc. */

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_RECORDS = 200, MOST_FRAMES = 32, LINES_SIZE = 2048 };

typedef void log_callback(void *data, int level, char *message, size_t size);
typedef int register_callback(log_callback *callback, void *data, void **handle);

static char journal[PATH_MAX];
static atomic_int records;
/* The driver gives its reasons line by line, in the thread that fails, and the call's result last. */
static _Thread_local char lines[LINES_SIZE];
static _Thread_local size_t used;

/* The runtime starts the driver through pthread_once. */
static bool passes_calls_on(const char *library)
{
    return strstr(library, "libcuda.so") || strstr(library, "libcudart") || strstr(library, "/libc.so") ||
           strstr(library, "/libpthread.so");
}

static const char *caller(char *program)
{
    void *frames[MOST_FRAMES];
    Dl_info own, frame;
    int count = dladdr(journal, &own) ? backtrace(frames, MOST_FRAMES) : 0;
    for (int i = 0; i < count; i++) {
        if (!dladdr(frames[i], &frame) || frame.dli_fbase == own.dli_fbase ||
            passes_calls_on(frame.dli_fname))
            continue;
        /* The program itself goes by the name that it was started with. */
        return strcmp(frame.dli_fname, program_invocation_name) != 0 && realpath(frame.dli_fname, program)
                   ? program
                   : NULL;
    }
    return NULL;
}

void note(char kind, const char *first, const char *rest)
{
    struct iovec parts[] = {{(char[]){kind, '\n'}, 2},
                            {(char *)first, strlen(first)},
                            {"\n", 1},
                            {(char *)rest, strlen(rest) + 1}};
    /* This process may have outlived `symcheck run`, whose process id another may have by now. */
    static const char own[] = "/memfd:symcheck";
    char start[sizeof own] = "";
    bool is_journal = readlink(journal, start, sizeof own - 1) > 0 && strcmp(start, own) == 0;
    int descriptor = is_journal ? open(journal, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    (void)!writev(descriptor, parts, sizeof parts / sizeof *parts);
    close(descriptor);
}

/* The job may change its variables later. */
__attribute__((constructor)) static void find_journal(void)
{
    const char *path = getenv("SYMCHECK_JOURNAL");
    (void)snprintf(journal, sizeof journal, "%s", path ? path : "");
}

static void hear(void *data, int level, char *message,
                 size_t size) /* NOLINT(readability-non-const-parameter): the driver's type */
{
    (void)data, (void)level;
    enum { LONGEST_LINE = 400 };
    int earlier = errno;
    size = strnlen(message, size < LONGEST_LINE ? size : LONGEST_LINE);
    /* The last lines tell most. */
    used = used + size + 2 > LINES_SIZE ? 0 : used;
    char *line = memcpy(lines + used, message, size);
    used += size;
    lines[used++] = '\n';
    lines[used] = '\0';
    if (!strstr(line, "Returning "))
        return;
    /* Only these load or launch. A healthy job fails in other calls by the thousand. */
    static const char *const calls[] = {"cuLaunch",  "cuModule", "cuLibrary", "cuKernel",
                                        "cuFuncSet", "cuLink",   "cuGraph",   "cuInit"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strstr(line, calls[i]) && !strstr(line, "ERROR_NOT_FOUND)") &&
            atomic_load(&records) < MOST_RECORDS) {
            atomic_fetch_add(&records, 1);
            char path[PATH_MAX] = "";
            if (caller(path) || realpath("/proc/self/exe", path))
                note('D', path, lines);
        }
    used = 0;
    errno = earlier;
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *handle;
    /* It came with CUDA 12.9. */
    void *address = driver && *journal ? dlsym(driver, "cuLogsRegisterCallback") : NULL;
    register_callback *add;
    memcpy((void *)&add, (const void *)&address, sizeof add);
    if (address)
        add(hear, NULL, &handle);
    return 1;
}
