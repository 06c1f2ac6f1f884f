#include "core/loader/open.h"

static void link_closure(sc_process *process, sc_opening *opening, bool with_bindings)
{
    /* A forwarder may add to the closure meanwhile. */
    for (size_t i = 0; sc_is_windows(process->loader) && i < opening->closure.count; i++)
        if (!opening->closure.at[i]->linked || (with_bindings && !i))
            sc_link_dll(process, opening, opening->closure.at[i], with_bindings && !i);
    sc_process_mark_scope(process, opening);
    if (sc_is_windows(process->loader))
        return;
    SC_EACH (member, opening->closure) {
        bool wants_bindings = with_bindings && *member == opening->root;
        if ((*member)->linked && !wants_bindings)
            continue;
        unsigned mark = process->mark;
        sc_link_library(process, opening, *member, wants_bindings);
        /* Bringing the host in has used the marks. */
        if (process->mark != mark)
            sc_process_mark_scope(process, opening);
    }
}

sc_opening *sc_process_open(sc_process *process, sc_place place, const sc_file *file, unsigned how)
{
    sc_opening *opening = SC_NEW(process->arena, sc_opening);
    size_t earlier = process->loaded.count;
    opening->root = sc_process_add(process, place, file);
    sc_process_bring_closure(process, opening, how & SC_AS_PROGRAM);
    link_closure(process, opening, how & SC_WITH_BINDINGS);
    if (!sc_is_windows(process->loader))
        sc_check_refusals(process, opening, how & SC_AS_PROGRAM);

    /* With RTLD_LAZY a missing function does not stop the load. */
    opening->usable = true;
    SC_EACH (fault, opening->faults)
        opening->usable &= fault->at_call && process->loader->lazy;
    if (!opening->usable && !(how & SC_KEEP_BROKEN)) {
        sc_process_unload(process, earlier);
        return opening;
    }
    SC_EACH (member, opening->closure)
        (*member)->linked |= opening->usable;
    if (!(how & SC_KEEP_LOCAL))
        sc_process_make_global(process, opening->closure);
    return opening;
}
