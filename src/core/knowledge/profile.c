#include "core/knowledge/profile.h"

#include "core/base/document.h"
#include "core/base/map.h"
#include "core/format/cuda_names.h"
#include "core/knowledge/tables.h"

#include <ctype.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const sc_field since_fields[] = {{"*", SC_ARRAY}, {0}};
static const sc_field library_fields[] = {
    {"name", SC_STRING, true},
    {"symbols", SC_ARRAY, true},
    {"files", SC_ARRAY, true},
    {"archive", SC_STRING},
    {"from", SC_STRING},
    {"install", SC_STRING},
    {"since", SC_OBJECT, false, since_fields},
    {"always_loaded_by", SC_STRING},
    {"stubs", SC_ARRAY},
    {0},
};
static const sc_field floor_fields[] = {
    {"library", SC_STRING},      {"contains", SC_STRING},
    {"package", SC_STRING},      {"versions", SC_STRING},
    {"cuda", SC_STRING, true},   {"driver", SC_STRING},
    {"fails", SC_BOOLEAN, true}, {"source", SC_STRING, true},
    {"instead", SC_STRING},      {0},
};
static const sc_field issue_fields[] = {
    {"package", SC_STRING, true},
    {"versions", SC_STRING},
    {"flavour", SC_STRING},
    {"arch", SC_STRING},
    {"drivers", SC_STRING},
    {"fails", SC_BOOLEAN},
    {"report", SC_STRING, true},
    {"limits", SC_STRING},
    {"advice", SC_STRING},
    {"source", SC_STRING, true},
    {0},
};
static const sc_field driver_library_fields[] = {
    {"package", SC_STRING, true}, {"library", SC_STRING, true}, {"cuda", SC_STRING, true}, {0}};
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
    {"profile", SC_NUMBER, true},
    {"name", SC_STRING, true},
    {"title", SC_STRING},
    {"variable", SC_STRING},
    {"mistyped", SC_ARRAY},
    {"packages", SC_ARRAY},
    {"one_release", SC_BOOLEAN},
    {"related", SC_ARRAY},
    {"libraries", SC_ARRAY, false, library_fields},
    {"floors", SC_ARRAY, false, floor_fields},
    {"known_issues", SC_ARRAY, false, issue_fields},
    {"driver_libraries", SC_ARRAY, false, driver_library_fields},
    {"toolchain", SC_ARRAY, false, toolchain_fields},
    {"fits", SC_ARRAY, false, fit_fields},
    {"oldest_gpus", SC_ARRAY, false, oldest_gpu_fields},
    {"entries", SC_ARRAY},
    {"caches", SC_ARRAY, false, cache_fields},
    {"trials", SC_ARRAY, false, trial_fields},
    {"trial_variables", SC_ARRAY},
    {"used_through", SC_STRING}, /* stored profiles may have it */
    {"sources", SC_ARRAY},
    {0},
};

bool sc_is_variable_name(const char *name)
{
    return *name && !isdigit((unsigned char)*name) && !name[strspn(name, LETTERS "0123456789_")];
}

static const char *wrong_choice(sc_arena *arena, sc_member row)
{
    static const char *const choices[][2] = {
        {"from", "discovery, host, list"},
        {"need", "always, sometimes, if-chosen, optional, never"},
        {"kind", "file, program, command, cache, library-cache, architectures"},
        {"emits", "cubin, ptx, cubin-or-ptx, nearest-cubin"},
        {"release", "cuda, gcc"},
        {"tried_as", "c, cxx, nvcc, nvrtc, ptxas"},
        {"must_be", "no-older-than, no-later-major-than, same-major-as, same-minor-as, same-as"},
    };
    for (size_t i = 0; i < SC_COUNT(choices); i++) {
        const char *value = sc_get_text(row.value, choices[i][0]);
        if (value && !sc_contains(sc_words(arena, choices[i][1], ", "), value))
            return sc_format(arena, "\"%s\": \"%s\" is not one of %s", choices[i][0], value, choices[i][1]);
    }
    return row.key ? sc_format(arena, "\"like\": \"%s\" names no earlier row", row.key) : NULL;
}

