#include "commands/fix/search.h"

#include "core/knowledge/packages.h"

#include <stdlib.h>

typedef struct planner {
    sc_arena *arena;
    const sc_variant *variant;
    sc_hardware hardware;
    const sc_finding *error;
    sc_steps steps;
} planner;

bool sc_is_of_hardware(const sc_finding *error)
{
    return error->needs_cuda || sc_fact_of(error, "gpu").text;
}

static sc_step *add_step(planner *plan, sc_step_kind kind, const sc_package *package, sc_strings wanted)
{
    SC_PUSH(plan->arena, plan->steps,
            {kind, package, {package ? package->manager : SC_PIP, wanted}, sc_is_of_hardware(plan->error)});
    return &SC_LAST(plan->steps);
}

static const sc_package *package_in(const planner *plan, const char *fact)
{
    return sc_package_to_change(plan->arena, plan->variant, sc_fact_of(plan->error, fact).text);
}

const sc_package *sc_framework_at_fault(sc_arena *arena, const sc_variant *variant, const sc_finding *error)
{
    sc_strings names = sc_list_of(arena, sc_fact_of(error, "package").text);
    SC_APPEND(arena, names, sc_fact_of(error, "packages").list);
    SC_EACH (name, names)
        if (sc_is_of_hardware(error) && sc_package_is(*name, SC_FRAMEWORK))
            return sc_package_to_change(arena, variant, *name);
    return NULL;
}

/* Where the finding's own fix is to reinstall a package, perhaps after another is removed. */
static void add_restore(planner *plan)
{
    sc_arena *arena = plan->arena;
    const char *command = sc_fact_of(plan->error, "command").text;
    sc_strings removed = {0};
    const sc_package *restored = NULL;
    /* Each part ends with its package. */
    SC_EACH (part, sc_words(arena, command && strstr(command, " --force") ? command : NULL, "&")) {
        sc_strings words = sc_words(arena, sc_until(arena, *part, "#"), " '");
        const char *name = sc_until(arena, words.count ? SC_LAST(words) : "", "=@");
        if (restored && !sc_equal(restored->name, name))
            SC_PUSH(arena, removed, restored->name);
        restored = plan->variant->conda && strstr(*part, " -p ")
                       ? sc_map_get(&plan->variant->conda->by_name, name)
                       : sc_package_to_change(arena, plan->variant, name);
    }
    if (!restored && (plan->error->fault == SC_FILE_GONE || plan->error->fault == SC_FILE_DAMAGED))
        restored = package_in(plan, "package");
    if (!restored)
        return;
    const char *pin = sc_exactly(arena, sc_installed_release(arena, restored));
    sc_order *order = &add_step(plan, SC_RESTORE, restored, sc_list_of(arena, pin))->order;
    order->removed = removed;
    order->reinstalls = true;
}

/* An installer takes the newest release of a range. A wheel that is there moves to the nearest instead. */
static void add_requirements(planner *plan, const sc_package *beside, sc_strings wanted)
{
    sc_requirement first = sc_requirement_parse(plan->arena, wanted.at[0]);
    const sc_package *old = sc_package_to_change(plan->arena, plan->variant, first.name);
    sc_version_fit fit = old && old->manager == SC_PIP
                             ? sc_version_against(plan->arena, old->version, first.specifier)
                             : SC_VERSION_FITS;
    if (fit != SC_VERSION_FITS && sc_package_is(old->name, SC_FRAMEWORK))
        return;
    if (fit == SC_VERSION_FITS || wanted.count > 1 || first.extras.count) {
        add_step(plan, SC_INSTALL, old ? old : beside, wanted)->package = NULL;
        return;
    }
    sc_step *step = add_step(plan, SC_MOVE, old, (sc_strings){0});
    step->order.constraints = wanted;
    *(fit == SC_VERSION_TOO_OLD ? &step->may_rise : &step->may_fall) = true;
}

/* A release that another package asks for, if only through an extra, is most likely the one that was there
 * before. */
