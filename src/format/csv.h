/* A table as nvidia-smi prints it, or a spreadsheet saves it. */
#pragma once

#include "base/text.h"

typedef struct sc_csv_row {
    size_t line;
    sc_strings cells; /* without the space around them */
} sc_csv_row;
typedef SC_VEC(sc_csv_row) sc_csv;

/* The separator is a comma, a semicolon or a tab, as the first row shows. Empty rows are left out. */
sc_csv sc_csv_read(sc_arena *arena, const char *text);
