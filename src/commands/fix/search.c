#include "commands/fix/search.h"

#include "core/knowledge/packages.h"

enum { MOST_TRIES = 40, MOST_VERSIONS = 200, MOST_IN_A_ROW = 3, MOST_DEPTH = 3, MOST_NAMED = 3 };

sc_findings sc_failures_in(sc_arena *arena, const symcheck_report *report)
{
    sc_findings copies = sc_failures(arena, report);
    SC_EACH (finding, copies)
        *finding = sc_finding_copy(arena, *finding);
    return sc_group_findings(arena, copies);
}

static const char *package_of(const sc_finding *finding)
{
    return sc_fact_of(finding, "package").text;
}

/* What is left once the libraries are installed: the user has only to put them on the search path. */
static bool takes_only_a_path(const sc_finding *finding)
{
    return sc_fact_of(finding, "fix_paths").list.count;
}

/* Which file has no code for a GPU, or needs a later driver, may differ by release. */
static bool is_alike(const sc_finding *one, const sc_finding *other)
{
    return one->cause.code == other->cause.code && sc_equal(package_of(one), package_of(other)) &&
           takes_only_a_path(one) == takes_only_a_path(other) &&
           (sc_equal(sc_basename(one->subject), sc_basename(other->subject)) ||
            (package_of(one) && sc_is_of_hardware(one)));
}

static bool is_still(const symcheck_report *report, const sc_finding *finding, const sc_finding *fault)
{
    if (finding->accepted || !is_alike(finding, fault))
        return false;
    return sc_fails(report, finding) || sc_severity(finding) <= sc_severity(fault) ||
           (sc_severity(finding) == SYMCHECK_WARNING && sc_equal(finding->cause.id, fault->cause.id));
}

bool sc_has_fault(const symcheck_report *report, const sc_finding *fault)
{
    SC_EACH (finding, report->findings)
        if (is_still(report, *finding, fault))
            return true;
    return false;
}

static bool is_new(const symcheck_report *before, const sc_finding *finding)
{
    SC_EACH (old, before->findings)
        if (is_alike(*old, finding) && sc_severity(*old) <= sc_severity(finding))
            return false;
    return !finding->accepted;
}

/* Releases that are too old and those that are too new lack different symbols. */
static bool lacks_the_same(const symcheck_report *report, const sc_finding *fault)
{
    sc_strings symbols = sc_fact_of(fault, "symbols").list;
    SC_EACH (finding, report->findings)
        SC_EACH (symbol, symbols)
            if (is_still(report, *finding, fault) &&
                sc_contains(sc_fact_of(*finding, "symbols").list, *symbol))
                return true;
    return !symbols.count && sc_has_fault(report, fault);
}

static bool failed_to_load(const symcheck_report *report, const char *file)
{
    SC_EACH (finding, report->findings)
        if ((*finding)->effect == SC_FAILS && !sc_is_of_hardware(*finding) &&
            sc_contains(sc_fact_of(*finding, "files").list, file))
            return true;
    return false;
}

/* Of a new finding: a file that loaded before no longer does, or a package no longer uses the GPU. */
static bool is_loss(sc_arena *arena, const sc_attempt *before, const sc_finding *finding)
{
    sc_strings files = sc_fact_of(finding, "files").list;
    bool is_warning = sc_severity(finding) == SYMCHECK_WARNING;
    if (finding->effect != SC_FAILS || sc_is_of_hardware(finding))
        return is_warning && (finding->effect == SC_FAILS || finding->fault == SC_ONLY_FOR_CPU);
    SC_EACH (file, files)
        if (!failed_to_load(before->report, *file) &&
            (is_warning || sc_exists(arena, before->variant.tree, *file)))
            return true;
    return is_warning && !files.count;
}

const char *sc_failure_in_words(sc_arena *arena, const sc_variant *variant, const sc_finding *failure)
{
    sc_finding *copy = sc_finding_copy(arena, failure);
    sc_write_prose(copy, SC_COMMAND_USER);
    const char *message =
        sc_replace(arena, copy->prose.shown.message, sc_format(arena, "%s/", variant->of->site.path), "");
    sc_strings packages = sc_fact_of(copy, "packages").list;
    return packages.count > 1 ? sc_format(arena, "%s (in %s)", message, sc_join_some(arena, packages, 4))
                              : message;
}

static bool may_go_on(sc_mending *search)
{
    search->has_hit_bound |= search->tried.count >= MOST_TRIES;
    return !search->has_hit_bound && !search->session->refusal && !search->session->absent_installer;
}

