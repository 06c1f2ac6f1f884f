#include "check/diagnose/diagnosers.h"

#include "check/packages/installer.h"
#include "check/packages/releases.h"
#include "core/format/file_names.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

#include <ctype.h>
#include <stdlib.h>

void sc_attribute(sc_finding *finding, const sc_package *package)
{
    if (package && !sc_fact_of(finding, "package").name)
        sc_add_facts(finding, SC_FACTS(SC_PACKAGE_FACTS(package), {"_in_package", ""},
                                       {"packages", .list = sc_list_of(finding->arena, package->name)}));
}

const sc_package *sc_package_at(const sc_diagnosis *diagnosis, sc_place file)
{
    return sc_package_of(diagnosis->arena, diagnosis->target->catalogs, file,
                         diagnosis->setup->python.site.path);
}

/* The system's packages are kept consistent by the system, and reading their lists is slow. */
static const sc_package *package_of(const sc_diagnosis *diagnosis, const sc_library *library)
{
    if (library->rule == SC_BY_CACHE || library->rule == SC_BY_DEFAULT)
        return NULL;
    return sc_package_at(diagnosis, library->place);
}

static void blame(sc_finding *finding, const sc_cause *cause, const sc_package *needer,
                  const sc_package *other, const sc_fact *facts)
{
    finding->cause =
        (sc_cause){cause->id, finding->cause.code, finding->cause.message, cause->cause, "{command}"};
    finding->checked = NULL;
    finding->searched.count = 0;
    finding->fault = SC_PACKAGES_DISAGREE;
    finding->culprit = other ? other->name : NULL;
    finding->origin = sc_format(finding->arena, "%s\n%s", needer ? needer->name : "",
                                other ? other->name : finding->subject);
    sc_add_facts(finding, facts);
    if (needer)
        sc_add_facts(finding,
                     SC_FACTS({"needer_package", needer->name}, {"needer_version", needer->version}));
    if (other)
        sc_add_facts(finding, SC_FACTS(SC_OTHER_PACKAGE_FACTS(other)));
}

/* For a package that does not fit another. A framework stays, and its companion moves. `cause` is for one
 * whose metadata does not say which release would fit. */
static void blame_release(sc_finding *finding, const sc_cause *cause, const sc_package *own,
                          const sc_package *other)
{
    sc_arena *arena = finding->arena;
    const sc_requirement *requirement = sc_unmet_requirement(arena, own, other);
    const char *text = requirement ? sc_requirement_text(arena, requirement) : NULL,
               *wanted = sc_companion_for(arena, own, other);
    wanted = wanted ? wanted : text;
    /* A vendor's libraries only gain symbols within a major version. */
    if (!wanted && cause == &sc_cause_built_for_other_release &&
        sc_package_is(other->name, SC_VENDOR_LIBRARY) && other->manager == SC_PIP)
        wanted = sc_format(arena, "%s>%s,<%lu", other->name, other->version,
                           strtoul(other->version, NULL, 10) + 1);
    const char *sought =
        sc_format(arena, "a release of %s that is built for %s", own->name, sc_package_title(arena, other));
    const char *command =
        wanted ? sc_install_command(arena, own, SC_STRINGS(wanted)) : sc_search_command(arena, own, sought);
    if (text && cause != &sc_cause_other_cuda_flavour)
        cause = &sc_cause_requirement_not_met_as_cause;
    blame(finding, cause, own, other, SC_FACTS({"requirement", text}, {"command", command}));
}

/* Whether it is the other, or requires it, directly or not. `package` may be NULL. */
static bool depends_on(sc_arena *arena, const sc_package *package, const sc_package *other)
{
    return package && sc_list_has_package(sc_requirement_closure(arena, package, false), other);
}

