#include "check/diagnose/diagnosers.h"

#include "check/target/node.h"
#include "core/loader/open.h"

#include <inttypes.h>

static const sc_cause *const assumptions[] = {
    [SC_NOT_RECORDED] = &sc_cause_not_in_snapshot,
    [SC_OF_DRIVER] = &sc_cause_driver_assumed,
    [SC_OF_OTHER_MACHINE] = &sc_cause_host_library_of_other_machine,
    [SC_OF_OTHER_WHEEL] = &sc_cause_library_of_other_wheel,
};

sc_finding *sc_report_fault(sc_diagnosis *diagnosis, const sc_cause *cause, const char *subject,
                            const sc_fault *fault, const char *last)
{
    sc_finding *finding = sc_report_add(diagnosis->report, cause, SC_FAILS, subject,
                                        SC_FACTS({"needer", sc_name_of_library(diagnosis, fault->needer)}));
    sc_describe_load(diagnosis, finding, fault->needer, false);
    if (last) {
        sc_strings chain = sc_chain(finding->arena, fault->needer);
        SC_PUSH(finding->arena, chain, last);
        sc_add_facts(finding, SC_FACTS({"chain", .list = chain}));
    }
    return finding;
}

/* Sets the fix and the fact "other_copy", if the loader can be made to take a copy that works. `cause` is
 * the finding's from then on; it may be the one that it has. */
static bool offer_other_copy(sc_diagnosis *diagnosis, sc_finding *finding, const sc_cause *cause,
                             const sc_library *needer, const char *name, const sc_candidate *bad,
                             sc_strings cured)
{
    const sc_file *loaded = bad ? sc_open(diagnosis->arena, bad->place.tree, bad->place.path) : NULL;
    SC_EACH (copy, sc_other_copies(diagnosis, needer, name, loaded)) {
        sc_fix fix = sc_fix_loader(diagnosis, bad, *copy, cured);
        if (fix.text) {
            sc_set_cause(finding, cause, SC_FACTS({"other_copy", copy->path}));
            sc_set_fix(finding, fix);
            return true;
        }
    }
    return false;
}

/* What the loader passed over on its way is the likely cause. Returns whether there was any such file. */
static bool describe_search(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->loader;
    bool passed_over = false;
    SC_EACH (candidate, sc_candidates_for(arena, loader, fault->needer, fault->name)) {
        const char *directory = sc_normalize(arena, sc_dirname(arena, candidate->place.path));
        SC_PUSH(arena, finding->searched, {{directory, sc_rule_name(candidate->rule)}});
        const sc_contents *is = &sc_open(arena, candidate->place.tree, candidate->place.path)->is;
        if (is->kind == SC_MISSING || is->kind == SC_UNRECORDED || passed_over)
            continue;
        passed_over = true;
        finding->cause = sc_is_windows(loader) ? sc_cause_dll_passed_over : sc_cause_library_passed_over;
        const char *problem = is->machine && is->machine != loader->abi->machine
                                  ? sc_format(arena, "is built for %s, not for %s",
                                              sc_machine_name(arena, is->machine), loader->abi->name)
                                  : sc_describe(arena, is);
        sc_add_facts(finding, SC_FACTS({"library", candidate->place.path}, {"problem", problem},
                                       {"remedy", sc_remedy(is)}));
    }
    return passed_over;
}

static bool offer_reordering(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (source, diagnosis->resolution->sources) {
        const sc_dso *dso = (*source)->file->is.dso;
        if ((*source)->in_directory || (*source)->problem || !dso || !sc_equal(dso->soname, fault->name))
            continue;
        sc_places files = {&(*source)->place, 1, 1};
        SC_EACH (entry, diagnosis->search->path)
            if (entry != (*source)->entry)
                SC_PUSH(arena, files, entry->place);
        sc_fix fix = sc_fix_search_path(diagnosis, files, NULL, 0, sc_list_of(arena, fault->name));
        if (fix.text)
            sc_set_cause(finding, &sc_cause_library_later_in_search_path,
                         SC_FACTS({"library", files.at->path}));
        sc_set_fix(finding, fix);
        return fix.text;
    }
    return false;
}

