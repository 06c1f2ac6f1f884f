/* load-and-call SEARCH_PATH MODULE...: loads the modules, and exits with what their main returns, or the
 * function that ENTRY names. If that is empty, it calls nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <symcheck/symcheck.h>

enum { MOST_MODULES = 16, NOT_LOADED = 255 };

int main(int count, char **words)
{
    const char *entry = getenv("ENTRY") ? getenv("ENTRY") : "main";
    symcheck_module modules[MOST_MODULES] = {{0}};
    symcheck_request request = {sizeof request, modules,
                                .entries = (const char *[]){*entry ? entry : NULL, NULL}};
    for (int i = 2; i < count && request.module_count < MOST_MODULES; i++)
        modules[request.module_count++].name = words[i];
    symcheck_target *target = symcheck_target_new();
    symcheck_target_add(target, SYMCHECK_LIBS, words[1]);
    symcheck_report *report;
    symcheck_loaded *loaded = symcheck_load(target, &request, &report);
    (void)fputs(symcheck_report_render(report, SYMCHECK_TEXT), stderr);
    symcheck_report_free(report);
    symcheck_target_free(target);
    int result = loaded ? 0 : NOT_LOADED;
    if (loaded && *entry)
        result = ((int (*)(void))symcheck_loaded_lookup(loaded, entry))();
    symcheck_loaded_close(loaded);
    return result;
}