/* The package whose copy of the library should be there, and is not; NULL if the right one is. */
static const sc_package *overwritten_owner(sc_diagnosis *diagnosis, const sc_package *needer,
                                           const sc_library *library, const sc_package *winner)
{
    sc_arena *arena = diagnosis->arena;
    const char *site = diagnosis->setup->python.site.path;
    const sc_package *victim = NULL;
    for (const sc_owner *owner = sc_owners_of(arena, diagnosis->target->catalogs, library->place, site);
         owner; owner = owner->next)
        if (owner->package != winner && (!victim || depends_on(arena, needer, owner->package)))
            victim = owner->package;
    return victim && depends_on(arena, needer, winner) && !depends_on(arena, needer, victim) ? NULL : victim;
}

static bool blame_provider(sc_diagnosis *diagnosis, sc_finding *finding, const sc_library *needer,
                           const sc_library *provider)
{
    sc_arena *arena = diagnosis->arena;
    const sc_package *own = package_of(diagnosis, needer), *other = package_of(diagnosis, provider);
    const sc_package *victim = other ? overwritten_owner(diagnosis, own, provider, other) : NULL;
    if (victim) {
        bool required = own != victim && depends_on(arena, own, victim);
        blame(finding, &sc_cause_overwritten_by_package_as_cause, own, other,
              SC_FACTS({"victim_package", victim->name}, {"victim_version", victim->version},
                       {"required_by", required ? own->name : NULL},
                       {"command", sc_overwrite_fix(arena, other, victim)}));
        finding->origin = other->name;
        return true;
    }
    if (!own || !other || own == other || own->manager == SC_DPKG)
        return false;
    blame_release(finding, &sc_cause_built_for_other_release, own, other);
    return true;
}

/* A copy that a variable has put first is the variable's fault. */
static bool may_be_at_fault(sc_diagnosis *diagnosis, const sc_library *needer, const sc_package *own,
                            const sc_library *library)
{
    const sc_package *other = library == needer ? NULL : package_of(diagnosis, library);
    if (!other || other->manager == SC_DPKG || (library->from_start && !library->parent))
        return false;
    bool chosen_by_variable = library->rule == SC_BY_LIBRARY_PATH || library->rule == SC_BY_PRELOAD;
    if (overwritten_owner(diagnosis, own, library, other))
        return true;
    if (!own || other == own || own->manager == SC_DPKG)
        return false;
    /* conda's solver pins what a build was linked with, so there only a broken pin is evidence. */
    if (own->manager == SC_CONDA && other->manager == SC_CONDA)
        return sc_unmet_requirement(diagnosis->arena, own, other);
    return !(chosen_by_variable && sc_installed(own->catalog, other->name) != other);
}

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* What one library's names have in common: "nccl" of ncclCommResume, or a C++ namespace such as "3c10". */
static const char *family_of(sc_arena *arena, const char *name)
{
    if (!sc_starts(name, "_Z")) {
        const char *word = name + strspn(name, "_");
        size_t size = isupper((unsigned char)*word) ? strspn(word, CAPITALS) : strcspn(word, "_.$" CAPITALS);
        return size > 2 ? sc_between(arena, name, word + size) : name;
    }
    const char *number = name + strspn(name, "_ZNKROTVIS");
    char *identifier;
    size_t size = strtoul(number, &identifier, 10);
    return size && size <= strlen(identifier) ? sc_between(arena, number, identifier + size) : name;
}

static bool has_family(const sc_dso *dso, const char *family)
{
    bool is_cxx = isdigit((unsigned char)*family);
    for (size_t i = 1, count = sc_dso_symbol_count(dso); i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        /* Every user of a C++ library has weak copies of its inline functions. */
        if (!sc_symbol_is_export(symbol) || (is_cxx && symbol.bind != STB_GLOBAL))
            continue;
        const char *name = symbol.name;
        while (is_cxx && (*name == '_' || (*name >= 'A' && *name <= 'Z')))
            name++;
        if (*name == *family && sc_starts(name, family))
            return true;
    }
    return false;
}

static sc_finding *claim_lacking(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names,
                                 const sc_library *provider)
{
    const char *path = sc_tidy_path(diagnosis->arena, provider->place);
    return sc_claim(diagnosis, miss, names, &sc_cause_lacking_symbols, SC_FACTS({"library", path}));
}

