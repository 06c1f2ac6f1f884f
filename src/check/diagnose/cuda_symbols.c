#include "check/diagnose/diagnosers.h"

#include "check/supplied.h"
#include "gpu/versions.h"

static const sc_library *loaded_library(const sc_diagnosis *diagnosis, const sc_miss *miss, const char *stem)
{
    sc_libraries lists[] = {miss->opening ? miss->opening->scope : (sc_libraries){0},
                            diagnosis->resolution->process->loaded};
    for (size_t i = 0; i < SC_COUNT(lists); i++)
        SC_EACH (library, lists[i]) {
            const char *soname = (*library)->dso->soname;
            if (sc_starts(sc_basename((*library)->place.path), stem) || (soname && sc_starts(soname, stem)))
                return *library;
        }
    return NULL;
}

static void claim_driver_functions(sc_diagnosis *diagnosis, sc_miss *miss)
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
    if (!names.count)
        return;
    const sc_library *libcuda = loaded_library(diagnosis, miss, "libcuda.so");
    if (libcuda) {
        sc_finding *finding = sc_claim(diagnosis, miss, names, &sc_cause_driver_lacks_functions, NULL);
        sc_blame_driver(finding, &(sc_driver){0}, sc_cuda_of_function(newest))->origin = finding->subject;
        sc_add_facts(finding,
                     SC_FACTS({"_newest", newest},
                              {"driver", sc_real_path(arena, libcuda->place.tree, libcuda->place.path)}));
        return;
    }
    sc_candidate found;
    sc_locate(arena, diagnosis->resolution->process->loader, NULL, SC_LIBCUDA, &found);
    sc_fix fix =
        found.rule ? sc_fix_search_path(diagnosis, (sc_places){&found.place, 1, 1}, NULL, SC_KEEP_IDLE, names)
                   : (sc_fix){0};
    sc_set_fix(sc_claim(diagnosis, miss, names, &sc_cause_libcuda_not_searched, NULL), fix);
}

/* nvcc's objects need it, and so does the DSL's static runtime. With a libcudart at hand, the cause is
 * another. */
static void claim_cudart(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_glob("cuda[A-Z]*", missing->name.text) || sc_glob("__cuda[A-Z]*", missing->name.text))
            SC_PUSH(diagnosis->arena, names, missing->name.text);
    if (!names.count || loaded_library(diagnosis, miss, "libcudart"))
        return;
    SC_EACH (source, diagnosis->resolution->sources)
        if (sc_starts(sc_basename((*source)->place.path), "libcudart"))
            return;
    SC_EACH (release, SC_STRINGS("libcudart.so.13", "libcudart.so.12")) {
        sc_places copies = sc_other_copies(diagnosis, NULL, *release, NULL);
        sc_fix fix = copies.count ? sc_fix_search_path(diagnosis, (sc_places){copies.at, 1, 1}, NULL,
                                                       SC_KEEP_IDLE, names)
                                  : (sc_fix){0};
        if (fix.text) {
            sc_set_fix(sc_claim(diagnosis, miss, names, &sc_cause_cudart_not_searched, NULL), fix);
            return;
        }
    }
}

void sc_claim_cuda_symbols(sc_diagnosis *diagnosis, sc_miss *miss)
{
    claim_driver_functions(diagnosis, miss);
    claim_cudart(diagnosis, miss);
}

static bool brings_libcuda(sc_libraries scope)
{
    SC_EACH (library, scope)
        if (sc_contains((*library)->dso->needed, SC_LIBCUDA) ||
            sc_contains((*library)->dso->needed, "libcuda.so"))
            return true;
    return false;
}

bool sc_report_unlinked_driver(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    sc_arena *arena = diagnosis->arena;
    const sc_python *python = &diagnosis->setup->python;
    const sc_opening *opening = outcome->opening;
    if (!diagnosis->setup->calls_driver || !(python->is_extension || python->site.tree) ||
        diagnosis->target->this_process || brings_libcuda(opening->scope))
        return false;
    sc_strings names = {0}, needs = sc_strong_needs(arena, opening->root->dso);
    SC_EACH (need, needs) {
        sc_name name = sc_name_of(*need, NULL, false);
        if (sc_cuda_of_function(*need) && !sc_first_defining(opening->scope, &name) &&
            !sc_map_get(&diagnosis->resolution->failures, *need))
            SC_PUSH(arena, names, *need);
    }
    const sc_package *package = names.count ? sc_package_of(arena, diagnosis->target->catalogs,
                                                            outcome->module->place, python->site.path)
                                            : NULL;
    if (!names.count ||
        (package && sc_source_opens_globally(arena, package) && sc_source_names(arena, package, SC_LIBCUDA)))
        return false;
    sc_sort(names);
    sc_report_add(diagnosis->report, &sc_cause_libcuda_not_linked, SC_MAY_FAIL, outcome->module->name,
                  SC_FACTS({"symbols", .list = names}))
        ->fault = SC_REGARDLESS;
    return true;
}
