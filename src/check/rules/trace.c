#include "check/rules/rules.h"

#include "check/diagnose/diagnosers.h"

typedef struct trace {
    sc_arena *arena;
    sc_name name;
    const sc_binding *binding; /* NULL if the module does not need the symbol */
    sc_value *places;
    sc_map seen;
    bool bound;
} trace;

static void add_place(trace *walk, const char *path, const char *origin, const char *result)
{
    if (!sc_map_add(walk->arena, &walk->seen, path, walk))
        return;
    sc_value *row = sc_set_new(walk->places, NULL, SC_OBJECT);
    sc_set_text(row, "path", path);
    sc_set_text(row, "origin", origin);
    sc_set_text(row, "result", result);
}

static void look_in_file(trace *walk, const char *path, const sc_file *file, const char *origin, bool defines)
{
    if (sc_map_get(&walk->seen, path))
        return;
    bool wins = walk->binding ? sc_after(walk->binding->provider, path) != NULL : !walk->bound;
    walk->bound |= defines && wins;
    const char *defined = wins ? "binds here" : "defines it, but another place wins",
               *result = defines ? defined : sc_why_unbound(walk->arena, file, &walk->name);
    add_place(walk, path, origin, result ? result : "does not define it");
}

static void look_in_libraries(trace *walk, sc_libraries libraries, const char *origin)
{
    SC_EACH (at, libraries)
        look_in_file(walk, (*at)->place.path, (*at)->file, origin ? origin : sc_rule_name((*at)->rule),
                     sc_dso_defines((*at)->dso, &walk->name));
}

static void look_in_sources(trace *walk, sc_resolution *resolution)
{
    SC_EACH (at, resolution->sources) {
        sc_source *source = *at;
        bool has = sc_source_has(resolution, source, &walk->name),
             opens = !source->opening || source->opening->usable;
        if (source->problem || !opens)
            add_place(walk, source->place.path, source->entry->origin,
                      sc_format(walk->arena, "%s%s", has ? "defines it, but " : "",
                                opens ? source->problem : "cannot be opened"));
        else if (source->file->is.kind != SC_DIRECTORY)
            look_in_file(walk, source->place.path, source->file, source->entry->origin, has);
        if (source->opening && opens && !source->in_directory)
            look_in_libraries(walk, source->opening->closure, NULL);
    }
}

static void trace_module(trace *walk, sc_resolution *resolution, const sc_outcome *outcome)
{
    if (outcome->opening)
        look_in_libraries(walk, outcome->opening->scope, NULL);
    SC_EACH (module, resolution->modules)
        if (*module != outcome->module || !outcome->opening)
            look_in_file(walk,
                         (*module)->file->is.dso && (*module)->place.path ? (*module)->place.path
                                                                          : (*module)->name,
                         (*module)->file, "the modules", sc_module_defines(*module, walk->name.text));
    look_in_sources(walk, resolution);
    look_in_libraries(walk, outcome->process->global, "host");
    look_in_libraries(walk, sc_process_host(outcome->process), "host");
    if (walk->binding && walk->binding->provider && !walk->bound)
        add_place(walk, walk->binding->provider, "no file", "binds here");
}

void sc_trace(symcheck_report *report, sc_resolution *resolution, const char *symbol)
{
    sc_arena *arena = report->arena;
    sc_value *traces = sc_set_new(report->sections, "why", SC_ARRAY);
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        trace walk = {.arena = arena};
        SC_EACH (binding, outcome->bindings)
            if (sc_equal(binding->name, symbol) || sc_equal(sc_demangle(arena, binding->name), symbol))
                walk.binding = binding;
        walk.name = sc_name_of(walk.binding ? walk.binding->name : symbol,
                               walk.binding ? walk.binding->version : NULL, !outcome->opening);
        sc_value *row = sc_set_new(traces, NULL, SC_OBJECT);
        sc_set_text(row, "module", outcome->module->name);
        sc_set_text(row, "symbol", walk.name.text);
        sc_set_text(row, "version", walk.name.version);
        const char *verdict = walk.binding && walk.binding->provider ? "resolved" : "unresolved";
        sc_set_text(row, "verdict", walk.binding ? verdict : "not needed");
        walk.places = sc_set_new(row, "places", SC_ARRAY);
        trace_module(&walk, resolution, outcome);
    }
}
