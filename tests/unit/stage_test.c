/* The stages that have logic of their own. */
#include "check/packages/requirement.h"
#include "core/format/identify.h"
#include "core/os/file.h"
#include "core/report/report.h"
#include "unit.h"

#include <dlfcn.h>
#include <stdlib.h>

static void with_arena(void (*test)(void *))
{
    sc_arena arena = {0};
    CU_ASSERT_PTR_NULL(sc_guard(&arena, test, &arena));
    sc_arena_release(&arena);
}

#define ARENA_TEST(name)                                                                                     \
    static void name##_in(void *arena);                                                                      \
    static void name(void)                                                                                   \
    {                                                                                                        \
        with_arena(name##_in);                                                                               \
    }                                                                                                        \
    static void name##_in(void *arena)

static const sc_dso *read_libm(sc_arena *arena, void *handle)
{
    Dl_info library;
    sc_bytes bytes = {0};
    CU_ASSERT_FATAL(dladdr(dlsym(handle, "cbrt"), &library) &&
                    sc_file_read(arena, library.dli_fname, SIZE_MAX, SC_MAP_FILE, &bytes, NULL) == 0);
    return sc_identify(arena, bytes).dso;
}

ARENA_TEST(hash_lookup_agrees_with_dlsym)
{
    void *handle = dlopen("libm.so.6", RTLD_NOW);
    const sc_dso *dso = read_libm(arena, handle);
    size_t found = 0, hidden = 0;
    for (size_t i = 1; i < sc_dso_symbol_count(dso); i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        /* libc has some of libm's names too, and dlsym looks there next. */
        if (symbol.section == SHN_UNDEF || symbol.section == SC_SECTION_ABSOLUTE || symbol.name[0] == '_')
            continue;
        sc_name name = sc_name_of(symbol.name, NULL, true),
                other = sc_name_of(sc_format(arena, "%s_", symbol.name), NULL, true);
        bool is_there = dlsym(handle, symbol.name);
        CU_ASSERT(sc_dso_defines(dso, &name) == is_there && !sc_dso_defines(dso, &other));
        *(is_there ? &found : &hidden) += 1;
    }
    CU_ASSERT(found > 500 && hidden > 0);
    dlclose(handle);
}

ARENA_TEST(version_rules_agree_with_dlvsym)
{
    static const char *const names[] = {"exp", "cbrt", "matherr", "roundeven"}, *const versions[] = {
                                                                                    "GLIBC_2.2.5",
                                                                                    "GLIBC_2.17",
                                                                                    "GLIBC_2.25",
                                                                                    "GLIBC_2.29", "OTHER_1"};
    void *handle = dlopen("libm.so.6", RTLD_NOW);
    const sc_dso *dso = read_libm(arena, handle);
    size_t found = 0;
    for (size_t i = 0; i < SC_COUNT(names); i++)
        for (size_t j = 0; j < SC_COUNT(versions); j++) {
            sc_name name = sc_name_of(names[i], versions[j], false);
            CU_ASSERT_EQUAL(sc_dso_defines(dso, &name), dlvsym(handle, names[i], versions[j]) != NULL);
            found += sc_dso_defines(dso, &name);
        }
    CU_ASSERT(found >= SC_COUNT(names));
    dlclose(handle);
}

ARENA_TEST(package_versions_follow_pep_440)
{
    static const struct {
        const char *version, *specifier;
        sc_version_fit fit;
    } rows[] = {
        {"2.9.1+cu128", "==2.9.1", SC_VERSION_FITS}, {"2.10", ">=2.9,<3", SC_VERSION_FITS},
        {"9.1.0.70", ">=9.8", SC_VERSION_TOO_OLD},   {"2.16.0", "==2.5.1", SC_VERSION_TOO_NEW},
        {"12.9.4", "==12.*", SC_VERSION_FITS},       {"1.5", "~=1.4.2", SC_VERSION_TOO_NEW},
        {"2.0rc1", ">=2.0", SC_VERSION_TOO_OLD},     {"2.0", "==2.0.0", SC_VERSION_FITS},
    };
    for (size_t i = 0; i < SC_COUNT(rows); i++)
        CU_ASSERT_EQUAL(sc_version_against(arena, rows[i].version, rows[i].specifier), rows[i].fit);
}

static const sc_cause gone = {"gone", SC_UNRESOLVED_SYMBOL, "{subject} fails"};

static sc_finding *add(symcheck_report *report, sc_effect effect, const char *file, const char *group)
{
    sc_finding *finding = sc_report_add(report, &gone, effect, file,
                                        SC_FACTS({"files", .list = sc_list_of(report->arena, file)}));
    finding->origin = group;
    return finding;
}

ARENA_TEST(a_group_shows_its_worst_finding_and_all_its_files)
{
    symcheck_report *report = sc_report_in(arena);
    add(report, SC_HARMLESS, "a", "one");
    add(report, SC_MAY_FAIL, "b", "two");
    add(report, SC_FAILS, "c", "one");
    add(report, SC_FAILS, "d", "one")->rank = 1;
    sc_findings groups = sc_group_findings(arena, report->findings);
    CU_ASSERT_FATAL(groups.count == 2);
    CU_ASSERT_STRING_EQUAL(groups.at[0]->subject, "d");
    CU_ASSERT_STRING_EQUAL(sc_join(arena, sc_fact_of(groups.at[0], "files").list, ""), "acd");
    CU_ASSERT_STRING_EQUAL(groups.at[1]->subject, "b");
}

ARENA_TEST(a_policy_splits_a_group)
{
    static const char text[] =
        "{\"policy\": 1, \"accept\": [{\"code\": \"unresolved-symbol\", \"subject\": \"a*\", "
        "\"reason\": \"known\"}]}";
    symcheck_report *report = sc_report_in(arena);
    sc_finding *first = add(report, SC_FAILS, "a.so", "one"), *second = add(report, SC_FAILS, "b.so", "one");
    sc_policy policy = {0};
    CU_ASSERT_PTR_NULL(sc_policy_add(arena, &policy, (sc_bytes){(const uint8_t *)text, strlen(text)}));
    sc_policy_apply(report->arena, policy, report->given, report->findings);
    CU_ASSERT(sc_equal(first->accepted, "known") && !second->accepted);
    CU_ASSERT_EQUAL(sc_group_findings(arena, report->findings).count, 2);
}

CU_TestInfo tests[] = {
    TEST(hash_lookup_agrees_with_dlsym),   TEST(version_rules_agree_with_dlvsym),
    TEST(package_versions_follow_pep_440), TEST(a_group_shows_its_worst_finding_and_all_its_files),
    TEST(a_policy_splits_a_group),         CU_TEST_INFO_NULL,
};
