/* What an image fixes for its launches, against what a GPU allows. */
#pragma once

#include "format/device_code.h"
#include "report/report.h"

/* Fills in the image's demands from its unpacked bytes. */
void sc_read_demands(sc_arena *arena, sc_bytes bytes, sc_image *image);
void sc_judge_demands(symcheck_report *report, const char *subject, const sc_image *image, unsigned gpu);
