#include "commands/fix/steps.h"

#include "core/report/report.h"
#include "gpu/versions.h"

#include <stdlib.h>

static const char *frameworks[] = {"torch", "tensorflow", "jaxlib"};

typedef struct planner {
    sc_arena *arena;
    const sc_variant *variant;
    sc_hardware hardware;
    const sc_finding *error;
    sc_steps steps;
} planner;

static bool is_framework(const char *name)
{
    return sc_contains((sc_strings){frameworks, SC_COUNT(frameworks)}, name);
}

static bool is_of_hardware(const sc_finding *error)
{
    return error->needs_cuda || sc_fact_of(error, "gpu").text;
}

sc_installer sc_wheel_installer(sc_arena *arena, const sc_variant *variant)
{
    size_t by_uv = 0, others = 0;
    SC_EACH (package, variant->python->packages)
        if (!sc_is_from_conda(arena, package))
            *(sc_installer_of(arena, package) == SC_BY_UV ? &by_uv : &others) += 1;
    bool has_pip = sc_installed(variant->python, "pip");
    return by_uv > others || (by_uv && !has_pip) ? SC_BY_UV : SC_BY_PIP;
}

static sc_step *add_step(planner *plan, sc_step_kind kind, const sc_package *package, sc_strings wanted)
{
    bool is_conda = package && package->manager == SC_CONDA;
    SC_PUSH(plan->arena, plan->steps,
            {kind,
             package,
             {is_conda ? SC_BY_CONDA : sc_wheel_installer(plan->arena, plan->variant), wanted},
             is_of_hardware(plan->error)});
    return &plan->steps.at[plan->steps.count - 1];
}

static const sc_package *package_in(const planner *plan, const char *fact)
{
    return sc_package_to_change(plan->arena, plan->variant, sc_fact_of(plan->error, fact).text);
}

static const sc_package *framework_at_fault(sc_arena *arena, const sc_variant *variant,
                                            const sc_finding *error)
{
    for (size_t i = 0; i < SC_COUNT(frameworks) && is_of_hardware(error); i++)
        if (sc_equal(sc_fact_of(error, "package").text, frameworks[i]) ||
            sc_contains(sc_fact_of(error, "packages").list, frameworks[i]))
            return sc_package_to_change(arena, variant, frameworks[i]);
    return NULL;
}

bool sc_moves_framework(sc_arena *arena, const sc_variant *variant, const sc_finding *error)
{
    return framework_at_fault(arena, variant, error);
}

/* Where the finding's own fix is to reinstall a package, perhaps after another is removed. */
static void add_restore(planner *plan)
{
    sc_arena *arena = plan->arena;
    const char *command = sc_fact_of(plan->error, "command").text;
    sc_strings parts = command && strstr(command, "--force-reinstall") ? sc_words(arena, command, "&")
                                                                       : (sc_strings){0},
               removed = {0};
    const sc_package *restored = NULL;
    /* Each part ends with its package. */
    SC_EACH (part, parts) {
        sc_strings words = sc_words(arena, *part, " '");
        const char *last = words.count ? words.at[words.count - 1] : "",
                   *name = sc_dup_n(arena, last, strcspn(last, "="));
        if (restored)
            SC_PUSH(arena, removed, restored->name);
        restored = plan->variant->conda && strstr(*part, " -p ")
                       ? sc_map_get(&plan->variant->conda->by_name, name)
                       : sc_package_to_change(arena, plan->variant, name);
    }
    if (!restored && (plan->error->fault == SC_FILE_GONE || plan->error->fault == SC_FILE_DAMAGED))
        restored = package_in(plan, "package");
    if (!restored)
        return;
    sc_order *order = &add_step(plan, SC_RESTORE, restored, sc_list_of(arena, restored->name))->order;
    order->removed = removed;
    order->reinstalls = true;
}

/* A release that another package asks for, if only through an extra, is most likely the one that was there
 * before. */
static void add_what_is_asked_for(planner *plan, const sc_package *package)
{
    if (!package || package->manager != SC_PIP || is_framework(package->name))
        return;
    SC_EACH (user, package->required_by) {
        const sc_requirement *unmet = sc_unmet_requirement(plan->arena, *user, package);
        if (unmet) {
            add_step(plan, SC_INSTALL, package,
                     sc_list_of(plan->arena, sc_format(plan->arena, "%s%s", unmet->name, unmet->specifier)));
            return;
        }
    }
}

