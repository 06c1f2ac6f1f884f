/* Fails each allocation in turn, and runs out of descriptors. The linker sends the allocations of the
 * library, and of the archives that it uses, through the wrappers here. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
void real_free(void *memory) __asm__("__real_free");
void *wrapped_malloc(size_t size) __asm__("__wrap_malloc");
void *wrapped_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *wrapped_realloc(void *memory, size_t size) __asm__("__wrap_realloc");
void wrapped_free(void *memory) __asm__("__wrap_free");
char *real_strdup(const char *text) __asm__("__real_strdup");
char *wrapped_strdup(const char *text) __asm__("__wrap_strdup");

void *real_parse(void *tokener, const char *text, int size) __asm__("__real_json_tokener_parse_ex");
void *wrapped_parse(void *tokener, const char *text, int size) __asm__("__wrap_json_tokener_parse_ex");

int real_header(void *archive, void *entry) __asm__("__real_archive_read_next_header2");
int wrapped_header(void *archive, void *entry) __asm__("__wrap_archive_read_next_header2");

static atomic_long countdown, live;
static _Thread_local bool is_parsing;
static char snapshot_path[] = "/tmp/symcheck-XXXXXX";

static bool fails_now(void)
{
    bool fails = !is_parsing && atomic_fetch_sub(&countdown, 1) == 1;
    if (fails)
        errno = ENOMEM;
    return fails;
}

/* json-c's parser is spared: base/json.c makes sure of its memory beforehand, and test_limits.py tests that.
 */
void *wrapped_parse(void *tokener, const char *text, int size)
{
    is_parsing = true;
    void *json = real_parse(tokener, text, size);
    is_parsing = false;
    return json;
}

/* libarchive ends the process if it has no memory for a member's name, so room is made sure of here too. */
int wrapped_header(void *archive, void *entry)
{
    is_parsing = true;
    int status = real_header(archive, entry);
    is_parsing = false;
    return status;
}

static void *counted(void *memory)
{
    live += memory != NULL;
    return memory;
}

void *wrapped_malloc(size_t size)
{
    return fails_now() ? NULL : counted(real_malloc(size));
}

void *wrapped_calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : counted(real_calloc(count, size));
}

void *wrapped_realloc(void *memory, size_t size)
{
    if (!memory)
        return wrapped_malloc(size);
    return fails_now() ? NULL : real_realloc(memory, size);
}

char *wrapped_strdup(const char *text)
{
    return fails_now() ? NULL : counted(real_strdup(text));
}

void wrapped_free(void *memory)
{
    live -= memory != NULL;
    real_free(memory);
}

typedef symcheck_report *(*question)(symcheck_target *target);

static symcheck_report *failing_check(symcheck_target *target)
{
    return symcheck_check_file(target, MODULE, "absent");
}

static symcheck_report *probing_check(symcheck_target *target)
{
    symcheck_target_set_flags(target, SYMCHECK_PROBE);
    return symcheck_check_file(target, LIFECYCLE, NULL);
}

static symcheck_report *load(symcheck_target *target)
{
    symcheck_report *report;
    symcheck_loaded *loaded = load_file(target, RUNTIME, &report);
    CU_ASSERT_EQUAL(loaded != NULL, symcheck_report_ok(report));
    symcheck_loaded_close(loaded);
    return report;
}

static symcheck_report *scan(symcheck_target *target)
{
    return symcheck_scan(target, (const char *[]){FIXTURES, NULL}, NULL, NULL);
}

static symcheck_report *doctor(symcheck_target *target)
{
    return symcheck_doctor(target, 0);
}

static symcheck_report *snapshot(symcheck_target *target)
{
    symcheck_target_add(target, SYMCHECK_SYSROOT, FIXTURES);
    return symcheck_snapshot(target, snapshot_path, NULL);
}

static symcheck_report *fleet(symcheck_target *target)
{
    symcheck_target_add(target, SYMCHECK_SNAPSHOT, STORED "/snapshot-1.json");
    symcheck_target_add(target, SYMCHECK_SNAPSHOT, STORED "/snapshot-1.json");
    symcheck_target_add(target, SYMCHECK_ACCEPT, STORED "/policy-1.json");
    return failing_check(target);
}

static symcheck_report *explain(symcheck_target *target)
{
    static const char log[] = "Symbols not found: [ _cudaSetDevice ]\nUnknown function f\n";
    (void)target;
    return symcheck_explain(log, strlen(log));
}

static symcheck_report *wheel(symcheck_target *target)
{
    return symcheck_scan(target, (const char *[]){SAMPLES "/sample.whl", NULL}, NULL, NULL);
}

