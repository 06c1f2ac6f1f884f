/* Hears one of the job's output streams. A file is read afterwards, and a terminal is left alone. A pipe or a
 * socket goes through a process that passes each byte on, and stays for as long as anything can write. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct relay {
    int input;   /* for the job to write to; -1 if it keeps its own stream */
    int control; /* to the process */
    pid_t process;
    struct kept_output *kept;
    int file; /* or -1 */
    off_t start;
} relay;

relay start_relay(int stream);
/* Once the job has ended: waits until its output is passed on, and writes the start and the end of that to
 * `heard`. Returns whether the stream was heard. */
bool finish_relay(const relay *stream, FILE *heard);
/* Of those that the job has inherited: a pipe's reader must see its end when the job closes it. */
void close_inherited_but(int kept);
