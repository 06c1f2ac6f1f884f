/* The messages that are known, and what each really means. */
#pragma once

#include "report/report.h"

typedef enum { SC_NO_NAME, SC_NAME_AFTER, SC_LIST_AFTER, SC_LIBRARY_BEFORE } sc_capture;

typedef struct sc_sign {
    const char *texts[4]; /* any of them */
    const char *near;     /* must come soon after it too; may be NULL */
    sc_code code;
    sc_capture capture;
    bool is_symptom; /* it follows from an earlier failure, and counts only if there is none */
    const char *message, *cause, *fix; /* "(error N)" in the message makes CUDA's number N a sign too */
} sc_sign;

extern const sc_sign sc_signs[];
extern const size_t sc_sign_count;
