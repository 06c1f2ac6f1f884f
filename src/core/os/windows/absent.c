/* What symcheck lacks on Windows. docs/install.md lists it. */
#include "check/target/container.h"
#include "commands/commands.h"
#include "commands/fix/fix.h"
#include "core/base/limits.h"
#include "core/format/readers.h"
#include "core/orc/check.h"
#include "core/orc/loaded.h"
#include "sources/archive/compressed.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

void sc_read_signatures(sc_arena *arena, const sc_elf *elf, sc_signatures *signatures)
{
}

void sc_try(symcheck_report *report, const sc_command *command, const sc_model *model)
{
    if (command->settings->flags & SYMCHECK_TRY)
        sc_report_bad_input(report, "the target", "trials need Linux");
}

bool sc_is_container(sc_arena *arena, const char *spelling)
{
    sc_bytes bytes;
    (void)sc_file_read(arena, spelling, SC_MAX_IMAGE_SIZE, SC_MAP_FILE, &bytes, NULL);
    return sc_starts(spelling, "docker://") || sc_equal(spelling, "-") || sc_may_be_tar(bytes) ||
           sc_begins(bytes, "hsqs") || sc_is_image_directory(arena, spelling);
}

const char *sc_container_read(sc_arena *arena, const char *spelling, const sc_image_options *options,
                              sc_container *container)
{
    return "container images are read only on Linux; check it in WSL";
}

sc_tree *sc_tree_of_container(sc_arena *arena, const sc_container *container)
{
    return NULL;
}

void sc_fix_command(sc_command *command, sc_listener listener)
{
    sc_report_bad_input(command->report, "fix", "it needs Linux, which can check a Windows environment too");
}

bool sc_is_requirements_file(const sc_command *command, const char *path)
{
    return sc_contains(command->settings->requirements, path) ||
           sc_glob_any(SC_STRINGS("*.txt", "*.in", "*.toml", "*.lock"), path);
}

const char *sc_install_requirements(const sc_command *command, const char *path)
{
    sc_report_bad_input(command->report, path,
                        "a file of requirements needs Linux; install it, and scan the environment");
    return NULL;
}

sc_load_result sc_load(sc_arena *arena, const sc_resolution *resolution, const symcheck_request *request)
{
    return (sc_load_result){.link = {.cause = &sc_cause_not_loadable_here, .problem = "that needs Linux"}};
}

void *sc_loaded_lookup(const symcheck_loaded *loaded, const char *name)
{
    return NULL;
}

void sc_loaded_close(symcheck_loaded *loaded)
{
}
/* NOLINTEND(misc-unused-parameters) */
