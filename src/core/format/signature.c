#include "core/format/object.h"

static bool is_floating(char class)
{
    return class == SC_FLOAT_CLASS || class == SC_DOUBLE_CLASS;
}

static bool is_open(char class)
{
    return class == SC_VARIADIC || class == SC_UNKNOWN_CLASS;
}

bool sc_signatures_differ(const sc_signature *one, const sc_signature *other)
{
    for (const char *a = one->classes, *b = other->classes; *a || *b; a++, b++) {
        if (is_open(*a) || is_open(*b))
            return false;
        if (*a != *b && !(*a == SC_FLOATS_CLASS && is_floating(*b)) &&
            !(*b == SC_FLOATS_CLASS && is_floating(*a)))
            return true;
    }
    return false;
}
