/* ORC's C API can only look names up, so each object is linked as a copy with names added: one that
 * stands for the object, and one for each initializer or finalizer. */
#include "core/orc/plan.h"

#include "core/base/embedded.h"

#include <stdlib.h>

SC_EMBED(support_object, SC_BUILD_ROOT "/support.o")

int register_exit_handler(void (*handler)(void *), void *argument, void *owner) __asm__("__cxa_atexit");

enum { DEFAULT_PRIORITY = 65536, LOWEST_PRIORITY = 65535 };

/* Names that place in the object, and has the link look it up. Returns its index among the wanted symbols. */
static size_t want(sc_plan *plan, sc_edit *edit, uint32_t section, uint64_t offset)
{
    const char *name = sc_format(plan->arena, "%s.%zu", plan->prefix, plan->jit.wanted.count);
    SC_PUSH(plan->arena, plan->jit.wanted, {name});
    sc_edit_add_symbol(edit, name, section, offset);
    return plan->jit.wanted.count - 1;
}

/* A suffix is the priority. .ctors and .dtors count it the other way round, and are stored backwards. */
static void add_hooks(sc_plan *plan, sc_edit *edit, uint32_t index, size_t unit)
{
    const sc_section *section = &edit->elf->sections.at[index];
    bool backwards = section->type == SHT_PROGBITS;
    const char *suffix = *section->name ? strchr(section->name + 1, '.') : NULL;
    long priority = suffix ? (long)(strtoul(suffix + 1, NULL, 10) % DEFAULT_PRIORITY) : DEFAULT_PRIORITY;
    if (suffix && backwards)
        priority = LOWEST_PRIORITY - priority;
    if (section->type == SHT_PREINIT_ARRAY)
        priority = -1;
    for (size_t i = 0, count = section->bytes.size / sizeof(void *); i < count; i++) {
        size_t wanted = want(plan, edit, index, (backwards ? count - 1 - i : i) * sizeof(void *));
        bool is_finalizer = sc_section_hook_kind(section) == SC_FINALIZERS;
        SC_PUSH(plan->arena, plan->hooks,
                {{SC_LAST(plan->jit.wanted).name, priority, is_finalizer}, wanted, unit});
    }
}

