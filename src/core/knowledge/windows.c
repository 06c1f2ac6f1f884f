#include "core/knowledge/tables.h"

const sc_value *sc_windows_row(sc_arena *arena, const char *name)
{
    name = sc_lower_case(arena, name);
    SC_EACH (row, sc_known_windows_libraries.members)
        if (sc_matches(row->value, "names", name))
            return row->value;
    return NULL;
}
