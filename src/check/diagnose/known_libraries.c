#include "check/diagnose/diagnosers.h"

#include "core/knowledge/tables.h"

/* Where the loader would find it: one place, or none. */
static sc_places located(sc_diagnosis *diagnosis, const char *name)
{
    sc_places files = {0};
    sc_candidate found;
    if (name && sc_locate(diagnosis->arena, diagnosis->loader, NULL, name, &found) && found.rule)
        SC_PUSH(diagnosis->arena, files, found.place);
    return files;
}

static const sc_library *loaded(const sc_miss *miss, const char *stem)
{
    SC_EACH (library, miss->libraries) {
        const char *soname = (*library)->dso->soname;
        if (sc_starts(sc_basename((*library)->place.path), stem) || (soname && sc_starts(soname, stem)))
            return *library;
    }
    return NULL;
}

void sc_claim_driver_functions(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings names = {0};
    const char *newest = "";
    SC_EACH (missing, miss->names) {
        unsigned cuda = sc_cuda_of_function(missing->name.text);
        if (cuda)
            SC_PUSH(arena, names, missing->name.text);
        if (cuda > sc_cuda_of_function(newest))
            newest = missing->name.text;
    }
    const sc_library *libcuda = loaded(miss, "libcuda.so");
    if (names.count && libcuda) {
        sc_finding *finding = sc_claim(diagnosis, miss, names, &sc_cause_driver_lacks_functions, NULL);
        sc_blame_driver(finding, &(sc_driver){0}, sc_cuda_of_function(newest))->origin = finding->subject;
        const char *path = sc_real_path(arena, libcuda->place.tree, libcuda->place.path);
        sc_add_facts(finding, SC_FACTS({"_newest", newest}, {"driver", path}));
    } else if (names.count) {
        sc_claim_for_files(diagnosis, miss, located(diagnosis, SC_LIBCUDA), &sc_cause_libcuda_not_searched,
                           NULL);
        sc_claim(diagnosis, miss, names, &sc_cause_libcuda_not_searched, NULL);
    }
}

/* nvcc's objects need it, and so does the DSL's static runtime. With one at hand, the cause is another. */
void sc_claim_cudart(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_strings names = sc_missing_like(diagnosis->arena, miss, SC_STRINGS("cuda[A-Z]*", "__cuda[A-Z]*"));
    if (!names.count || loaded(miss, "libcudart"))
        return;
    SC_EACH (source, diagnosis->resolution->sources)
        if (sc_starts(sc_basename((*source)->place.path), "libcudart"))
            return;
    sc_places copies = sc_other_copies(diagnosis, NULL, "libcudart.so.13", NULL);
    SC_APPEND(diagnosis->arena, copies, sc_other_copies(diagnosis, NULL, "libcudart.so.12", NULL));
    sc_claim_for_files(diagnosis, miss, copies, &sc_cause_cudart_not_searched, NULL);
}

static const sc_cause *cause_of_kind(const char *kind)
{
    if (sc_equal(kind, "host"))
        return &sc_cause_system_library_not_loaded;
    if (sc_equal(kind, "static-glibc"))
        return &sc_cause_static_part_of_glibc;
    return sc_equal(kind, "compiler-rt") ? &sc_cause_compiler_rt_builtin : &sc_cause_compiler_builtin;
}

static void claim_row(sc_diagnosis *diagnosis, sc_miss *miss, const sc_value *row)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings likely = {0};
    SC_EACH (missing, miss->names)
        if (sc_matches(row, "symbols", missing->name.text) && !missing->from)
            SC_PUSH(arena, likely, missing->name.text);
    if (!likely.count)
        return;
    const char *library = sc_get_text(row, "library");
    sc_places files = located(diagnosis, library);
    /* Only an object can take members from an archive. */
    SC_EACH (pattern, sc_get_strings(arena, miss->needer ? NULL : row, "archives"))
        SC_EACH (path, sc_expand(arena, diagnosis->loader->tree, "/", *pattern))
            SC_PUSH(arena, files, {diagnosis->loader->tree, *path});
    const sc_cause *cause = cause_of_kind(sc_get_text(row, "kind"));
    const sc_fact *facts = SC_FACTS({"runtime", sc_get_text(row, "what")}, {"library_name", library});
    sc_claim_for_files(diagnosis, miss, files, cause, facts);
    /* The cause must not depend on whether the file is installed, or is in a snapshot. */
    bool is_loaded = library && sc_map_get(&diagnosis->resolution->process->by_name, library);
    if (sc_get_number(row, "certain") && !is_loaded)
        sc_claim(diagnosis, miss, likely, cause, facts);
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
