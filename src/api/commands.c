/* The public functions that run a command. */
#include "commands/run.h"
#include "core/orc/loaded.h"

#include <limits.h>

/* A request is as long as the caller's release had it. */
static sc_check_request check_request(const symcheck_request *request)
{
    sc_check_request check = {0};
    if (!request || request->size < offsetof(symcheck_request, foreign_linker) + sizeof(bool))
        return (sc_check_request){.problem = "its size member is not set"};
    for (size_t at = sizeof *request; at < request->size; at++)
        if (((const char *)request)[at])
            check.problem = "it uses a member that this release of symcheck does not have";
    memcpy(&check.given, request, SC_MIN(request->size, sizeof *request));
    if (check.given.module_count && !check.given.modules)
        check.problem = "its module_count is not 0, but its modules are NULL";
    for (size_t i = 0; i < check.given.definition_count && !check.problem; i++)
        if (!check.given.definitions || !check.given.definitions[i].name ||
            !check.given.definitions[i].address)
            check.problem = "one of its definitions has no name or no address";
    return check;
}

symcheck_report *symcheck_check(symcheck_target *target, const symcheck_request *request)
{
    return sc_run(&(sc_request){SC_CHECK, target, .check = check_request(request)});
}

static symcheck_report *check_one(symcheck_target *target, symcheck_module module, const char *entry)
{
    return symcheck_check(target, &(symcheck_request){sizeof(symcheck_request), &module, 1,
                                                      .entries = (const char *const[]){entry, NULL}});
}

symcheck_report *symcheck_check_file(symcheck_target *target, const char *path, const char *entry)
{
    return check_one(target, (symcheck_module){path ? path : "", NULL, 0}, entry);
}

symcheck_report *symcheck_check_buffer(symcheck_target *target, const char *name, const void *data,
                                       size_t size, const char *entry)
{
    return check_one(target, (symcheck_module){name, data ? data : "", data ? size : 0}, entry);
}

symcheck_loaded *symcheck_load(symcheck_target *target, const symcheck_request *request,
                               symcheck_report **report)
{
    symcheck_loaded *loaded = NULL;
    sc_request load = {SC_CHECK, target, .check = check_request(request)};
    load.check.loaded = &loaded;
    symcheck_report *own = sc_run(&load);
    if (!symcheck_report_ok(own)) {
        sc_loaded_close(loaded);
        loaded = NULL;
    }
    if (report)
        *report = own;
    else
        symcheck_report_free(own);
    return loaded;
}

void *symcheck_loaded_lookup(const symcheck_loaded *loaded, const char *name)
{
    return sc_loaded_lookup(loaded, name);
}

const symcheck_module *symcheck_loaded_take_member(symcheck_loaded *loaded, const char *name)
{
    return sc_loaded_take_member(loaded, name);
}

void symcheck_loaded_close(symcheck_loaded *loaded)
{
    sc_loaded_close(loaded);
}

symcheck_report *symcheck_scan(symcheck_target *target, const char *const *paths,
                               void (*progress)(void *context, size_t done, size_t total), void *context)
{
    return sc_run(&(sc_request){SC_SCAN, target, .scan = {paths, progress, context}});
}

symcheck_report *symcheck_supports(symcheck_target *target, const char *const *paths)
{
    return sc_run(&(sc_request){SC_SUPPORTS, target, .scan = {paths}});
}

symcheck_report *symcheck_fix(symcheck_target *target, void (*progress)(void *context, const char *line),
                              void *context)
{
    return sc_run(&(sc_request){SC_FIX, target, .listener = {progress, context}});
}

symcheck_report *symcheck_doctor(symcheck_target *target, long pid)
{
    return sc_run(&(sc_request){SC_DOCTOR, target, .pid = pid});
}

symcheck_report *symcheck_snapshot(symcheck_target *target, const char *path, const char *const *also)
{
    return sc_run(&(sc_request){SC_SNAPSHOT, target, .snapshot = {path, also}});
}

symcheck_report *symcheck_diff(const char *snapshot_a, const char *snapshot_b)
{
    return symcheck_diff_for(NULL, snapshot_a, snapshot_b);
}

symcheck_report *symcheck_diff_for(symcheck_target *target, const char *snapshot_a, const char *snapshot_b)
{
    return sc_run(&(sc_request){SC_DIFF, target, .snapshots = {snapshot_a, snapshot_b}});
}

symcheck_report *symcheck_explain(const char *log, size_t size)
{
    symcheck_target *target = symcheck_target_new();
    symcheck_report *report =
        sc_run(&(sc_request){SC_EXPLAIN, target, .explain = {-1, {(const uint8_t *)log, log ? size : 0}}});
    symcheck_target_free(target);
    return report;
}

symcheck_report *symcheck_explain_file(symcheck_target *target, int descriptor)
{
    /* No descriptor has this number, so reading it fails as it should. */
    return sc_run(&(sc_request){SC_EXPLAIN, target, .explain = {descriptor < 0 ? INT_MAX : descriptor}});
}

symcheck_report *symcheck_explain_logs(symcheck_target *target, const char *const *paths)
{
    return sc_run(&(sc_request){SC_EXPLAIN, target, .explain = {-1, .paths = paths}});
}
