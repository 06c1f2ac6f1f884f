#include "commands/fix/search.h"

#include "core/report/group.h"
#include "core/report/prose.h"

enum {
    MOST_TRIES = 40,
    MOST_RELEASES_UP = 6,
    MOST_RELEASES_DOWN = 10,
    MOST_OF_FRAMEWORK = 3,
    MOST_DEPTH = 3
};

static bool fails(const symcheck_report *report, const sc_finding *finding)
{
    return !finding->accepted && sc_severity(finding) <= (report->strict ? SYMCHECK_WARNING : SYMCHECK_ERROR);
}

sc_findings sc_failures_in(sc_arena *arena, const symcheck_report *report)
{
    sc_findings copies = {0};
    SC_EACH (finding, report->findings)
        if (fails(report, *finding))
            SC_PUSH(arena, copies, sc_finding_copy(arena, *finding));
    return sc_group_findings(arena, copies);
}

bool sc_has_failure(const symcheck_report *report, const sc_finding *failure)
{
    SC_EACH (finding, report->findings)
        if (fails(report, *finding) && (*finding)->cause.code == failure->cause.code &&
            sc_equal(sc_fact_of(*finding, "package").text, sc_fact_of(failure, "package").text) &&
            sc_equal(sc_basename((*finding)->subject), sc_basename(failure->subject)))
            return true;
    return false;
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
    return !search->has_hit_bound && !search->shop->unreachable;
}

static void remember(sc_arena *arena, sc_variant *variant, const sc_step *step, sc_releases releases)
{
    sc_strings wanted = sc_names_in(arena, &(sc_order){step->order.installer, step->order.wanted});
    SC_EACH (name, wanted)
        sc_add_once(arena, step->kind == SC_RESTORE ? &variant->restored : &variant->asked, *name);
    SC_EACH (release, releases)
        if (step->order.index) {
            variant->index = step->order.index;
            SC_PUSH(arena, variant->from_index, release->name);
        }
}

/* False if the releases cannot be had, or break what another package requires. */
static bool apply(sc_mending *search, const sc_variant *base, const sc_step *step, sc_releases releases,
                  sc_variant *result)
{
    sc_arena *arena = search->shop->arena;
    const char *path = sc_lay_out(search->shop, base, &step->order, releases);
    if (!path) {
        sc_tell(search->shop, "  no: the installer cannot have it");
        return false;
    }
    sc_place layer = {search->shop->target->local, path};
    sc_package_list gone = {0};
    SC_EACH (package,
             sc_catalog_in(base, step->order.installer == SC_BY_CONDA ? SC_CONDA : SC_PIP)->packages) {
        bool goes = sc_contains(step->order.removed, package->name);
        SC_EACH (release, releases)
            goes |= sc_equal(release->name, package->name);
        if (goes)
            SC_PUSH(arena, gone, package);
    }
    *result = sc_variant_with(arena, base, gone, layer);
    /* NVIDIA's wheels for two versions of CUDA write to the same paths, so the old ones must go. */
    sc_package_list orphans = step->is_for_hardware
                                  ? sc_orphans(arena, base, result, sc_names_in(arena, &step->order))
                                  : (sc_package_list){0};
    SC_EACH (orphan, orphans)
        SC_PUSH(arena, gone, *orphan);
    if (orphans.count)
        *result = sc_variant_with(arena, base, gone, layer);
    remember(arena, result, step, releases);
    const char *complaint = sc_new_complaint(arena, base, result);
    if (complaint)
        sc_tell(search->shop, "  no: %s", complaint);
    return !complaint;
}

static bool mend(sc_mending *search, sc_trial *trial, const sc_finding *error, unsigned depth);

static bool reject(const sc_mending *search, const sc_variant *variant, const sc_finding *failure)
{
    sc_arena *arena = search->shop->arena;
    sc_tell(search->shop, "  no: %s", sc_failure_in_words(arena, variant, failure));
    return false;
}

/* A step may uncover an error, or cause one in another package. If the package that it moved is still at
 * fault, the next release is the better try. */
static bool settle(sc_mending *search, const sc_trial *before, sc_trial *after, const sc_step *step,
                   unsigned depth)
{
    for (;;) {
        sc_findings failures = sc_failures_in(search->shop->arena, after->report);
        const sc_finding *fresh = NULL;
        SC_EACH (failure, failures) {
            if (sc_has_failure(before->report, *failure))
                continue;
            if (step->package && step->kind != SC_RESTORE &&
                sc_equal(sc_fact_of(*failure, "package").text, step->package->name))
                return reject(search, &after->variant, *failure);
            fresh = fresh ? fresh : *failure;
        }
        if (!fresh)
            return true;
        if (depth == MOST_DEPTH || !mend(search, after, fresh, depth + 1))
            return reject(search, &after->variant, fresh);
    }
}

