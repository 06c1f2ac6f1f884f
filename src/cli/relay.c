#include "cli/relay.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PART_SIZE = 1 << 21, LARGE_PIPE = 1 << 20, END_OF_FLOOD = 1 << 17, PAUSE_NS = 200000 };

/* The first part of the output, and then a ring with the last. */
typedef struct kept_output {
    size_t total;
    char bytes[2 * PART_SIZE];
} kept_output;

void close_inherited_but(int kept)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && descriptor != kept && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC))
            close(descriptor);
    }
    if (listing)
        closedir(listing);
}

/* Other programs may write to the same pipe. Whole lines of up to PIPE_BUF bytes are not mixed with theirs.
 */
static bool write_lines(int stream, const char *text, size_t size)
{
    while (size) {
        const char *end = size > PIPE_BUF ? memrchr(text, '\n', PIPE_BUF) : NULL;
        ssize_t done = write(stream, text, end ? (size_t)(end + 1 - text) : size);
        if (done < 0 && (errno != EAGAIN || poll(&(struct pollfd){stream, POLLOUT}, 1, -1) < 0))
            return false;
        text += done > 0 ? done : 0;
        size -= done > 0 ? (size_t)done : 0;
    }
    return true;
}

/* Returns how much it has passed on; 0 once either side is closed. */
static size_t pass_some(int from, int stream, kept_output *kept)
{
    size_t at = kept->total < PART_SIZE ? kept->total : PART_SIZE + kept->total % PART_SIZE,
           room = PART_SIZE - at % PART_SIZE;
    if (kept->total == PART_SIZE) {
        (void)fcntl(from, F_SETPIPE_SZ, LARGE_PIPE);
        (void)fcntl(stream, F_SETPIPE_SZ, LARGE_PIPE);
    }
    /* Of a flood, what has enough behind it is moved without a copy, and is not heard. */
    int waiting = 0;
    bool is_flood = kept->total >= PART_SIZE && ioctl(from, FIONREAD, &waiting) == 0 && waiting >= PIPE_BUF &&
                    fcntl(from, F_GETPIPE_SZ) >= LARGE_PIPE;
    ssize_t size =
        waiting > END_OF_FLOOD ? splice(from, NULL, stream, NULL, (size_t)waiting - END_OF_FLOOD, 0) : -1;
    if (size <= 0) {
        size = read(from, kept->bytes + at, room);
        kept->total += size > 0 ? (size_t)size : 0;
        if (size <= 0 || !write_lines(stream, kept->bytes + at, (size_t)size))
            return 0;
    }
    /* The job writes faster if it need not wake us for each block. */
    if (is_flood)
        (void)nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    return (size_t)size;
}

static _Noreturn void pass_all(int from, int stream, int control, kept_output *kept)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    /* What ends the job's group must not cut its last words off. */
    (void)setsid();
    (void)prctl(PR_SET_NAME, "job-output");
    close_inherited_but(stream);
    struct pollfd watched[] = {{from, POLLIN}, {stream, 0}, {control, POLLIN}};
    while (poll(watched, sizeof watched / sizeof *watched, -1) > 0 && !watched[1].revents) {
        if (watched[0].revents && !pass_some(from, stream, kept))
            break;
        /* The job has ended, so all that it wrote is in the pipe. A daemon may write on without end. */
        int owed;
        if (watched[2].revents && ioctl(from, FIONREAD, &owed) == 0) {
            for (size_t size = 1; owed > 0 && size; owed -= (int)size)
                size = pass_some(from, stream, kept);
            watched[2].fd = -1;
            if (!(watched[0].revents & POLLHUP))
                (void)!write(control, "+", 1);
        }
    }
    _exit(EXIT_SUCCESS);
}

relay start_relay(int stream)
{
    relay made = {.input = -1, .file = -1};
    struct stat status;
    if (fstat(stream, &status) != 0)
        return made;
    if (S_ISREG(status.st_mode)) {
        made.file =
            open(stream == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2", O_RDONLY | O_CLOEXEC);
        made.start = fcntl(stream, F_GETFL) & O_APPEND ? status.st_size : lseek(stream, 0, SEEK_CUR);
    }
    int ends[2], control[2];
    if (!(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) || pipe2(ends, O_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) != 0)
        return made;
    kept_output *kept = mmap(NULL, sizeof *kept, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t process = kept == MAP_FAILED ? -1 : fork();
    if (process == 0) {
        close(ends[1]);
        close(control[1]);
        pass_all(ends[0], stream, control[0], kept);
    }
    close(ends[0]);
    close(control[0]);
    if (process < 0)
        return made;
    /* The next relay must not keep this pipe open. */
    (void)fcntl(ends[1], F_SETFD, 0);
    return (relay){ends[1], control[1], process, kept, .file = -1};
}

static void copy_part(int file, off_t from, off_t to, FILE *heard)
{
    char block[PIPE_BUF];
    for (ssize_t size; from < to && (size = pread(file, block, sizeof block, from)) > 0; from += size)
        (void)fwrite(block, 1, (size_t)size, heard);
}

bool finish_relay(const relay *stream, FILE *heard)
{
    const kept_output *kept = stream->kept;
    if (kept) {
        (void)shutdown(stream->control, SHUT_WR);
        /* It answers if it stays for a daemon. */
        if (read(stream->control, &(char){0}, 1) == 0)
            waitpid(stream->process, NULL, 0);
        size_t total = kept->total, turn = total % PART_SIZE;
        bool has_turned = total > sizeof kept->bytes;
        (void)fwrite(kept->bytes, 1, has_turned ? PART_SIZE : total, heard);
        (void)fwrite(kept->bytes + PART_SIZE + turn, 1, has_turned ? PART_SIZE - turn : 0, heard);
        (void)fwrite(kept->bytes + PART_SIZE, 1, has_turned ? turn : 0, heard);
    } else if (stream->file >= 0) {
        off_t end = lseek(stream->file, 0, SEEK_END), middle = stream->start + PART_SIZE;
        copy_part(stream->file, stream->start, middle, heard);
        copy_part(stream->file, end - PART_SIZE > middle ? end - PART_SIZE : middle, end, heard);
    }
    (void)fputc('\n', heard);
    return kept || stream->file >= 0;
}
