/* Findings about the entries of the search path themselves. */
#include "base/quote.h"
#include "diagnose/diagnose.h"

static sc_code code_for(const sc_source *source, bool stub)
{
    switch (source->file->is.kind) {
    case SC_MISSING:
    case SC_DANGLING:
        return SC_LIBRARY_NOT_FOUND;
    case SC_UNRECORDED:
        return SC_NOT_CHECKED;
    case SC_TOO_LARGE:
        return SC_LIMIT_EXCEEDED;
    default:
        return stub ? SC_LIBRARY_IS_STUB : SC_LIBRARY_UNUSABLE;
    }
}

static const char *cause_for(sc_diagnosis *diagnosis, const sc_source *source, bool stub)
{
    const sc_path_entry *entry = source->entry;
    if (stub)
        return "its functions are empty: it is there to link against when cross-compiling, and does nothing "
               "when called";
    if (source->file->is.kind == SC_DIRECTORY)
        return sc_format(diagnosis->arena, "%s is a list of files: a directory in it is not searched",
                         entry->origin);
    const char *slip = source->file->is.kind == SC_MISSING
                           ? sc_repair_entry(diagnosis->arena, entry->typed, diagnosis->home).slip
                           : NULL;
    if (slip)
        return sc_format(diagnosis->arena, "the entry \"%s\" %s", entry->typed, slip);
    if (source->file->is.kind == SC_MISSING && entry->files_only)
        return sc_format(diagnosis->arena,
                         "every entry of %s must exist, even if the others define everything; it may have "
                         "been set on another machine",
                         entry->origin);
    return sc_format(diagnosis->arena, "it %s", source->problem);
}

static void report_broken(sc_diagnosis *diagnosis, const sc_source *source, bool stub)
{
    const char *path = *source->place.path ? source->place.path : "an empty entry";
    sc_finding *finding =
        sc_report_add(diagnosis->report, code_for(source, stub), SYMCHECK_ERROR, path, "%s, from %s, %s",
                      path, source->entry->origin, stub ? "is a stub" : source->problem);
    finding->shown.cause = cause_for(diagnosis, source, stub);
    sc_fix fix = source->in_directory ? (sc_fix){0} : sc_fix_entries(diagnosis);
    if (!fix.text && !source->in_directory)
        fix = diagnosis->path_fix;
    const char *remedy = sc_remedy(&source->file->is);
    sc_set_fix(finding, fix,
               remedy ? remedy : "name a usable library in its place, or take it out of the search path");
    if (stub && !fix.text && diagnosis->amend_library)
        diagnosis->amend_library(diagnosis, sc_basename(path), finding);
}

/* A broken file in a directory matters only if it may be what the modules lack. */
static bool may_be_wanted(sc_resolution *resolution, sc_source *source)
{
    sc_strings failures = sc_map_keys(resolution->arena, &resolution->failures);
    SC_EACH (text, failures) {
        sc_name name = sc_name_of(*text, NULL, true);
        if (sc_source_has(resolution, source, &name))
            return true;
    }
    /* A linker script beside its library is normal. */
    return failures.count && !source->file->is.dso && source->file->is.kind != SC_ARCHIVE &&
           (source->file->is.kind != SC_LINKER_SCRIPT ||
            !sc_is_default_directory(resolution->search->loader.abi,
                                     sc_dirname(resolution->arena, source->place.path)));
}

static void note_relative(sc_diagnosis *diagnosis, const sc_path_entry *entry)
{
    sc_finding *finding = sc_report_add(diagnosis->report, SC_VARIABLE_MISTYPED, SYMCHECK_NOTE, entry->origin,
                                        "%s has the relative path %s", entry->origin, entry->typed);
    finding->shown.cause = "it holds only while the working directory is this one";
    finding->shown.fix =
        sc_format(diagnosis->arena, "write it as %s", sc_shell_word(diagnosis->arena, entry->place.path));
}

void sc_report_sources(sc_diagnosis *diagnosis)
{
    sc_resolution *resolution = diagnosis->resolution;
    SC_EACH (at, resolution->sources) {
        sc_source *source = *at;
        bool failed = source->problem || (source->opening && !source->opening->usable);
        if (source->in_directory && !(failed ? may_be_wanted(resolution, source) : source->opening != NULL))
            continue;
        bool stub = sc_is_stub(resolution->search, source->place.path, source->file);
        if (stub || source->problem)
            report_broken(diagnosis, source, stub);
        else if (source->entry->files_only && source->entry->typed[0] != '/')
            note_relative(diagnosis, source->entry);
        if (source->opening)
            sc_report_faults(diagnosis, source->opening);
    }
}
