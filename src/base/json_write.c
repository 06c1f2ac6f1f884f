#include "base/quote.h"
#include "base/value.h"

#include <inttypes.h>

static void put_line_break(sc_buffer *buffer, unsigned depth)
{
    sc_put(buffer, "\n");
    while (depth--)
        sc_put(buffer, "  ");
}

static void put_value(sc_buffer *buffer, const sc_value *value, unsigned depth)
{
    switch (value->type) {
    case SC_NULL:
        sc_put(buffer, "null");
        return;
    case SC_BOOLEAN:
        sc_put(buffer, value->number ? "true" : "false");
        return;
    case SC_NUMBER:
        sc_putf(buffer, "%" PRId64, value->number);
        return;
    case SC_STRING:
        sc_put_json_string(buffer, value->text);
        return;
    case SC_ARRAY:
    case SC_OBJECT:
        break;
    }
    sc_put(buffer, value->type == SC_ARRAY ? "[" : "{");
    SC_EACH (member, value->members) {
        sc_put(buffer, member == value->members.at ? "" : ",");
        put_line_break(buffer, depth + 1);
        if (member->key) {
            sc_put_json_string(buffer, member->key);
            sc_put(buffer, ": ");
        }
        put_value(buffer, member->value, depth + 1);
    }
    if (value->members.count)
        put_line_break(buffer, depth);
    sc_put(buffer, value->type == SC_ARRAY ? "]" : "}");
}

void sc_put_json(sc_buffer *buffer, const sc_value *value)
{
    put_value(buffer, value, 0);
    sc_put(buffer, "\n");
}