static void report_no_library(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    bool is_windows = sc_is_windows(diagnosis->loader);
    const sc_cause *cause = is_windows ? &sc_cause_dll_absent : &sc_cause_library_absent;
    sc_finding *finding = sc_report_fault(diagnosis, cause, fault->name, fault, fault->name);
    finding->origin = is_windows ? sc_lower_case(diagnosis->arena, fault->name) : fault->name;
    bool passed_over = describe_search(diagnosis, fault, finding);
    sc_strings name = sc_list_of(diagnosis->arena, fault->name);
    sc_add_facts(finding, SC_FACTS({"missing_libraries", .list = name}));
    if (is_windows) {
        if (!passed_over && !sc_blame_package_for_absence(diagnosis, fault, finding))
            sc_describe_absent_dll(diagnosis, fault, finding);
        return;
    }
    sc_mention_toolkit(finding, diagnosis->target, fault->name);
    /* The kernel opens it by that very path. */
    if (sc_equal(fault->name, fault->needer->dso->interpreter)) {
        finding->cause.fix = "run it on a system that has that loader, or link it for this one";
        finding->fault = SC_LACKS_OUTSIDE;
        return;
    }
    if (offer_reordering(diagnosis, fault, finding) ||
        sc_blame_package_for_absence(diagnosis, fault, finding))
        return;
    finding->fault = SC_LACKS_OUTSIDE;
    cause = passed_over ? &finding->cause : &sc_cause_library_where_loader_does_not_look;
    if (offer_other_copy(diagnosis, finding, cause, fault->needer, fault->name, NULL, name))
        return;
    sc_describe_outside_library(diagnosis, fault->name, finding);
    sc_offer_known_library(diagnosis, fault->name, finding);
}

static void report_bad_library(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    sc_arena *arena = diagnosis->arena;
    sc_place bad = fault->bad.place;
    const sc_contents *is = &sc_open(arena, bad.tree, bad.path)->is;
    const sc_cause *cause =
        is->kind == SC_TOO_LARGE ? &sc_cause_dependency_too_large : &sc_cause_dependency_unusable;
    bool is_windows = sc_is_windows(diagnosis->loader);
    const char *path = sc_tidy_path(arena, bad);
    sc_finding *finding =
        sc_report_fault(diagnosis, is_windows ? &sc_cause_dll_damaged : cause, path, fault, path);
    finding->origin = finding->culprit = sc_real_path(arena, bad.tree, bad.path);
    finding->fault = SC_FILE_DAMAGED;
    sc_add_facts(finding, SC_FACTS({"library_name", fault->name}, {"rule", sc_rule_name(fault->bad.rule)},
                                   {"problem", sc_describe(arena, is)}, {"remedy", sc_remedy(is)}));
    bool is_damaged = is_windows || is->kind == SC_EMPTY || is->kind == SC_DAMAGED || is->kind == SC_OTHER;
    if (!is_damaged || !sc_offer_reinstall(diagnosis, bad, finding))
        offer_other_copy(diagnosis, finding, &finding->cause, fault->needer, fault->name, &fault->bad,
                         sc_list_of(arena, fault->name));
}

/* The highest of the versions that are named like `like`: GLIBCXX_3.4.30 for GLIBCXX_3.4.32. */
static const char *highest_version(const sc_dso *dso, const char *like)
{
    size_t family = strcspn(like, "0123456789");
    const char *highest = NULL;
    SC_EACH (version, dso->versions)
        if (version->name && !version->file && strncmp(version->name, like, family) == 0 &&
            strcspn(version->name, "0123456789") == family &&
            (!highest || sc_version_compare(version->name, highest) > 0))
            highest = version->name;
    return highest;
}

/* Whether the fault is a version that a library lacks, or a symbol of such a version. */
static bool lacks_version(const sc_opening *opening, const sc_fault *fault)
{
    SC_EACH (other, opening->faults)
        if (other->kind == SC_NO_VERSION && other->needer == fault->needer && other->from == fault->from &&
            sc_equal(other->version, fault->version))
            return true;
    return false;
}

