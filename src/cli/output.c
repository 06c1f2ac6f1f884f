#include "cli/output.h"

#include "cli/progress.h"

#include <errno.h>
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

/* The file may be the policy that was read, so it stays whole unless the new text is. */
static int print_to_file(const char *path, const char *text, size_t size, int status)
{
    char draft[PATH_MAX + 32];
    struct stat earlier;
    (void)snprintf(draft, sizeof draft, "%s.%d~", path, (int)getpid());
    sigset_t all, before;
    sigfillset(&all);
    FILE *beside = NULL;
    if (lstat(path, &earlier) == 0 && S_ISREG(earlier.st_mode) && access(path, W_OK) == 0) {
        (void)sigprocmask(SIG_BLOCK, &all, &before);
        beside = fopen(draft, "wx");
        bool is_written = beside && fchmod(fileno(beside), earlier.st_mode & 0777) == 0 &&
                          fwrite(text, 1, size, beside) == size;
        if (beside && (fclose(beside) != 0 || !is_written || rename(draft, path) != 0)) {
            status = EXIT_USAGE;
            usage_error(strerror(errno), path);
            (void)unlink(draft);
        }
        (void)sigprocmask(SIG_SETMASK, &before, NULL);
    }
    if (beside)
        return status;
    if (freopen(path, "w", stdout))
        return print(text, size, status);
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
    if (status == SYMCHECK_BAD_INPUT && given->format != SYMCHECK_JSON && given->format != SYMCHECK_SARIF)
        (void)fputs(isatty(STDERR_FILENO) ? text : symcheck_report_render(report, SYMCHECK_TEXT), stderr);
    else
        status = deliver(given, text, strlen(text), status);
    symcheck_report_free(report);
    return status;
}
