#include "cli/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

int print(const char *text, size_t size, int status)
{
    end_progress();
    if (fwrite(text, 1, size, stdout) == size && fflush(stdout) == 0)
        return status;
    (void)fprintf(stderr, "symcheck: the output could not be written: %s\n", strerror(errno));
    return EXIT_USAGE;
}

/* Returns whether all was written; errno says why not. */
static bool write_and_close(int descriptor, const char *text, size_t size)
{
    FILE *file = fdopen(descriptor, "wb");
    bool is_written = file && fwrite(text, 1, size, file) == size;
    return file && fclose(file) == 0 && is_written;
}

/* Where no draft can be made beside it, or it has other names, the room is claimed before a byte changes. */
static bool write_in_place(const char *path, const char *text, size_t size)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_NOCTTY, 0666);
    struct stat earlier;
    if (descriptor < 0 || fstat(descriptor, &earlier) != 0)
        return false;
    bool is_file = S_ISREG(earlier.st_mode);
    int error = is_file && size ? posix_fallocate(descriptor, 0, (off_t)size) : 0;
    if (is_file && ftruncate(descriptor, error ? earlier.st_size : (off_t)size) != 0 && !error)
        error = errno;
    if (!error)
        return write_and_close(descriptor, text, size);
    close(descriptor);
    errno = error;
    return false;
}

/* The file may be the policy that was read, so it stays whole unless the new text is. A link stays a link. */
static bool replace_file(const char *path, const char *text, size_t size)
{
    char real[PATH_MAX], draft[PATH_MAX + 32];
    struct stat earlier;
    bool is_device =
        strncmp(path, "/dev/", strlen("/dev/")) == 0 && strncmp(path, "/dev/shm/", strlen("/dev/shm/")) != 0;
    if (is_device || !realpath(path, real) || stat(real, &earlier) != 0 || !S_ISREG(earlier.st_mode) ||
        earlier.st_nlink > 1 || access(real, W_OK) != 0)
        return write_in_place(path, text, size);
    (void)snprintf(draft, sizeof draft, "%s.%d~", real, (int)getpid());
    sigset_t all, before;
    sigfillset(&all);
    (void)sigprocmask(SIG_BLOCK, &all, &before);
    int beside = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (beside >= 0)
        (void)fchmod(beside, earlier.st_mode & 0777);
    bool is_drafted = beside >= 0 && write_and_close(beside, text, size),
         is_done = is_drafted && rename(draft, real) == 0;
    int error = errno;
    if (beside >= 0 && !is_done)
        (void)unlink(draft);
    errno = error;
    /* A file that is mounted into a container cannot be renamed over. */
    is_done = is_done || ((beside < 0 || is_drafted) && write_in_place(real, text, size));
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
    return is_done;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && S_ISREG(a->st_mode);
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat named;
    return stat(path, &named) == 0 && is_same(&named, file);
}

bool overwrites_input(const arguments *given)
{
    struct stat output;
    if (!given->output || is_standard_output(given->output) || stat(given->output, &output) != 0)
        return false;
    bool does = false;
    for (const char **input = given->inputs; *input; input++)
        does |= names_file(*input, &output);
    for (const char **input = given->operands; *input; input++)
        does |= names_file(*input, &output);
    return does;
}

static int print_to_file(const char *path, const char *text, size_t size, int status)
{
    /* A name for one of our own streams, which may be appending to a log. */
    struct stat file, stream;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO && stat(path, &file) == 0; descriptor++)
        if (fstat(descriptor, &stream) == 0 && is_same(&file, &stream) &&
            dup2(descriptor, STDOUT_FILENO) >= 0)
            return print(text, size, status);
    if (replace_file(path, text, size))
        return status;
    usage_error(strerror(errno), path);
    return EXIT_USAGE;
}

int deliver(const arguments *given, const char *text, size_t size, int status)
{
    end_progress();
    if (given->output && given->command != SNAPSHOT && !is_standard_output(given->output))
        return print_to_file(given->output, text, size, status);
    return given->quiet && given->command != FIX && status == SYMCHECK_OK ? status
                                                                          : print(text, size, status);
}

int show(symcheck_report *report, const arguments *given)
{
    const char *text = symcheck_report_render(report, given->format);
    int status = (int)symcheck_report_status(report);
    end_progress();
    /* A mistyped option must not cost the earlier report, which may be a baseline. */
    struct stat earlier;
    bool would_replace = given->output && stat(given->output, &earlier) == 0 && earlier.st_size;
    bool is_for_programs = given->format == SYMCHECK_JSON || given->format == SYMCHECK_SARIF;
    if (status == SYMCHECK_BAD_INPUT && (would_replace || !is_for_programs))
        (void)fputs(isatty(STDERR_FILENO) ? text : symcheck_report_render(report, SYMCHECK_TEXT), stderr);
    else
        status = deliver(given, text, strlen(text), status);
    symcheck_report_free(report);
    return status;
}
