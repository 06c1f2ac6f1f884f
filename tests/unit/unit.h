#pragma once

#include <CUnit/Basic.h>
#include <symcheck/symcheck.h>

#define MODULE FIXTURES "/add_one.o"
#define RUNTIME FIXTURES "/libcute_dsl_runtime.so"
#define LIFECYCLE FIXTURES "/lifecycle.o"
#define WITNESS FIXTURES "/libwitness.so"
#define TEST(function) {#function, function}

/* Each test program defines this; it ends with CU_TEST_INFO_NULL. */
extern CU_TestInfo tests[];

symcheck_target *target_with(const char *libraries, unsigned flags);
/* Frees the report, and says whether its first finding had that code; NULL stands for no finding. */
bool ends_with(symcheck_report *report, const char *code);
symcheck_loaded *load_file(symcheck_target *target, const char *path, symcheck_report **report);
/* Whether the module's add_one gives the right value. */
bool adds_one(const symcheck_loaded *loaded);
size_t open_descriptors(void);
/* The caller frees it. */
char *read_file(const char *path, size_t *size);
