#include "core/knowledge/profile.h"

#include "core/base/document.h"
#include "core/base/map.h"
#include "core/format/cuda_names.h"
#include "core/knowledge/tables.h"

#include <ctype.h>

static const sc_field since_fields[] = {{"*", SC_ARRAY, false, NULL}, {0}};
static const sc_field library_fields[] = {
    {"name", SC_STRING, true, NULL},           {"symbols", SC_ARRAY, true, NULL},
    {"files", SC_ARRAY, true, NULL},           {"archive", SC_STRING, false, NULL},
    {"from", SC_STRING, false, NULL},          {"install", SC_STRING, false, NULL},
    {"since", SC_OBJECT, false, since_fields}, {"always_loaded_by", SC_STRING, false, NULL},
    {"stubs", SC_ARRAY, false, NULL},          {0},
};
static const sc_field floor_fields[] = {
    {"library", SC_STRING, false, NULL}, {"contains", SC_STRING, false, NULL},
    {"package", SC_STRING, false, NULL}, {"versions", SC_STRING, false, NULL},
    {"cuda", SC_STRING, true, NULL},     {"driver", SC_STRING, false, NULL},
    {"fails", SC_BOOLEAN, true, NULL},   {"source", SC_STRING, true, NULL},
    {"instead", SC_STRING, false, NULL}, {0},
};
static const sc_field issue_fields[] = {
    {"package", SC_STRING, true, NULL},
    {"versions", SC_STRING, false, NULL},
    {"flavour", SC_STRING, false, NULL},
    {"arch", SC_STRING, false, NULL},
    {"drivers", SC_STRING, false, NULL},
    {"fails", SC_BOOLEAN, false, NULL},
    {"report", SC_STRING, true, NULL},
    {"limits", SC_STRING, false, NULL},
    {"advice", SC_STRING, false, NULL},
    {"source", SC_STRING, true, NULL},
    {0},
};
static const sc_field driver_library_fields[] = {{"package", SC_STRING, true, NULL},
                                                 {"library", SC_STRING, true, NULL},
                                                 {"cuda", SC_STRING, true, NULL},
                                                 {0}};
#define CONDITION_FIELDS                                                                                     \
    {"package", SC_NULL}, {"versions", SC_STRING}, {"unless", SC_STRING}, {"after", SC_STRING},              \
        {"after_versions", SC_STRING}, {"instead_of", SC_STRING},                                            \
    {                                                                                                        \
        "if_empty", SC_ARRAY                                                                                 \
    }
#define FINDING_FIELDS                                                                                       \
    {"like", SC_STRING}, {"need", SC_STRING}, {"why", SC_STRING}, {"fix", SC_STRING}, {"system", SC_ARRAY},  \
    {                                                                                                        \
        "install", SC_ARRAY                                                                                  \
    }
static const sc_field toolchain_fields[] = {
    {"name", SC_STRING, true},
    {"shown_as", SC_STRING},
    {"kind", SC_STRING},
    CONDITION_FIELDS,
    {"variables", SC_ARRAY},
    {"falls_back", SC_BOOLEAN},
    {"ends_at", SC_ARRAY},
    {"places", SC_ARRAY, true},
    {"packages_agree", SC_ARRAY},
    {"found_elsewhere", SC_ARRAY},
    {"fix_elsewhere", SC_STRING},
    {"release", SC_STRING},
    {"release_after", SC_ARRAY},
    {"compiles_from", SC_STRING},
    {"compiles_below", SC_STRING},
    {"emits", SC_STRING},
    {"takes", SC_STRING},
    {"takes_in", SC_STRING},
    {"lacks_gpu", SC_STRING},
    {"lacks_gpu_in", SC_STRING},
    {"tried_as", SC_STRING},
    FINDING_FIELDS,
    {0},
};
static const sc_field fit_fields[] = {
    {"part", SC_STRING, true},
    {"must_be", SC_STRING, true},
    {"other", SC_STRING, true},
    {"unless_set", SC_STRING},
    CONDITION_FIELDS,
    FINDING_FIELDS,
    {0},
};
static const sc_field oldest_gpu_fields[] = {{"package", SC_NULL, true},
                                             {"versions", SC_STRING},
                                             {"arch", SC_STRING, true},
                                             {"source", SC_STRING, true},
                                             {0}};
