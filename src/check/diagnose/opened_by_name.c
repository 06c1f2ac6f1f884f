#include "check/diagnose/diagnosers.h"

#include "check/packages/installer.h"
#include "check/target/tools.h"
#include "core/loader/open.h"

typedef enum { ALWAYS, SOMETIMES, OPTIONAL } need;

/* One call of dlopen, which tries the names in turn. */
typedef struct call {
    const sc_library *opener;
    sc_strings names;
    need need;
    const char *purpose; /* may be NULL, like the next */
    const sc_value *row;
    sc_loader loader;
} call;

/* A name among the library's symbols or its DT_NEEDED does not count. */
static const char *constant_starting(sc_arena *arena, const sc_library *library, const char *start)
{
    const char *rest = sc_text_after(arena, library->file, ".rodata", start, NULL);
    int size = rest ? (int)strcspn(rest, " \n'\"") : 0;
    /* It may end a sentence. */
    return rest ? sc_format(arena, "%s%.*s", start, size - (size && rest[size - 1] == '.'), rest) : NULL;
}

static sc_finding *report(sc_diagnosis *diagnosis, const sc_cause *cause, const call *asked,
                          const sc_fact *facts)
{
    const sc_library *opener = asked->opener;
    sc_effect effect = asked->need == ALWAYS ? SC_FAILS : SC_MAY_FAIL;
    bool is_recommended = asked->need == SOMETIMES && !asked->row;
    if (asked->need == OPTIONAL || (is_recommended && opener->parent))
        effect = SC_HARMLESS;
    sc_finding *finding = sc_report_add(diagnosis->report, cause, effect, asked->names.at[0], facts);
    sc_add_facts(finding,
                 SC_FACTS({"needer", sc_name_of_library(diagnosis, opener)}, {"_purpose", asked->purpose}));
    finding->origin =
        sc_format(diagnosis->arena, "%s\n%s", finding->subject, sc_basename(opener->place.path));
    finding->fault = asked->need == ALWAYS || is_recommended ? SC_WHEN_USED : SC_REGARDLESS;
    return finding;
}

/* Puts the copy's directory first, and confirms that the loader then takes that copy and can load it. */
static void offer(sc_diagnosis *diagnosis, sc_finding *finding, const call *asked, sc_place copy)
{
    sc_loader loader = asked->loader;
    sc_arena *arena = diagnosis->arena;
    sc_strings directories =
        sc_before_library_path(arena, diagnosis->target, sc_list_of(arena, sc_dirname(arena, copy.path)));
    loader.library_path = sc_join(arena, directories, ":");
    loader.restarted = true;
    const sc_file *file = sc_open(arena, copy.tree, copy.path);
    if (sc_locate(arena, &loader, asked->opener, sc_basename(copy.path), &(sc_candidate){0}) == file &&
        !sc_process_open(sc_process_new(arena, &loader), copy, file, SC_KEEP_LOCAL)->faults.count)
        finding->checked = "the loader then takes that copy, and it loads";
    sc_add_facts(finding, SC_FACTS({"other_copy", copy.path}, {"fix_paths", .list = directories}));
    /* One directory mends them all. */
    finding->origin = *directories.at;
}

static sc_place copy_beside(sc_arena *arena, const sc_library *opener, const char *name)
{
    sc_place copy = {opener->place.tree, sc_normalize(arena, sc_path(arena, opener->origin, name))};
    return sc_open(arena, copy.tree, copy.path)->is.kind == SC_SHARED ? copy : (sc_place){0};
}

static void report_absence(sc_diagnosis *diagnosis, const call *asked)
{
    sc_arena *arena = diagnosis->arena;
    sc_place copy = {0};
    SC_EACH (name, asked->names) {
        copy = copy.path ? copy : copy_beside(arena, asked->opener, *name);
        if (!copy.path && asked->need != OPTIONAL)
            SC_EACH (other, sc_other_copies(diagnosis, asked->opener, *name, NULL))
                copy = copy.path ? copy : *other;
    }
    const char *site = copy.path ? sc_site_above(arena, copy.path) : NULL;
    SC_EACH (source, sc_get_strings(arena, asked->row, "preloaded_by"))
        if (site && sc_file_holds(arena, sc_open(arena, copy.tree, sc_path(arena, site, *source)),
                                  sc_get_text(asked->row, "opens")))
            return;
    sc_finding *finding = report(diagnosis, &sc_cause_opened_library_not_found, asked, NULL);
    if (copy.path)
        offer(diagnosis, finding, asked, copy);
    /* A file that the opener's own package lists is not an extra that may be left out. */
    const sc_package *package = copy.path ? NULL : sc_package_at(diagnosis, asked->opener->place);
    SC_EACH (row, package ? package->files : (sc_record_rows){0})
        if (sc_contains(asked->names, sc_basename(row->path))) {
            finding->effect = asked->need == OPTIONAL ? SC_MAY_FAIL : SC_FAILS;
            finding->fault = SC_REGARDLESS;
            finding->culprit = sc_place_of_row(arena, package, row).path;
            sc_attribute(finding, package);
            sc_add_facts(finding, SC_FACTS({"command", sc_restore_command(arena, package)}));
        }
}

static bool differ(sc_arena *arena, const sc_file *a, const sc_file *b)
{
    sc_bytes own = sc_bytes_of(arena, a), other = sc_bytes_of(arena, b);
    return own.size != other.size || (own.size && memcmp(own.data, other.data, own.size) != 0);
}

