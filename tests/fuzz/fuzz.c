/* One libFuzzer program for every parser of ours; SYMCHECK_PARSER picks which. tests/fuzz/run.py drives it.
 */
#include "api/inventory.h"
#include "api/modules.h"
#include "base/unicode.h"
#include "stack/snapshot.h"

#include <stdlib.h>

typedef struct input {
    sc_bytes bytes;
    void (*parse)(sc_question *question, sc_bytes bytes);
} input;

/* Resolves the modules and explains what fails, as a check does. */
static void diagnose(sc_question *question, sc_world *world, sc_modules modules)
{
    sc_stack stack = sc_question_stack(question, world);
    sc_resolution *resolution = sc_stack_resolve(question->arena, &stack, modules);
    sc_diagnosis diagnosis = sc_stack_diagnosis(question->report, &stack, resolution);
    sc_record(question->report, resolution);
    sc_diagnose(&diagnosis);
    sc_check_entries(question->report, modules, (const char *[]){"entry", NULL});
    sc_trace(question->report, resolution, "puts");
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

static void as_module(sc_question *question, sc_bytes bytes)
{
    sc_arena *arena = question->arena;
    sc_world *world = &question->world;
    world->tree = world->local = sc_tree_in_memory(arena, true);
    sc_module settings = {.name = "/m",
                          .place = {world->tree, "/m"},
                          .file = sc_tree_put(arena, world->tree, "/m", sc_identify(arena, bytes))};
    sc_module *module = sc_read_module(question->report, sc_orc_compiler(&question->link), settings);
    if (!module)
        return;
    sc_device_code code = sc_device_code_of(arena, module);
    sc_examine_device_code(arena, world, &code);
    sc_check_device_code(question->report, world, &code, 0);
    if (!module->machine)
        return;
    diagnose(question, world, (sc_modules){(const sc_module *[]){module}, 1, 1});
    if (module->file->is.dso)
        sc_dso_store(sc_value_new(arena, SC_OBJECT), module->file->is.dso);
    /* And as a provider. */
    SC_PUSH(arena, world->libraries, {"/m", true});
    question->report = sc_report_in(arena);
    diagnose(question, world, needy_module(arena));
}

static void as_cache(sc_question *question, sc_bytes bytes)
{
    sc_ldcache cache = sc_ldcache_read(bytes);
    for (size_t i = 0; i < SC_MIN(cache.count, 64); i++)
        sc_dup(question->arena, sc_ldcache_find(&cache, sc_ldcache_entry(&cache, i).name,
                                                sc_abi_of(SC_NATIVE_MACHINE), question->world.hwcaps));
}

static void as_record(sc_question *question, sc_bytes bytes)
{
    const char *text = (const char *)sc_decode_text(question->arena, bytes).data;
    sc_record_rows rows = sc_record_parse(question->arena, text);
    SC_EACH (row, rows)
        if (row->path[0] == '/' || sc_starts(row->path, "../"))
            abort();
    sc_report_mapped(question->report, &question->world, text);
    sc_repair_entry(question->arena, text, "/home");
}

static void as_wheel(sc_question *question, sc_bytes bytes)
{
    sc_items items = {0};
    sc_take_wheel(question->report, "/w.whl", bytes, &items);
    SC_EACH (item, items)
        if (!sc_starts(sc_normalize(question->arena, item->place.path), "/w.whl/"))
            abort();
}

static void as_snapshot(sc_question *question, sc_bytes bytes)
{
    const char *problem;
    const sc_value *snapshot = sc_snapshot_parse(question->arena, bytes, &problem);
    question->world.driver = (sc_driver){0};
    question->world.environment = (sc_variables){0};
    if (!snapshot || sc_snapshot_restore(question->arena, snapshot, &question->world))
        return;
    sc_snapshot_identity(bytes);
    sc_snapshot_report(question->report, snapshot);
    sc_snapshot_diff(question->report, snapshot, snapshot);
    diagnose(question, &question->world, needy_module(question->arena));
}

static void as_profile(sc_question *question, sc_bytes bytes)
{
    sc_policy policy = {0};
    sc_world *world = &question->world;
    world->tree = world->local = sc_tree_in_memory(question->arena, true);
    if (sc_policy_add(question->arena, &policy, bytes) &&
        sc_profile_add(question->arena, &world->profiles, bytes))
        return;
    diagnose(question, world, needy_module(question->arena));
    sc_doctor(question->report, world);
    sc_policy_apply(policy, question->report);
}

static void ask(sc_question *question, void *context)
{
    const input *given = context;
    question->world.sites_known = true;
    question->world.cache = (sc_ldcache){0};
    given->parse(question, given->bytes);
}

static symcheck_target *target;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*parse)(sc_question *, sc_bytes);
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
    symcheck_report *report =
        sc_equal(name, "log") ? symcheck_explain((const char *)data, size) : sc_ask(target, ask, &given);
    /* Whatever the input held, the text must not drive a terminal. */
    if (strpbrk(symcheck_report_render(report, SYMCHECK_TEXT), "\033\r\a\b"))
        abort();
    symcheck_report_render(report, SYMCHECK_JSON);
    symcheck_report_free(report);
    return 0;
}
