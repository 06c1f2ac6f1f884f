#include "unit.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 25, LOADS = 10000, WARM_UP = SANITIZED ? 100 : 1000, SLACK = 64 << 10 };

/* Whether exactly these events have happened since the last call. */
static bool witnessed(const char *path, const char *events)
{
    size_t size;
    char *text = read_file(path, &size);
    bool same = strcmp(text, events) == 0;
    free(text);
    return truncate(path, 0) == 0 && same;
}

static void a_check_runs_nothing_and_a_load_runs_everything_in_order(void)
{
    char path[] = "/tmp/symcheck-XXXXXX";
    close(mkstemp(path));
    setenv("WITNESS", path, 1);
    symcheck_target *target = target_with(WITNESS, 0);
    CU_ASSERT(ends_with(symcheck_check_file(target, LIFECYCLE, "entry"), NULL));
    CU_ASSERT(witnessed(path, ""));

    symcheck_loaded *loaded = load_file(target, LIFECYCLE, NULL);
    symcheck_target_free(target);
    CU_ASSERT(witnessed(path, "library-constructor resolver early-constructor constructor "));
    int (*entry)(void) = (int (*)(void))symcheck_loaded_lookup(loaded, "entry");
    CU_ASSERT(entry && entry() == 42);
    CU_ASSERT_PTR_NULL(symcheck_loaded_lookup(loaded, "puts"));
    symcheck_loaded_close(loaded);
    CU_ASSERT(witnessed(path, "atexit finalizer library-finalizer "));

    /* No library is opened for a module that cannot be linked. */
    target = target_with(WITNESS, 0);
    symcheck_report *report;
    CU_ASSERT_PTR_NULL(load_file(target, MODULE, &report));
    CU_ASSERT(ends_with(report, "unresolved-symbol") && witnessed(path, ""));
    symcheck_target_free(target);
    unsetenv("WITNESS");
    unlink(path);
}

static void a_missing_entry_gives_no_handle(void)
{
    symcheck_target *target = target_with(RUNTIME, SYMCHECK_ISOLATE);
    symcheck_request request = {sizeof request, &(symcheck_module){.name = MODULE}, 1,
                                .entries = (const char *[]){"absent", NULL}};
    symcheck_report *report;
    CU_ASSERT_PTR_NULL(symcheck_load(target, &request, &report));
    CU_ASSERT(ends_with(report, "entry-not-found"));
    symcheck_target_free(target);
}

static void buffers_load_and_may_then_go_away(void)
{
    size_t sizes[2];
    char *object = read_file(MODULE, &sizes[0]), *library = read_file(RUNTIME, &sizes[1]);
    symcheck_module modules[] = {{"object", object, sizes[0]}, {"library", library, sizes[1]}};
    symcheck_target *target = target_with("", 0);
    symcheck_loaded *loaded = symcheck_load(
        target, &(symcheck_request){sizeof(symcheck_request), modules, .module_count = 2}, NULL);
    free(object);
    free(library);
    CU_ASSERT(adds_one(loaded));
    symcheck_loaded_close(loaded);
    symcheck_target_free(target);
}

static void *check_and_load(void *target)
{
    bool sound = true;
    for (int round = 0; round < ROUNDS; round++) {
        sound &= ends_with(symcheck_check_file(target, MODULE, "add_one"), NULL);
        sound &= ends_with(symcheck_check_file(target, LIFECYCLE, NULL), "unresolved-symbol");
        symcheck_loaded *loaded = load_file(target, MODULE, NULL);
        sound &= adds_one(loaded);
        symcheck_loaded_close(loaded);
    }
    return sound ? target : NULL;
}

static void eight_threads_share_a_target(void)
{
    symcheck_target *target = target_with(RUNTIME, 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CU_ASSERT_EQUAL_FATAL(pthread_create(&threads[i], NULL, check_and_load, target), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result;
        CU_ASSERT(pthread_join(threads[i], &result) == 0 && result);
    }
    symcheck_target_free(target);
}

static size_t mapped_text_size(void)
{
    size_t size;
    free(read_file("/proc/self/maps", &size));
    return size;
}

static void ten_thousand_loads_leave_nothing_behind(void)
{
    symcheck_target *target = target_with(RUNTIME ":" WITNESS, 0);
    size_t heap = 0, descriptors = 0, mappings = 0, sound = 0;
    /* A sanitizer has its own leak check, and its own use of memory. */
    int loads = SANITIZED ? 2 * WARM_UP : WARM_UP + LOADS;
    for (int i = 0; i < loads; i++) {
        if (i == WARM_UP) {
            descriptors = open_descriptors();
            mappings = mapped_text_size();
            heap = mallinfo2().uordblks;
        }
        symcheck_loaded *loaded = load_file(target, i % 2 ? MODULE : LIFECYCLE, NULL);
        sound += loaded != NULL;
        symcheck_loaded_close(loaded);
    }
    CU_ASSERT_EQUAL(sound, (size_t)loads);
    CU_ASSERT(SANITIZED || (mallinfo2().uordblks <= heap + SLACK && mapped_text_size() <= mappings + 1024));
    CU_ASSERT_EQUAL(open_descriptors(), descriptors);
    symcheck_target_free(target);
}

CU_TestInfo tests[] = {
    TEST(a_check_runs_nothing_and_a_load_runs_everything_in_order),
    TEST(a_missing_entry_gives_no_handle),
    TEST(buffers_load_and_may_then_go_away),
    TEST(eight_threads_share_a_target),
    TEST(ten_thousand_loads_leave_nothing_behind),
    CU_TEST_INFO_NULL,
};