static void add_installs(planner *plan, const sc_package *package)
{
    sc_arena *arena = plan->arena;
    const sc_finding *error = plan->error;
    const char *requirement = sc_fact_of(error, "requirement").text,
               *for_conda = sc_fact_of(error, "_conda").text;
    sc_strings wanted = sc_fact_of(error, "_install").list,
               missing = sc_fact_of(error, "missing_libraries").list;
    if (!wanted.count && requirement)
        wanted = sc_list_of(arena, requirement);
    if (!wanted.count && sc_equal(error->cause.id, sc_cause_providing_package_not_loaded.id))
        wanted = sc_words(arena, sc_fact_of(error, "project").text, "");
    if (!wanted.count && error->fault == SC_LACKS_OUTSIDE && package && package->manager == SC_PIP)
        wanted = sc_wheels_for(arena, missing.count ? missing : sc_list_of(arena, error->subject));
    if (wanted.count) {
        sc_requirement first = sc_requirement_parse(arena, wanted.at[0]);
        const sc_package *old = sc_package_to_change(arena, plan->variant, first.name);
        /* A framework stays, so the installer need not be asked for another release of it. */
        if (!old || !is_framework(old->name) || old->manager != SC_PIP ||
            sc_version_against(arena, old->version, first.specifier) == SC_VERSION_FITS)
            add_step(plan, SC_INSTALL, old ? old : package, wanted)->package = NULL;
    }
    if (for_conda && plan->variant->conda)
        add_step(plan, SC_INSTALL, NULL, sc_words(arena, for_conda, " "))->order.installer = SC_BY_CONDA;
}

/* "[with-cuda]", if something has asked the package for that extra. */
static const char *extras_in_use(sc_arena *arena, const sc_package *package)
{
    sc_strings extras = {0};
    SC_EACH (requirement, package->requirements) {
        const char *extra = requirement->marker ? strstr(requirement->marker, "extra") : NULL;
        sc_strings words = sc_words(arena, extra, " =\"')");
        if (words.count > 1 &&
            (sc_starts(requirement->name, "nvidia-") || sc_equal(requirement->name, "cuda-toolkit")) &&
            sc_installed(package->catalog, requirement->name))
            sc_add_once(arena, &extras, words.at[1]);
    }
    return extras.count ? sc_format(arena, "[%s]", sc_join(arena, extras, ",")) : "";
}

