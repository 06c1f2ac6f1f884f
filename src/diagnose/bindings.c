/* The plain facts of a resolution: each need with its provider, and what became of each search entry. */
#include "diagnose/diagnose.h"

static const char *defines_text(sc_arena *arena, size_t count)
{
    return count ? sc_format(arena, "defines %s", sc_counted(arena, count, "needed symbol"))
                 : "defines none of the needed symbols";
}

static const char *status_of(sc_resolution *resolution, const sc_source *source)
{
    sc_arena *arena = resolution->arena;
    if (sc_is_stub(resolution->search, source->place.path, source->file))
        return "is a stub";
    if (source->problem)
        return source->problem;
    if (source->opening && !source->opening->usable) {
        const sc_fault *fault = source->opening->faults.at;
        return sc_format(arena, "cannot be opened: %s lacks %s", sc_basename(fault->needer->place.path),
                         fault->kind == SC_NO_VERSION ? fault->version : fault->name);
    }
    if (source->file->is.kind != SC_DIRECTORY)
        return defines_text(arena, source->bound);
    size_t members = 0;
    SC_EACH (other, resolution->sources)
        members += (*other)->entry == source->entry && (*other)->in_directory;
    return sc_format(arena, "is a directory with %s", sc_counted(arena, members, "library"));
}

static void add_searched(symcheck_report *report, const char *path, const char *origin, const char *status)
{
    SC_PUSH(report->arena, report->searched, {path, origin, status});
}

static void add_library(symcheck_report *report, sc_resolution *resolution, const sc_library *library,
                        const char *origin, sc_map *listed)
{
    if (!sc_map_add(resolution->arena, listed, library->place.path, library))
        return;
    size_t bound = 0;
    for (size_t i = 0; i < resolution->modules.count; i++)
        SC_EACH (binding, resolution->outcomes[i].bindings)
            bound += binding->library && binding->library->file == library->file;
    add_searched(report, library->place.path, origin, defines_text(resolution->arena, bound));
}

static void record_searched(symcheck_report *report, sc_resolution *resolution)
{
    sc_map listed = {0};
    SC_EACH (at, resolution->sources) {
        const sc_source *source = *at;
        sc_map_add(resolution->arena, &listed, source->place.path, source);
        add_searched(report, source->place.path, source->entry->origin, status_of(resolution, source));
    }
    bool hosted = false;
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        hosted |= outcome->module->objects.count || outcome->module->file->is.kind == SC_SHARED;
        if (outcome->opening)
            SC_EACH (library, outcome->opening->scope)
                if ((*library)->parent || sc_equal((*library)->rule, "LD_PRELOAD"))
                    add_library(report, resolution, *library, (*library)->rule, &listed);
    }
    sc_libraries host = hosted ? sc_process_host(resolution->process) : (sc_libraries){0};
    SC_EACH (library, host)
        add_library(report, resolution, *library, SC_HOST_ORIGIN, &listed);
    if (resolution->search->loader.this_process)
        add_searched(report, SC_RESIDENT_RULE, SC_HOST_ORIGIN, "was asked for what it has loaded globally");
    SC_EACH (name, resolution->process->absent_host)
        add_searched(report, *name, SC_HOST_ORIGIN, SC_NOT_FOUND);
}

void sc_report_bindings(symcheck_report *report, sc_resolution *resolution)
{
    sc_arena *arena = report->arena;
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        sc_module_report *module = SC_NEW(arena, sc_module_report);
        *module = (sc_module_report){.path = outcome->module->name,
                                     .kind = sc_kind_name(outcome->module->file->is.kind),
                                     .first_need = report->needs.count,
                                     .need_count = outcome->bindings.count};
        SC_PUSH(arena, report->modules, module);
        SC_EACH (binding, outcome->bindings) {
            const char *when = sc_when(binding->at_call);
            SC_PUSH(arena, report->needs,
                    {{module->path, binding->name, binding->version, binding->provider},
                     binding->provider ? NULL : when});
        }
    }
    record_searched(report, resolution);
}
