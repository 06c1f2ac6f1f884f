#include "core/format/readers.h"

#include <stdlib.h>

static const sc_field version_fields[] = {
    {"index", SC_NUMBER, true}, {"name", SC_STRING, true}, {"from", SC_STRING}, {"weak", SC_BOOLEAN}, {0}};

static const sc_field texts[] = {{"*", SC_STRING}, {0}};

const sc_field sc_dso_fields[] = {
    {"machine", SC_NUMBER, true},
    {"soname", SC_STRING},
    {"rpath", SC_STRING},
    {"runpath", SC_STRING},
    {"interpreter", SC_STRING},
    {"flags", SC_ARRAY, true},
    {"needed", SC_ARRAY, true},
    {"versions", SC_ARRAY, true, version_fields},
    {"symbols", SC_ARRAY, true},
    {"auxiliary", SC_ARRAY},
    {"delayed", SC_ARRAY},
    {"forwards", SC_OBJECT, false, texts},
    {"file_version", SC_STRING},
    {"isa_level", SC_NUMBER},
    {"static_tls", SC_NUMBER},
    {"static_tls_align", SC_NUMBER},
    {0},
};

static const struct {
    const char *name;
    size_t offset;
} flags[] = {
    {"program", offsetof(sc_dso, is_program)},
    {"nodeflib", offsetof(sc_dso, skips_default_directories)},
    {"noopen", offsetof(sc_dso, refuses_dlopen)},
    {"odd-header", offsetof(sc_dso, has_odd_header)},
    {"misaligned", offsetof(sc_dso, is_misaligned)},
    {"execstack", offsetof(sc_dso, wants_executable_stack)},
    {"relr", offsetof(sc_dso, has_relr)},
    {"defines-versions", offsetof(sc_dso, defines_versions)},
};

/* 0 for a symbol that no check reads. */
static char symbol_letter(sc_symbol symbol, uint8_t use, bool is_stub)
{
    if (sc_symbol_is_export(symbol) && symbol.type != STT_FUNC)
        return 'D';
    if (sc_symbol_is_export(symbol))
        return is_stub ? 'e' : 'T';
    if (symbol.section != SHN_UNDEF || !use)
        return 0;
    if (symbol.bind == STB_WEAK)
        return 'w';
    return use & SC_USED_AT_LOAD ? 'U' : 'P';
}

void sc_dso_store(sc_value *record, const sc_dso *dso)
{
    sc_arena *arena = record->arena;
    sc_set_number(record, "machine", dso->machine);
    sc_set_text(record, "soname", dso->soname);
    sc_set_text(record, "rpath", dso->rpath);
    sc_set_text(record, "runpath", dso->runpath);
    sc_set_text(record, "interpreter", dso->interpreter);
    sc_value *set = sc_set_new(record, "flags", SC_ARRAY);
    SC_EACH (flag, SC_ALL(flags))
        if (*((const bool *)dso + flag->offset))
            sc_set_text(set, NULL, flag->name);
    if (dso->version_indices.data)
        sc_set_text(set, NULL, "versioned");
    sc_set_strings(record, "needed", dso->needed);
    if (dso->auxiliary.count)
        sc_set_strings(record, "auxiliary", dso->auxiliary);
    if (dso->delayed.count)
        sc_set_strings(record, "delayed", dso->delayed);
    sc_set_text(record, "file_version", dso->file_version);
    sc_strings forwarded = sc_map_keys(arena, &dso->forwards);
    sc_value *forwards = forwarded.count ? sc_set_new(record, "forwards", SC_OBJECT) : NULL;
    SC_EACH (name, forwarded)
        sc_set_text(forwards, *name, sc_map_get(&dso->forwards, *name));
    if (dso->isa_level)
        sc_set_number(record, "isa_level", dso->isa_level);
    if (dso->static_tls_size) {
        sc_set_number(record, "static_tls", (int64_t)dso->static_tls_size);
        sc_set_number(record, "static_tls_align", (int64_t)dso->static_tls_align);
    }
    sc_value *versions = sc_set_new(record, "versions", SC_ARRAY);
    SC_EACH (version, dso->versions) {
        if (!version->name)
            continue;
        sc_value *row = sc_set_new(versions, NULL, SC_OBJECT);
        sc_set_number(row, "index", version - dso->versions.at);
        sc_set_text(row, "name", version->name);
        sc_set_text(row, "from", version->file);
        if (version->weak)
            sc_set_boolean(row, "weak", true);
    }
    sc_value *symbols = sc_set_new(record, "symbols", SC_ARRAY);
    sc_uses uses = sc_dso_uses(arena, dso);
    bool is_stub = sc_dso_empty_functions(dso);
    for (size_t i = 1, count = sc_dso_symbol_count(dso); i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        char letter = symbol_letter(symbol, i < uses.count ? uses.at[i] : 0, is_stub);
        if (letter)
            sc_set_new(symbols, NULL, SC_STRING)->text = sc_format(
                arena, "%c %u %s", letter, (unsigned)sc_uint(dso->version_indices, i * 2, 2), symbol.name);
    }
}

