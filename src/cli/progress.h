/* A line on the terminal that shows that a long command is at work. */
#pragma once

#include <stddef.h>

/* From a second after this call, and only if standard error is a terminal. */
void start_progress(void);
/* For symcheck_scan. */
void count_progress(void *context, size_t done, size_t total);
/* For symcheck_fix. These lines stay, also in a log. */
void tell_progress(void *context, const char *line);
/* Clears the line. Call it before anything else is printed. */
void end_progress(void);