static void claim_for(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const sc_library *provider)
{
    sc_finding *finding = claim_lacking(diagnosis, miss, names, provider);
    if (finding && blame_provider(diagnosis, finding, miss->needer, provider) &&
        sc_differs_in_string_abi(diagnosis->arena, provider, names))
        sc_add_facts(finding, SC_FACTS({"_other_abi", ""}));
}

/* The missing names that the library should have had, by their version or their family. */
static sc_strings names_of_its_kind(sc_arena *arena, const sc_miss *miss, const sc_library *library)
{
    sc_strings names = {0};
    sc_map has = {0};
    SC_EACH (missing, miss->names) {
        const char *family = family_of(arena, missing->name.text);
        if (!missing->from && !sc_map_get(&has, family))
            sc_map_set(arena, &has, family, has_family(library->dso, family) ? "yes" : "");
        if (missing->from ? missing->from == library : *(const char *)sc_map_get(&has, family))
            SC_PUSH(arena, names, missing->name.text);
    }
    return names;
}

/* nvidia-cublas holds libcublas, torch holds libc10, and libarrow is pyarrow's. */
static bool would_provide(sc_arena *arena, const char *package, const char *library)
{
    const char *stem = sc_library_stem(arena, library), *name = sc_normal_name(arena, stem, strlen(stem));
    name += sc_starts(name, "lib") ? strlen("lib") : 0;
    SC_EACH (row, sc_known_python_packages.members)
        if (sc_equal(sc_get_text(row->value, "package"), package) &&
            sc_matches(row->value, "needed", library))
            return true;
    if (sc_starts(name, "cudart"))
        return sc_package_is(package, SC_GPU_RUNTIME);
    const char *word = sc_until(arena, name, sc_is_dll_name(library) ? "-6" : "-");
    return strlen(word) > 2 && strstr(package, word);
}

typedef struct absence {
    const sc_package *user; /* NULL if there is none */
    const sc_requirement *requirement;
    const char *library;
} absence;

/* A requirement that would bring the library, and is not installed. */
static absence absent_provider(sc_arena *arena, const sc_package *own, const char *library)
{
    SC_EACH (package, sc_requirement_closure(arena, own, false))
        SC_EACH (requirement, (*package)->requirements)
            if (requirement->active && !sc_installed(own->catalog, requirement->name) &&
                would_provide(arena, requirement->name, library))
                return (absence){*package, requirement, library};
    return (absence){0};
}

static bool blame_requirement(sc_finding *finding, const sc_package *own, absence absent)
{
    if (!absent.user)
        return false;
    sc_arena *arena = finding->arena;
    const char *text = sc_requirement_text(arena, absent.requirement);
    blame(finding, &sc_cause_requirement_not_installed, own, NULL,
          SC_FACTS({"required_by", sc_package_title(arena, absent.user)}, {"requirement", text},
                   {"command", sc_install_command(arena, own, SC_STRINGS(text))}));
    finding->origin = absent.requirement->name;
    finding->lacks_required = true;
    finding->evidence = sc_is_wheel_library(absent.library, NULL) ? SC_READ : SC_GUESSED;
    return true;
}

/* Where a wheel is not installed, the loader may find an older copy of its library elsewhere. */
static void claim_stand_ins(sc_diagnosis *diagnosis, sc_miss *miss, const sc_package *own)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (at, miss->needer->dependencies) {
        const sc_library *library = *at;
        if (!library || !library->asked_as || sc_is_system_library(library->asked_as) ||
            sc_site_above(arena, library->place.path))
            continue;
        absence absent = absent_provider(arena, own, library->asked_as);
        sc_strings names = absent.user ? names_of_its_kind(arena, miss, library) : (sc_strings){0};
        if (names.count)
            blame_requirement(claim_lacking(diagnosis, miss, names, library), own, absent);
    }
}

