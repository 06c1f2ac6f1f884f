/* The command line, parsed. */
#pragma once

#include <stddef.h>
#include <symcheck/symcheck.h>

enum { EXIT_USAGE = 2 };

typedef enum {
    CHECK = 1,
    SCAN = 2,
    DOCTOR = 4,
    SNAPSHOT = 8,
    DIFF = 16,
    EXPLAIN = 32,
    SUPPORTS = 64,
    FIX = 128,
    RUN = 256,
    EVERY_COMMAND = 511
} command;

typedef struct arguments {
    command command;
    symcheck_target *target;
    unsigned flags; /* that the target was given */
    symcheck_format format;
    const char **operands, **entries; /* each ends with NULL */
    const char **inputs; /* the files that options name, and that -o must not replace; likewise */
    size_t operand_count;
    const char *why, *output, *sysroot;
    long pid;
    bool is_command_named, has_requirements, quiet, wants_help, wants_version;
} arguments;

/* Returns false after printing what is wrong. Its lists last as long as the process. */
bool parse_arguments(int count, char **words, arguments *parsed);
/* Prints it with the word escaped, and returns false. `word` may be NULL. */
bool usage_error(const char *message, const char *word);
/* Those that one of the commands takes, as --help lists them. */
void print_options(command wanted);
/* Returns the exit status. */
int print_help(command wanted);
/* `symcheck run`. Returns only if the command cannot be started. */
int run_guarded(int count, char **words);

/* output.c: Where the command's answer goes. Each function returns the exit status. */
bool is_standard_output(const char *path);
int print(const char *text, size_t size, int status);
/* To standard output, or to the file that -o names. */
int deliver(const arguments *given, const char *text, size_t size, int status);
/* Frees the report. */
int show(symcheck_report *report, const arguments *given);
/* Whether -o names a file that is to be checked. */
bool overwrites_input(const arguments *given);

/* progress.c: A line on the terminal that shows that a long command is at work. */
/* From a second after this call, and only if standard error is a terminal. */
void start_progress(void);
/* For symcheck_scan. */
void count_progress(void *context, size_t done, size_t total);
/* For symcheck_fix. These lines stay, also in a log. */
void tell_progress(void *context, const char *line);
/* Clears the line. Call it before anything else is printed. */
void end_progress(void);

/* supervise.c: Runs a job as a child, so that its process group, terminal, signals and status are as if it
 * stood in our place. */
/* Returns its status, as waitpid gives it; or -1 if no child can be made. `outputs` are its stdout and its
 * stderr, or -1 for our own. Where the command cannot be started, the child exits with what `refuse` returns.
 */
int supervise(char **words, const int outputs[2], int (*refuse)(const char *program));
/* Ends this process as the job ended. */
_Noreturn void end_like(int status);