static symcheck_report *image_on_nodes(symcheck_target *target)
{
    symcheck_target_add(target, SYMCHECK_SNAPSHOT, SAMPLES "/nodes");
    symcheck_target_add(target, SYMCHECK_EXCLUDE, "other");
    return symcheck_scan(target, (const char *[]){SAMPLES "/image.tar", NULL}, NULL, NULL);
}

static symcheck_report *toolchains(symcheck_target *target)
{
    symcheck_target_add(target, SYMCHECK_SYSROOT, SAMPLES "/image.tar");
    symcheck_target_add(target, SYMCHECK_ARCH, "H100");
    return symcheck_doctor(target, 0);
}

static symcheck_report *supports(symcheck_target *target)
{
    symcheck_target_add(target, SYMCHECK_ARCH, "H100");
    return symcheck_supports(target, (const char *[]){SAMPLES "/image.tar", NULL});
}

static symcheck_report *drivers(symcheck_target *target)
{
    symcheck_target_add(target, SYMCHECK_DRIVER, "570,580");
    symcheck_target_add(target, SYMCHECK_BASELINE, STORED "/report-1.json");
    return failing_check(target);
}

static symcheck_report *diff(symcheck_target *target)
{
    (void)target;
    return symcheck_diff(SAMPLES "/nodes", NULL);
}

static symcheck_report *compressed_log(symcheck_target *target)
{
    static char log[4096];
    static size_t size;
    FILE *file = size ? NULL : fopen(SAMPLES "/job.log.gz", "rb");
    if (file) {
        size = fread(log, 1, sizeof log, file);
        (void)fclose(file);
    }
    (void)target;
    return symcheck_explain(log, size);
}

static const question questions[] = {failing_check, probing_check, load,           scan,     doctor,
                                     snapshot,      fleet,         explain,        wheel,    image_on_nodes,
                                     toolchains,    diff,          compressed_log, supports, drivers};

/* The JSON of the answer, which the caller frees with real_free. */
static char *answer(question ask)
{
    symcheck_target *target = target_with(WITNESS, 0);
    symcheck_report *report = ask(target);
    char *text = real_strdup(symcheck_report_render(report, SYMCHECK_JSON));
    symcheck_report_free(report);
    symcheck_target_free(target);
    return text;
}

/* Either the fault made no difference, or the report failed and names it. */
static bool is_clean(char *text, const char *expected, const char *fault)
{
    bool clean = strcmp(text, expected) == 0 || (strstr(text, "\"ok\": false") && strstr(text, fault));
    if (!clean)
        (void)fputs(text, stderr);
    real_free(text);
    return clean;
}

static void each_allocation_may_fail(void)
{
    enum { SANITIZED_STEP = 61 };
    close(mkstemp(snapshot_path));
    size_t descriptors = open_descriptors(), failed = 0;
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        countdown = 0;
        char *expected = answer(questions[i]);
        long before = live, allocations = -countdown;
        /* Under a sanitizer an arena allocates each object by itself, which makes a hundred times as many. */
        for (long nth = 1; nth <= allocations;
             nth += SANITIZED ? SANITIZED_STEP + allocations / 200 : 1, failed++) {
            countdown = nth;
            CU_ASSERT_FATAL(is_clean(answer(questions[i]), expected, "out of memory"));
            CU_ASSERT_EQUAL_FATAL(live, before);
        }
        real_free(expected);
    }
    countdown = 0;
    CU_ASSERT_EQUAL(open_descriptors(), descriptors);
    (void)printf("%zu allocations failed in turn: ", failed);
}

static void descriptors_may_run_out(void)
{
    enum { ENOUGH = 8 };
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    int first_free = open("/dev/null", O_RDONLY);
    close(first_free);
    size_t descriptors = open_descriptors();
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        char *expected = answer(questions[i]);
        long before = live;
        for (int spare = 0; spare < ENOUGH; spare++) {
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)first_free + (rlim_t)spare, usual.rlim_max});
            char *text = answer(questions[i]);
            setrlimit(RLIMIT_NOFILE, &usual);
            CU_ASSERT(is_clean(text, expected, "out of file descriptors"));
        }
        CU_ASSERT_EQUAL(live, before);
        real_free(expected);
    }
    CU_ASSERT_EQUAL(open_descriptors(), descriptors);
    unlink(snapshot_path);
}

CU_TestInfo tests[] = {TEST(each_allocation_may_fail), TEST(descriptors_may_run_out), CU_TEST_INFO_NULL};