void sc_claim_by_package(sc_diagnosis *diagnosis, sc_miss *miss)
{
    if (!miss->needer)
        return;
    sc_arena *arena = diagnosis->arena;
    const sc_package *own = package_of(diagnosis, miss->needer);
    if (own && own->manager == SC_PIP && own->tree == diagnosis->target->tree)
        claim_stand_ins(diagnosis, miss, own);
    SC_EACH (library, sc_both(arena, miss->needer->dependencies, miss->opening->closure))
        if (miss->names.count && may_be_at_fault(diagnosis, miss->needer, own, *library))
            claim_for(diagnosis, miss, names_of_its_kind(arena, miss, *library), *library);
}

/* A module that uses torch's symbols without linking with it, so that it need not require torch. */
static void claim_absent_package(sc_diagnosis *diagnosis, sc_miss *miss, const sc_package *own,
                                 const sc_value *row)
{
    sc_arena *arena = diagnosis->arena;
    const char *name = sc_get_text(row, "package");
    sc_strings names = sc_missing_like(arena, miss, sc_get_strings(arena, row, "symbols"));
    if (!names.count)
        return;
    SC_EACH (library, miss->needer->dependencies)
        if (*library && package_of(diagnosis, *library) &&
            sc_equal(package_of(diagnosis, *library)->name, name))
            return;
    const char *command =
        sc_installed(own->catalog, name) ? NULL : sc_install_command(arena, own, SC_STRINGS(name));
    sc_claim(diagnosis, miss, names, &sc_cause_providing_package_not_loaded,
             SC_FACTS({"project", name}, {"command", command}))
        ->fault = SC_LACKS_OUTSIDE;
}

void sc_claim_by_sole_provider(sc_diagnosis *diagnosis, sc_miss *miss)
{
    const sc_package *own = miss->needer ? package_of(diagnosis, miss->needer) : NULL;
    if (!own)
        return;
    SC_EACH (row, sc_known_python_packages.members)
        claim_absent_package(diagnosis, miss, own, row->value);
    const sc_library *provider = NULL;
    SC_EACH (library, miss->needer->dependencies) {
        if (!*library || sc_is_system_library((*library)->asked_as) ||
            !may_be_at_fault(diagnosis, miss->needer, own, *library))
            continue;
        if (provider && package_of(diagnosis, provider) != package_of(diagnosis, *library))
            return;
        provider = provider ? provider : *library;
    }
    if (provider)
        claim_for(diagnosis, miss, sc_missing_like(diagnosis->arena, miss, SC_ANY_NAME), provider);
}

bool sc_blame_package_for_version(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_package *other = package_of(diagnosis, fault->from);
    /* A newer libstdc++ serves all who need the older one, so it is the one to change. */
    if (other && other->manager != SC_DPKG && sc_is_system_library(fault->name)) {
        const char *newer = sc_format(arena, "%s>%s", other->name, other->version);
        finding->cause.fix = "{command}";
        sc_add_facts(finding, SC_FACTS(SC_OTHER_PACKAGE_FACTS(other), {"_upgrades_other", ""},
                                       {"command", sc_install_command(arena, other, SC_STRINGS(newer))}));
        return false;
    }
    return may_be_at_fault(diagnosis, fault->needer, package_of(diagnosis, fault->needer), fault->from) &&
           blame_provider(diagnosis, finding, fault->needer, fault->from);
}

/* The CUDA major version that a library is built for, by the libcudart that it needs; or 0. */
static unsigned flavour_of(const sc_library *library)
{
    SC_EACH (name, library->dso->needed)
        if (sc_starts(*name, "libcudart.so."))
            return sc_cuda_parse(sc_soname_version(*name)) / 1000;
    return 0;
}

static bool blame_flavour(sc_diagnosis *diagnosis, const sc_fault *fault, const sc_package *own,
                          sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    unsigned flavour = sc_is_cuda_library(fault->name) ? flavour_of(fault->needer) : 0;
    /* What it links with comes before the rest of the process. */
    SC_EACH (library, sc_both(arena, fault->needer->dependencies, diagnosis->resolution->process->loaded)) {
        unsigned its = flavour_of(*library);
        const sc_package *other = flavour && its && its != flavour ? package_of(diagnosis, *library) : NULL;
        if (!other || other == own)
            continue;
        blame_release(finding, &sc_cause_other_cuda_flavour, own, other);
        sc_add_facts(finding, SC_FACTS({"cuda", sc_format(arena, "%u", flavour)},
                                       {"other_cuda", sc_format(arena, "%u", its)}));
        return true;
    }
    return false;
}