static void judge_found(sc_diagnosis *diagnosis, const call *asked, sc_candidate found, const sc_file *file)
{
    sc_arena *arena = diagnosis->arena;
    const sc_fact *facts = SC_FACTS({"library", found.place.path}, {"rule", sc_rule_name(found.rule)});
    sc_place own = copy_beside(arena, asked->opener, sc_basename(found.place.path));
    const sc_file *own_file = own.path ? sc_open(arena, own.tree, own.path) : NULL;
    if (file->is.kind != SC_SHARED) {
        sc_finding *finding = report(diagnosis, &sc_cause_opened_library_unusable, asked, facts);
        sc_add_facts(finding, SC_FACTS({"problem", sc_describe(arena, &file->is)}));
        finding->culprit = sc_real_path(arena, found.place.tree, found.place.path);
    } else if (own_file && own_file != file && sc_get_number(asked->row, "of_one_release") &&
               differ(arena, own_file, file)) {
        offer(diagnosis, report(diagnosis, &sc_cause_opened_library_of_other_release, asked, facts), asked,
              own);
    } else if (asked->need == ALWAYS && !(diagnosis->setup->is_in_tree && own_file == file)) {
        /* A copy beside the opener has its own turn in a scan. */
        const char *problem = NULL;
        sc_process *process = sc_process_new(arena, diagnosis->loader);
        SC_EACH (fault, sc_process_open(process, found.place, file, SC_KEEP_LOCAL)->faults)
            if (!problem && fault->kind <= SC_NO_VERSION && !sc_is_driver_library(fault->name))
                problem = sc_format(arena, "does not load because %s is missing", sc_fault_name(fault));
        if (problem)
            sc_add_facts(report(diagnosis, &sc_cause_opened_library_unusable, asked, facts),
                         SC_FACTS({"problem", problem}));
    }
}

static void check_call(sc_diagnosis *diagnosis, call *asked)
{
    asked->loader = *diagnosis->loader;
    /* That a package may have loaded it by its path does not help one that always needs it. */
    if (asked->need == ALWAYS) {
        asked->loader.package_directories = (sc_places){0};
        asked->loader.hooks = NULL;
    }
    SC_EACH (name, asked->names) {
        if (sc_map_get(&diagnosis->resolution->process->by_name, *name) || sc_is_driver_library(*name))
            return;
        sc_candidate found;
        const sc_file *file = sc_locate(diagnosis->arena, &asked->loader, asked->opener, *name, &found);
        if (file && file->is.kind != SC_UNRECORDED)
            judge_found(diagnosis, asked, found, file);
        if (file)
            return;
    }
    report_absence(diagnosis, asked);
}

static void check_row(sc_diagnosis *diagnosis, const sc_library *library, const sc_value *row)
{
    sc_arena *arena = diagnosis->arena;
    const char *start = sc_get_text(row, "opens");
    call asked = {library, .need = sc_equal(sc_get_text(row, "need"), "always") ? ALWAYS : SOMETIMES,
                  .purpose = sc_get_text(row, "for"), .row = row};
    SC_EACH (suffix, sc_get_strings(arena, row, "suffixes"))
        SC_PUSH(arena, asked.names, sc_format(arena, "%s%s", start, *suffix));
    /* Its constants are megabytes, so they are read only if they matter. */
    bool takes_any = asked.need == SOMETIMES && !sc_get_number(row, "of_one_release");
    SC_EACH (name, asked.names)
        if (takes_any && sc_locate(arena, diagnosis->loader, library, *name, &(sc_candidate){0}))
            return;
    const char *held =
        sc_after(library->dso->soname, start) ? NULL : constant_starting(arena, library, start);
    if (!held)
        return;
    /* A name that it holds whole is the one. */
    if (!asked.names.count || (sc_contains(asked.names, held) && !sc_equal(held, start)))
        asked.names = sc_list_of(arena, held);
    check_call(diagnosis, &asked);
}

/* The format is that of the UAPI Group's "dlopen() Metadata for ELF Files". */
static void check_note(sc_diagnosis *diagnosis, const sc_library *library, const char *note)
{
    sc_arena *arena = diagnosis->arena;
    const char *problem;
    const sc_value *entries = sc_json_parse(arena, sc_text_bytes(note), &problem);
    SC_EACH (entry, entries && entries->type == SC_ARRAY ? entries->members : (sc_members){0}) {
        const char *priority = sc_get_text(entry->value, "priority"),
                   *feature = sc_get_text(entry->value, "feature");
        call asked = {library, sc_get_strings(arena, entry->value, "soname"), SOMETIMES,
                      feature ? sc_format(arena, "for %s", feature) : NULL};
        if (priority && !sc_equal(priority, "recommended"))
            asked.need = sc_equal(priority, "required") ? ALWAYS : OPTIONAL;
        if (asked.names.count)
            check_call(diagnosis, &asked);
    }
}

void sc_check_opened_by_name(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    /* In a scan, each library has a turn of its own. */
    SC_EACH (at, opening->closure) {
        const sc_library *library = *at;
        bool is_wanted = library == opening->root || (!diagnosis->setup->is_in_tree && !library->from_start);
        if (!is_wanted || opening->faults.count || !sc_is_news(diagnosis, "opens", library->place.path))
            continue;
        SC_EACH (row, sc_known_opened_libraries.members) {
            sc_name mark = sc_name_of(sc_get_text(row->value, "defines"), NULL, true);
            if (sc_dso_defines(library->dso, &mark))
                check_row(diagnosis, library, row->value);
        }
        SC_EACH (note, library->dso->dlopen_notes)
            check_note(diagnosis, library, *note);
    }
}
