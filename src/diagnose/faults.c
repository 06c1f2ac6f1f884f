/* Findings for what stops the loader: a library, a version or a symbol that is not there. */
#include "diagnose/diagnose.h"

const char *sc_chain(sc_arena *arena, const sc_library *library)
{
    const char *chain = library->place.path;
    for (library = library->parent; library; library = library->parent)
        chain = sc_format(arena, "%s -> %s", sc_basename(library->place.path), chain);
    return chain;
}

static bool is_news(sc_diagnosis *diagnosis, const char *what, const char *about)
{
    return sc_map_add(diagnosis->arena, &diagnosis->told, sc_format(diagnosis->arena, "%s\n%s", what, about),
                      diagnosis);
}

static sc_strings only(sc_arena *arena, const char *name)
{
    sc_strings list = {0};
    SC_PUSH(arena, list, name);
    return list;
}

/* Returns the copy that the fix brings in, or NULL. */
static const char *offer_other_copy(sc_diagnosis *diagnosis, sc_finding *finding, const sc_library *needer,
                                    const char *name, const sc_candidate *bad, sc_strings cured)
{
    const sc_file *loaded = bad ? sc_open(diagnosis->arena, bad->place.tree, bad->place.path) : NULL;
    sc_places copies = sc_other_copies(diagnosis, needer, name, loaded);
    SC_EACH (copy, copies) {
        sc_fix fix = sc_fix_loader(diagnosis, bad, *copy, cured);
        if (fix.text) {
            sc_set_fix(finding, fix, NULL);
            return sc_normalize(diagnosis->arena, copy->path);
        }
    }
    return NULL;
}

/* What the loader passed over on its way, which is the likely cause. */
static void describe_search(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->resolution->process->loader;
    sc_candidates candidates = sc_candidates_for(arena, loader, fault->needer, fault->name);
    sc_strings directories = {0};
    SC_EACH (candidate, candidates) {
        const sc_contents *is = &sc_open(arena, candidate->place.tree, candidate->place.path)->is;
        if (is->kind != SC_MISSING && !finding->shown.cause) {
            const char *what = is->dso ? sc_format(arena, "is built for %s, not for %s",
                                                   sc_machine_name(arena, is->machine), loader->abi->name)
                                       : sc_describe(arena, is);
            finding->shown.cause = sc_format(arena, "%s %s", candidate->place.path, what);
            finding->shown.fix = sc_remedy(is);
        }
        sc_add_once(arena, &directories, sc_dirname(arena, candidate->place.path));
        if (candidate + 1 == candidates.at + candidates.count ||
            !sc_equal(candidate[1].rule, candidate->rule)) {
            SC_PUSH(arena, finding->details,
                    sc_format(arena, "searched, from %s: %s", candidate->rule,
                              sc_join_some(arena, directories, 6)));
            directories = (sc_strings){0};
        }
    }
}

static const sc_source *later_entry_named(const sc_resolution *resolution, const char *name)
{
    SC_EACH (source, resolution->sources)
        if (!(*source)->in_directory && !(*source)->problem && (*source)->file->is.dso &&
            sc_equal((*source)->file->is.dso->soname, name))
            return *source;
    return NULL;
}

static bool offer_reordering(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_source *later = later_entry_named(diagnosis->resolution, fault->name);
    if (!later)
        return false;
    sc_places files = {0};
    SC_PUSH(arena, files, later->place);
    SC_EACH (entry, diagnosis->resolution->search->path)
        if (entry != later->entry)
            SC_PUSH(arena, files, entry->place);
    sc_fix fix = sc_fix_search_path(diagnosis, files, NULL, 0, only(arena, fault->name));
    if (fix.text) {
        finding->shown.cause = sc_format(
            arena, "%s comes later in the search path, and libraries are opened in order", later->place.path);
        sc_set_fix(finding, (sc_fix){fix.text, "the libraries open in this order"}, NULL);
    }
    return fix.text;
}

