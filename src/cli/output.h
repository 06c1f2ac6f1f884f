/* Where the command's answer goes. Each function returns the exit status. */
#pragma once

#include "cli/arguments.h"

bool is_standard_output(const char *path);
int print(const char *text, size_t size, int status);
/* To standard output, or to the file that -o names. */
int deliver(const arguments *given, const char *text, size_t size, int status);
/* Frees the report. */
int show(symcheck_report *report, const arguments *given);
/* Whether -o names a file that is to be checked. */
bool overwrites_input(const arguments *given);
