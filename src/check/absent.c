/* What libsymcheck-core has in place of the later layers. */
#include "check/check.h"
#include "check/supplied.h"
#include "core/format/readers.h"

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define NOT_IN_CORE(what) "symcheck-core does not read " what "; link symcheck in its place"

bool sc_is_container(sc_arena *arena, const char *spelling)
{
    if (sc_is_local_directory(spelling))
        return sc_is_image_directory(arena, spelling);
    return strstr(spelling, "://") || sc_equal(spelling, "-") || access(spelling, F_OK) == 0;
}

const char *sc_container_read(sc_arena *arena, const char *spelling, const sc_image_options *options,
                              sc_container *container)
{
    return "it is not an unpacked directory, and " NOT_IN_CORE("images");
}

sc_tree *sc_tree_of_container(sc_arena *arena, const sc_container *container)
{
    sc_fail(arena, NOT_IN_CORE("images"));
}

bool sc_open_model_package(sc_command *command, const sc_module *package, sc_module_list *found)
{
    sc_report_bad_input(command->report, package->name, NOT_IN_CORE("zip files"));
    return true;
}

void sc_check_fleet(sc_command *command, const sc_job *job)
{
    sc_report_bad_input(command->report, "the target",
                        NOT_IN_CORE("snapshots, tables of nodes or lists of drivers"));
}

/* Whether the JIT uses another package is an open question without Python's source. */
void sc_judge_stack(symcheck_report *report, const sc_command *command, sc_target *target, sc_place site)
{
    const sc_catalog *catalog = sc_catalog_at(report->arena, target->catalogs, site, SC_PIP);
    SC_EACH (finding, report->findings) {
        const char *name = sc_fact_of(*finding, "package").text;
        const sc_package *package = name ? sc_installed(catalog, name) : NULL;
        if (package && !package->is_root && (*finding)->effect == SC_FAILS)
            (*finding)->effect = SC_MAY_FAIL;
    }
}

bool sc_source_names(sc_arena *arena, const sc_package *package, const char *file_name)
{
    sc_fail(arena, NOT_IN_CORE("the Python source that loads an extension's libraries"));
}

bool sc_source_opens_globally(sc_arena *arena, const sc_package *package)
{
    return false;
}

sc_mounts sc_mapped_modules(sc_arena *arena, const char *source)
{
    return (sc_mounts){0};
}

int sc_hash_file(sc_arena *arena, sc_place file, char text[SC_DIGEST_SIZE + 2])
{
    return ENOSYS;
}

void sc_read_signatures(sc_arena *arena, const sc_elf *elf, sc_signatures *signatures)
{
}
/* NOLINTEND(misc-unused-parameters) */