static void report_no_library(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    sc_arena *arena = diagnosis->arena;
    const char *needer = fault->needer->place.path;
    sc_finding *finding =
        sc_report_add(diagnosis->report, SC_DEPENDENCY_NOT_FOUND, SYMCHECK_ERROR, fault->name,
                      "%s needs %s, which the loader does not find; it fails at load", needer, fault->name);
    finding->fold = finding->shown.subject;
    SC_PUSH(arena, finding->details,
            sc_format(arena, "chain: %s -> %s", sc_chain(arena, fault->needer), fault->name));
    describe_search(diagnosis, fault, finding);
    if (offer_reordering(diagnosis, fault, finding))
        return;
    const char *copy =
        offer_other_copy(diagnosis, finding, fault->needer, fault->name, NULL, only(arena, fault->name));
    if (!finding->shown.cause)
        finding->shown.cause = copy ? sc_format(arena, "it is at %s, where the loader does not look", copy)
                                    : "it is in none of these directories, nor in ld.so.cache";
    if (!finding->shown.fix)
        finding->shown.fix =
            sc_format(arena, "install %s, or add its directory to LD_LIBRARY_PATH", fault->name);
    if (!copy && diagnosis->amend_library)
        diagnosis->amend_library(diagnosis, fault->name, finding);
}

