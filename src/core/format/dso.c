/* Questions about a shared object's symbols. Lookup follows glibc's elf/dl-lookup.c. */
#include "core/format/dso.h"

enum { HIDDEN_VERSION = 0x8000, OLDEST_VERSION = 2, EMPTY_FUNCTION_SIZE = 32 };

sc_name sc_name_of(const char *text, const char *version, bool by_dlsym)
{
    uint32_t hash = 5381;
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    /* Four steps of hash * 33 + byte at once: C++ names are long. */
    for (; end - at >= 4; at += 4)
        hash =
            hash * (33U * 33 * 33 * 33) + at[0] * (33U * 33 * 33) + at[1] * (33U * 33) + at[2] * 33U + at[3];
    for (; at < end; at++)
        hash = hash * 33 + *at;
    return (sc_name){text, version, hash, by_dlsym};
}

static uint32_t sysv_hash(const char *text)
{
    uint32_t hash = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        hash = (hash << 4) + *at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

bool sc_symbol_is_export(sc_symbol symbol)
{
    if (symbol.section == SHN_UNDEF || symbol.type == STT_SECTION || symbol.type == STT_FILE)
        return false;
    if (!symbol.value && symbol.section != SC_SECTION_ABSOLUTE && symbol.type != STT_TLS)
        return false;
    return symbol.bind != STB_LOCAL && symbol.visibility != STV_HIDDEN && symbol.visibility != STV_INTERNAL;
}

const sc_version *sc_dso_symbol_version(const sc_dso *dso, size_t index)
{
    size_t slot = sc_uint(dso->version_indices, index * 2, 2) & (HIDDEN_VERSION - 1);
    return slot < dso->versions.count && dso->versions.at[slot].name ? &dso->versions.at[slot] : NULL;
}

typedef struct search {
    const sc_dso *dso;
    const sc_name *name;
    unsigned default_versions; /* an unversioned name takes one, if it is the only one */
    size_t index;              /* of the last that may be the one */
} search;

static bool matches(search *seeking, size_t index)
{
    const sc_name *name = seeking->name;
    sc_symbol symbol = sc_symbol_at(&seeking->dso->symbols, index);
    if (!sc_symbol_is_export(symbol) || strcmp(symbol.name, name->text) != 0)
        return false;
    uint64_t slot = sc_uint(seeking->dso->version_indices, index * 2, 2);
    bool hidden = slot & HIDDEN_VERSION;
    seeking->index = hidden && !name->version && seeking->index ? seeking->index : index;
    if (name->version) {
        const sc_version *version = sc_dso_symbol_version(seeking->dso, index);
        return version ? strcmp(version->name, name->version) == 0 : !hidden;
    }
    if ((slot & (HIDDEN_VERSION - 1)) < OLDEST_VERSION + (name->by_dlsym ? 0U : 1U))
        return true;
    seeking->default_versions += !hidden;
    return false;
}

static bool passes_bloom_filter(const sc_dso *dso, uint32_t hash)
{
    sc_bytes bloom = dso->gnu_hash.bloom;
    uint32_t second = hash >> dso->gnu_hash.shift;
    if (dso->symbols.is_32_bit) {
        uint64_t word = sc_uint(bloom, (size_t)(hash / 32) * 4 & (bloom.size - 1), 4);
        return word >> hash % 32 & word >> second % 32 & 1;
    }
    /* Its size is a power of two, so the mask keeps the word inside it. */
    uint64_t word;
    memcpy(&word, bloom.data + ((size_t)(hash / 64) * 8 & (bloom.size - 1)), sizeof word);
    return word >> hash % 64 & word >> second % 64 & 1;
}

static size_t bucket(sc_bytes buckets, uint32_t hash)
{
    return buckets.size ? sc_uint(buckets, (size_t)(hash % (uint32_t)(buckets.size / 4)) * 4, 4) : 0;
}

/* Out of range, a chain ends. */
static uint64_t gnu_chain(const sc_dso *dso, size_t index)
{
    uint64_t at = (index - dso->gnu_hash.first_symbol) * 4;
    return sc_has(dso->gnu_hash.chains, at, 4) ? sc_uint(dso->gnu_hash.chains, at, 4) : 1;
}

/* Out of line, so that the filter, which settles nearly every call, needs no stack frame. */
__attribute__((noinline)) static size_t index_in_table(const sc_dso *dso, const sc_name *name)
{
    search seeking = {dso, name, 0};
    if (dso->gnu_hash.chains.data) {
        for (size_t index = bucket(dso->gnu_hash.buckets, name->hash); index;) {
            uint64_t link = gnu_chain(dso, index);
            if ((link ^ name->hash) >> 1 == 0 && matches(&seeking, index))
                return index;
            index = link & 1 ? 0 : index + 1;
        }
    } else {
        size_t index =
            bucket(dso->sysv_hash.buckets, dso->stored_uses.at ? name->hash : sysv_hash(name->text));
        for (size_t steps = dso->sysv_hash.chains.size / 4; index && steps;
             steps--, index = sc_uint(dso->sysv_hash.chains, index * 4, 4))
            if (matches(&seeking, index))
                return index;
    }
    return seeking.default_versions == 1 ? seeking.index : 0;
}

bool sc_dso_defines(const sc_dso *dso, const sc_name *name)
{
    return (!dso->gnu_hash.chains.data || passes_bloom_filter(dso, name->hash)) && index_in_table(dso, name);
}

sc_symbol sc_dso_definition(const sc_dso *dso, const sc_name *name)
{
    return sc_symbol_at(&dso->symbols, index_in_table(dso, name));
}

bool sc_dso_defines_version(const sc_dso *dso, const char *version)
{
    SC_EACH (own, dso->versions)
        if (!own->file && sc_equal(own->name, version))
            return true;
    /* The base version carries the library's name. */
    return sc_equal(dso->soname, version);
}

size_t sc_dso_symbol_count(const sc_dso *dso)
{
    size_t last = 0;
    for (size_t at = 0; at < dso->gnu_hash.buckets.size; at += 4)
        last = SC_MAX(last, sc_uint(dso->gnu_hash.buckets, at, 4));
    while (last && !(gnu_chain(dso, last) & 1))
        last++;
    size_t count = last ? last + 1 : dso->sysv_hash.chains.size / 4;
    return SC_MIN(SC_MAX(count, dso->needs_end), sc_symbol_count(&dso->symbols));
}

sc_uses sc_dso_uses(sc_arena *arena, const sc_dso *dso)
{
    if (dso->stored_uses.at)
        return dso->stored_uses;
    const sc_abi *abi = sc_abi_of(dso->machine);
    const sc_relocations tables[] = {dso->relocations, dso->plt_relocations};
    SC_VEC(uint8_t) uses = {0};
    SC_EACH (table, SC_ALL(tables))
        for (size_t i = 0, count = sc_relocation_count(table); i < count; i++) {
            sc_relocation relocation = sc_relocation_at(table, i);
            if (!relocation.symbol || !relocation.type || relocation.symbol >= sc_symbol_count(&dso->symbols))
                continue;
            while (uses.count <= relocation.symbol)
                SC_PUSH(arena, uses, 0);
            bool lazy = abi && relocation.type == abi->jump_slot && !dso->binds_now;
            uses.at[relocation.symbol] |= lazy ? SC_USED_AT_CALL : SC_USED_AT_LOAD;
            if (abi && relocation.type == abi->copy)
                uses.at[relocation.symbol] |= SC_USED_AS_COPY;
        }
    return (sc_uses){uses.at, uses.count};
}

size_t sc_dso_empty_functions(const sc_dso *dso)
{
    size_t functions = 0;
    for (size_t i = 1; i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (symbol.section == SHN_UNDEF && symbol.bind == STB_GLOBAL)
            return 0;
    }
    for (size_t i = 1, count = sc_dso_symbol_count(dso); i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (symbol.type != STT_FUNC || !sc_symbol_is_export(symbol))
            continue;
        if (symbol.size > EMPTY_FUNCTION_SIZE)
            return 0;
        functions++;
    }
    return functions;
}

void sc_dso_set_version(sc_arena *arena, sc_dso *dso, uint64_t index, sc_version version)
{
    index &= HIDDEN_VERSION - 1;
    while (dso->versions.count <= index)
        SC_PUSH(arena, dso->versions, {0});
    dso->versions.at[index] = version;
}
