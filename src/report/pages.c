/* The page of each finding code is its section of the manual. */
#include "base/embedded.h"

#include <stdio.h>
#include <symcheck/symcheck.h>

SC_EMBED(manual, SC_SOURCE_ROOT "/docs/findings.md")

const char *symcheck_code_page(const char *code, size_t *size)
{
    char heading[64];
    if (!code || (size_t)snprintf(heading, sizeof heading, "\n## %s\n", code) >= sizeof heading)
        return NULL;
    sc_bytes page = sc_from(manual(), sc_find(manual(), 0, heading) + 1);
    if (page.data && size)
        *size = sc_find(page, 0, "\n## ");
    return (const char *)page.data;
}
