#include "core/knowledge/packages.h"

#include "core/knowledge/tables.h"

bool sc_package_is(const char *name, const char *kind)
{
    SC_EACH (row, sc_known_package_kinds.members)
        if (name && sc_equal(sc_get_text(row->value, "kind"), kind) &&
            sc_matches(row->value, "packages", name))
            return true;
    return false;
}