static const char *problem_of(sc_arena *arena, const sc_profile *profile, sc_members libraries)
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
    const sc_members lists[] = {profile->toolchain, profile->trials, profile->fits, libraries};
    const char *problem = NULL;
    SC_EACH (list, SC_ALL(lists))
        SC_EACH (row, *list)
            problem = problem ? problem : wrong_choice(arena, *row);
    return problem;
}

/* A row that is "like" an earlier one takes from it the members that it does not give. sc_get finds the
 * first. One that names no earlier row gets that name as its key. */
static sc_members whole_rows(sc_arena *arena, const sc_value *root, const char *list, const char *name)
{
    sc_members rows = {0};
    sc_map by_name = {0};
    SC_EACH (row, sc_get_members(root, list)) {
        const char *like = sc_get_text(row->value, "like");
        const sc_value *model = like ? sc_map_get(&by_name, like) : NULL;
        sc_value *whole = model ? sc_value_copy(arena, row->value) : row->value;
        if (model)
            SC_APPEND(arena, whole->members, model->members);
        sc_map_set(arena, &by_name, sc_get_text(whole, name), whole);
        SC_PUSH(arena, rows, {model ? NULL : like, whole});
    }
    return rows;
}

static sc_runtime runtime_of(sc_arena *arena, const sc_profile *profile, const sc_value *row)
{
    const char *from = sc_get_text(row, "from");
    sc_supply supply = sc_equal(from, "host") ? SC_BY_HOST : SC_BY_DISCOVERY;
    return (sc_runtime){profile,
                        sc_get_text(row, "name"),
                        sc_get_text(row, "install"),
                        sc_get_text(row, "archive"),
                        sc_get_strings(arena, row, "symbols"),
                        sc_get_strings(arena, row, "files"),
                        sc_equal(from, "list") ? SC_BY_LIST : supply,
                        sc_get_members(row, "since"),
                        sc_get_text(row, "always_loaded_by"),
                        sc_get_strings(arena, row, "stubs")};
}

static const sc_profile *profile_of(sc_arena *arena, const sc_value *root)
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
    SC_EACH (row, sc_get_members(root, "libraries"))
        SC_PUSH(arena, profile->runtimes, runtime_of(arena, profile, row->value));
    return profile;
}

static void add_profile(sc_arena *arena, sc_profiles *profiles, const sc_profile *profile)
{
    /* The latest comes first, so that a user's own claims its symbols before a shipped one. */
    sc_profiles merged = {0};
    SC_PUSH(arena, merged, profile);
    SC_EACH (earlier, *profiles)
        if (!sc_equal((*earlier)->name, profile->name))
            SC_PUSH(arena, merged, *earlier);
    *profiles = merged;
}

const char *sc_profile_add(sc_arena *arena, sc_profiles *profiles, sc_bytes text)
{
    const char *problem;
    const sc_value *root =
        sc_document_parse(arena, text, &(sc_document_format){"profile", 1, profile_fields}, &problem);
    const sc_profile *profile = root ? profile_of(arena, root) : NULL;
    problem = root ? problem_of(arena, profile, sc_get_members(root, "libraries")) : problem;
    if (!problem)
        add_profile(arena, profiles, profile);
    return problem;
}

/* These are not checked each time: a test gives each as a user's. */
sc_profiles sc_shipped_profiles(sc_arena *arena)
{
    sc_profiles profiles = {0};
    SC_EACH (shipped, sc_known_profiles.members)
        add_profile(arena, &profiles, profile_of(arena, shipped->value));
    return profiles;
}

bool sc_is_file_of(const sc_runtime *runtime, const char *path)
{
    SC_EACH (pattern, runtime->files)
        if (sc_glob(sc_basename(*pattern), sc_basename(path)))
            return true;
    return sc_equal(runtime->archive, sc_basename(path));
}

bool sc_is_mistyped(sc_arena *arena, const sc_profile *profile, const char *name)
{
    enum { LONG_NAME = 12 };
    if (!profile->variable || sc_equal(name, profile->variable))
        return false;
    size_t size = strlen(profile->variable), other = strlen(name), edits = size >= LONG_NAME ? 2 : 1;
    return sc_contains(profile->mistyped, name) ||
           (other + edits >= size && other <= size + edits &&
            sc_is_near(sc_lower_case(arena, name), sc_lower_case(arena, profile->variable), (unsigned)edits));
}