static bool is_held(sc_mending *search, const sc_variant *variant, const sc_package *package)
{
    if (!package || sc_map_get(&search->held, package->name))
        return package;
    const char *reason = sc_other_origin(search->session, variant, package);
    if (reason && may_go_on(search))
        sc_map_add(search->session->arena, &search->held, package->name, reason);
    return reason;
}

static bool resolve(sc_mending *search, const sc_variant *variant, const sc_step *step, sc_releases *releases)
{
    sc_session *session = search->session;
    const sc_catalog *catalog = sc_catalog_in(variant, step->order.manager);
    /* conda's reinstall goes through its solver, and that of a wheel changes nothing else. */
    bool is_resolved = (step->kind == SC_RESTORE && step->order.manager == SC_PIP) ||
                       sc_resolve_order(session, variant, &step->order, releases);
    if (step->order.index && session->refusal) {
        search->untried_index = step->order.index;
        session->refusal = NULL;
    }
    if (step->kind == SC_RESTORE)
        SC_PUSH(session->arena, *releases, sc_installed_release(session->arena, step->package));
    SC_EACH (release, *releases)
        is_resolved = is_resolved && !is_held(search, variant, sc_map_get(&catalog->by_name, release->name));
    return is_resolved && releases->count;
}

static void remember(sc_arena *arena, sc_variant *variant, const sc_step *step, sc_releases releases)
{
    SC_EACH (text, step->order.wanted)
        sc_add_once(arena, step->kind == SC_RESTORE ? &variant->restored : &variant->asked,
                    sc_until(arena, *text, "=<>!~ "));
    SC_EACH (release, releases) {
        if (release->is_noarch)
            SC_PUSH(arena, variant->noarch, *release);
        if (step->order.index) {
            variant->index = step->order.index;
            SC_PUSH(arena, variant->from_index, release->name);
        }
    }
}

/* One release has one METADATA, whichever index serves it. */
static bool is_namesake(sc_arena *arena, const sc_package *package, const sc_variant *result)
{
    const char *path = sc_path(arena, package->directory, "METADATA"),
               *old = sc_read_text(arena, package->tree, path),
               *new = sc_read_text(arena, result->tree, path);
    return old && new && !sc_equal(old, new);
}

/* NULL, or why the releases will not do. */
static const char *apply(sc_mending *search, const sc_variant *base, const sc_step *step,
                         sc_releases releases, sc_variant *result)
{
    sc_arena *arena = search->session->arena;
    sc_place layer = {search->session->target->local,
                      sc_lay_out(search->session, base, &step->order, releases)};
    if (!layer.path)
        return "the installer cannot have it";
    sc_strings gone = sc_dup_all(arena, step->order.removed);
    SC_EACH (release, releases)
        if (!release->is_noarch)
            SC_PUSH(arena, gone, release->name);
    *result = sc_variant_with(arena, base, step->order.manager, gone, layer);
    if (step->kind == SC_RESTORE && is_namesake(arena, step->package, result)) {
        sc_map_add(arena, &search->held, step->package->name,
                   "the index has another package of that name and version");
        return "it is another package";
    }
    /* NVIDIA's wheels for two versions of CUDA write to the same paths, so the old ones must go. */
    if (step->is_for_hardware && step->order.manager == SC_PIP) {
        SC_APPEND(arena, gone, sc_orphans(arena, base, result, sc_names_in(arena, &step->order)));
        *result = sc_variant_with(arena, base, SC_PIP, gone, layer);
    }
    remember(arena, result, step, releases);
    return sc_new_complaint(arena, base, result);
}

/* One error, and the environment in which it is to be mended. */
typedef struct sc_goal {
    sc_mending *search;
    sc_attempt *base; /* replaced when it is mended */
    const sc_finding *error;
    unsigned depth;
} sc_goal;

/* Downloads the releases and scans the result, once for all the errors that ask for them. */
static sc_attempt *attempt_with(const sc_goal *goal, const sc_step *step, sc_releases releases)
{
    sc_mending *search = goal->search;
    sc_arena *arena = search->session->arena;
    sc_strings names = sc_names_in(arena, &step->order), all = {0}, named = {0};
    SC_EACH (release, releases) {
        sc_add_once(arena, &all, sc_format(arena, "%s %s", release->name, release->version));
        if (sc_contains(names, release->name))
            sc_add_once(arena, &named, SC_LAST(all));
    }
    const char *key = sc_format(arena, "%s %s %s", sc_address_key(arena, goal->base->variant.tree),
                                sc_join(arena, all, " "), sc_join(arena, step->order.removed, " "));
    if (sc_map_get(&search->attempts, key))
        return sc_map_get(&search->attempts, key);
    sc_attempt *next = SC_MAP_ENTRY(arena, &search->attempts, key, sc_attempt);
    /* What is asked for may be there already, and bring others, as through an extra. */
    named = named.count ? named : all;
    SC_PUSH(arena, search->tried, sc_join_some(arena, named, MOST_NAMED));
    const char *more =
        all.count > named.count ? sc_format(arena, ", with %zu more", all.count - named.count) : "";
    sc_tell(search->session, sc_format(arena, "trying %s%s", SC_LAST(search->tried), more));
    const char *obstacle = apply(search, &goal->base->variant, step, releases, &next->variant);
    next->report = obstacle ? NULL : sc_scan_variant(search->command, &next->variant, false);
    if (obstacle || lacks_the_same(next->report, goal->error))
        sc_tell(search->session,
                sc_format(arena, "  no: %s", obstacle ? obstacle : "it fails in the same way"));
    return next;
}

