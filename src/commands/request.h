/* What each command is asked. */
#pragma once

#include "check/settings.h"
#include "core/os/program.h"

typedef struct sc_scan_request {
    const char *const *paths;
    void (*progress)(void *context, size_t done,
                     size_t total); /* the caller's own function, with its context */
    void *context;
} sc_scan_request;

typedef struct sc_snapshot_request {
    const char *path;
    const char *const *also;
} sc_snapshot_request;

typedef struct sc_explain_request {
    int descriptor; /* -1 to read the text */
    sc_bytes text;
    const char *const *paths; /* in place of both; may be NULL */
} sc_explain_request;