static const sc_field cache_fields[] = {
    {"name", SC_STRING, true},
    {"files", SC_ARRAY, true},
    {"beside", SC_STRING},
    {"loads", SC_ARRAY, true},
    {"host", SC_ARRAY},
    {"supplies", SC_ARRAY},
    {"compiles_again", SC_BOOLEAN},
    {"ignores_gpu", SC_BOOLEAN},
    {"replaces_damaged", SC_BOOLEAN},
    {"keyed_by", SC_STRING},
    {0},
};
static const sc_field trial_fields[] = {
    {"name", SC_STRING, true}, {"code", SC_ARRAY, true}, {"package", SC_NULL, true},   CONDITION_FIELDS,
    {"with", SC_STRING},       {"need", SC_STRING},      {"compiles_from", SC_STRING}, {0},
};
static const sc_field profile_fields[] = {
    {"profile", SC_NUMBER, true, NULL},
    {"name", SC_STRING, true, NULL},
    {"title", SC_STRING, false, NULL},
    {"variable", SC_STRING, false, NULL},
    {"mistyped", SC_ARRAY, false, NULL},
    {"packages", SC_ARRAY, false, NULL},
    {"one_release", SC_BOOLEAN, false, NULL},
    {"related", SC_ARRAY, false, NULL},
    {"libraries", SC_ARRAY, false, library_fields},
    {"floors", SC_ARRAY, false, floor_fields},
    {"known_issues", SC_ARRAY, false, issue_fields},
    {"driver_libraries", SC_ARRAY, false, driver_library_fields},
    {"toolchain", SC_ARRAY, false, toolchain_fields},
    {"fits", SC_ARRAY, false, fit_fields},
    {"oldest_gpus", SC_ARRAY, false, oldest_gpu_fields},
    {"entries", SC_ARRAY, false, NULL},
    {"caches", SC_ARRAY, false, cache_fields},
    {"trials", SC_ARRAY, false, trial_fields},
    {"trial_variables", SC_ARRAY, false, NULL},
    {"used_through", SC_STRING, false, NULL}, /* stored profiles may have it */
    {"sources", SC_ARRAY, false, NULL},
    {0},
};

static const char *add_runtime(sc_arena *arena, sc_profile *profile, const sc_value *row)
{
    static const char *const supplies[] = {"discovery", "host", "list"};
    const char *from = sc_get_text(row, "from");
    size_t supply = 0;
    while (from && supply < SC_COUNT(supplies) && !sc_equal(from, supplies[supply]))
        supply++;
    if (supply == SC_COUNT(supplies))
        return sc_format(arena, "\"from\": \"%s\" is not discovery, host or list", from);
    SC_PUSH(arena, profile->runtimes,
            {profile, sc_get_text(row, "name"), sc_get_text(row, "install"), sc_get_text(row, "archive"),
             sc_get_strings(arena, row, "symbols"), sc_get_strings(arena, row, "files"), (sc_supply)supply,
             sc_get_members(row, "since"), sc_get_text(row, "always_loaded_by"),
             sc_get_strings(arena, row, "stubs")});
    return NULL;
}

bool sc_is_variable_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static const char *wrong_choice(sc_arena *arena, sc_members rows)
{
    static const char *const choices[][2] = {
        {"need", "always, sometimes, if-chosen, optional, never"},
        {"kind", "file, program, command, cache, library-cache, architectures"},
        {"emits", "cubin, ptx, cubin-or-ptx, nearest-cubin"},
        {"release", "cuda, gcc"},
        {"tried_as", "c, cxx, nvcc, nvrtc, ptxas"},
        {"must_be", "no-older-than, no-later-major-than, same-major-as, same-minor-as, same-as"},
    };
    SC_EACH (row, rows)
        for (size_t i = 0; i < SC_COUNT(choices); i++) {
            if (row->key)
                return sc_format(arena, "\"like\": \"%s\" names no earlier row", row->key);
            const char *value = sc_get_text(row->value, choices[i][0]);
            if (value && !sc_contains(sc_words(arena, choices[i][1], ", "), value))
                return sc_format(arena, "\"%s\": \"%s\" is not one of %s", choices[i][0], value,
                                 choices[i][1]);
        }
    return NULL;
}

static const char *problem_of(sc_arena *arena, const sc_profile *profile)
{
    if (profile->variable && !sc_is_variable_name(profile->variable))
        return sc_format(arena, "\"%s\" is not the name of a variable", profile->variable);

    SC_EACH (floor, profile->floors) {
        if (!sc_get(floor->value, "library") == !sc_get(floor->value, "package"))
            return "a floor names either a \"library\" or a \"package\"";
        if (!sc_cuda_parse(sc_get_text(floor->value, "cuda")))
            return "a floor's \"cuda\" is a version such as \"12.9\"";
    }
    SC_EACH (variable, profile->trial_variables)
        if (!sc_glob("[!=]*=*", *variable))
            return sc_format(arena, "\"%s\" is not NAME=VALUE", *variable);
    const char *problem = wrong_choice(arena, profile->toolchain);
    problem = problem ? problem : wrong_choice(arena, profile->trials);
    return problem ? problem : wrong_choice(arena, profile->fits);
}