const char *sc_dso_set_symbols(sc_arena *arena, sc_strings lines, bool versioned, sc_dso *dso)
{
    size_t count = lines.count + 1;
    Elf64_Sym *entries = sc_alloc(arena, count, sizeof *entries);
    uint16_t *slots = sc_alloc(arena, count, sizeof *slots);
    uint8_t *uses = sc_alloc(arena, count, 1);
    uint32_t *buckets = sc_alloc(arena, count, sizeof *buckets);
    uint32_t *chains = sc_alloc(arena, count, sizeof *chains);
    sc_buffer names = {.arena = arena};
    sc_append(&names, "", 1);
    for (uint32_t i = 1; i < count; i++) {
        const char *line = lines.at[i - 1];
        char letter = line[0], *name = NULL;
        if (letter && strchr("TeDUPw", letter))
            slots[i] = (uint16_t)strtoul(line + 1, &name, 10);
        if (!name || *name++ != ' ')
            return sc_format(arena, "\"%s\" is not a symbol", line);
        bool defined = strchr("TeD", letter);
        entries[i] = (Elf64_Sym){
            .st_name = (uint32_t)names.size,
            .st_info = (uint8_t)ELF64_ST_INFO(letter == 'w' ? STB_WEAK : STB_GLOBAL,
                                              letter == 'D' ? STT_OBJECT : STT_FUNC),
            .st_shndx = defined,
            .st_value = defined,
            .st_size = letter == 'e' ? 0 : UINT32_MAX,
        };
        sc_append(&names, name, strlen(name) + 1);
        if (!defined)
            uses[i] = letter == 'P' ? SC_USED_AT_CALL : SC_USED_AT_LOAD;
        uint32_t *bucket = &buckets[sc_name_of(name, NULL, false).hash % count];
        chains[i] = *bucket;
        *bucket = i;
    }
    dso->symbols = (sc_symbol_table){{(uint8_t *)entries, count * sizeof *entries}, sc_buffer_bytes(&names)};
    if (versioned)
        dso->version_indices = (sc_bytes){(uint8_t *)slots, count * sizeof *slots};
    dso->needs_end = count;
    dso->sysv_hash.buckets = (sc_bytes){(uint8_t *)buckets, count * sizeof *buckets};
    dso->sysv_hash.chains = (sc_bytes){(uint8_t *)chains, count * sizeof *chains};
    dso->stored_uses = (sc_uses){uses, count};
    return NULL;
}

const char *sc_dso_restore(sc_arena *arena, const sc_value *record, sc_dso *dso)
{
    *dso = (sc_dso){
        .machine = (sc_machine)sc_get_number(record, "machine"),
        .soname = sc_get_text(record, "soname"),
        .rpath = sc_get_text(record, "rpath"),
        .runpath = sc_get_text(record, "runpath"),
        .interpreter = sc_get_text(record, "interpreter"),
        .needed = sc_get_strings(arena, record, "needed"),
        .auxiliary = sc_get_strings(arena, record, "auxiliary"),
        .delayed = sc_get_strings(arena, record, "delayed"),
        .file_version = sc_get_text(record, "file_version"),
        .isa_level = (unsigned)sc_get_number(record, "isa_level"),
        .static_tls_size = (uint64_t)sc_get_number(record, "static_tls"),
        .static_tls_align = (uint64_t)sc_get_number(record, "static_tls_align"),
    };
    sc_strings set = sc_get_strings(arena, record, "flags");
    SC_EACH (flag, SC_ALL(flags))
        *((bool *)dso + flag->offset) = sc_contains(set, flag->name);
    SC_EACH (row, sc_get_members(record, "versions"))
        sc_dso_set_version(arena, dso, (uint64_t)sc_get_number(row->value, "index"),
                           (sc_version){sc_get_text(row->value, "name"), sc_get_text(row->value, "from"),
                                        sc_get_number(row->value, "weak")});
    SC_EACH (forward, sc_get_members(record, "forwards"))
        sc_map_set(arena, &dso->forwards, forward->key, forward->value->text);
    return sc_dso_set_symbols(arena, sc_get_strings(arena, record, "symbols"), sc_contains(set, "versioned"),
                              dso);
}
