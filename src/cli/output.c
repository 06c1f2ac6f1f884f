#include "api/job.h"
#include "cli/arguments.h"

#include <errno.h>
#include <stdio.h>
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
    int error = sc_file_replace(path, (sc_bytes){(const uint8_t *)text, size});
    if (!error)
        return status;
    usage_error(strerror(error), path);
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