/* NULL if the step is ruled out, which its metadata mostly tells. Trials run only where reading is content.
 */
static const sc_attempt *probe(const sc_goal *goal, const sc_step *step)
{
    sc_mending *search = goal->search;
    sc_releases releases = {0};
    if (!may_go_on(search) || !resolve(search, &goal->base->variant, step, &releases))
        return NULL;
    sc_attempt *next = attempt_with(goal, step, releases);
    if (next->report && (search->command->settings->flags & SYMCHECK_TRY) && !next->has_trials &&
        !sc_has_fault(next->report, goal->error)) {
        next->report = sc_scan_variant(search->command, &next->variant, true);
        next->has_trials = true;
    }
    return next->report ? next : NULL;
}

static bool mend(const sc_goal *goal, bool may_move);

/* A step may uncover a fault, or cause one in another package; each is mended in turn. The package that was
 * moved may be given what it lacks, but if it is still at fault, its next release is the better try. */
static bool adopt(const sc_goal *goal, const sc_step *step, const sc_attempt *probed)
{
    if (!probed || lacks_the_same(probed->report, goal->error))
        return false;
    sc_arena *arena = goal->search->session->arena;
    const symcheck_report *before = goal->base->report;
    sc_attempt after = *probed;
    for (size_t i = 0; i < after.report->findings.count; i++) {
        const sc_finding *finding = after.report->findings.at[i];
        if (!is_new(before, finding) || takes_only_a_path(finding))
            continue;
        bool must_go = sc_fails(after.report, finding) || is_loss(arena, goal->base, finding),
             is_own = step->package && step->kind != SC_RESTORE &&
                      sc_equal(package_of(finding), step->package->name);
        if (goal->depth < MOST_DEPTH && (must_go || sc_severity(finding) == SYMCHECK_WARNING) &&
            mend(&(sc_goal){goal->search, &after, finding, goal->depth + 1}, must_go && !is_own)) {
            i = (size_t)-1; /* the report is another */
        } else if (must_go) {
            sc_tell(goal->search->session,
                    sc_format(arena, "  no: %s", sc_failure_in_words(arena, &after.variant, finding)));
            return false;
        }
    }
    if (sc_has_fault(after.report, goal->error))
        return false;
    *goal->base = after;
    return true;
}

/* A package's releases on one side of the installed one, from the nearest on. They are listed as needed. */
typedef struct sc_side {
    const sc_step *step;
    bool is_up;
    const char *farthest; /* that was listed; NULL once there is no more */
    sc_strings versions;  /* without those that are ruled out */
    unsigned listed;
} sc_side;

/* Returns how many of the first `count` there are. */
static size_t list_versions(const sc_goal *goal, sc_side *side, size_t count)
{
    sc_session *session = goal->search->session;
    while (side->versions.count < count && side->farthest && side->listed++ < MOST_VERSIONS) {
        side->farthest =
            sc_next_version(session, &goal->base->variant, &side->step->order,
                            (sc_release){side->step->package->name, side->farthest}, side->is_up);
        sc_add_words(session->arena, &side->versions, side->farthest, NULL);
    }
    return may_go_on(goal->search) ? SC_MIN(count, side->versions.count) : 0;
}

static const sc_attempt *probe_version(const sc_goal *goal, sc_side *side, size_t at)
{
    sc_step step = sc_step_to(goal->search->session->arena, side->step, "==", side->versions.at[at]);
    const sc_attempt *next = probe(goal, &step);
    if (!next)
        memmove((void *)&side->versions.at[at], (const void *)&side->versions.at[at + 1],
                (--side->versions.count - at) * sizeof *side->versions.at);
    return next;
}

static bool try_in_a_row(const sc_goal *goal, sc_side *side, size_t first)
{
    for (size_t at = first; at < first + MOST_IN_A_ROW && list_versions(goal, side, at + 1) > at;) {
        const sc_attempt *next = probe_version(goal, side, at);
        if (adopt(goal, side->step, next))
            return true;
        at += next != NULL;
    }
    return false;
}

