/* A file that should be a module, and is gone, damaged, unreadable or for another system. */
#pragma once

#include "environment/model/model.h"

/* `problem` may be NULL, if `is` says what is wrong. */
void sc_report_unloadable(symcheck_report *report, const sc_model *model, sc_native_file *file,
                          const sc_contents *is, const char *problem, bool is_packaged);
/* The row of the RECORD that lists it; NULL if there is none, or several. */
const sc_record_row *sc_recorded_row(sc_arena *arena, const sc_model *model, const sc_native_file *file);
