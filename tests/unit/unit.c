#include "unit.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

symcheck_target *target_with(const char *libraries, unsigned flags)
{
    symcheck_target *target = symcheck_target_new();
    symcheck_target_add(target, SYMCHECK_LIBS, libraries);
    symcheck_target_add(target, SYMCHECK_PREFIX, FIXTURES);
    symcheck_target_set_flags(target, flags);
    return target;
}

bool ends_with(symcheck_report *report, const char *code)
{
    const symcheck_finding *first = symcheck_report_finding(report, 0);
    bool expected = code ? first && strcmp(first->code, code) == 0 : !first && symcheck_report_ok(report);
    if (!expected)
        (void)fputs(symcheck_report_render(report, SYMCHECK_TEXT), stderr);
    symcheck_report_free(report);
    return expected;
}

symcheck_loaded *load_file(symcheck_target *target, const char *path, symcheck_report **report)
{
    return symcheck_load(
        target,
        &(symcheck_request){sizeof(symcheck_request), &(symcheck_module){.name = path}, .module_count = 1},
        report);
}

bool adds_one(const symcheck_loaded *loaded)
{
    int (*add_one)(const float *, float *, int) =
        (int (*)(const float *, float *, int))symcheck_loaded_lookup(loaded, "add_one");
    float source = 41, result = 0;
    return add_one && add_one(&source, &result, 1) == 0 && result == 42;
}

size_t open_descriptors(void)
{
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

char *read_file(const char *path, size_t *size)
{
    enum { LARGEST = 1 << 20 };
    char *data = calloc(1, LARGEST);
    FILE *file = fopen(path, "rb");
    *size = file && data ? fread(data, 1, LARGEST - 1, file) : 0;
    if (file)
        (void)fclose(file);
    return data;
}

int main(void)
{
    CU_SuiteInfo suites[] = {{.pName = "symcheck", .pTests = tests}, CU_SUITE_INFO_NULL};
    if (CU_initialize_registry() != CUE_SUCCESS || CU_register_suites(suites) != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_asserts() > 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
