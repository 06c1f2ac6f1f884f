#include "core/report/codes.h"

#include "core/base/embedded.h"
#include "core/base/text.h"

#include <stdio.h>

SC_EMBED(manual, SC_SOURCE_ROOT "/docs/findings.md")

const char *sc_code_name(sc_code code)
{
    return sc_names_of_codes[code];
}

sc_code sc_code_named(const char *name)
{
    sc_code code = 0;
    while (code < SC_CODE_COUNT && !sc_equal(sc_code_name(code), name))
        code++;
    return code;
}

bool sc_is_of_driver(sc_code code)
{
    return code == SC_DRIVER_MISSING || code == SC_DRIVER_TOO_OLD || code == SC_DRIVER_IS_STUB ||
           code == SC_DRIVER_MISMATCH || code == SC_DRIVER_CRASHED || code == SC_NO_DEVICE;
}

sc_bytes sc_code_page(const char *name)
{
    if (sc_code_named(name) == SC_CODE_COUNT)
        return (sc_bytes){0};
    char heading[64];
    (void)snprintf(heading, sizeof heading, "\n## %s\n", name);
    sc_bytes page = sc_from(manual(), sc_find(manual(), 0, heading) + 1);
    return sc_slice(page, 0, sc_find(page, 0, "\n## "));
}
