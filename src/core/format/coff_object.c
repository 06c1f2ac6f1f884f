/* The symbols of an object for Windows. */
#include "core/base/limits.h"
#include "core/format/object.h"

enum {
    /* In the file's header. */
    SYMBOL_TABLE = 8,
    SYMBOL_COUNT = 12,
    /* In a symbol. */
    SHORT_NAME = 8,
    SYMBOL_VALUE = 8,
    SYMBOL_SECTION = 12,
    SYMBOL_TYPE = 14,
    SYMBOL_CLASS = 16,
    SYMBOL_EXTRA_RECORDS = 17,
    SYMBOL_SIZE = 18,
    FUNCTION = 0x20,
    EXTERNAL = 2,
    WEAK_EXTERNAL = 105,
};

static void add_symbol(sc_arena *arena, sc_object *object, sc_bytes symbol, const char *name)
{
    uint64_t section = sc_uint(symbol, SYMBOL_SECTION, 2);
    bool is_weak = sc_uint(symbol, SYMBOL_CLASS, 1) == WEAK_EXTERNAL;
    /* A weak one names what stands in for it, and a common one has its size as its value. */
    if (section || is_weak || sc_uint(symbol, SYMBOL_VALUE, 4)) {
        bool merges = !section || (section < object->elf.sections.count &&
                                   object->elf.sections.at[section].flags & SHF_GROUP);
        SC_PUSH(arena, object->definitions, {name, !merges, sc_uint(symbol, SYMBOL_TYPE, 2) == FUNCTION});
        return;
    }
    /* ORC makes the slot that such a name stands for. */
    SC_PUSH(arena, object->needs, {name + (sc_starts(name, "__imp_") ? strlen("__imp_") : 0)});
}

const char *sc_coff_read_object(sc_arena *arena, const sc_coff *coff, sc_object *object)
{
    const char *problem = sc_coff_read_sections(arena, coff, &object->elf);
    uint64_t start = sc_uint(coff->header, SYMBOL_TABLE, 4), count = sc_uint(coff->header, SYMBOL_COUNT, 4);
    sc_bytes symbols = sc_slice(coff->bytes, start, count * SYMBOL_SIZE),
             rest = sc_from(coff->bytes, start + symbols.size),
             names = sc_slice(rest, 0, sc_uint(rest, 0, 4));
    if (problem || !symbols.data || (count && (rest.size < 4 || !names.data)))
        return problem ? problem : "its symbol table lies past its end: it is truncated or damaged";
    if (count > SC_MAX_SYMBOLS)
        sc_fail(arena, "a file has more than 16,777,216 symbols");
    object->coff = coff->bytes;
    names = sc_string_table(names);
    for (size_t at = 0; at < symbols.size;
         at += SYMBOL_SIZE * (1 + sc_uint(symbols, at + SYMBOL_EXTRA_RECORDS, 1))) {
        sc_bytes symbol = sc_from(symbols, at);
        uint64_t class = sc_uint(symbol, SYMBOL_CLASS, 1);
        if (class == EXTERNAL || class == WEAK_EXTERNAL)
            add_symbol(arena, object, symbol,
                       sc_uint(symbol, 0, 4) ? sc_dup_n(arena, symbol.data, SHORT_NAME)
                                             : sc_table_string(names, sc_uint(symbol, 4, 4)));
    }
    return NULL;
}
