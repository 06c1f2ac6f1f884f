/* ORC's C API can only look names up, so each object is linked as a copy with names added: one that
 * stands for the object, and one for each array of initializers or finalizers. */
#include "orc/plan.h"

#include "base/embedded.h"
#include "resolve/resolve.h"

#include <stdlib.h>

SC_EMBED(support_object, SC_BUILD_ROOT "/support.o")

enum { DEFAULT_PRIORITY = 65536, LOWEST_PRIORITY = 65535 };

typedef struct tables {
    sc_buffer symbols, names, extended;
} tables;

static void add_symbol(tables *new, const char *name, uint32_t section, uint64_t size)
{
    bool common = section == SC_SECTION_COMMON;
    uint32_t extended = !common && section >= SHN_LORESERVE ? section : 0;
    Elf64_Sym symbol = {.st_name = (uint32_t)new->names.size,
                        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                        .st_shndx = extended ? SHN_XINDEX : (uint16_t)section,
                        .st_value = common,
                        .st_size = size};
    if (common)
        symbol.st_shndx = SHN_COMMON;
    sc_append(&new->symbols, &symbol, sizeof symbol);
    sc_append(&new->names, name, strlen(name) + 1);
    sc_append(&new->extended, &extended, sizeof extended);
}

static void replace_section(sc_buffer *file, uint32_t index, const sc_buffer *contents)
{
    static const char padding[8] = {0};
    sc_append(file, padding, -file->size % sizeof padding);
    sc_bytes bytes = {(uint8_t *)file->data, file->size};
    uint64_t header = sc_uint(bytes, offsetof(Elf64_Ehdr, e_shoff), 8) + (uint64_t)index * sizeof(Elf64_Shdr);
    uint64_t extent[] = {file->size, contents->size};
    if (index && sc_has(bytes, header, sizeof(Elf64_Shdr)))
        memcpy(file->data + header + offsetof(Elf64_Shdr, sh_offset), extent, sizeof extent);
    sc_append(file, contents->data, contents->size);
}

static sc_hooks hooks_in(const sc_section *section)
{
    sc_hooks hooks = {.kind = sc_section_hook_kind(section),
                      .priority = DEFAULT_PRIORITY,
                      .backwards = section->type == SHT_PROGBITS,
                      .count = section->bytes.size / sizeof(void *)};
    const char *suffix = *section->name ? strchr(section->name + 1, '.') : NULL;
    long number = suffix ? (long)(strtoul(suffix + 1, NULL, 10) % DEFAULT_PRIORITY) : 0;
    if (suffix)
        hooks.priority = hooks.backwards ? LOWEST_PRIORITY - number : number;
    if (section->type == SHT_PREINIT_ARRAY)
        hooks.priority = -1;
    return hooks;
}

static const char *want(sc_arena *arena, sc_plan *plan)
{
    SC_PUSH(arena, plan->jit.wanted, {sc_format(arena, "symcheck.%zu", plan->jit.wanted.count), NULL});
    return plan->jit.wanted.at[plan->jit.wanted.count - 1].name;
}

/* Each common symbol's largest size. */
static sc_map common_sizes(sc_arena *arena, const sc_resolution *resolution)
{
    sc_map sizes = {0};
    SC_EACH (unit, resolution->units) {
        const sc_symbol_table *table = &(*unit)->object->elf.symbols;
        for (size_t i = 1; i < sc_symbol_count(table); i++) {
            sc_symbol symbol = sc_symbol_at(table, i);
            const uint64_t *earlier =
                symbol.section == SC_SECTION_COMMON ? sc_map_get(&sizes, symbol.name) : &symbol.size;
            if (!earlier || *earlier < symbol.size)
                sc_map_set(arena, &sizes, symbol.name, sc_copy(arena, &symbol.size, sizeof symbol.size));
        }
    }
    return sizes;
}