static void report_bad_library(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    sc_arena *arena = diagnosis->arena;
    const char *path = fault->bad.place.path;
    const sc_contents *is = &sc_open(arena, fault->bad.place.tree, path)->is;
    sc_finding *finding =
        sc_report_add(diagnosis->report, is->kind == SC_TOO_LARGE ? SC_LIMIT_EXCEEDED : SC_LIBRARY_UNUSABLE,
                      SYMCHECK_ERROR, path, "%s needs %s, which cannot be loaded; it fails at load",
                      fault->needer->place.path, fault->name);
    finding->fold = sc_real_path(arena, fault->bad.place.tree, path);
    SC_PUSH(arena, finding->details,
            sc_format(arena, "chain: %s -> %s", sc_chain(arena, fault->needer), path));
    finding->shown.cause =
        sc_format(arena, "%s, found through %s, %s", path, fault->bad.rule, sc_describe(arena, is));
    finding->shown.fix = sc_remedy(is) ? sc_remedy(is) : "put the real library in its place";
    offer_other_copy(diagnosis, finding, fault->needer, fault->name, &fault->bad, only(arena, fault->name));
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

static bool same_trouble(const sc_fault *a, const sc_fault *b)
{
    return a->needer == b->needer && a->from == b->from;
}

static void report_no_version(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_fault *first)
{
    sc_arena *arena = diagnosis->arena;
    const sc_library *from = first->from;
    sc_strings versions = {0}, symbols = {0};
    const char *newest = first->version;
    SC_EACH (fault, opening->faults) {
        if (fault->kind == SC_NO_VERSION && same_trouble(fault, first)) {
            sc_add_once(arena, &versions, fault->version);
            newest = sc_version_compare(fault->version, newest) > 0 ? fault->version : newest;
        } else if (fault->kind == SC_NO_SYMBOL && same_trouble(fault, first) &&
                   sc_contains(versions, fault->version)) {
            SC_PUSH(arena, symbols, sc_format(arena, "%s@%s", fault->name, fault->version));
        }
    }
    sc_finding *finding = sc_report_add(
        diagnosis->report, SC_VERSION_NOT_FOUND, SYMCHECK_ERROR, first->needer->place.path,
        "%s needs version %s of %s, which %s does not have; it fails at load", first->needer->place.path,
        sc_join_some(arena, versions, 4), first->name, from->place.path);
    finding->symbols = symbols;
    finding->fold = sc_real_path(arena, from->place.tree, from->place.path);
    if (first->needer->parent)
        SC_PUSH(arena, finding->details, sc_format(arena, "chain: %s", sc_chain(arena, first->needer)));
    const char *highest = highest_version(from->dso, newest);
    bool older = highest && sc_version_compare(highest, newest) < 0, glibc = sc_starts(newest, "GLIBC_");
    finding->shown.cause = sc_format(
        arena, "%s, found through %s, %s: %s is needed, and %s", glibc ? "this glibc" : from->place.path,
        from->rule, older ? "is too old" : "is of another release", newest,
        highest ? sc_format(arena, "the highest it has is %s", highest) : "it has no such versions");
    finding->shown.fix =
        glibc
            ? sc_format(arena, "run it on a system with glibc %s or later, or build it on one as old as this",
                        newest + strlen("GLIBC_"))
            : sc_format(arena, "install a %s that has %s, or rebuild against this one", first->name, newest);
    /* A libc cannot be swapped without its loader. */
    const char *copy = glibc ? NULL
                             : offer_other_copy(diagnosis, finding, from->parent, first->name,
                                                &(sc_candidate){from->place, from->rule}, versions);
    if (copy)
        finding->shown.cause =
            sc_format(arena, "%s; it shadows %s, which has it", finding->shown.cause, copy);
}

static bool is_told_as_version(const sc_opening *opening, const sc_fault *symbol)
{
    SC_EACH (fault, opening->faults)
        if (fault->kind == SC_NO_VERSION && same_trouble(fault, symbol) &&
            sc_equal(fault->version, symbol->version))
            return true;
    return false;
}

static void report_symbols(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_library *needer)
{
    sc_miss miss = {.subject = needer->place.path, .needer = needer, .opening = opening};
    for (size_t i = 0; i < diagnosis->resolution->modules.count; i++)
        if (diagnosis->resolution->modules.at[i]->file == needer->file)
            miss.subject = diagnosis->resolution->modules.at[i]->name;
    SC_EACH (fault, opening->faults)
        if (fault->kind == SC_NO_SYMBOL && fault->needer == needer &&
            !(fault->from && is_told_as_version(opening, fault)))
            SC_PUSH(diagnosis->arena, miss.names,
                    {sc_name_of(fault->name, fault->version, false), fault->from, NULL, fault->at_call});
    if (miss.names.count && is_news(diagnosis, "symbols", needer->place.path))
        sc_explain_miss(diagnosis, &miss);
}

static void report_stub(sc_diagnosis *diagnosis, const sc_library *library)
{
    sc_arena *arena = diagnosis->arena;
    if (!is_news(diagnosis, "stub", library->place.path))
        return;
    sc_finding *finding = sc_report_add(diagnosis->report, SC_LIBRARY_IS_STUB, SYMCHECK_ERROR,
                                        library->place.path, "%s is a stub", library->place.path);
    finding->fold = finding->shown.subject;
    finding->shown.cause = sc_format(
        arena, "it was found through %s; its functions are empty and are there only to link against",
        library->rule);
    finding->shown.fix = "use the real library in its place";
    if (library->asked_as &&
        !offer_other_copy(diagnosis, finding, library->parent, library->asked_as,
                          &(sc_candidate){library->place, library->rule}, (sc_strings){0}) &&
        diagnosis->amend_library)
        diagnosis->amend_library(diagnosis, library->asked_as, finding);
}

static void report_assumptions(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    SC_EACH (assumed, opening->assumed) {
        if (!is_news(diagnosis, "assumed", assumed->name))
            continue;
        sc_finding *finding = sc_report_add(
            diagnosis->report, assumed->is_driver ? SC_DRIVER_MISSING : SC_NOT_CHECKED,
            assumed->expected ? SYMCHECK_NOTE : SYMCHECK_WARNING, assumed->name,
            "%s needs %s, which was taken to be there", opening->root->place.path, assumed->name);
        finding->fold = finding->shown.cause = assumed->reason;
        finding->shown.fix =
            "to be sure, check on a machine that has it, or against a snapshot that records it";
    }
}

void sc_report_faults(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    bool complete = true;
    SC_EACH (fault, opening->faults) {
        complete &= fault->kind == SC_NO_VERSION || fault->kind == SC_NO_SYMBOL;
        if (fault->kind == SC_NO_LIBRARY && is_news(diagnosis, "library", fault->name))
            report_no_library(diagnosis, fault);
        else if (fault->kind == SC_BAD_LIBRARY && is_news(diagnosis, "library", fault->name))
            report_bad_library(diagnosis, fault);
        else if (fault->kind == SC_NO_VERSION && is_news(diagnosis, fault->needer->place.path, fault->name))
            report_no_version(diagnosis, opening, fault);
    }
    SC_EACH (library, opening->closure) {
        /* While a library is absent, any missing name may be one of its own. */
        if (complete && opening->faults.count)
            report_symbols(diagnosis, opening, *library);
        if (*library != opening->root &&
            sc_is_stub(diagnosis->resolution->search, (*library)->place.path, (*library)->file))
            report_stub(diagnosis, *library);
    }
    report_assumptions(diagnosis, opening);
}