/* A name for each CUDA version: cupy-cuda13x and cupy-cuda12x. All parts of the project change together. */
static void add_other_flavour(planner *plan, const sc_package *package)
{
    sc_arena *arena = plan->arena;
    const char *mark =
        strstr(package->name, "-cuda1") ? strstr(package->name, "-cuda1") : strstr(package->name, "-cu1");
    if (!mark || !plan->hardware.cuda_major || package->manager != SC_PIP ||
        sc_starts(package->name, "nvidia-"))
        return;
    size_t word = strcspn(mark, "1");
    const char *project = sc_dup_n(arena, package->name, strcspn(package->name, "-") + 1),
               *old = sc_dup_n(arena, mark, word + 2),
               *new = sc_format(arena, "%.*s%u", (int)word, mark, plan->hardware.cuda_major);
    sc_strings wanted = {0}, removed = {0};
    SC_EACH (part, plan->variant->python->packages)
        if (sc_starts(part->name, project) && strstr(part->name, old) && !sc_equal(old, new)) {
            SC_PUSH(arena, removed, part->name);
            SC_PUSH(arena, wanted,
                    sc_format(arena, "%s%s==%s", sc_replace(arena, part->name, old, new),
                              extras_in_use(arena, part), part->version));
        }
    if (wanted.count)
        add_step(plan, SC_INSTALL, NULL, wanted)->order.removed = removed;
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

static void add_moves(planner *plan, const sc_package *package, sc_strings companions)
{
    /* No later release asks for an earlier driver. */
    if (!plan->error->needs_cuda)
        add_step(plan, SC_MOVE_UP, package, companions);
    add_step(plan, SC_MOVE_DOWN, package, companions);
}

static void add_framework_moves(planner *plan, const sc_package *framework)
{
    sc_arena *arena = plan->arena;
    if (!sc_equal(framework->name, "torch") || framework->manager != SC_PIP) {
        add_moves(plan, framework, with_dependants(arena, framework, (sc_strings){0}));
        return;
    }
    /* A try costs gigabytes, and the table knows what each release of torch runs on. */
    const sc_value *row = sc_torch_for(plan->hardware);
    if (row)
        add_step(plan, SC_INSTALL, framework,
                 with_dependants(arena, framework, sc_torch_requirements(arena, plan->variant->python, row)))
            ->order.index = sc_get_text(row, "index");
    if (!row || !sc_get(row, "index"))
        add_step(plan,
                 plan->error->needs_cuda ||
                         (row && sc_version_compare(sc_get_text(row, "torch"), framework->version) < 0)
                     ? SC_MOVE_DOWN
                     : SC_MOVE_UP,
                 framework, with_dependants(arena, framework, (sc_strings){0}));
}

/* What the system lacks, or a variable gets wrong, another release needs just as well. */
static bool may_differ_by_release(const sc_finding *error)
{
    /* NVIDIA's wheels for an earlier CUDA have other names. */
    const char *package = sc_fact_of(error, "package").text;
    if (error->fault == SC_NEEDS_NEWER_CUDA && package && sc_starts(package, "nvidia-"))
        return false;
    if (sc_fact_of(error, "jit").text)
        return is_of_hardware(error) || sc_fact_of(error, "other_package").text;
    return error->fault != SC_LACKS_OUTSIDE || sc_is_cuda_library(error->subject);
}

sc_steps sc_steps_for(sc_arena *arena, const sc_variant *variant, sc_hardware hardware,
                      const sc_finding *error)
{
    planner plan = {arena, variant, hardware, error};
    const sc_package *package = package_in(&plan, "package"), *other = package_in(&plan, "other_package"),
                     *framework = framework_at_fault(arena, variant, error);
    if (framework) {
        add_framework_moves(&plan, framework);
        return plan.steps;
    }
    add_restore(&plan);
    /* Each release of the two writes the same paths. */
    if (sc_equal(error->cause.id, sc_cause_overwritten_by_package.id) && !error->fault)
        return plan.steps;
    add_what_is_asked_for(&plan, package);
    add_what_is_asked_for(&plan, other);
    /* Asked for a package that is there, conda's solver brings what that lacks. */
    if (package && package->manager == SC_CONDA)
        add_step(&plan, SC_INSTALL, package,
                 sc_list_of(arena, sc_exactly(arena, sc_installed_release(arena, package))))
            ->package = NULL;
    add_installs(&plan, package);
    const char *companion = package && other ? sc_companion_for(arena, package, other) : NULL;
    if (companion)
        add_step(&plan, SC_INSTALL, package, sc_list_of(arena, companion));
    /* NVIDIA's libraries, and libstdc++, only gain symbols within a major version. */
    if (other && (sc_starts(other->name, "nvidia-") || sc_fact_of(error, "_upgrades_other").text))
        add_step(&plan, SC_INSTALL, other,
                 sc_list_of(arena, sc_format(arena, "%s>%s,<%lu", other->name, other->version,
                                             strtoul(other->version, NULL, 10) +
                                                 (other->manager == SC_PIP ? 1 : 100))));
    SC_EACH (each, variant->python->packages)
        if (is_of_hardware(error) && !plan.steps.count &&
            (each == package || sc_contains(sc_fact_of(error, "packages").list, each->name)))
            add_other_flavour(&plan, each);
    if (package && !is_framework(package->name) && may_differ_by_release(error))
        add_moves(&plan, package, (sc_strings){0});
    if (other && other != package && !is_framework(other->name))
        add_moves(&plan, other, (sc_strings){0});
    return plan.steps;
}

sc_strings sc_names_in(sc_arena *arena, const sc_order *order)
{
    sc_strings names = {0};
    SC_EACH (text, order->wanted)
        SC_PUSH(arena, names,
                order->installer == SC_BY_CONDA ? sc_dup_n(arena, *text, strcspn(*text, "=<>"))
                                                : sc_requirement_parse(arena, *text).name);
    sc_add_all(arena, &names, order->removed);
    return names;
}

/* The installer then passes over each release whose metadata asks for a later CUDA, and downloads none of
 * them. */
static void add_cuda_bounds(sc_arena *arena, unsigned major, sc_strings *constraints)
{
    if (major)
        sc_add_words(arena, constraints, sc_format(arena, "nvidia-cuda-runtime<%u", major + 1),
                     sc_format(arena, "cuda-toolkit<%u", major + 1),
                     sc_format(arena, "nvidia-cuda-runtime-cu12<%u", major + 1), NULL);
}

sc_strings sc_constraints_for(sc_arena *arena, const sc_variant *variant, sc_hardware hardware,
                              const sc_step *step)
{
    sc_strings names = sc_names_in(arena, &step->order), constraints = {0};
    /* The installer itself sees to what those require. */
    sc_map in_play = {0};
    bool has_extras = strchr(sc_join(arena, step->order.wanted, " "), '[');
    SC_EACH (name, names) {
        const sc_package *package = sc_installed(variant->python, *name);
        sc_package_list closure =
            package ? sc_requirement_closure(arena, package, has_extras) : (sc_package_list){0};
        SC_EACH (each, closure)
            sc_map_add(arena, &in_play, (*each)->name, *each);
    }
    SC_EACH (package, variant->python->packages) {
        bool stays = is_framework(package->name) && !(step->package == package && step->is_for_hardware);
        if (stays)
            SC_PUSH(arena, constraints, sc_pinned(arena, package, package->version));
        SC_EACH (requirement, package->requirements) {
            const sc_package *other = sc_installed(variant->python, requirement->name);
            if ((stays || !sc_map_get(&in_play, package->name)) && requirement->active &&
                *requirement->specifier &&
                (!other ||
                 sc_version_against(arena, other->version, requirement->specifier) == SC_VERSION_FITS))
                sc_add_once(arena, &constraints,
                            sc_format(arena, "%s%s", requirement->name, requirement->specifier));
        }
    }
    if (step->is_for_hardware)
        add_cuda_bounds(arena, hardware.cuda_major, &constraints);
    return constraints;
}