static void add_what_is_asked_for(planner *plan, const sc_package *package)
{
    for (size_t i = 0; package && package->manager == SC_PIP && i < package->required_by.count; i++) {
        const sc_requirement *unmet = sc_unmet_requirement(plan->arena, package->required_by.at[i], package);
        if (unmet) {
            add_requirements(
                plan, package,
                sc_list_of(plan->arena, sc_format(plan->arena, "%s%s", unmet->name, unmet->specifier)));
            return;
        }
    }
}

/* NULL if the package requires it without any. */
static const char *extra_of(sc_arena *arena, const sc_requirement *requirement)
{
    sc_strings words =
        sc_words(arena, requirement->marker ? strstr(requirement->marker, "extra") : NULL, " =\"')");
    return words.count > 1 ? words.at[1] : NULL;
}

/* "[cuda,cudnn]": the extras that bring only a vendor's libraries, or those of them that are installed. */
static const char *vendor_extras(sc_arena *arena, const sc_package *package, bool only_installed)
{
    sc_strings extras = {0}, mixed = {0}, kept = {0};
    SC_EACH (requirement, package->requirements) {
        const char *extra = extra_of(arena, requirement);
        if (!extra)
            continue;
        if (!sc_package_is(requirement->name, SC_VENDOR_LIBRARY) &&
            !sc_package_is(requirement->name, SC_VENDOR_BUNDLE))
            SC_PUSH(arena, mixed, extra);
        else if (!only_installed || sc_installed(package->catalog, requirement->name))
            sc_add_once(arena, &extras, extra);
    }
    SC_EACH (extra, extras)
        if (!sc_contains(mixed, *extra))
            SC_PUSH(arena, kept, *extra);
    return kept.count ? sc_format(arena, "[%s]", sc_join(arena, kept, ",")) : "";
}

/* The package's own extras say best which releases of the CUDA libraries it is built for. */
static void add_cuda_libraries(planner *plan, const sc_package *package)
{
    sc_arena *arena = plan->arena;
    sc_strings missing = sc_fact_of(plan->error, "missing_libraries").list,
               wheels =
                   sc_wheels_for(arena, missing.count ? missing : sc_list_of(arena, plan->error->subject));
    if (!package || package->manager != SC_PIP || !wheels.count)
        return;
    const char *extras = vendor_extras(arena, package, false);
    if (*extras)
        add_step(plan, SC_INSTALL, package,
                 sc_list_of(arena, sc_format(arena, "%s%s==%s", package->name, extras, package->version)));
    add_step(plan, SC_INSTALL, package, wheels);
}

static void add_installs(planner *plan, const sc_package *package)
{
    sc_arena *arena = plan->arena;
    const sc_finding *error = plan->error;
    const char *for_conda = sc_fact_of(error, "_conda").text;
    sc_strings wanted = sc_fact_of(error, "_install").list;
    if (!wanted.count)
        sc_add_words(arena, &wanted, sc_fact_of(error, "requirement").text, NULL);
    if (!wanted.count && sc_equal(error->cause.id, sc_cause_providing_package_not_loaded.id))
        sc_add_words(arena, &wanted, sc_fact_of(error, "project").text, NULL);
    if (wanted.count)
        add_requirements(plan, package, wanted);
    add_cuda_libraries(plan, package);
    if (for_conda && plan->variant->conda)
        add_step(plan, SC_INSTALL, NULL, sc_words(arena, for_conda, " "))->order.manager = SC_CONDA;
}

/* A name for each CUDA version: NAME-cuda13x and NAME-cuda12x. All parts of the project change together. */
static void add_other_flavour(planner *plan, const sc_package *package)
{
    sc_arena *arena = plan->arena;
    const char *project = sc_dup_n(arena, package->name, strcspn(package->name, "-") + 1);
    sc_strings wanted = {0}, removed = {0};
    SC_EACH (part, plan->variant->python->packages) {
        const char *name = sc_name_for_cuda(arena, part->name, plan->hardware.cuda_major);
        if (name && sc_starts(part->name, project)) {
            SC_PUSH(arena, removed, part->name);
            SC_PUSH(arena, wanted,
                    sc_format(arena, "%s%s==%s", name, vendor_extras(arena, part, true), part->version));
        }
    }
    if (wanted.count)
        add_step(plan, SC_INSTALL, NULL, wanted)->order.removed = removed;
}

