/* Runs the pipeline on each file of a model by itself, on all cores. */
#pragma once

#include "environment/model/model.h"

/* Told of each file that is done, from several threads, one call at a time. */
typedef struct sc_progress {
    void (*report)(void *context, size_t done, size_t total); /* may be NULL */
    void *context;
} sc_progress;

/* A rule about one file, which has been through the pipeline. Its arena goes away afterwards. */
typedef void sc_file_rule(symcheck_report *report, const sc_model *model, const sc_native_file *file);

/* intermediates.c: sets `is_intermediate`. */
void sc_find_intermediates(sc_model *model);
/* Fills in each file. `rules` ends with NULL. */
void sc_check_files(sc_model *model, sc_file_rule *const *rules, sc_progress progress);