static bool try_releases(sc_mending *search, sc_trial *trial, const sc_finding *error, const sc_step *step,
                         sc_releases releases, unsigned depth)
{
    sc_arena *arena = search->shop->arena;
    sc_strings names = sc_names_in(arena, &step->order), shown = {0};
    /* What is asked for may be there already, and bring others, as through an extra. */
    bool is_any_named = false;
    SC_EACH (release, releases)
        is_any_named |= sc_contains(names, release->name);
    SC_EACH (release, releases)
        if (sc_contains(names, release->name) || !is_any_named)
            SC_PUSH(arena, shown, sc_format(arena, "%s %s", release->name, release->version));
    /* Several errors may ask for the same step. It is tried again only if it has mended this one. */
    const char *key =
        sc_format(arena, "%s %s", sc_address_key(arena, trial->variant.tree), sc_join(arena, shown, " "));
    const symcheck_report *earlier = sc_map_get(&search->seen, key);
    if (!shown.count || (earlier && sc_has_failure(earlier, error)))
        return false;
    sc_map_set(arena, &search->seen, key, trial->report);
    SC_PUSH(arena, search->tried, sc_join(arena, shown, " with "));
    sc_tell(search->shop, "trying %s%s", search->tried.at[search->tried.count - 1],
            releases.count > shown.count ? sc_format(arena, ", and %zu more", releases.count - shown.count)
                                         : "");
    sc_trial next;
    if (!apply(search, &trial->variant, step, releases, &next.variant))
        return false;
    next.report = search->scan(search->context, &next.variant);
    if (sc_has_failure(next.report, error)) {
        sc_map_set(arena, &search->seen, key, next.report);
        sc_tell(search->shop, "  no: it fails in the same way");
        return false;
    }
    if (!settle(search, trial, &next, step, depth) || sc_has_failure(next.report, error))
        return false;
    *trial = next;
    return true;
}

static bool resolve(sc_mending *search, const sc_variant *variant, sc_step *step, sc_releases *releases)
{
    sc_workshop *shop = search->shop;
    step->order.constraints = sc_constraints_for(shop->arena, variant, search->hardware, step);
    bool is_resolved = sc_resolve_order(shop, variant, &step->order, releases);
    if (step->order.index && shop->unreachable) {
        search->untried_index = step->order.index;
        shop->unreachable = NULL;
    }
    return is_resolved;
}

/* The installer gives the newest release that fits below a bound, and that release is the next bound. */
static bool move(sc_mending *search, sc_trial *trial, const sc_finding *error, const sc_step *step,
                 unsigned depth)
{
    sc_arena *arena = search->shop->arena;
    const sc_package *package = step->package;
    const char *version = sc_dup_n(arena, package->version, strcspn(package->version, "+")), *below = NULL;
    bool is_up = step->kind == SC_MOVE_UP;
    unsigned most = is_up ? MOST_RELEASES_UP : MOST_RELEASES_DOWN;
    if (sc_moves_framework(arena, &trial->variant, error))
        most = MOST_OF_FRAMEWORK;
    for (unsigned i = 0; i < most && may_go_on(search); i++) {
        sc_step one = *step;
        one.order.wanted = sc_list_of(arena, sc_format(arena, "%s%s%s%s%s", package->name, is_up ? ">" : "<",
                                                       version, below ? ",<" : "", below ? below : ""));
        sc_add_all(arena, &one.order.wanted, step->order.wanted);
        sc_releases releases;
        if (!resolve(search, &trial->variant, &one, &releases))
            return false;
        below = NULL;
        SC_EACH (release, releases)
            if (sc_equal(release->name, package->name))
                below = sc_dup_n(arena, release->version, strcspn(release->version, "+"));
        /* An installer takes a pre-release where the range holds no other. */
        if (!below || (package->manager == SC_PIP && strpbrk(below, "abcd") && !strpbrk(version, "abcd")))
            return false;
        if (try_releases(search, trial, error, &one, releases, depth))
            return true;
    }
    return false;
}

static bool take_step(sc_mending *search, sc_trial *trial, const sc_finding *error, sc_step *step,
                      unsigned depth)
{
    sc_arena *arena = search->shop->arena;
    sc_releases releases = {0};
    if (step->kind == SC_MOVE_UP || step->kind == SC_MOVE_DOWN)
        return move(search, trial, error, step, depth);
    /* conda's reinstall goes through its solver, and that of a wheel changes nothing else. */
    bool is_solved = step->kind != SC_RESTORE || step->order.installer == SC_BY_CONDA;
    if (step->kind == SC_RESTORE && is_solved)
        step->order.wanted = sc_list_of(arena, sc_exactly(arena, sc_installed_release(arena, step->package)));
    if (is_solved && !resolve(search, &trial->variant, step, &releases))
        return false;
    if (step->kind == SC_RESTORE)
        SC_PUSH(arena, releases, sc_installed_release(arena, step->package));
    return try_releases(search, trial, error, step, releases, depth);
}

static bool mend(sc_mending *search, sc_trial *trial, const sc_finding *error, unsigned depth)
{
    sc_steps steps = sc_steps_for(search->shop->arena, &trial->variant, search->hardware, error);
    SC_EACH (step, steps)
        if (may_go_on(search) && take_step(search, trial, error, step, depth))
            return true;
    return false;
}

/* Other errors may only follow from a lost file, and all else follows the framework. */
static int urgency_of(sc_arena *arena, const sc_variant *variant, const sc_finding *error)
{
    if (sc_moves_framework(arena, variant, error))
        return 2;
    return error->fault == SC_FILE_GONE || error->fault == SC_FILE_DAMAGED;
}

sc_trial sc_search_from(sc_mending *search, sc_trial start)
{
    sc_arena *arena = search->shop->arena;
    symcheck_report *seen = sc_report_like(arena, start.report);
    for (;;) {
        sc_findings failures = sc_failures_in(arena, start.report);
        sc_finding *next = NULL;
        SC_EACH (failure, failures)
            if (!sc_has_failure(seen, *failure) && (!next || urgency_of(arena, &start.variant, *failure) >
                                                                 urgency_of(arena, &start.variant, next)))
                next = *failure;
        if (!next || !may_go_on(search))
            return start;
        SC_PUSH(arena, seen->findings, next);
        mend(search, &start, next, 0);
    }
}