static void report_no_version(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_fault *first)
{
    sc_arena *arena = diagnosis->arena;
    const sc_library *from = first->from;
    sc_strings versions = {0}, symbols = {0};
    const char *newest = first->version;
    SC_EACH (fault, opening->faults) {
        if (fault->needer != first->needer || fault->from != from || !lacks_version(opening, fault))
            continue;
        sc_add_once(arena, &versions, fault->version);
        newest = sc_version_compare(fault->version, newest) > 0 ? fault->version : newest;
        if (fault->kind == SC_NO_SYMBOL)
            SC_PUSH(arena, symbols, sc_format(arena, "%s@%s", fault->name, fault->version));
    }
    const char *highest = highest_version(from->dso, newest);
    bool of_glibc = sc_starts(newest, "GLIBC_");
    bool is_relr = sc_equal(newest, "GLIBC_ABI_DT_RELR");
    sc_finding *finding =
        sc_report_fault(diagnosis, of_glibc ? &sc_cause_glibc_too_old : &sc_cause_symbol_version_lacking,
                        sc_tidy_path(arena, first->needer->place), first, NULL);
    finding->origin = sc_real_path(arena, from->place.tree, from->place.path);
    sc_add_facts(finding,
                 SC_FACTS({"symbols", .list = symbols}, {"versions", .list = versions},
                          {"library_name", first->name}, {"library", sc_tidy_path(arena, from->place)},
                          {"rule", sc_rule_name(from->rule)}, {"version_needed", newest},
                          {"version_found", highest},
                          {"_is_older", highest && sc_version_compare(highest, newest) < 0 ? "" : NULL}));
    /* A libc cannot be swapped without its loader. */
    if (of_glibc)
        sc_add_facts(finding, SC_FACTS({"glibc_needed", is_relr ? "2.36" : newest + strlen("GLIBC_")}));
    else if (!sc_blame_package_for_version(diagnosis, first, finding) &&
             !(sc_fact_of(finding, "command").text && from->rule == SC_BY_RPATH))
        offer_other_copy(diagnosis, finding, &sc_cause_symbol_version_shadowed, from->parent, first->name,
                         &(sc_candidate){from->place, from->rule}, versions);
}

static const sc_cause *const refusals[] = {
    [SC_NOEXEC_MOUNT] = &sc_cause_noexec_mount,
    [SC_BAD_HEADER] = &sc_cause_elf_header_refused,
    [SC_MISALIGNED] = &sc_cause_misaligned_segment,
    [SC_NO_DLOPEN] = &sc_cause_linked_with_nodlopen,
    [SC_EXECUTABLE_STACK] = &sc_cause_executable_stack,
    [SC_ISA_LEVEL] = &sc_cause_isa_level,
    [SC_UNMARKED_RELR] = &sc_cause_relr_without_version,
    [SC_STALE_VERSION_NEED] = &sc_cause_stale_version_need,
    [SC_STATIC_TLS] = &sc_cause_static_tls_exhausted,
};

/* The loader finds the library, and then rejects it. */
static void report_refusal(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    sc_arena *arena = diagnosis->arena;
    const sc_library *library = fault->needer;
    sc_finding *finding = sc_report_add(diagnosis->report, refusals[fault->kind], SC_FAILS,
                                        sc_name_of_library(diagnosis, library), NULL);
    sc_describe_load(diagnosis, finding, library, false);
    finding->origin =
        fault->kind == SC_NOEXEC_MOUNT ? "" : sc_real_path(arena, library->place.tree, library->place.path);
    if (fault->kind == SC_STATIC_TLS || fault->kind == SC_NO_DLOPEN || fault->kind == SC_EXECUTABLE_STACK)
        finding->fault = SC_ONLY_WITH_DLOPEN;
    if (fault->kind == SC_ISA_LEVEL)
        sc_add_facts(finding, SC_FACTS({"isa_level", sc_format(arena, "%u", library->dso->isa_level)}));
    if (fault->kind == SC_STALE_VERSION_NEED)
        sc_add_facts(finding, SC_FACTS({"library_name", fault->name}));
    if (fault->kind != SC_STATIC_TLS)
        return;
    uint64_t size = library->dso->static_tls_size, room = sc_static_tls_room(diagnosis->loader);
    sc_add_facts(finding, SC_FACTS({"static_tls", sc_format(arena, "%" PRIu64, size)},
                                   {"static_tls_room", sc_format(arena, "%" PRIu64, room)},
                                   {"_tunable", sc_format(arena, "%" PRIu64, size + room)}));
    /* What is there at the start has all the room it needs. */
    if (library->parent)
        sc_set_fix(finding, sc_fix_preload(diagnosis, library->place, sc_list_of(arena, fault->name)));
}

