/* What symcheck needs of POSIX and mingw-w64 lacks, or has only for short paths in the ANSI code page. The
 * build includes this first in every file. Paths are UTF-8, spelt as os/file.h says or as Windows does. */
#pragma once

/* All that declares a name which is replaced below. */
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#undef PATH_MAX
#define PATH_MAX 32768
#define NAME_MAX 255
#define ESTALE 1116

/* Files. */
#undef stat
#undef fstat
#define stat sc_posix_stat
#define lstat sc_posix_stat
#define fstat sc_posix_fstat
#define open sc_posix_open
#define access sc_posix_access
#define rename sc_posix_rename
#define unlink sc_posix_unlink
#define getcwd sc_posix_getcwd
#define secure_getenv sc_posix_getenv

#define S_IFLNK 0120000
#define S_ISLNK(mode) (((mode) & S_IFMT) == S_IFLNK)
#define IFTODT(mode) ((mode) >> 12)
enum { DT_UNKNOWN = 0, DT_DIR = 4, DT_REG = 8, DT_LNK = 10 };
enum { O_CLOEXEC = 0, O_NONBLOCK = 0, O_NOCTTY = 0 };
enum { PROT_READ = 1, PROT_WRITE = 2, MAP_PRIVATE = 2, MAP_ANONYMOUS = 32 };
#define MAP_FAILED ((void *)-1)

struct stat {
    uint64_t st_dev, st_ino;
    unsigned st_mode, st_nlink;
    off_t st_size;
    struct timespec st_mtim, st_ctim;
};

int stat(const char *path, struct stat *status);
int fstat(int descriptor, struct stat *status);
int open(const char *path, int flags, ...);
int access(const char *path, int rights);
int rename(const char *from, const char *to);
int unlink(const char *path);
char *getcwd(char *path, size_t size);
char *realpath(const char *path, char *real);
ssize_t readlink(const char *path, char *target, size_t size);
int mkostemp(char *name, int flags);
int posix_fallocate(int descriptor, off_t offset, off_t size);
ssize_t pread(int descriptor, void *data, size_t size, off_t offset);
ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset);
void *mmap(void *wanted, size_t size, int protection, int flags, int descriptor, off_t offset);
int munmap(void *data, size_t size);
/* Only TMPDIR is asked for, which stands for the user's folder of temporary files. */
const char *secure_getenv(const char *name);
/* That of a mapping's offset. */
#define getpagesize() 65536
#define fsync _commit

/* Text. The first five are musl's, as is fnmatch, which takes an extended pattern for a plain one. */
enum { FNM_EXTMATCH = 0 };
void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size);
void *memrchr(const void *bytes, int wanted, size_t size);
char *strcasestr(const char *text, const char *wanted);
char *strchrnul(const char *text, int letter);
char *strsep(char **rest, const char *separators);
/* From UTF-16 with a byte order mark to UTF-8, all at once. */
typedef void *iconv_t;
#define iconv_open(to, from) NULL
#define iconv_close SC_LACKS
size_t iconv(iconv_t converter, char **in, size_t *size, char **out, size_t *room);
#define strerror_r(error, buffer, size) (strerror_s(buffer, size, error), buffer)
/* libarchive would convert a name to the ANSI code page. */
#define archive_entry_pathname archive_entry_pathname_utf8

/* DLLs, for the probe. None that is loaded already is found. */
enum { RTLD_LAZY = 1, RTLD_NOW = 2, RTLD_DI_LINKMAP = 2 };
#define RTLD_NOLOAD RTLD_LAZY
struct link_map {
    char l_name[PATH_MAX];
};
typedef struct {
    const char *dli_fname;
} Dl_info;
void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *name);
int dlinfo(void *library, int request, void *map);
const char *dlerror(void);
int dprintf(int descriptor, const char *format, ...);

/* Threads are left where Windows puts them. */
typedef int cpu_set_t;
int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cores);
#define CPU_COUNT(cores) (*(cores))
#define CPU_CLR(core, cores) ((void)(core))

/* What Windows does not have. Each call fails, and its caller does without. */
static inline int sc_posix_lacks(int count, ...)
{
    errno = ENOSYS;
    return -count;
}
#define SC_LACKS(...) sc_posix_lacks(1, __VA_ARGS__)
typedef void *locale_t;
typedef int sigset_t;
typedef uint64_t rlim_t;
struct rlimit {
    rlim_t rlim_cur;
};
struct statvfs {
    unsigned f_flag;
};
struct pollfd {
    int fd, events;
};
struct sigaction {
    void (*sa_handler)(int);
    int sa_flags;
};
struct itimerval {
    struct timeval it_interval, it_value;
};
enum {
    ST_NOEXEC = 8,
    POLLIN = 1,
    F_SETFL = 4,
    RLIMIT_AS = 9,
    ITIMER_REAL = 0,
    SA_RESTART = 0,
    SA_RESETHAND = 0
};
enum { SIGHUP = 101, SIGBUS, SIGPIPE, SIGALRM, SIGXFSZ };
#undef pthread_sigmask
#define signal(number, handler) ((number) < SIGHUP ? (signal)(number, handler) : SIG_IGN)
#define newlocale(...) NULL
#define uselocale(locale) (SC_LACKS(locale) < 0 ? NULL : (locale))
#define sigemptyset(set) (*(set) = 0)
#define sigfillset sigemptyset
#define sigaddset(set, number) ((void)0)
#define sigaction(...) SC_LACKS(__VA_ARGS__)
#define sigprocmask SC_LACKS
#define pthread_sigmask SC_LACKS
#define setitimer SC_LACKS
#define freelocale SC_LACKS
#define statvfs(...) SC_LACKS(__VA_ARGS__)
#define poll SC_LACKS
#define fcntl SC_LACKS
#define madvise(...) SC_LACKS(0)
#define fchmod SC_LACKS
#define getrlimit SC_LACKS
#define memfd_create(...) SC_LACKS(0)
#define sched_getcpu() SC_LACKS(0)
#define sched_setaffinity SC_LACKS
#define pthread_attr_setaffinity_np SC_LACKS
#define dlclose SC_LACKS
#define dladdr(...) (SC_LACKS(__VA_ARGS__) == 0)
#define dlvsym(...) NULL
#define timegm _mkgmtime
