#include "sources/snapshot/snapshot.h"

#include "core/report/writers.h"

static void flatten(sc_arena *arena, sc_map *values, const char *what, const sc_value *value)
{
    if (!value || (value->type == SC_ARRAY && !value->members.count))
        return;
    if (value->type != SC_OBJECT) {
        sc_map_set(arena, values, what, sc_flat_text(arena, value));
        return;
    }
    SC_EACH (member, value->members)
        if (!sc_equal(member->key, "gpus"))
            flatten(arena, values, sc_format(arena, "%s: %s", what, member->key), member->value);
}

static sc_traits part(sc_arena *arena, const sc_value *parent, const char *key, bool is_complete)
{
    sc_traits traits = {.is_complete = is_complete};
    flatten(arena, &traits.values, key, sc_get(parent, key));
    return traits;
}

static sc_traits findings_of(sc_arena *arena, const sc_value *snapshot)
{
    sc_traits traits = {.is_complete = true};
    sc_strings codes = {0};
    SC_EACH (finding, sc_get_members(snapshot, "findings"))
        sc_add_once(arena, &codes, sc_get_text(finding->value, "code"));
    if (codes.count)
        sc_map_set(arena, &traits.values, "findings", sc_join(arena, codes, ", "));
    return traits;
}

static const char *summary_of(sc_arena *arena, const sc_value *file)
{
    const sc_value *object = sc_get(file, "object");
    if (!object)
        return sc_get_text(file, "kind");
    sc_members symbols = sc_get_members(object, "symbols");
    uint64_t sum = 0;
    SC_EACH (symbol, symbols)
        sum += sc_hash_bytes(symbol->value->text, strlen(symbol->value->text), 0);
    return sc_format(arena, "%s (#%08x)", sc_counted(arena, symbols.count, "symbol"), (unsigned)sum);
}

static sc_traits files_of(sc_arena *arena, const sc_value *snapshot)
{
    sc_traits traits = {0};
    SC_EACH (file, sc_get_members(snapshot, "files"))
        if (!sc_equal(sc_get_text(file->value, "kind"), "unrecorded"))
            sc_map_set(arena, &traits.values, sc_format(arena, SC_FILE_TRAIT "%s", file->key),
                       summary_of(arena, file->value));
    return traits;
}

sc_trait_groups sc_traits_of(sc_arena *arena, const sc_value *snapshot)
{
    const sc_value *stack = sc_get(snapshot, "stack");
    /* The first format has no releases and no system, and of the packages and variables only a few. */
    bool is_full = sc_get(stack, "releases");
    sc_traits groups[] = {
        part(arena, stack, "flavour", true),
        part(arena, stack, "compiler", is_full),
        part(arena, stack, "runtime", true),
        part(arena, stack, "driver", true),
        part(arena, sc_get(stack, "driver"), "gpus", true),
        findings_of(arena, snapshot),
        part(arena, stack, "releases", is_full),
        part(arena, stack, "flavours", true),
        part(arena, stack, "packages", is_full),
        part(arena, stack, "libraries", true),
        part(arena, stack, "system", is_full),
        part(arena, stack, "variables", true),
        part(arena, stack, "environment", true),
        part(arena, snapshot, "search", true),
        part(arena, snapshot, "search_variables", true),
        part(arena, snapshot, "host", true),
        part(arena, snapshot, "hwcaps", true),
        files_of(arena, snapshot),
    };
    return (sc_trait_groups){sc_copy(arena, groups, sizeof groups), SC_COUNT(groups), SC_COUNT(groups)};
}
