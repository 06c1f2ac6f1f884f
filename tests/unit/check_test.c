/* Checking through the public API. It runs against both flavours of the library. */
#include "unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No function takes this enum, so the stored description of the ABI does not hold it. */
_Static_assert(SYMCHECK_STRICT == 1 && SYMCHECK_NO_LINK == 2 && SYMCHECK_ISOLATE == 4 &&
                   SYMCHECK_COPY_FILES == 8 && SYMCHECK_THIS_PROCESS == 16 && SYMCHECK_LAZY == 32 &&
                   SYMCHECK_PROBE == 64 && SYMCHECK_LOAD_IMAGES == 128,
               "a flag has changed its value");

static size_t count_unresolved(symcheck_report *report)
{
    size_t count = 0;
    for (size_t i = 0; symcheck_report_need(report, i); i++)
        count += !symcheck_report_need(report, i)->provider;
    symcheck_report_free(report);
    return count;
}

static void a_report_gives_needs_findings_and_the_search_path(void)
{
    symcheck_target *target = target_with(WITNESS ":/absent.so", 0);
    symcheck_report *report = symcheck_check_file(target, MODULE, "add_one");
    /* A report outlives its target. */
    symcheck_target_free(target);
    CU_ASSERT_EQUAL(symcheck_report_status(report), SYMCHECK_FAILED);
    CU_ASSERT_STRING_EQUAL(symcheck_report_searched(report, 0)->path, WITNESS);
    CU_ASSERT_STRING_EQUAL(symcheck_report_searched(report, 1)->status, "does not exist");
    CU_ASSERT_PTR_NOT_NULL(strstr(symcheck_report_finding(report, 0)->fix, RUNTIME));
    CU_ASSERT_STRING_EQUAL(symcheck_report_finding(report, 0)->evidence, "read");
    CU_ASSERT_PTR_NOT_NULL(strstr(symcheck_report_render(report, SYMCHECK_JSON), "\"_cudaLaunchKernelEx\""));
    CU_ASSERT_EQUAL(count_unresolved(report), 12);
}

static void a_buffer_may_lie_at_any_address_and_go_away(void)
{
    size_t size;
    char *data = read_file(MODULE, &size);
    memmove(data + 1, data, size);
    symcheck_target *target = target_with(RUNTIME, 0);
    CU_ASSERT(ends_with(symcheck_check_buffer(target, "m", data + 1, size, "absent"), "entry-not-found"));
    CU_ASSERT(ends_with(symcheck_check_buffer(target, "m", data + 1, size / 2, NULL), "bad-input"));
    symcheck_report *report = symcheck_check_buffer(target, "m", data + 1, size, "add_one");
    free(data);
    CU_ASSERT_PTR_NOT_NULL(strstr(symcheck_report_render(report, SYMCHECK_JSON), "_cudaSetDevice"));
    CU_ASSERT(ends_with(report, NULL));
    symcheck_target_free(target);
}

static void the_search_path_may_come_from_a_named_variable(void)
{
    setenv("MY_LIBRARIES", RUNTIME, 1);
    symcheck_target *target = symcheck_target_new();
    unsetenv("MY_LIBRARIES");
    symcheck_target_add(target, SYMCHECK_VARIABLE, "MY_LIBRARIES");
    symcheck_report *report = symcheck_check_file(target, MODULE, NULL);
    CU_ASSERT_STRING_EQUAL(symcheck_report_searched(report, 0)->origin, "MY_LIBRARIES");
    CU_ASSERT(ends_with(report, NULL));
    symcheck_target_free(target);
}

static bool has_prefix(void *prefix, const char *name)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void an_executor_names_its_own_symbols_by_list_or_callback(void)
{
    symcheck_target *target = target_with(WITNESS, 0);
    symcheck_request request = {sizeof request, &(symcheck_module){.name = MODULE}, 1, .defines = has_prefix,
                                .context = "_cuda"};
    CU_ASSERT_EQUAL(count_unresolved(symcheck_check(target, &request)), 4);
    symcheck_target_add(target, SYMCHECK_DEFINED, "_cuKernelGetAttribute");
    CU_ASSERT_EQUAL(count_unresolved(symcheck_check(target, &request)), 3);
    symcheck_target_free(target);
}

