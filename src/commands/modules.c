#include "commands/modules.h"

#include "base/limits.h"
#include "cuda/flow.h"
#include "cuda/judge.h"

sc_module *sc_read_module(symcheck_report *report, sc_compiler compiler, sc_module draft)
{
    sc_module *module = sc_copy(report->arena, &draft, sizeof draft);
    const char *problem = sc_module_read(report->arena, compiler, module);
    if (!problem)
        return module;
    sc_finding *finding =
        sc_report_bad_input(report, module->name, sc_format(report->arena, "it %s", problem));
    finding->shown.fix = sc_remedy(&module->file->is);
    if (module->file->is.kind == SC_TOO_LARGE)
        finding->shown.code = sc_code_name(SC_LIMIT_EXCEEDED);
    return NULL;
}

static sc_module module_at(sc_command *command, const symcheck_module *given)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_module module = {.name = sc_dup(arena, given->name ? given->name : "the buffer"),
                        .place.tree = target->local};
    if (given->data) {
        module.file = sc_file_of(arena, given->size > SC_MAX_FILE_SIZE
                                            ? (sc_contents){.kind = SC_TOO_LARGE}
                                            : sc_identify(arena, (sc_bytes){given->data, given->size}));
        return module;
    }
    module.place = sc_target_place(arena, target, module.name);
    /* A module may be built here for an image that does not hold it yet. */
    if (!sc_exists(arena, module.place.tree, module.place.path))
        module.place = (sc_place){target->local, sc_absolute(arena, module.name)};
    module.file = sc_open(arena, module.place.tree, module.place.path);
    return module;
}

static bool is_given_before(sc_modules modules, const sc_file *file)
{
    SC_EACH (module, modules)
        if ((*module)->file == file)
            return true;
    return false;
}

static void check_machines(symcheck_report *report, sc_modules modules)
{
    const sc_module *first = NULL;
    SC_EACH (at, modules) {
        const sc_module *module = *at;
        first = first || !module->machine ? first : module;
        if (module->machine && module->machine != first->machine)
            sc_report_bad_input(report, module->name,
                                sc_format(report->arena,
                                          "it is built for %s, and %s for %s; check them apart",
                                          sc_machine_name(report->arena, module->machine), first->name,
                                          sc_machine_name(report->arena, first->machine)));
    }
}

bool sc_read_modules(sc_command *command, const symcheck_request *request, sc_modules *modules)
{
    for (size_t i = 0; i < request->module_count; i++) {
        sc_module draft = module_at(command, &request->modules[i]);
        sc_module *module = is_given_before(*modules, draft.file)
                                ? NULL
                                : sc_read_module(command->report, sc_orc_compiler(&command->link), draft);
        if (module)
            SC_PUSH(command->arena, *modules, module);
    }
    if (request->needs && *request->needs)
        SC_PUSH(command->arena, *modules, sc_module_of_names(command->arena, "the module", request->needs));
    check_machines(command->report, *modules);
    return !command->report->bad_input;
}

sc_device_code sc_device_code_of(sc_arena *arena, const sc_module *module)
{
    sc_device_code code = {.subject = module->name,
                           .is_library = module->file->is.dso || module->file->is.kind == SC_ARCHIVE};
    sc_device_code_in_file(arena, &module->file->is, &code);
    SC_EACH (object, module->objects)
        sc_device_code_in_elf(arena, &(*object)->elf, &code);
    return code;
}

void sc_examine_device_code(sc_arena *arena, const sc_target *target, sc_device_code *code)
{
    SC_VEC(unsigned) gpus = {0};
    SC_EACH (gpu, target->driver.gpus)
        SC_PUSH(arena, gpus, gpu->arch);
    sc_find_starved_calls(arena, code, gpus.at, gpus.count);
}

bool sc_check_device_code(symcheck_report *report, const sc_target *target, const sc_device_code *code,
                          size_t first_bundle)
{
    bool needs_jit = sc_judge_device_code(report, code, &target->driver, first_bundle);
    if (code->bundles.count && !target->driver.gpus.count && !target->driver.probed) {
        sc_finding *finding =
            sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_NOTE, code->subject,
                          "whether %s has an image for the GPU was not checked", code->subject);
        finding->shown.cause = "no GPU is known";
        finding->shown.fix = "name it with --arch, or ask this machine with --probe";
        finding->fold = "no GPU";
    }
    return needs_jit;
}
