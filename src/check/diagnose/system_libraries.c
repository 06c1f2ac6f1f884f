#include "check/diagnose/diagnosers.h"

#include "core/knowledge/tables.h"

static const char *const kinds[] = {"host", "static-glibc", "compiler-rt", "builtin"};
static const sc_cause *const causes[] = {
    &sc_cause_system_library_not_loaded,
    &sc_cause_static_part_of_glibc,
    &sc_cause_compiler_rt_builtin,
    &sc_cause_compiler_builtin,
};

static sc_finding *claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const sc_value *row,
                         const char *library)
{
    size_t index = 0;
    while (index + 1 < SC_COUNT(causes) && !sc_equal(kinds[index], sc_get_text(row, "kind")))
        index++;
    return sc_claim(diagnosis, miss, names, causes[index],
                    SC_FACTS({"library", library}, {"runtime", sc_get_text(row, "what")},
                             {"library_name", sc_get_text(row, "library")}));
}

static sc_places files_of(sc_diagnosis *diagnosis, const sc_value *row, bool with_archives)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = &diagnosis->resolution->search->loader;
    sc_places files = {0};
    sc_candidate found;
    if (sc_get(row, "library") && sc_locate(arena, loader, NULL, sc_get_text(row, "library"), &found) &&
        found.rule)
        SC_PUSH(arena, files, found.place);
    sc_strings patterns = with_archives ? sc_get_strings(arena, row, "archives") : (sc_strings){0};
    SC_EACH (pattern, patterns)
        SC_EACH (path, sc_expand(arena, loader->tree, "/", *pattern))
            SC_PUSH(arena, files, {loader->tree, *path});
    return files;
}

static sc_strings likely_names(sc_arena *arena, const sc_miss *miss, const sc_value *row)
{
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_matches(row, "symbols", missing->name.text) && !missing->from)
            SC_PUSH(arena, names, missing->name.text);
    return names;
}

static void claim_row(sc_diagnosis *diagnosis, sc_miss *miss, const sc_value *row)
{
    sc_arena *arena = diagnosis->arena;
    if (!likely_names(arena, miss, row).count)
        return;
    SC_EACH (file, files_of(diagnosis, row, !miss->needer)) {
        sc_strings names = sc_defined_in(arena, miss, sc_open(arena, file->tree, file->path));
        sc_fix fix = names.count
                         ? sc_fix_search_path(diagnosis, (sc_places){file, 1, 1}, NULL, SC_KEEP_IDLE, names)
                         : (sc_fix){0};
        if (fix.text)
            sc_set_fix(claim(diagnosis, miss, names, row, file->path), fix);
    }
    /* The cause must not depend on whether the file is installed, or is in a snapshot. */
    sc_strings rest = likely_names(arena, miss, row);
    bool is_loaded = sc_get(row, "library") &&
                     sc_map_get(&diagnosis->resolution->process->by_name, sc_get_text(row, "library"));
    if (rest.count && sc_get_number(row, "certain") && !is_loaded)
        claim(diagnosis, miss, rest, row, NULL);
}

void sc_claim_system_libraries(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (row, sc_known_system_libraries.members)
        claim_row(diagnosis, miss, row->value);
}

bool sc_is_system_library(const char *name)
{
    SC_EACH (row, sc_known_system_libraries.members)
        if (name && sc_equal(sc_get_text(row->value, "library"), name))
            return true;
    return false;
}