static void report_symbols(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_library *needer)
{
    sc_miss miss = {.needer = needer, .opening = opening};
    SC_EACH (fault, opening->faults)
        if (fault->kind == SC_NO_SYMBOL && fault->needer == needer &&
            !(fault->from && lacks_version(opening, fault)))
            SC_PUSH(diagnosis->arena, miss.names,
                    {sc_name_of(fault->name, fault->version, false), fault->from, NULL, fault->at_call});
    if (!miss.names.count || !sc_is_news(diagnosis, "symbols", needer->place.path))
        return;
    miss.subject = sc_name_of_library(diagnosis, needer);
    sc_explain_miss(diagnosis, &miss);
}

static void report_stub(sc_diagnosis *diagnosis, const sc_library *library)
{
    if (!sc_is_news(diagnosis, "stub", library->place.path))
        return;
    sc_finding *finding = sc_report_add(diagnosis->report, &sc_cause_dependency_is_stub, SC_FAILS,
                                        library->place.path, SC_FACTS({"rule", sc_rule_name(library->rule)}));
    finding->origin = finding->subject;
    if (library->asked_as &&
        !offer_other_copy(diagnosis, finding, &finding->cause, library->parent, library->asked_as,
                          &(sc_candidate){library->place, library->rule}, (sc_strings){0}))
        sc_offer_known_library(diagnosis, library->asked_as, finding);
}

static void report_assumptions(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    SC_EACH (assumed, opening->assumed)
        if (assumed->why == SC_OF_VISUAL_CXX && sc_is_news(diagnosis, "assumed", "Visual C++"))
            sc_report_add(diagnosis->report, &sc_cause_visual_cxx_assumed, SC_HARMLESS,
                          "the Visual C++ runtime", NULL)
                ->origin = "";
        else if (assumed->why < SC_OF_WINDOWS && sc_is_news(diagnosis, "assumed", assumed->name))
            sc_report_add(diagnosis->report, assumptions[assumed->why],
                          assumed->why == SC_NOT_RECORDED ? SC_MAY_FAIL : SC_HARMLESS, assumed->name,
                          SC_FACTS({"needer", sc_name_of_library(diagnosis, opening->root)}))
                ->origin = assumed->name;
}

/* Faults that come from one thing are told once, however many openings meet them. */
static void report_once(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_fault *fault)
{
    bool is_windows = sc_is_windows(diagnosis->loader);
    const char *name = is_windows ? sc_lower_case(diagnosis->arena, fault->name) : fault->name;
    const char *needer = fault->needer->place.path;
    if (fault->kind == SC_NO_LIBRARY && sc_is_news(diagnosis, "library", name))
        report_no_library(diagnosis, fault);
    if (fault->kind == SC_BAD_LIBRARY && sc_is_news(diagnosis, "library", name))
        report_bad_library(diagnosis, fault);
    if (fault->kind == SC_NO_VERSION && sc_is_news(diagnosis, needer, name))
        report_no_version(diagnosis, opening, fault);
    if (fault->kind == SC_NO_SYMBOL && is_windows && sc_is_news(diagnosis, needer, fault->from->place.path))
        sc_report_missing_exports(diagnosis, opening, fault);
    if (fault->kind == SC_OLD_RUNTIME && sc_is_news(diagnosis, "runtime", fault->from->place.path))
        sc_report_old_runtime(diagnosis, fault);
    if (fault->kind >= SC_NOEXEC_MOUNT && !is_windows && sc_is_news(diagnosis, "refused", needer))
        report_refusal(diagnosis, fault);
}

void sc_report_faults(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    sc_check_preloads(diagnosis, opening);
    bool is_windows = sc_is_windows(diagnosis->loader), complete = true;
    SC_EACH (fault, opening->faults) {
        complete &= fault->kind != SC_NO_LIBRARY && fault->kind != SC_BAD_LIBRARY;
        report_once(diagnosis, opening, fault);
    }
    if (is_windows && !opening->faults.count &&
        sc_is_news(diagnosis, "later loads", opening->root->place.path))
        sc_check_later_dlls(diagnosis, opening->root);
    SC_EACH (library, is_windows ? (sc_libraries){0} : opening->closure) {
        /* While a library is absent, any missing name may be one of its own. */
        if (complete && opening->faults.count)
            report_symbols(diagnosis, opening, *library);
        if (*library != opening->root &&
            sc_is_stub(diagnosis->search, (*library)->place.path, (*library)->file))
            report_stub(diagnosis, *library);
    }
    report_assumptions(diagnosis, opening);
}
