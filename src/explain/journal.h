/* What the processes of a job have noted under `symcheck run`. Each record is a letter, a line break, a text
 * and a NUL, appended with one write:
 *
 *   D  the file that called the driver, and then the driver's lines up to "Returning N (NAME) from FUNCTION"
 *   E  an uncaught exception, with its traceback
 *   F  that a guard has stopped the job, and has said why
 *   T  the text of a finding that a guard leaves to be printed
 *   I  the file of a package that was imported */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

/* A load or a launch that the driver has refused. */
typedef struct sc_refusal {
    const char *caller, *function;
    unsigned error;
    const char *text;   /* all its lines */
    const char *reason; /* the most telling one */
    const char *kernel; /* may be NULL */
    bool is_of_launch;  /* and not of an image, which a library may only have tried */
} sc_refusal;

typedef struct sc_journal {
    SC_VEC(sc_refusal) refusals;
    sc_strings exceptions, imports; /* each once */
    bool is_told;
    const char *to_tell; /* the first; may be NULL */
} sc_journal;

sc_journal sc_journal_read(sc_arena *arena, sc_bytes bytes);