/* Doubles its stride until a release is rid of the error, and then halves the gap to the nearest such. */
static bool try_boundary(const sc_goal *goal, sc_side *side)
{
    size_t failing = 0, rid = SIZE_MAX; /* all below the first have the error, and the second has not */
    for (size_t stride = 1; failing < rid;) {
        size_t count =
            list_versions(goal, side, rid == SIZE_MAX ? failing + stride : (failing + rid) / 2 + 1);
        if (count <= failing)
            return false;
        const sc_attempt *next = probe_version(goal, side, count - 1);
        if (!next) {
            rid -= rid != SIZE_MAX;
        } else if (lacks_the_same(next->report, goal->error)) {
            failing = count;
            stride *= 2;
        } else {
            rid = count - 1;
        }
    }
    return try_in_a_row(goal, side, rid);
}

/* If the newest release has the error too, so have those between. */
static bool may_be_above(const sc_goal *goal, const sc_step *step)
{
    sc_arena *arena = goal->search->session->arena;
    sc_step newest = sc_step_to(arena, step, ">", sc_until(arena, step->package->version, "+"));
    const sc_attempt *next = step->may_fall ? probe(goal, &newest) : NULL;
    return !next || !lacks_the_same(next->report, goal->error);
}

static bool move(const sc_goal *goal, const sc_step *step)
{
    if (is_held(goal->search, &goal->base->variant, step->package))
        return false;
    sc_side up = {step, true, step->may_rise ? step->package->version : NULL},
            down = {step, false, step->may_fall ? step->package->version : NULL};
    /* A framework's release is gigabytes, so only the nearest that its metadata allows are tried. */
    bool is_large = sc_package_is(step->package->name, SC_FRAMEWORK);
    if (!is_large && ((list_versions(goal, &up, 1) && may_be_above(goal, step) && try_boundary(goal, &up)) ||
                      try_boundary(goal, &down)))
        return true;
    /* The releases that fit another package may be few, and lie between two that were tried. */
    return (is_large || goal->error->fault == SC_PACKAGES_DISAGREE) &&
           (try_in_a_row(goal, &up, 0) || try_in_a_row(goal, &down, 0));
}

/* Of a project's own requirements, only the one that fails may change, or those that the hardware moves. */
static void hold_to_project(const sc_goal *goal, sc_step *step)
{
    sc_session *session = goal->search->session;
    sc_begin_with_uv(session, &goal->base->variant);
    SC_EACH (line, sc_get_strings(session->arena, session->settings, "required")) {
        sc_requirement wanted = sc_requirement_parse(session->arena, *line);
        if (sc_is_met(session->arena, goal->base->variant.python, &wanted) &&
            !sc_equal(wanted.name, package_of(goal->error)))
            SC_PUSH(session->arena, step->order.constraints, *line);
    }
}

static bool mend(const sc_goal *goal, bool may_move)
{
    sc_arena *arena = goal->search->session->arena;
    const sc_variant *variant = &goal->base->variant;
    SC_EACH (step, sc_steps_for(arena, variant, goal->search->hardware, goal->error, may_move)) {
        if (!step->is_for_hardware && sc_project_of(arena, variant))
            hold_to_project(goal, step);
        if (step->kind == SC_MOVE ? move(goal, step) : adopt(goal, step, probe(goal, step)))
            return true;
    }
    return false;
}

/* All else follows the framework, other errors may only follow from a lost file, and the libraries that a
 * build lacks do not matter if that build must go. */
static int urgency_of(sc_arena *arena, const sc_variant *variant, const sc_finding *error)
{
    if (sc_framework_at_fault(arena, variant, error))
        return 3;
    if (error->fault == SC_FILE_GONE || error->fault == SC_FILE_DAMAGED)
        return 2;
    return sc_is_of_hardware(error);
}

sc_attempt sc_search_from(sc_mending *search, sc_attempt start)
{
    sc_arena *arena = search->session->arena;
    symcheck_report *seen = sc_report_like(arena, start.report);
    for (;;) {
        sc_finding *next = NULL;
        SC_EACH (failure, sc_failures_in(arena, start.report))
            if (!sc_has_fault(seen, *failure) && (!next || urgency_of(arena, &start.variant, *failure) >
                                                               urgency_of(arena, &start.variant, next)))
                next = *failure;
        if (!next || !may_go_on(search))
            return start;
        SC_PUSH(arena, seen->findings, next);
        mend(&(sc_goal){search, &start, next}, true);
    }
}