static bool blame_removal(sc_diagnosis *diagnosis, const sc_fault *fault, const sc_package *own,
                          sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (holder, sc_holders_of(arena, own->catalog, fault->name)) {
        const sc_package *package = (*holder)->package;
        sc_place place = sc_place_of_row(arena, package, (*holder)->row);
        if (sc_exists(arena, place.tree, place.path))
            continue;
        /* conda's libblas is a link to a file of libopenblas. */
        const char *target = sc_where_link_leads(arena, place);
        const sc_package *owner = sc_package_at(diagnosis, (sc_place){place.tree, target});
        package = owner ? owner : package;
        place.path = owner ? target : place.path;
        blame(finding, &sc_cause_package_file_missing, own, package,
              SC_FACTS({"library", place.path}, {"command", sc_restore_command(arena, package)}));
        finding->origin = package->name;
        finding->fault = SC_FILE_GONE;
        finding->lacks_required = package != own && depends_on(arena, own, package);
        finding->culprit = place.path;
        return true;
    }
    return false;
}

/* A package that it requires has libx.so.2 where it needs libx.so.1. */
static bool blame_soname(sc_finding *finding, const sc_package *own, const sc_fault *fault)
{
    sc_arena *arena = finding->arena;
    const char *start = sc_format(arena, "%s.so", sc_until(arena, fault->name, "."));
    if (sc_holders_of(arena, own->catalog, fault->name).count)
        return false;
    SC_EACH (other, sc_requirement_closure(arena, own, false))
        SC_EACH (row, (*other)->files) {
            if (*other == own || !sc_starts(sc_basename(row->path), start) ||
                sc_starts(sc_basename(row->path), fault->name))
                continue;
            /* conda's solver pins what a build was linked with, so there only a broken pin is evidence. */
            if (own->manager != SC_PIP && !sc_unmet_requirement(arena, own, *other))
                continue;
            blame_release(finding, &sc_cause_provider_has_other_soname, own, *other);
            sc_add_facts(finding, SC_FACTS({"library", row->path}));
            return true;
        }
    return false;
}

bool sc_blame_package_for_absence(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    const sc_package *own = package_of(diagnosis, fault->needer);
    /* A wheel that is not installed has none of its requirements beside it. */
    if (!own || own->tree != diagnosis->target->tree)
        return false;
    return blame_removal(diagnosis, fault, own, finding) || blame_flavour(diagnosis, fault, own, finding) ||
           blame_requirement(finding, own, absent_provider(diagnosis->arena, own, fault->name)) ||
           (own->manager != SC_DPKG && blame_soname(finding, own, fault));
}

bool sc_offer_reinstall(sc_diagnosis *diagnosis, sc_place damaged, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    damaged.path = sc_real_path(arena, damaged.tree, damaged.path);
    const sc_package *owner = sc_package_at(diagnosis, damaged);
    if (!owner || owner->manager == SC_DPKG || owner->is_editable || owner->tree != diagnosis->target->tree)
        return false;
    finding->cause.fix = "{command}";
    sc_add_facts(finding,
                 SC_FACTS(SC_OTHER_PACKAGE_FACTS(owner), {"command", sc_restore_command(arena, owner)}));
    return true;
}

void sc_describe_outside_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    sc_place site = diagnosis->setup->python.site;
    sc_place prefix = {diagnosis->target->tree, site.tree ? sc_prefix_of_site(arena, site.path) : NULL};
    SC_EACH (row, sc_known_outside_libraries.members)
        if (sc_matches(row->value, "names", name)) {
            finding->cause.fix = "{_system_command}";
            sc_add_facts(finding,
                         SC_FACTS({"project", sc_get_text(row->value, "project")},
                                  {"_conda", sc_get_text(row->value, "conda")},
                                  {"_system_command", sc_library_command(arena, prefix, name, row->value)}));
        }
}
