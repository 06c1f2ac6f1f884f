#include "commands/commands.h"

#include "core/format/file_names.h"
#include "observe/trials/trials.h"

enum { LINES_SHOWN = 4 };

/* The last lines that are neither frames nor their headings. Of a crash, faulthandler's are left out. */
static sc_strings last_words(sc_arena *arena, const sc_trial *trial)
{
    const char *crash = strstr(trial->output, "Fatal Python error: ");
    bool has_crashed = sc_get_number(trial->result, "status") < 0;
    sc_strings kept = {0};
    SC_EACH (line, sc_words(arena, crash ? sc_between(arena, trial->output, crash) : trial->output, "\n"))
        if ((**line != ' ' || has_crashed) && !sc_ends(*line, ":") && !trial->has_passed)
            SC_PUSH(arena, kept, sc_format(arena, "%.200s", *line));
    return kept.count > LINES_SHOWN ? (sc_strings){kept.at + kept.count - LINES_SHOWN, LINES_SHOWN} : kept;
}

static sc_finding *mark(const sc_trials *trials, sc_finding *finding, const sc_trial *trial, sc_effect effect)
{
    sc_arena *arena = trials->report->arena;
    sc_strings output = sc_fact_of(finding, "trial_output").list;
    output = output.count ? output : last_words(arena, trial);
    if (trials->report->verbose)
        output = sc_words(arena, trial->output, "\n");
    if (!sc_fact_of(finding, "trial").text)
        sc_add_facts(finding, SC_FACTS({"trial", trial->name}, {"trial_output", .list = output}));
    sc_mark_seen(finding, effect);
    return finding;
}

static sc_finding *add_finding(const sc_trials *trials, const sc_trial *trial, const sc_cause *cause,
                               sc_effect effect)
{
    const sc_fact *facts = trial->package ? SC_FACTS(SC_PACKAGE_FACTS(trial->package)) : NULL;
    return mark(trials, sc_report_add(trials->report, cause, effect, trial->name, facts), trial, effect);
}

/* A command for this environment alone, which starts no trials of its own. */
static sc_command *command_within(const sc_trials *trials)
{
    sc_arena *arena = trials->report->arena;
    sc_command *command = sc_copy(arena, trials->model->command, sizeof *command);
    symcheck_target *settings = sc_copy(arena, command->settings, sizeof *settings);
    settings->flags &= ~(unsigned)SYMCHECK_TRY;
    command->settings = settings;
    command->report = sc_report_in(arena);
    command->target = *trials->target;
    command->target.prefixes = sc_list_of(arena, trials->selected->is->site.path);
    command->target.sites_known = true;
    return command;
}

/* The report's own finding of the same fault; it is added if there is none. */
static sc_finding *adopt(const sc_trials *trials, sc_finding *found, const sc_trial *trial)
{
    SC_EACH (own, trials->report->findings) {
        bool is_same = sc_equal((*own)->cause.id, found->cause.id) &&
                       sc_equal(sc_basename((*own)->subject), sc_basename(found->subject));
        /* A message's usual cause adds nothing to an error of that kind that was read in the package. */
        bool says_more = found->cause.cause == sc_cause_known_message.cause && trial->package &&
                         (*own)->cause.code == found->cause.code && sc_severity(*own) == SYMCHECK_ERROR &&
                         (*own)->evidence != SC_SEEN &&
                         sc_equal(sc_fact_of(*own, "package").text, trial->package->name);
        if (is_same || says_more)
            return *own;
    }
    /* The user has no log and no job, so only the line that tells is kept. */
    sc_add_facts(found, SC_FACTS({"trial_output",
                                  .list = sc_words(found->arena, sc_fact_of(found, "quote").text, "")}));
    for (size_t i = found->facts.count; i--;)
        if (sc_ends(found->facts.at[i].name, "line") || sc_ends(found->facts.at[i].name, "quote"))
            found->facts.at[i] = found->facts.at[--found->facts.count];
    if (trial->is_root && trial->package && !trial->has_passed)
        sc_add_facts(found,
                     SC_FACTS({"root", trial->package->name}, {"root_version", trial->package->version}));
    sc_mark_seen(found, trial->effect);
    SC_PUSH(trials->report->arena, trials->report->findings, found);
    return found;
}

