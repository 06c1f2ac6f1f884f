#include "check/diagnose/diagnosers.h"
#include "environment/verdict/judge.h"

static void describe_path(const sc_file_use *use, sc_finding *finding)
{
    enum { FAR = 64 };
    if (use->path.count > 1)
        sc_add_facts(finding, SC_FACTS({"load_path", .list = use->path}));
    if (!use->root)
        return;
    sc_add_facts(finding, SC_FACTS({"root", use->root}, {"root_version", use->root_version},
                                   {"_most_modules", use->is_by_public_modules ? "" : NULL},
                                   {"_no_module", use->is_without_module ? "" : NULL}));
    /* Of the files that one cause breaks, the one to show is the nearest to the root. */
    finding->rank += 2 * (FAR - (int)SC_MIN(use->path.count, FAR - 1));
}

static const char *lack_of(sc_arena *arena, const sc_placed_fault *fault)
{
    bool is_lack = fault->file && fault->package && fault->finding->fault == SC_LACKS_OUTSIDE;
    return is_lack ? sc_format(arena, "%s\n%s", fault->package->name, fault->finding->subject) : NULL;
}

/* All that a package lacks from outside is one finding, and its helper libraries lack what it does. */
static void join_load_failures(sc_arena *arena, sc_placed_faults faults)
{
    sc_map lacked = {0};
    SC_EACH (fault, faults) {
        sc_finding *finding = fault->finding;
        if (!fault->file || !sc_is_packaged(fault->file) || !sc_stops_load(finding))
            continue;
        const sc_file_use *use = &fault->file->use;
        if (sc_severity(finding) != SYMCHECK_NOTE && finding->reach == use->reach)
            describe_path(use, finding);
        if (sc_severity(finding) != SYMCHECK_NOTE && use->builds && use->none_loads && !use->root)
            sc_add_facts(finding, SC_FACTS({"_no_build_loads", ""}));
        if (lack_of(arena, fault) && (finding->reach >= SC_POSSIBLY || use->none_loads) &&
            !sc_is_command(arena, fault->file)) {
            sc_map_add(arena, &lacked, lack_of(arena, fault), fault);
            sc_add_facts(finding,
                         SC_FACTS({"_of_package", ""}, {"_none_loads", use->none_loads ? "" : NULL}));
        }
    }
    SC_EACH (fault, faults)
        if (lacked.count && lack_of(arena, fault) && sc_map_get(&lacked, lack_of(arena, fault)))
            fault->finding->origin = fault->package->name;
}

/* A package that needs another build, for its GPU or for its driver. */
typedef struct outdated {
    const sc_package *package;
    sc_package_list closure;
    size_t fatbins, most_fatbins; /* of all its files, and of one */
    bool has_extension, has_error;
} outdated;

/* Companions follow the framework, which has most kernels; and libraries follow whatever imports. */
static size_t weight_of(const sc_model *model, const outdated *each)
{
    return each->has_extension ? 2 + each->fatbins : sc_is_root(model, each->package);
}

static bool asks_for_other_build(const sc_placed_fault *fault)
{
    return fault->file && fault->package &&
           (fault->finding->fault == SC_NO_KERNELS || fault->finding->fault == SC_NEEDS_NEWER_CUDA);
}

/* The weightiest of those with an error that it requires, or that require it. */
static const outdated *leader_of(const sc_model *model, const sc_map *all, sc_strings keys,
                                 const outdated *own)
{
    const outdated *leader = NULL;
    SC_EACH (key, keys) {
        const outdated *other = sc_map_get(all, *key);
        bool is_related = SC_HOLDS(other->closure, own->package) ||
                          (own->has_error && SC_HOLDS(own->closure, other->package));
        if (other->has_error && is_related && (!leader || weight_of(model, other) > weight_of(model, leader)))
            leader = other;
    }
    return leader ? leader : own;
}

