/* run: what explains the end of a job, from its journal and its output. */
#pragma once

#include "check/command.h"

typedef struct sc_job_request {
    const char *journal, *const *words;
    int status; /* as waitpid gives it */
    const char *output;
    size_t output_size;
    bool is_heard;      /* the output has its stderr */
    const char *record; /* the usage file to write; may be NULL */
} sc_job_request;

void sc_job_command(sc_command *command, const sc_job_request *request);
void sc_record_command(sc_command *command, const sc_job_request *request);