/* Weak, common and COMDAT definitions merge as the resolution merged them: the losers become needs. */
static void merge_definitions(const sc_resolution *resolution, const sc_unit *unit, Elf64_Sym *entries)
{
    const sc_symbol_table *table = &unit->object->elf.symbols;
    for (size_t i = 1; i < sc_symbol_count(table); i++) {
        sc_symbol symbol = sc_symbol_at(table, i);
        /* JITLink does not know this visibility, which is the same to every linker. */
        if (symbol.visibility == STV_INTERNAL)
            entries[i].st_other += STV_HIDDEN - STV_INTERNAL;
        if (symbol.bind == STB_LOCAL || symbol.section == SHN_UNDEF || !*symbol.name)
            continue;
        const sc_winner *winner = sc_map_get(&resolution->definitions, symbol.name);
        if (winner->unit != unit)
            entries[i] =
                (Elf64_Sym){.st_name = entries[i].st_name, .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
        else if (symbol.section == SC_SECTION_COMMON)
            entries[i].st_size = winner->common_size;
    }
}

/* It is only checked, and never run, so it goes in as it is. Any name of its own makes ORC link it. */
static void add_coff_object(sc_plan *plan, const sc_object *object, size_t index)
{
    SC_PUSH(plan->arena, plan->jit.objects, {sc_plan_object_name(plan->arena, index), object->coff});
    SC_EACH (definition, object->definitions)
        if (definition->strong) {
            SC_PUSH(plan->arena, plan->jit.wanted, {definition->name});
            return;
        }
}

/* ORC reads no debug information. Data that holds no address decides nothing in a link but by its size. */
static void leave_out_unread(sc_edit *edit, sc_purpose purpose)
{
    const sc_elf *elf = edit->elf;
    bool *is_relocated = sc_alloc(edit->arena, elf->sections.count, sizeof(bool));
    for (size_t i = 1; i < elf->sections.count; i++) {
        const sc_section *section = &elf->sections.at[i];
        bool is_table = sc_section_relocations(elf, section).entries.size;
        const sc_section *subject = is_table ? &elf->sections.at[section->info] : section;
        if (is_table)
            is_relocated[section->info] = true;
        if (sc_starts(subject->name, ".debug_") && !(subject->flags & SHF_ALLOC))
            edit->headers[i].sh_size = 0;
    }
    for (size_t i = 1; purpose == SC_FOR_CHECK && i < elf->sections.count; i++)
        if (elf->sections.at[i].type == SHT_PROGBITS && elf->sections.at[i].flags & SHF_ALLOC &&
            !is_relocated[i] && !sc_equal(elf->sections.at[i].name, ".eh_frame"))
            edit->headers[i].sh_type = SHT_NOBITS;
}

typedef struct calls {
    const sc_plan *plan;
    const sc_elf *elf;
    uint32_t callee; /* the first given symbol that is called */
} calls;

/* A check's given symbols have one address, so one stub serves for all. ORC's cost per stub grows with their
 * number. */
static bool share_stub(void *context, uint32_t section, Elf64_Rela *relocation)
{
    (void)section;
    calls *job = context;
    uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
    if (type != (job->elf->machine == EM_X86_64 ? R_X86_64_PLT32 : R_AARCH64_CALL26))
        return true;
    sc_symbol symbol = sc_symbol_at(&job->elf->symbols, index);
    if (symbol.section == SHN_UNDEF && sc_map_get(&job->plan->given, symbol.name)) {
        job->callee = job->callee ? job->callee : index;
        relocation->r_info = ELF64_R_INFO(job->callee, type);
    }
    return true;
}

static void add_object(sc_plan *plan, size_t index)
{
    sc_arena *arena = plan->arena;
    const sc_resolution *resolution = plan->resolution;
    const sc_object *object = resolution->units.at[index]->object;
    const sc_elf *elf = &object->elf;
    if (object->coff.data)
        add_coff_object(plan, object, index);
    if (!sc_symbol_count(&elf->symbols))
        return;
    sc_edit edit = sc_edit_begin(arena, elf);
    merge_definitions(resolution, resolution->units.at[index], sc_edit_symbol(&edit, 0));
    if (object->has_thread_locals)
        sc_tls_rewrite(plan, &edit);
    sc_reach_far_data(resolution, &edit);
    if (plan->purpose == SC_FOR_CHECK)
        sc_edit_relocations(&edit, share_stub, &(calls){plan, elf});
    leave_out_unread(&edit, plan->purpose);
    /* A common symbol, because one in a section would keep that section's needs alive. */
    want(plan, &edit, SC_SECTION_COMMON, 0);
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        const sc_section *section = &elf->sections.at[i];
        /* Without its dot, the name is no longer that of the code's section. */
        edit.headers[i].sh_name += sc_is_writable_text(section);
        if (sc_section_hook_kind(section))
            add_hooks(plan, &edit, i, index);
        else if (object->has_thread_locals && (section->flags & SHF_TLS) && section->bytes.size)
            SC_PUSH(arena, plan->storage->images,
                    {sc_tls_place(plan, section), section->bytes.size, want(plan, &edit, i, 0)});
        else if (sc_has_bounds(section))
            want(plan, &edit, i, 0);
    }
    /* A guard's JIT may have definitions that displace a member's, and then drops their sections. */
    if (plan->purpose != SC_FOR_GUARD)
        sc_edit_join_sections(&edit, plan->purpose == SC_FOR_CHECK && resolution->units.count == 1);
    plan->has_support |= object->has_thread_locals;
    SC_PUSH(arena, plan->jit.objects, {sc_plan_object_name(arena, index), sc_edit_finish(&edit), index});
}

static int compare_hooks(const void *left, const void *right)
{
    const sc_hook *a = left, *b = right;
    if (a->shown.priority != b->shown.priority)
        return a->shown.priority < b->shown.priority ? -1 : 1;
    return a->wanted < b->wanted ? -1 : 1;
}

sc_plan sc_plan_link(sc_arena *arena, const sc_resolution *resolution, sc_purpose purpose)
{
    /* A guard puts the objects of many plans into one JITDylib. */
    const char *prefix =
        purpose == SC_FOR_GUARD ? sc_format(arena, "symcheck.%p", (void *)arena) : "symcheck";
    sc_plan plan = {arena, resolution, purpose, prefix, .storage = SC_NEW(arena, sc_thread_storage)};
    for (size_t i = 0; i < resolution->modules.count; i++) {
        if (resolution->outcomes[i].opening)
            continue;
        SC_EACH (binding, resolution->outcomes[i].bindings) {
            if (binding->kind == SC_FROM_LINKER)
                plan.has_support |=
                    sc_equal(binding->name, "atexit") || sc_equal(binding->name, "__dso_handle");
            else if (!sc_defining_unit(resolution, binding->name) &&
                     sc_map_add(arena, &plan.given, binding->name, binding))
                SC_PUSH(arena, plan.jit.given, {binding->name});
        }
    }
    for (size_t i = 0; i < resolution->units.count; i++)
        add_object(&plan, i);
    SC_SORT(plan.hooks, compare_hooks);
    if (plan.has_support) {
        SC_PUSH(arena, plan.jit.objects, {"symcheck's support object", support_object()});
        SC_PUSH(arena, plan.jit.given, {SC_ATEXIT_SYMBOL, (void *)register_exit_handler});
        SC_PUSH(arena, plan.jit.given, {SC_STORAGE_SYMBOL, plan.storage});
        SC_PUSH(arena, plan.jit.given, {SC_STORAGE_ADDRESS_SYMBOL, (void *)sc_thread_storage_address});
        SC_PUSH(arena, plan.jit.wanted, {SC_HANDLE_SYMBOL, NULL});
    }
    return plan;
}
