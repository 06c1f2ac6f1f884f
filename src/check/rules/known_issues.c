#include "check/rules/rules.h"

const char *sc_flavour_name(sc_arena *arena, const sc_target *target, sc_place runtime)
{
    unsigned flavour = sc_flavour_of(runtime.path);
    /* Releases before 4.7 put both flavours at one path. */
    const sc_value *floor =
        flavour ? NULL : sc_floor_of(arena, target, runtime.path, sc_open(arena, runtime.tree, runtime.path));
    if (floor)
        flavour = sc_cuda_parse(sc_get_text(floor, "cuda")) / 1000;
    return flavour ? sc_format(arena, "cu%u", flavour) : NULL;
}

static bool applies(sc_arena *arena, const sc_value *issue, const sc_driver *driver, const char *flavour)
{
    const char *wanted = sc_get_text(issue, "flavour"), *arch = sc_get_text(issue, "arch"),
               *drivers = sc_get_text(issue, "drivers");
    bool on_gpu = !arch;
    SC_EACH (gpu, driver->gpus)
        on_gpu = on_gpu || gpu->arch == sc_arch_parse(arch).number;
    unsigned branch = sc_driver_branch(driver);
    return on_gpu && (!wanted || sc_equal(wanted, flavour)) &&
           (!drivers || (branch && sc_version_matches(arena, sc_format(arena, "%u", branch), drivers)));
}

void sc_check_known_issues(symcheck_report *report, const sc_target *target, sc_packages installed,
                           const char *flavour)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (row, (*profile)->known_issues) {
            const sc_value *issue = row->value;
            const sc_package *package = sc_package_for(report->arena, installed, issue);
            if (package && applies(report->arena, issue, &target->driver, flavour))
                sc_report_add(report, &sc_cause_reported_for_this_stack,
                              sc_get_number(issue, "fails") ? SC_MAY_FAIL : SC_HARMLESS, package->name,
                              SC_FACTS({"_report", sc_get_text(issue, "report")},
                                       {"_limits", sc_get_text(issue, "limits")},
                                       {"_advice", sc_get_text(issue, "advice")},
                                       {"source", sc_get_text(issue, "source")}));
        }
}
