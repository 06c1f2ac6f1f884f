/* The whole policy of severity. docs/verdicts.md shows the same table. */
#include "core/report/finding.h"

#define E SYMCHECK_ERROR
#define W SYMCHECK_WARNING
#define N SYMCHECK_NOTE

static const symcheck_severity *row_of(sc_fault_type fault)
{
    /* unreached, another build, optional, on request, possibly, by a dependency, by a root */
    static const symcheck_severity lacks_outside[] = {N, N, N, N, W, W, E};
    static const symcheck_severity any_other[] = {N, N, W, W, W, E, E};
    static const symcheck_severity lost[] = {N, W, W, W, E, E, E};
    static const symcheck_severity does_not_fit[] = {N, N, E, E, E, E, E};
    switch (fault) {
    case SC_LACKS_OUTSIDE:
        return lacks_outside;
    case SC_FILE_GONE:
    case SC_FOR_OTHER_PYTHON:
        return lost;
    case SC_PACKAGES_DISAGREE:
    case SC_FILE_DAMAGED:
        return does_not_fit;
    default:
        return any_other;
    }
}

symcheck_severity sc_severity(const sc_finding *finding)
{
    static const symcheck_severity by_effect[] = {[SC_FAILS] = E, [SC_MAY_FAIL] = W, [SC_HARMLESS] = N};
    symcheck_severity severity = row_of(finding->fault)[finding->reach];
    /* A guess makes no error while every import works. */
    if (severity == E && finding->evidence == SC_GUESSED && finding->reach < SC_BY_DEPENDENCY)
        severity = W;
    /* Its package asks for that library, so the file is meant to load, whether or not we see what loads it.
     */
    if (finding->lacks_required && finding->reach == SC_UNREACHED)
        severity = W;
    return severity > by_effect[finding->effect] ? severity : by_effect[finding->effect];
}
