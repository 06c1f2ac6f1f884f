/* The command line, parsed. */
#pragma once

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

/* Returns false after printing what is wrong. Either way, release it. */
bool parse_arguments(int count, char **words, arguments *parsed);
void release_arguments(arguments *parsed);
/* Prints it with the word escaped, and returns false. `word` may be NULL. */
bool usage_error(const char *message, const char *word);
/* Those that one of the commands takes, as --help lists them. */
void print_options(command wanted);
/* Returns the exit status. */
int print_help(command wanted);
/* `symcheck run`. Returns only if the command cannot be started. */
int run_guarded(int count, char **words);
