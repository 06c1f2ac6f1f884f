/* The public functions that check and load. */
#include "check/check.h"

#include "core/orc/loaded.h"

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

static void check(sc_command *command, const void *request)
{
    sc_check_command(command, request);
}

symcheck_report *symcheck_check(symcheck_target *target, const symcheck_request *request)
{
    sc_check_request asked = check_request(request);
    return sc_ask((sc_question){target, check, &asked});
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
    sc_check_request asked = check_request(request);
    asked.loaded = &loaded;
    symcheck_report *own = sc_ask((sc_question){target, check, &asked});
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
    return loaded && name ? sc_map_get(&loaded->members, name) : NULL;
}

const symcheck_hook *symcheck_loaded_hook(const symcheck_loaded *loaded, size_t index)
{
    return loaded && index < loaded->hooks.count ? &loaded->hooks.at[index] : NULL;
}

void symcheck_loaded_close(symcheck_loaded *loaded)
{
    sc_loaded_close(loaded);
}
