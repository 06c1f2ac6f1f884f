/* What the processes of a job have noted under `symcheck run`. Each record is a letter, a line break, a text
 * and a NUL, appended with one write:
 *
 *   D  the file that called the driver, and then the driver's lines up to "Returning N (NAME) from FUNCTION"
 *   E  an uncaught exception, with its traceback
 *   F  that a guard has stopped the process, and has said why
 *   T  the text of a finding that a guard leaves to be printed
 *   I  the file of a package that was imported
 *   X  a program that was started, its process id and its parent's; a line each, as in the next three
 *   L  a library that dlopen has brought, the name that was asked for, and the file that called
 *   C  a library that was closed before the end
 *   A  a library or a program that Python was asked for, and the source that asked
 *
 * The process's rank, if it has one, follows the letter. */
#pragma once

#include "core/base/text.h"

enum { SC_NO_IMAGE = 209, SC_OUT_OF_RESOURCES = 701 }; /* of CUresult */

/* A load or a launch that the driver has refused. */
typedef struct sc_refusal {
    const char *caller, *function;
    unsigned error;
    const char *text;   /* all its lines */
    const char *reason; /* the most telling one */
    const char *kernel; /* may be NULL */
    bool is_of_kernel;  /* and not of an image, which a library may only have tried */
} sc_refusal;

/* How one process has ended. */
typedef struct sc_death {
    enum { SC_BY_EXCEPTION = 'E', SC_TOLD = 'F', SC_TO_TELL = 'T' } kind;
    const char *text;
    const char *rank; /* may be NULL */
} sc_death;

typedef struct sc_journal {
    SC_VEC(sc_refusal) refusals;
    SC_VEC(sc_death) deaths;
    SC_VEC(struct sc_noted_use {
        char kind;
        sc_strings parts; /* three at least */
    }) uses;
    sc_strings imports; /* like the others, each once */
} sc_journal;

sc_journal sc_journal_read(sc_arena *arena, sc_bytes bytes);
sc_journal sc_journal_read_file(sc_arena *arena, const char *path);