/* A row that is "like" an earlier one takes from it the members that it does not give. sc_get finds the
 * first. One that names no earlier row gets that name as its key. */
static sc_members whole_rows(sc_arena *arena, const sc_value *root, const char *list, const char *name)
{
    sc_members written = sc_get_members(root, list), rows = {0};
    sc_map by_name = {0};
    SC_EACH (row, written) {
        const char *like = sc_get_text(row->value, "like");
        const sc_value *parts[] = {row->value, like ? sc_map_get(&by_name, like) : NULL};
        sc_value *whole = parts[1] ? sc_value_new(arena, SC_OBJECT) : row->value;
        for (size_t i = 0; parts[1] && i < SC_COUNT(parts); i++)
            SC_APPEND(arena, whole->members, parts[i]->members);
        sc_map_set(arena, &by_name, sc_get_text(whole, name), whole);
        SC_PUSH(arena, rows, {parts[1] || !like ? NULL : like, whole});
    }
    return rows;
}

/* The shipped ones are not checked each time: a test gives each as a user's. */
static const char *add_profile(sc_arena *arena, sc_profiles *profiles, const sc_value *root, bool is_shipped)
{
    sc_profile *profile = SC_NEW(arena, sc_profile);
    *profile = (sc_profile){
        .name = sc_get_text(root, "name"),
        .title = sc_get_text(root, sc_get(root, "title") ? "title" : "name"),
        .variable = sc_get_text(root, "variable"),
        .mistyped = sc_get_strings(arena, root, "mistyped"),
        .packages = sc_get_strings(arena, root, "packages"),
        .related = sc_get_strings(arena, root, "related"),
        .one_release = sc_get_number(root, "one_release"),
        .floors = sc_get_members(root, "floors"),
        .known_issues = sc_get_members(root, "known_issues"),
        .toolchain = whole_rows(arena, root, "toolchain", "name"),
        .oldest_gpus = sc_get_members(root, "oldest_gpus"),
        .entries = sc_get_strings(arena, root, "entries"),
        .caches = sc_get_members(root, "caches"),
        .trials = sc_get_members(root, "trials"),
        .trial_variables = sc_get_strings(arena, root, "trial_variables"),
        .fits = whole_rows(arena, root, "fits", "part"),
        .driver_libraries = sc_get_members(root, "driver_libraries"),
    };
    const char *problem = is_shipped ? NULL : problem_of(arena, profile);
    SC_EACH (row, sc_get_members(root, "libraries"))
        problem = problem ? problem : add_runtime(arena, profile, row->value);
    if (problem)
        return problem;
    /* The latest comes first, so that a user's own claims its symbols before a shipped one. */
    sc_profiles merged = {0};
    SC_PUSH(arena, merged, profile);
    SC_EACH (earlier, *profiles)
        if (!sc_equal((*earlier)->name, profile->name))
            SC_PUSH(arena, merged, *earlier);
    *profiles = merged;
    return NULL;
}

const char *sc_profile_add(sc_arena *arena, sc_profiles *profiles, sc_bytes text)
{
    const char *problem;
    const sc_value *root =
        sc_document_parse(arena, text, &(sc_document_format){"profile", 1, profile_fields}, &problem);
    return root ? add_profile(arena, profiles, root, false) : problem;
}

sc_profiles sc_shipped_profiles(sc_arena *arena)
{
    sc_profiles profiles = {0};
    SC_EACH (shipped, sc_known_profiles.members)
        if (add_profile(arena, &profiles, shipped->value, true))
            sc_fail(arena, "a shipped profile cannot be read");
    return profiles;
}

bool sc_is_file_of(const sc_runtime *runtime, const char *path)
{
    SC_EACH (pattern, runtime->files)
        if (sc_glob(sc_basename(*pattern), sc_basename(path)))
            return true;
    return sc_equal(runtime->archive, sc_basename(path));
}

static const char *upper(sc_arena *arena, const char *text)
{
    char *copy = sc_dup_n(arena, text, strlen(text));
    for (char *at = copy; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return copy;
}

bool sc_is_mistyped(sc_arena *arena, const sc_profile *profile, const char *name)
{
    enum { LONG_NAME = 12 };
    if (!profile->variable || sc_equal(name, profile->variable))
        return false;
    size_t size = strlen(profile->variable), other = strlen(name), edits = size >= LONG_NAME ? 2 : 1;
    return sc_contains(profile->mistyped, name) ||
           (other + edits >= size && other <= size + edits &&
            sc_is_near(upper(arena, name), upper(arena, profile->variable), (unsigned)edits));
}