static sc_finding *explained(const sc_trials *trials, const char *output)
{
    sc_command *command = command_within(trials);
    sc_explain_command(command, &(sc_explain_request){-1, sc_text_bytes(output)});
    SC_EACH (finding, command->report->findings)
        if (sc_severity(*finding) != SYMCHECK_NOTE && !command->report->bad_input)
            return *finding;
    return NULL;
}

static sc_finding *add_clash(const sc_trials *trials, const sc_trial *trial)
{
    const sc_value *result = trial->result;
    sc_finding *finding = add_finding(trials, trial, &sc_cause_imports_clash, trial->effect);
    sc_strings libraries = sc_get_strings(finding->arena, result, "libraries");
    finding->subject = sc_get_text(result, "importing");
    sc_add_facts(finding,
                 SC_FACTS({"earlier", .list = sc_get_strings(finding->arena, result, "earlier")},
                          {"_other_order_works", sc_get_number(result, "other_order_works") ? "" : NULL},
                          {"library", libraries.count ? libraries.at[0] : NULL},
                          {"other_library", libraries.count ? libraries.at[1] : NULL}));
    return finding;
}

static sc_finding *finding_for(const sc_trials *trials, const sc_trial *trial)
{
    if (!sc_get(trial->result, "status"))
        return add_finding(trials, trial, &sc_cause_trial_timed_out, SC_MAY_FAIL);
    if (sc_get_members(trial->result, "earlier").count)
        return add_clash(trials, trial);
    if (sc_foreseen(trials, trial))
        return sc_foreseen(trials, trial);
    const char *variable = sc_get_text(trial->result, "passes_without");
    SC_EACH (earlier, trials->report->findings)
        if (variable && sc_equal(sc_fact_of(*earlier, "passes_without").text, variable))
            return *earlier;
    /* What a rerun has shown comes before what a message suggests. But of the search path, the loader's rules
     * tell which entry is at fault. */
    bool is_shown = variable && !sc_equal(variable, "LD_LIBRARY_PATH");
    sc_finding *cause = is_shown ? NULL : explained(trials, trial->output);
    if (!cause && !variable && sc_get(trial->order, "code") && sc_get_number(trial->result, "misuses_api"))
        return add_finding(trials, trial, &sc_cause_trial_unfit, SC_MAY_FAIL);
    if (!cause) {
        sc_finding *finding = add_finding(trials, trial, &sc_cause_trial_failed, trial->effect);
        sc_add_trial_facts(trials, trial, finding);
        return finding;
    }
    bool lacks_gpu = sc_is_of_driver(cause->cause.code) || sc_is_driver_library(sc_basename(cause->subject));
    return lacks_gpu && !trials->launches ? add_finding(trials, trial, &sc_cause_trial_needs_gpu, SC_HARMLESS)
                                          : adopt(trials, cause, trial);
}

/* One cause is one finding: a trial that prints what an earlier one has ended with fails for that reason. */
static void judge_failure(const sc_trials *trials, const sc_trial *trial, sc_map *by_ending)
{
    sc_arena *arena = trials->report->arena;
    sc_finding *finding = NULL;
    SC_EACH (ending, sc_map_keys(arena, by_ending))
        finding = strstr(trial->output, *ending) ? sc_map_get(by_ending, *ending) : finding;
    finding = finding ? finding : finding_for(trials, trial);
    if (finding->cause.code == SC_NOT_CHECKED)
        return;
    mark(trials, finding, trial, sc_severity(finding) == SYMCHECK_ERROR ? SC_FAILS : trial->effect);
    sc_find_trial_cause(trials, trial, finding);
    sc_strings words = last_words(arena, trial);
    const char *exception = sc_get_text(trial->result, "exception");
    if (words.count && sc_get_number(trial->result, "status") > 0)
        sc_map_add(arena, by_ending, exception ? exception : SC_LAST(words), finding);
}