/* An extra for each CUDA version: NAME[cu13] and NAME[cu12]. What only the first has brought is removed. */
static void add_other_extra(planner *plan, const sc_package *user)
{
    sc_arena *arena = plan->arena;
    const char *wanted = NULL;
    sc_strings removed = {0};
    SC_EACH (requirement, user->requirements) {
        const char *extra = extra_of(arena, requirement),
                   *ending = sc_format(arena, "-%s", extra ? extra : ""),
                   *other = sc_name_for_cuda(arena, ending, plan->hardware.cuda_major);
        if (other && sc_installed(user->catalog, requirement->name)) {
            wanted = sc_format(arena, "%s[%s]==%s", user->name, other + 1, user->version);
            sc_add_once(arena, &removed, requirement->name);
        }
    }
    if (wanted && sc_list_has_package(sc_requirement_closure(arena, user, true), package_in(plan, "package")))
        add_step(plan, SC_INSTALL, NULL, sc_list_of(arena, wanted))->order.removed = removed;
}

/* Named without a version, a package stays if it fits, and else moves as the installer sees fit. */
static sc_strings with_dependants(sc_arena *arena, const sc_package *framework, sc_strings wanted)
{
    sc_strings names = sc_names_in(arena, &(sc_order){.wanted = wanted});
    SC_EACH (user, framework->required_by)
        SC_EACH (requirement, (*user)->requirements)
            if (requirement->active && *requirement->specifier &&
                sc_equal(requirement->name, framework->name) && !(*user)->is_editable &&
                !sc_contains(names, (*user)->name))
                sc_add_once(arena, &wanted, (*user)->name);
    return wanted;
}

static void add_move(planner *plan, const sc_package *package, sc_strings companions)
{
    sc_step *step = add_step(plan, SC_MOVE, package, companions);
    /* No later release asks for an earlier driver. */
    step->may_rise = !plan->error->needs_cuda;
    step->may_fall = true;
}

sc_step sc_step_to(sc_arena *arena, const sc_step *move, const char *relation, const char *version)
{
    sc_step step = *move;
    const char *extras = move->is_for_hardware ? vendor_extras(arena, move->package, true) : "";
    step.order.wanted =
        sc_list_of(arena, sc_format(arena, "%s%s%s%s", move->package->name, extras, relation, version));
    SC_APPEND(arena, step.order.wanted, move->order.wanted);
    return step;
}

/* A try costs gigabytes, so a release that the table knows to run on the hardware comes first. */
static void add_framework_moves(planner *plan, const sc_package *framework)
{
    sc_arena *arena = plan->arena;
    const sc_value *row = sc_release_for(arena, framework, plan->hardware);
    if (row)
        add_step(plan, SC_INSTALL, framework,
                 with_dependants(arena, framework, sc_release_requirements(arena, framework->catalog, row)))
            ->order.index = sc_get_text(row, "index");
    if (!sc_get(row, "index"))
        add_move(plan, framework, with_dependants(arena, framework, (sc_strings){0}));
}

/* What the system lacks, or a variable gets wrong, another release needs just as well. */
static bool may_differ_by_release(const sc_finding *error)
{
    /* NVIDIA's wheels for an earlier CUDA have other names. */
    const char *package = sc_fact_of(error, "package").text;
    if (error->fault == SC_NEEDS_NEWER_CUDA && sc_package_is(package, SC_VENDOR_LIBRARY))
        return false;
    if (sc_fact_of(error, "jit").text)
        return sc_is_of_hardware(error) || sc_fact_of(error, "other_package").text;
    return error->fault != SC_LACKS_OUTSIDE || sc_is_cuda_library(error->subject);
}