static void this_process_counts_only_what_is_loaded_globally(void)
{
    symcheck_target *target = target_with(WITNESS, SYMCHECK_THIS_PROCESS);
    void *local = dlopen(RUNTIME, RTLD_NOW);
    CU_ASSERT_EQUAL(count_unresolved(symcheck_check_file(target, MODULE, NULL)), 12);
    void *global = dlopen(RUNTIME, RTLD_NOW | RTLD_GLOBAL);
    CU_ASSERT_EQUAL(count_unresolved(symcheck_check_file(target, MODULE, NULL)), 0);
    dlclose(global);
    dlclose(local);
    symcheck_target_free(target);
}

static void a_target_sees_a_file_that_has_changed(void)
{
    char directory[] = "/tmp/symcheck-XXXXXX", path[64];
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(directory));
    (void)snprintf(path, sizeof path, "%s/libx.so", directory);
    symcheck_target *target = target_with(path, SYMCHECK_COPY_FILES);
    const char *copies[] = {RUNTIME, WITNESS, RUNTIME};
    for (size_t i = 0; i < 3; i++) {
        CU_ASSERT_EQUAL(symlink(copies[i], path), 0);
        CU_ASSERT_EQUAL(count_unresolved(symcheck_check_file(target, MODULE, NULL)), i == 1 ? 12 : 0);
        unlink(path);
    }
    rmdir(directory);
    symcheck_target_free(target);
}

static void wrong_usage_is_a_failed_report_and_never_ok(void)
{
    symcheck_target *target = target_with(RUNTIME, 0);
    struct {
        symcheck_request known;
        long later;
    } longer = {{.size = sizeof longer}, 0};
    CU_ASSERT(ends_with(symcheck_check(target, &longer.known), NULL));
    longer.later = 1;
    CU_ASSERT(ends_with(symcheck_check(target, &longer.known), "bad-input"));
    CU_ASSERT(ends_with(symcheck_check(target, &(symcheck_request){0}), "bad-input"));
    CU_ASSERT(ends_with(symcheck_check(target, NULL), "bad-input"));
    CU_ASSERT(ends_with(symcheck_check_file(target, NULL, NULL), "bad-input"));
    CU_ASSERT(ends_with(symcheck_check_buffer(target, NULL, NULL, 9, NULL), "bad-input"));
#ifndef WITH_CORE
    CU_ASSERT(ends_with(symcheck_scan(target, NULL, NULL, NULL), "bad-input"));
    CU_ASSERT(ends_with(symcheck_snapshot(target, NULL, NULL), "bad-input"));
    CU_ASSERT(ends_with(symcheck_diff(NULL, NULL), "bad-input"));
#endif
    CU_ASSERT(ends_with(symcheck_check_file(NULL, MODULE, NULL), "limit-exceeded"));
    CU_ASSERT_PTR_NOT_NULL(symcheck_target_add(target, SYMCHECK_ARCH, "hopper"));
    CU_ASSERT(ends_with(symcheck_check_file(target, MODULE, NULL), "bad-input"));
    CU_ASSERT_FALSE(symcheck_report_ok(NULL));
    symcheck_target_free(target);
}

CU_TestInfo tests[] = {
    TEST(a_report_gives_needs_findings_and_the_search_path),
    TEST(a_buffer_may_lie_at_any_address_and_go_away),
    TEST(the_search_path_may_come_from_a_named_variable),
    TEST(an_executor_names_its_own_symbols_by_list_or_callback),
    TEST(this_process_counts_only_what_is_loaded_globally),
    TEST(a_target_sees_a_file_that_has_changed),
    TEST(wrong_usage_is_a_failed_report_and_never_ok),
    CU_TEST_INFO_NULL,
};
