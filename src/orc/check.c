/* Links against placeholder addresses, to find what a symbol table cannot show. */
#include "orc/link.h"
#include "orc/plan.h"

#include <sys/mman.h>

enum { PAGE = 4096 };

#define USE_PIC "compile it with -fPIC"

static const char *subject_of(const sc_resolution *resolution, const char *errors)
{
    SC_EACH (unit, resolution->units)
        if (strstr(errors, (*unit)->object->name))
            return (*unit)->object->name;
    return resolution->units.count == 1 ? resolution->units.at[0]->object->name : "the modules";
}

void sc_report_link_failure(symcheck_report *report, const sc_resolution *resolution, const char *errors)
{
    static const struct {
        const char *sign, *cause, *fix;
    } rows[] = {
        {"TPOFF", "it uses a thread-local model that only a static link can lay out",
         USE_PIC " -ftls-model=global-dynamic"},
        {"TLS", "it uses a thread-local model that the JIT does not support",
         USE_PIC " -ftls-model=global-dynamic, or link it into a shared library"},
        {"out of range", "it holds 32-bit addresses, and a JIT may place code and libraries anywhere",
         USE_PIC},
        {"nsupported", "it uses a relocation or a section that the JIT does not support",
         USE_PIC ", or link it into a shared library"},
        {"Missing definitions",
         "it defines a kind of symbol that the JIT cannot, such as an IFUNC or an absolute one",
         "link it into a shared library"},
        {"Symbols not found", "the JIT makes __start_ and __stop_ names only for an object's own sections",
         "merge the objects with `ld -r`"},
        {"", "the object is damaged, or is not one that the JIT reads", "compile or copy it again"},
    };
    const char *subject = subject_of(resolution, errors);
    sc_finding *finding = sc_report_add(report, SC_LINK_FAILED, SYMCHECK_ERROR, subject,
                                        "ORC cannot link %s, though every symbol resolves", subject);
    sc_strings lines = sc_words(report->arena, errors, "\n");
    SC_EACH (line, lines)
        SC_PUSH(report->arena, finding->details, sc_format(report->arena, "  %s", *line));
    size_t row = 0;
    while (!strstr(errors, rows[row].sign))
        row++;
    finding->shown.cause = rows[row].cause;
    finding->shown.fix = rows[row].fix;
}

static const char *try_link(sc_arena *arena, const sc_resolution *resolution, const sc_link_options *options)
{
    sc_plan plan = sc_plan_link(arena, resolution);
    sc_subprocess_result child = sc_isolated_link(arena, &options->isolation, &plan.jit);
    if (!child.started)
        sc_fail(arena, "no process could be started for the ORC link");
    return child.failure ? sc_format(arena, "LLVM %s", child.failure) : (const char *)child.output.data;
}

sc_strings sc_thread_locals(sc_arena *arena, sc_unit *unit)
{
    const sc_symbol_table *table = &unit->object->elf.symbols;
    sc_strings names = {0};
    for (size_t i = 1; i < sc_symbol_count(table); i++) {
        sc_symbol symbol = sc_symbol_at(table, i);
        if (symbol.type == STT_TLS && (sc_unit_references(arena, unit)[i] & SC_THREAD_LOCAL_REFERENCE))
            SC_PUSH(arena, names, symbol.name);
    }
    return names;
}

static void warn_fragile(symcheck_report *report, const sc_unit *unit, sc_strings names, const char *what,
                         const char *cause, const char *fix)
{
    if (!names.count)
        return;
    sc_finding *finding = sc_report_add(report, SC_LINK_FRAGILE, SYMCHECK_WARNING, unit->object->name,
                                        "%s links, but %s", unit->object->name, what);
    finding->symbols = names;
    finding->shown.cause = cause;
    finding->shown.fix = fix;
}

static void report_fragile(symcheck_report *report, const sc_resolution *resolution, sc_unit *unit)
{
    sc_arena *arena = report->arena;
    sc_strings near = {0};
    SC_EACH (need, unit->object->needs)
        if ((sc_unit_references(arena, unit)[need->index] & SC_NEAR_REFERENCE) &&
            !sc_defining_unit(resolution, need->name) && !sc_is_linker_made(resolution, need->name))
            SC_PUSH(arena, near, need->name);
    warn_fragile(report, unit, near, "only where its libraries lie near its code",
                 "it reaches their data through offsets of 32 bits, as -fPIE code does; whether those fit "
                 "depends on the addresses of each run",
                 USE_PIC);
    warn_fragile(report, unit, sc_thread_locals(arena, unit),
                 "its thread-local variables work only in a JIT with the ORC runtime",
                 "plain LLJIT and symcheck_load set up no thread-local storage",
                 "link it into a shared library, or use pthread keys");
}

static const char *obstacle(sc_arena *arena, const sc_resolution *resolution, const sc_link_options *options)
{
    const sc_abi *abi = resolution->search->loader.abi;
    if (options->left_out)
        return options->left_out;
    if (!sc_jit_version())
        return "this build of symcheck has no LLVM";
    if (abi->machine != SC_NATIVE_MACHINE)
        return sc_format(arena, "the code is for %s, and the JIT here for %s", abi->name,
                         sc_machine_name(arena, SC_NATIVE_MACHINE));
    SC_EACH (module, resolution->modules)
        if ((*module)->names_only)
            return "only names were given";
    for (size_t i = 0; i < resolution->modules.count; i++)
        SC_EACH (binding, resolution->outcomes[i].bindings)
            if (!binding->provider && !resolution->outcomes[i].opening)
                return "symbols are unresolved";
    return resolution->duplicates.count ? "symbols are defined twice" : NULL;
}

static const char *link_units(symcheck_report *report, const sc_resolution *resolution,
                              const sc_link_options *options)
{
    const char *reason = obstacle(report->arena, resolution, options);
    if (reason && !options->left_out && resolution->search->loader.abi->machine != SC_NATIVE_MACHINE) {
        sc_finding *finding =
            sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_NOTE, resolution->units.at[0]->object->name,
                          "the ORC link was not done, so relocations were not checked");
        finding->shown.cause = reason;
        finding->shown.fix = "for that part, run the check on such a machine";
    }
    if (reason)
        return sc_format(report->arena, "not done: %s", reason);
    const char *errors = try_link(report->arena, resolution, options);
    if (*errors) {
        sc_report_link_failure(report, resolution, errors);
        return "failed";
    }
    SC_EACH (unit, resolution->units)
        report_fragile(report, resolution, *unit);
    return "linked";
}

void sc_link_check(symcheck_report *report, const sc_resolution *resolution, const sc_link_options *options)
{
    const char *result = resolution->units.count ? link_units(report, resolution, options) : NULL;
    for (size_t i = 0; i < report->modules.count; i++) {
        const sc_module *module = resolution->modules.at[i];
        const char *other =
            module->file->is.dso ? "not done: the system loader links it" : "not done: it holds no host code";
        report->modules.at[i]->link = module->objects.count ? result : other;
    }
}