static void add_steps(planner *plan, const sc_package *package, const sc_package *other)
{
    sc_arena *arena = plan->arena;
    const sc_finding *error = plan->error;
    add_restore(plan);
    /* Each release of the two writes the same paths. */
    if (sc_equal(error->cause.id, sc_cause_overwritten_by_package.id) && !error->fault)
        return;
    add_what_is_asked_for(plan, package);
    add_what_is_asked_for(plan, other);
    /* Asked for a package that is there, conda's solver brings what that lacks. */
    if (package && package->manager == SC_CONDA)
        add_requirements(plan, package,
                         sc_list_of(arena, sc_exactly(arena, sc_installed_release(arena, package))));
    add_installs(plan, package);
    const char *companion = package && other ? sc_companion_for(arena, package, other) : NULL;
    if (companion)
        add_step(plan, SC_INSTALL, package, sc_list_of(arena, companion));
    /* NVIDIA's libraries, and libstdc++, only gain symbols within a major version. */
    if (other && (sc_package_is(other->name, SC_VENDOR_LIBRARY) || sc_fact_of(error, "_upgrades_other").text))
        add_requirements(plan, other,
                         sc_list_of(arena, sc_format(arena, "%s>%s,<%lu", other->name, other->version,
                                                     strtoul(other->version, NULL, 10) +
                                                         (other->manager == SC_PIP ? 1 : 100))));
    sc_packages all = sc_is_of_hardware(error) ? plan->variant->python->packages : (sc_packages){0};
    SC_EACH (each, all)
        if (!plan->steps.count &&
            (each == package || sc_contains(sc_fact_of(error, "packages").list, each->name)))
            add_other_flavour(plan, each);
    SC_EACH (each, all)
        if (package)
            add_other_extra(plan, each);
    if (package && !sc_package_is(package->name, SC_FRAMEWORK) && may_differ_by_release(error))
        add_move(plan, package, (sc_strings){0});
    if (other && other != package && !sc_package_is(other->name, SC_FRAMEWORK))
        add_move(plan, other, (sc_strings){0});
}

sc_strings sc_names_in(sc_arena *arena, const sc_order *order)
{
    sc_strings names = {0};
    SC_EACH (text, order->wanted)
        SC_PUSH(arena, names,
                order->manager == SC_CONDA ? sc_until(arena, *text, "=<>")
                                           : sc_requirement_parse(arena, *text).name);
    SC_APPEND(arena, names, order->removed);
    return names;
}

/* What the other packages require and get, so that the installer breaks none of it. */
static void add_constraints(const planner *plan, sc_step *step)
{
    sc_arena *arena = plan->arena;
    const sc_variant *variant = plan->variant;
    sc_order order = step->kind == SC_MOVE ? sc_step_to(arena, step, "", "").order : step->order;
    sc_strings constraints = sc_dup_all(arena, order.constraints);
    /* The installer itself sees to what those require. */
    sc_map in_play = {0};
    bool has_extras = strchr(sc_join(arena, order.wanted, " "), '[');
    SC_EACH (name, sc_names_in(arena, &order))
        if (sc_installed(variant->python, *name))
            SC_EACH (each, sc_requirement_closure(arena, sc_installed(variant->python, *name), has_extras))
                sc_map_add(arena, &in_play, (*each)->name, *each);
    SC_EACH (package, variant->python->packages) {
        bool stays = sc_package_is(package->name, SC_FRAMEWORK) &&
                     !(step->package == package && step->is_for_hardware);
        if (stays)
            SC_PUSH(arena, constraints, sc_pinned(arena, package, package->version));
        if (!stays && sc_map_get(&in_play, package->name))
            continue;
        SC_EACH (wanted, package->requirements)
            if (wanted->active && *wanted->specifier &&
                (!sc_installed(variant->python, wanted->name) || sc_is_met(arena, variant->python, wanted)))
                sc_add_once(arena, &constraints, sc_format(arena, "%s%s", wanted->name, wanted->specifier));
    }
    if (step->is_for_hardware)
        SC_APPEND(arena, constraints, sc_cuda_bounds(arena, plan->hardware.cuda_major));
    step->order.constraints = constraints;
}

sc_steps sc_steps_for(sc_arena *arena, const sc_variant *variant, sc_hardware hardware,
                      const sc_finding *error, bool may_move)
{
    planner plan = {arena, variant, hardware, error};
    const sc_package *framework = sc_framework_at_fault(arena, variant, error);
    if (!may_move)
        add_cuda_libraries(&plan, package_in(&plan, "package"));
    else if (framework)
        add_framework_moves(&plan, framework);
    else
        add_steps(&plan, package_in(&plan, "package"), package_in(&plan, "other_package"));
    SC_EACH (step, plan.steps)
        add_constraints(&plan, step);
    return plan.steps;
}
