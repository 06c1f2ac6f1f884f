/* One libFuzzer program for every parser of ours; SYMCHECK_PARSER picks which. tests/fuzz/run.py drives it.
 */
#include "base/encoding.h"
#include "commands/doctor.h"
#include "commands/inventory.h"
#include "commands/modules.h"
#include "snapshot/snapshot.h"

#include <stdlib.h>

typedef struct input {
    sc_bytes bytes;
    void (*parse)(sc_command *command, sc_bytes bytes);
} input;

/* Resolves the modules and explains what fails, as a check does. */
static void diagnose(sc_command *command, sc_target *target, sc_modules modules)
{
    sc_setup setup = sc_command_setup(command, target);
    sc_resolution *resolution = sc_setup_resolve(command->arena, &setup, modules);
    sc_diagnosis diagnosis = sc_setup_diagnosis(command->report, &setup, resolution);
    sc_report_bindings(command->report, resolution);
    sc_diagnose(&diagnosis);
    sc_check_entry_points(command->report, modules, (const char *[]){"entry", NULL});
    sc_trace(command->report, resolution, "puts");
    sc_check_driver(&diagnosis, SYMCHECK_ERROR);
    sc_check_floors(&diagnosis);
}

static sc_modules needy_module(sc_arena *arena)
{
    sc_modules modules = {0};
    SC_PUSH(arena, modules,
            sc_module_of_names(arena, "m",
                               (const char *[]){"_cudaSetDevice", "puts", "_Z1fi", "cuInit", "f", NULL}));
    return modules;
}

static void as_module(sc_command *command, sc_bytes bytes)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    target->tree = target->local = sc_tree_in_memory(arena, true);
    sc_module settings = {.name = "/m",
                          .place = {target->tree, "/m"},
                          .file = sc_tree_put(arena, target->tree, "/m", sc_identify(arena, bytes))};
    sc_module *module = sc_read_module(command->report, sc_orc_compiler(&command->link), settings);
    if (!module)
        return;
    sc_device_code code = sc_device_code_of(arena, module);
    sc_examine_device_code(arena, target, &code);
    sc_check_device_code(command->report, target, &code, 0);
    if (!module->machine)
        return;
    diagnose(command, target, (sc_modules){(const sc_module *[]){module}, 1, 1});
    if (module->file->is.dso)
        sc_dso_store(sc_value_new(arena, SC_OBJECT), module->file->is.dso);
    /* And as a provider. */
    SC_PUSH(arena, target->libraries, {"/m", true});
    command->report = sc_report_in(arena);
    diagnose(command, target, needy_module(arena));
}

static void as_cache(sc_command *command, sc_bytes bytes)
{
    sc_ldcache cache = sc_ldcache_read(bytes);
    for (size_t i = 0; i < SC_MIN(cache.count, 64); i++)
        sc_dup(command->arena, sc_ldcache_find(&cache, sc_ldcache_entry(&cache, i).name,
                                               sc_abi_of(SC_NATIVE_MACHINE), command->target.hwcaps));
}

static void as_record(sc_command *command, sc_bytes bytes)
{
    const char *text = (const char *)sc_decode_text(command->arena, bytes).data;
    sc_record_rows rows = sc_record_parse(command->arena, text);
    SC_EACH (row, rows)
        if (row->path[0] == '/' || sc_starts(row->path, "../"))
            abort();
    sc_report_mapped(command->report, &command->target, text);
    sc_repair_entry(command->arena, text, "/home");
}

static void as_wheel(sc_command *command, sc_bytes bytes)
{
    sc_items items = {0};
    sc_take_wheel(command->report, "/w.whl", bytes, &items);
    SC_EACH (item, items)
        if (!sc_starts(sc_normalize(command->arena, item->place.path), "/w.whl/"))
            abort();
}

static void as_snapshot(sc_command *command, sc_bytes bytes)
{
    const char *problem;
    const sc_value *snapshot = sc_snapshot_parse(command->arena, bytes, &problem);
    command->target.driver = (sc_driver){0};
    command->target.environment = (sc_variables){0};
    if (!snapshot || sc_snapshot_restore(command->arena, snapshot, &command->target))
        return;
    sc_snapshot_identity(bytes);
    sc_snapshot_report(command->report, snapshot);
    sc_snapshot_diff(command->report, snapshot, snapshot);
    diagnose(command, &command->target, needy_module(command->arena));
}

static void as_profile(sc_command *command, sc_bytes bytes)
{
    sc_policy policy = {0};
    sc_target *target = &command->target;
    target->tree = target->local = sc_tree_in_memory(command->arena, true);
    if (sc_policy_add(command->arena, &policy, bytes) &&
        sc_profile_add(command->arena, &target->profiles, bytes))
        return;
    diagnose(command, target, needy_module(command->arena));
    sc_doctor(command->report, target);
    sc_policy_apply(policy, command->report);
}

static void ask(sc_command *command, void *context)
{
    const input *given = context;
    command->target.sites_known = true;
    command->target.cache = (sc_ldcache){0};
    given->parse(command, given->bytes);
}

static symcheck_target *target;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*parse)(sc_command *, sc_bytes);
    } parsers[] = {{"ldcache", as_cache},
                   {"record", as_record},
                   {"wheel", as_wheel},
                   {"snapshot", as_snapshot},
                   {"profile", as_profile}};
    if (!target) {
        target = symcheck_target_new();
        symcheck_target_add(target, SYMCHECK_ARCH, "90,100");
        symcheck_target_add(target, SYMCHECK_DRIVER, "560.35.03");
    }
    const char *name = getenv("SYMCHECK_PARSER");
    input given = {{data, size}, as_module};
    for (size_t i = 0; i < SC_COUNT(parsers); i++)
        given.parse = sc_equal(name, parsers[i].name) ? parsers[i].parse : given.parse;
    symcheck_report *report = sc_equal(name, "log") ? symcheck_explain((const char *)data, size)
                                                    : sc_run_command(target, ask, &given);
    /* Whatever the input held, the text must not drive a terminal. */
    if (strpbrk(symcheck_report_render(report, SYMCHECK_TEXT), "\033\r\a\b"))
        abort();
    symcheck_report_render(report, SYMCHECK_JSON);
    symcheck_report_free(report);
    return 0;
}