static void judge_emitted(const sc_trials *trials, const sc_trial *trial)
{
    sc_command *command = command_within(trials);
    sc_strings paths =
        sc_expand(command->arena, command->target.tree, sc_get_text(trial->result, "directory"), "emitted.*");
    sc_gpu gpu = {NULL, trial->arch};
    if (!gpu.arch || !paths.count || sc_foreseen(trials, trial))
        return;
    command->target.driver.gpus = (sc_gpus){&gpu, 1, 1};
    SC_EACH (finding, sc_problems_of_file(command, paths.at[0], SYMCHECK_ERROR)) {
        (*finding)->subject = sc_format(command->arena, "the output of %s", trial->name);
        if ((*finding)->needs_cuda || (*finding)->cause.code == SC_NO_KERNEL_IMAGE)
            mark(trials, adopt(trials, *finding, trial), trial, trial->effect);
    }
}

/* libcublas and libcublasLt, or libcudnn and libcudnn_ops, come in one package, and must be of one release.
 */
static void judge_part(const sc_trials *trials, const sc_trial *trial, const char *library, const char *other)
{
    sc_arena *arena = trials->report->arena;
    const sc_target *target = trials->model->target;
    const char *stem = sc_library_stem(arena, library), *other_stem = sc_library_stem(arena, other),
               *directory = sc_dirname(arena, library);
    if (sc_equal(stem, other_stem) || !(sc_starts(stem, other_stem) || sc_starts(other_stem, stem)))
        return;
    const sc_file *used = sc_open(arena, target->tree, other);
    const char *own =
        used->is.dso && used->is.dso->soname ? sc_path(arena, directory, used->is.dso->soname) : other;
    const sc_package *package = sc_package_of(arena, target->catalogs, (sc_place){target->tree, own}, NULL);
    if (!package || package->manager != SC_PIP ||
        sc_open(arena, target->tree, own)->backing.size == used->backing.size)
        return;
    sc_finding *finding = sc_report_add(
        sc_report_in(arena), &sc_cause_mapped_parts_differ, SC_FAILS, other,
        SC_FACTS({"package", package->name}, {"package_version", package->version}, {"library", library},
                 {"other_copy", own}, {"directory", sc_dirname(arena, other)}, {"own_directory", directory}));
    mark(trials, adopt(trials, finding, trial), trial, trial->effect);
}

/* Whether the trial's `mapped` or `opened` files have the finding's own. */
static bool is_among(const sc_trials *trials, const sc_finding *finding, const sc_trial *trial,
                     const char *list)
{
    sc_arena *arena = trials->report->arena;
    sc_strings files = sc_fact_of(finding, "files").list;
    sc_place place = sc_target_place(arena, trials->target, files.count ? files.at[0] : finding->subject);
    return sc_contains(sc_get_strings(arena, trial->result, list),
                       sc_real_path(arena, place.tree, place.path));
}

/* A file that was mapped has all its libraries. A symbol that is bound lazily may still be missing. */
static bool is_refuted(const sc_trials *trials, const sc_finding *finding, const sc_trial *trial,
                       sc_strings mapped)
{
    if (!sc_equal(finding->cause.id, sc_cause_toolkit_before_wheels.id))
        return finding->cause.code == SC_DEPENDENCY_NOT_FOUND &&
               sc_fact_of(finding, "missing_libraries").list.count &&
               is_among(trials, finding, trial, "mapped");
    sc_strings names = sc_fact_of(finding, "libraries").list;
    size_t own = 0;
    SC_EACH (name, names)
        SC_EACH (path, mapped)
            own += sc_equal(sc_basename(*path), *name) && sc_site_above(trials->report->arena, *path);
    return own == names.count;
}