/* Weak, common and COMDAT definitions merge as the resolution merged them: the losers become needs. */
static void merge_definitions(const sc_resolution *resolution, const sc_unit *unit, const sc_map *commons,
                              Elf64_Sym *entries)
{
    const sc_symbol_table *table = &unit->object->elf.symbols;
    for (size_t i = 1; i < sc_symbol_count(table); i++) {
        sc_symbol symbol = sc_symbol_at(table, i);
        if (symbol.bind == STB_LOCAL || symbol.section == SHN_UNDEF || !*symbol.name)
            continue;
        if (sc_defining_unit(resolution, symbol.name) != unit)
            entries[i] =
                (Elf64_Sym){.st_name = entries[i].st_name, .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
        else if (symbol.section == SC_SECTION_COMMON)
            entries[i].st_size = *(const uint64_t *)sc_map_get(commons, symbol.name);
    }
}

const char *sc_plan_object_name(sc_arena *arena, size_t index)
{
    return sc_format(arena, "<object %zu>", index);
}

static void add_object(sc_arena *arena, sc_plan *plan, const sc_resolution *resolution, size_t index,
                       const sc_map *commons)
{
    const sc_unit *unit = resolution->units.at[index];
    const sc_elf *elf = &unit->object->elf;
    size_t count = sc_symbol_count(&elf->symbols);
    if (!count)
        return;
    tables new = {{.arena = arena}, {.arena = arena}, {.arena = arena}};
    sc_append(&new.symbols, elf->symbols.entries.data, count * sizeof(Elf64_Sym));
    sc_append(&new.names, elf->symbols.strings.data, elf->symbols.strings.size);
    sc_append(&new.extended, elf->symbols.extended_indices.data, elf->symbols.extended_indices.size);
    merge_definitions(resolution, unit, commons, (Elf64_Sym *)new.symbols.data);
    /* A common symbol, because one in a section would keep that section's needs alive. */
    add_symbol(&new, want(arena, plan), SC_SECTION_COMMON, 1);
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        if (!sc_section_hook_kind(&elf->sections.at[i]))
            continue;
        sc_hooks hooks = hooks_in(&elf->sections.at[i]);
        hooks.wanted = plan->jit.wanted.count;
        SC_PUSH(arena, plan->hooks, hooks);
        add_symbol(&new, want(arena, plan), i, 0);
    }
    sc_buffer file = {.arena = arena};
    sc_append(&file, elf->bytes.data, elf->bytes.size);
    replace_section(&file, elf->symbols_section, &new.symbols);
    replace_section(&file, elf->sections.at[elf->symbols_section].link, &new.names);
    replace_section(&file, elf->extended_section, &new.extended);
    SC_PUSH(arena, plan->jit.objects, {sc_plan_object_name(arena, index), {(uint8_t *)file.data, file.size}});
}

static int compare_hooks(const void *left, const void *right)
{
    const sc_hooks *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    return a->wanted < b->wanted ? -1 : 1;
}

static void give(sc_arena *arena, sc_plan *plan, sc_binding binding)
{
    SC_PUSH(arena, plan->jit.given, {binding.name, NULL});
    SC_PUSH(arena, plan->bindings, binding);
}

sc_plan sc_plan_link(sc_arena *arena, const sc_resolution *resolution)
{
    sc_plan plan = {0};
    sc_map commons = common_sizes(arena, resolution), given = {0};
    for (size_t i = 0; i < resolution->units.count; i++)
        add_object(arena, &plan, resolution, i, &commons);
    if (plan.hooks.count)
        qsort(plan.hooks.at, plan.hooks.count, sizeof *plan.hooks.at, compare_hooks);
    for (size_t i = 0; i < resolution->modules.count; i++) {
        if (resolution->outcomes[i].opening)
            continue;
        SC_EACH (binding, resolution->outcomes[i].bindings) {
            if (binding->kind == SC_FROM_LINKER)
                plan.has_support |=
                    sc_equal(binding->name, "atexit") || sc_equal(binding->name, "__dso_handle");
            else if (!sc_defining_unit(resolution, binding->name) &&
                     sc_map_add(arena, &given, binding->name, binding))
                give(arena, &plan, *binding);
        }
    }
    if (plan.has_support) {
        SC_PUSH(arena, plan.jit.objects, {"symcheck's support object", support_object()});
        give(arena, &plan, (sc_binding){.name = SC_ATEXIT_SYMBOL});
        SC_PUSH(arena, plan.jit.wanted, {SC_HANDLE_SYMBOL, NULL});
    }
    return plan;
}
