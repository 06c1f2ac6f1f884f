/* Runs one command to its report. Running out of memory, or past a limit, ends in a report that says so. */
#pragma once

#include "check/command.h"

typedef struct sc_question {
    const symcheck_target *settings;
    void (*answer)(sc_command *command, const void *request);
    const void *request;
    bool has_own_files; /* as in sc_command */
    bool has_no_target; /* so the command has only a report and the settings, which may be NULL */
} sc_question;

/* NULL if memory ran out. */
symcheck_report *sc_ask(sc_question question);