static void join_other_builds(const sc_model *model, sc_placed_faults faults)
{
    sc_arena *arena = model->arena;
    sc_map all = {0};
    SC_EACH (fault, faults) {
        if (!asks_for_other_build(fault))
            continue;
        outdated *own = SC_MAP_ENTRY(arena, &all, fault->package->directory, outdated);
        own->package = fault->package;
        bool is_error = sc_severity(fault->finding) == SYMCHECK_ERROR;
        if (is_error && !own->has_error)
            own->closure = sc_requirement_closure(arena, fault->package, false);
        own->has_error |= is_error;
    }
    SC_EACH (file, model->files) {
        outdated *own = all.count && file->package ? sc_map_get(&all, file->package->directory) : NULL;
        if (!own)
            continue;
        own->has_extension |= file->is_extension;
        own->fatbins += file->device.fatbins;
        own->most_fatbins = SC_MAX(own->most_fatbins, file->device.fatbins);
    }
    sc_strings keys = sc_map_keys(arena, &all);
    SC_EACH (fault, faults) {
        if (!asks_for_other_build(fault))
            continue;
        sc_finding *finding = fault->finding;
        const outdated *own = sc_map_get(&all, fault->package->directory);
        finding->rank = 2 * (int)weight_of(model, own) + (fault->file->device.fatbins == own->most_fatbins);
        if (finding->fault == SC_NO_KERNELS && sc_severity(finding) == SYMCHECK_NOTE)
            finding->origin = sc_format(arena, "unused in %s", own->package->name);
        else if (finding->fault == SC_NO_KERNELS)
            finding->origin = leader_of(model, &all, keys, own)->package->name;
    }
}

/* The findings that may make others needless. */
typedef struct told {
    sc_map too_new, of_other_cuda; /* by package */
    sc_map by_culprit;             /* the most severe */
} told;

/* A package that is built for a later CUDA has every smaller need of that kind as well. And what one needs of
 * the driver does not matter if it must be replaced for being of another CUDA than its framework. */
static bool is_needless(const told *others, const sc_finding *finding)
{
    const sc_finding *same = finding->yields ? sc_map_get(&others->by_culprit, finding->culprit) : NULL;
    if (same && sc_severity(same) <= sc_severity(finding))
        return true;
    const char *package =
        others->too_new.count && finding->needs_cuda ? sc_fact_of(finding, "package").text : NULL;
    const sc_finding *larger = package ? sc_map_get(&others->too_new, package) : NULL;
    return (package && sc_map_get(&others->of_other_cuda, package)) ||
           (larger && finding->fault != SC_NEEDS_NEWER_CUDA && finding->needs_cuda <= larger->needs_cuda &&
            sc_severity(larger) <= sc_severity(finding));
}

static void drop_needless(symcheck_report *report)
{
    told all = {0};
    SC_EACH (at, report->findings) {
        const sc_finding *finding = *at,
                         *earlier = finding->culprit ? sc_map_get(&all.by_culprit, finding->culprit) : NULL;
        const char *package = sc_fact_of(finding, "package").text;
        if (package && finding->fault == SC_NEEDS_NEWER_CUDA)
            sc_map_add(report->arena, &all.too_new, package, finding);
        if (package && sc_severity(finding) == SYMCHECK_ERROR &&
            sc_equal(finding->cause.id, sc_cause_other_cuda_flavour.id))
            sc_map_add(report->arena, &all.of_other_cuda, package, finding);
        if (finding->culprit && !finding->yields && (!earlier || sc_severity(finding) < sc_severity(earlier)))
            sc_map_set(report->arena, &all.by_culprit, finding->culprit, finding);
    }
    size_t kept = 0;
    SC_EACH (finding, report->findings)
        if (!is_needless(&all, *finding))
            report->findings.at[kept++] = *finding;
    report->findings.count = kept;
}

void sc_join_causes(symcheck_report *report, const sc_model *model, sc_placed_faults faults)
{
    SC_EACH (fault, faults) {
        sc_finding *finding = fault->finding;
        if (fault->file && finding->effect != SC_HARMLESS && !fault->file->item->is_named)
            sc_attribute(finding, fault->package);
        if (finding->fault == SC_FEW_KERNELS && sc_severity(finding) == SYMCHECK_NOTE && fault->package)
            finding->origin = fault->package->name;
    }
    join_load_failures(model->arena, faults);
    join_other_builds(model, faults);
    drop_needless(report);
}
