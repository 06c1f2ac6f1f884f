/* The parts of a check that libsymcheck-core goes without. */
#include "check/check.h"

#include "commands/commands.h"
#include "sources/archive/wheel.h"

bool sc_open_model_package(sc_command *command, const sc_module *package, sc_module_list *found)
{
    if (!package->place.path || !sc_is_model_package(package->name))
        return false;
    sc_arena *arena = command->arena;
    sc_wheel zip = sc_wheel_read(arena, package->place.path, package->place, sc_wheel_sites_new(arena));
    if (zip.problem || !zip.files.count)
        sc_report_bad_input(command->report, package->name,
                            zip.problem ? zip.problem
                                        : "it holds no compiled code, only an exported program");
    SC_EACH (path, zip.files)
        SC_PUSH(arena, *found,
                {sc_path(arena, package->name, sc_path_below(*path, zip.site.path)),
                 {zip.site.tree, *path},
                 sc_open(arena, zip.site.tree, *path),
                 .stands_alone = true});
    return true;
}

static void check_fleet_member(symcheck_report *report, sc_target *target, const sc_fleet_work *work)
{
    sc_job job = *work->job;
    sc_check_on(report, target, &job);
}

void sc_check_fleet(sc_command *command, const sc_job *job)
{
    sc_for_each_machine(command, &(sc_fleet_work){check_fleet_member, .job = job});
}

void sc_judge_stack(symcheck_report *report, const sc_command *command, sc_target *target, sc_place site)
{
    const sc_catalog *catalog = sc_catalog_at(command->arena, target->catalogs, site, SC_PIP);
    SC_EACH (finding, report->findings) {
        const char *name = (*finding)->fault == SC_OF_JIT ? sc_fact_of(*finding, "package").text : NULL;
        /* What only came as another package's dependency may never be used. */
        if (name && sc_installed(catalog, name) && !sc_installed(catalog, name)->is_root)
            (*finding)->reach = SC_ON_REQUEST;
    }
}
