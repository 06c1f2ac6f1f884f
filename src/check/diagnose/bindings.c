#include "check/diagnose/diagnosers.h"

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
                         sc_fault_name(fault));
    }
    if (source->file->is.kind != SC_DIRECTORY)
        return defines_text(arena, source->bound);
    size_t members = 0;
    SC_EACH (other, resolution->sources)
        members += (*other)->entry == source->entry && (*other)->in_directory;
    return sc_format(arena, "is a directory with %s", sc_counted(arena, members, "library"));
}

static void add_library(sc_arena *arena, const sc_library *library, bool of_host, sc_map *listed,
                        sc_searched_places *places)
{
    if (!sc_map_add(arena, listed, library->place.path, library))
        return;
    SC_PUSH(arena, *places,
            {{sc_tidy_path(arena, library->place), of_host ? "host" : sc_rule_name(library->rule),
              defines_text(arena, library->bound)},
             of_host});
}

sc_searched_places sc_places_searched(sc_resolution *resolution)
{
    sc_arena *arena = resolution->arena;
    sc_searched_places places = {0};
    sc_map listed = {0};
    SC_EACH (at, resolution->sources) {
        const sc_source *source = *at;
        sc_map_add(arena, &listed, source->place.path, source);
        SC_PUSH(arena, places, {{source->place.path, source->entry->origin, status_of(resolution, source)}});
    }
    bool hosted = false;
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        hosted |= outcome->module->objects.count || outcome->module->file->is.kind == SC_SHARED;
        if (outcome->opening)
            SC_EACH (library, outcome->opening->scope)
                if ((*library)->rule == SC_BY_PRELOAD || ((*library)->parent && !(*library)->from_start))
                    add_library(arena, *library, false, &listed, &places);
    }
    if (hosted)
        SC_EACH (library,
                 sc_both(arena, sc_process_host(resolution->process), resolution->process->started_with))
            add_library(arena, *library, true, &listed, &places);
    if (resolution->search->loader.this_process)
        SC_PUSH(arena, places,
                {{"this process", "host", "was asked for what it has loaded globally"}, .of_host = true});
    SC_EACH (name, resolution->process->absent_host)
        SC_PUSH(arena, places, {{*name, "host", "was not found"}, .of_host = true, .absent = true});
    return places;
}

void sc_report_bindings(symcheck_report *report, const sc_resolution *resolution, bool only_misses)
{
    sc_arena *arena = report->arena;
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        const char *path = outcome->module->name;
        size_t first = report->needs.count;
        SC_EACH (binding, outcome->bindings)
            if (!only_misses || !binding->provider)
                SC_PUSH(arena, report->needs,
                        {{path, binding->name, binding->version, binding->provider}, binding->at_call});
        /* Without its bindings, a shared object's misses are among its faults. */
        if (resolution->search->faults_only && outcome->opening)
            SC_EACH (fault, outcome->opening->faults)
                if (fault->kind == SC_NO_SYMBOL && fault->needer == outcome->opening->root)
                    SC_PUSH(arena, report->needs,
                            {{path, fault->name, fault->version, NULL}, fault->at_call});
        SC_PUSH(arena, report->modules,
                SC_CLONE(arena, sc_module_report, path, sc_kind_name(outcome->module->file->is.kind),
                         .first_need = first, .need_count = report->needs.count - first));
    }
}