static void judge_success(const sc_trials *trials, const sc_trial *trial)
{
    sc_arena *arena = trials->report->arena;
    sc_strings mapped = sc_get_strings(arena, trial->result, "mapped"), for_gpu = {0};
    sc_findings kept = {0};
    SC_EACH (finding, trials->report->findings) {
        /* The import has asked for the file, and gone on without it. */
        if (trial->module && sc_equal(trial->module, sc_open_module(*finding)) &&
            is_among(trials, *finding, trial, "opened") && !is_among(trials, *finding, trial, "mapped"))
            mark(trials, *finding, trial, SC_HARMLESS);
        /* Reading took this very import for lost, and the package has found another way. */
        sc_strings path = sc_fact_of(*finding, "load_path").list;
        if (path.count && sc_equal(trial->module, path.at[0]) && sc_fact_of(*finding, "root").text &&
            !is_among(trials, *finding, trial, "mapped"))
            sc_forget_root(mark(trials, *finding, trial, SC_MAY_FAIL));
        if (!is_refuted(trials, *finding, trial, mapped))
            SC_PUSH(arena, kept, *finding);
    }
    trials->report->findings = kept;
    SC_EACH (path, mapped)
        if (sc_is_cuda_library(sc_basename(*path)))
            SC_PUSH(arena, for_gpu, *path);
    SC_EACH (library, for_gpu)
        SC_EACH (other, for_gpu)
            judge_part(trials, trial, *library, *other);
    judge_emitted(trials, trial);
}

static void try_environment(sc_trials *trials, sc_value *rows)
{
    sc_plan_trials(trials);
    const char *problem = trials->all.count ? sc_run_trials(trials) : NULL;
    if (problem) {
        sc_report_add(trials->report, &sc_cause_not_tried, SC_MAY_FAIL, trials->selected->is->site.path,
                      SC_FACTS({"problem", problem}));
        return;
    }
    /* What one trial clears, another may show again. */
    SC_EACH (trial, trials->all)
        if (trial->has_passed)
            judge_success(trials, trial);
    /* An import or a compiler shows a fault more plainly than the kernels that it stops. */
    sc_map by_ending = {0};
    SC_EACH (trial, trials->all)
        if (!trial->has_passed && !trial->is_kernel)
            judge_failure(trials, trial, &by_ending);
    SC_EACH (trial, trials->all) {
        if (!trial->has_passed && trial->is_kernel)
            judge_failure(trials, trial, &by_ending);
        sc_value *row = sc_set_new(rows, NULL, SC_OBJECT);
        sc_set_text(row, "name", trial->name);
        sc_set_boolean(row, "ok", trial->has_passed);
        sc_set_boolean(row, "on_gpu", trial->has_passed && trial->is_kernel);
        sc_set_number(row, "milliseconds", sc_get_number(trial->result, "milliseconds"));
    }
}

/* A kernel on this machine's GPU says nothing of a driver or a GPU that was only named. */
static bool has_own_gpu(const sc_command *command, sc_target target)
{
    sc_command probing = *command;
    probing.probes = !target.driver.probed && !sc_target_has_device(&target);
    sc_probe_driver(command->arena, &probing, &target, NULL, 0);
    return target.driver.probed && target.driver.gpus.count && target.driver.gpus.at[0].name;
}

void sc_try(symcheck_report *report, const sc_command *command, const sc_model *model)
{
    sc_arena *arena = report->arena;
    const sc_target *target = model->target;
    if (!(command->settings->flags & SYMCHECK_TRY))
        return;
    sc_value *rows = sc_set_new(report->sections, "trials", SC_ARRAY);
    bool is_here = target->tree == target->local, launches = is_here && has_own_gpu(command, *target),
         any = false;
    SC_EACH (selected, model->environments)
        if ((*selected)->is->site.tree == target->local && !(*selected)->is->is_windows &&
            (*selected)->sites.count) {
            any = true;
            try_environment(&(sc_trials){report, model, *selected, launches}, rows);
        }
    if (!any)
        sc_report_add(report, &sc_cause_not_tried, SC_MAY_FAIL, target->root ? target->root : "the input",
                      SC_FACTS({"problem", "only a Python environment of this machine can be run"},
                               {"_is_image", target->container ? "" : NULL}));
    size_t passed = 0;
    SC_EACH (row, rows->members)
        passed += (size_t)sc_get_number(row->value, "ok");
    if (rows->members.count && report->summary)
        report->summary = sc_format(arena, "%s; %zu of %s passed", report->summary, passed,
                                    sc_counted(arena, rows->members.count, "trial"));
}
