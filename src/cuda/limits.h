/* What an image fixes for its launches, against what a GPU allows. */
#pragma once

#include "format/device_code.h"
#include "report/report.h"

/* Fills in the image's demands from its unpacked bytes. */
void sc_read_demands(sc_arena *arena, sc_bytes bytes, sc_image *image);
/* A line for each kernel whose registers do not allow a full block on that GPU, the greediest first. Nothing
 * for a library as large as torch's, where they would be many and tell nothing. */
sc_strings sc_register_limits(sc_arena *arena, const sc_device_code *code, unsigned gpu);
void sc_judge_demands(symcheck_report *report, const char *subject, const sc_image *image, unsigned gpu);
