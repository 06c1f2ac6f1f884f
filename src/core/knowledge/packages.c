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

const char *sc_package_of_kind(const char *kind)
{
    SC_EACH (row, sc_known_package_kinds.members)
        if (sc_equal(sc_get_text(row->value, "kind"), kind))
            return sc_get_members(row->value, "packages").at->value->text;
    return NULL;
}

bool sc_is_fuller_build(const char *name, const char *other)
{
    SC_EACH (row, sc_known_package_kinds.members)
        if (sc_matches(row->value, "packages", name) && sc_matches(row->value, "of", other))
            return true;
    return false;
}

bool sc_is_wheel_library(const char *library, const char *kind)
{
    SC_EACH (row, sc_known_python_packages.members)
        if (sc_matches(row->value, "needed", library) &&
            (!kind || sc_package_is(sc_get_text(row->value, "package"), kind)))
            return true;
    return false;
}
