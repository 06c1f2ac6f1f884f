#include "environment/rules/parts.h"

#include "check/packages/installer.h"

/* Fills in {NAME}, {NAME:dir}, {NAME:home}, {NAME:base}, {NAME:minor} and {NAME:major}. */
static const char *with_tool(const sc_part_check *job, const char *text, const char *name,
                             const sc_tool *tool)
{
    sc_arena *arena = job->search.arena;
    if (!text || !strstr(text, sc_format(arena, "{%s", name)))
        return text;
    const char *release = sc_tool_release(&job->search, tool);
    release = release ? release : "0";
    const char *const forms[][2] = {
        {"", sc_shell_word(arena, tool->path)},
        {":dir", sc_shell_word(arena, sc_dirname(arena, tool->path))},
        {":home", sc_shell_word(arena, sc_dirname(arena, sc_dirname(arena, tool->path)))},
        {":base", sc_shell_word(arena, sc_basename(tool->path))},
        {":minor", sc_cuda_name(arena, sc_cuda_parse(release))},
        {":major", sc_dup_n(arena, release, strcspn(release, "."))},
    };
    for (size_t i = 0; i < SC_COUNT(forms); i++)
        text = sc_replace(arena, text, sc_format(arena, "{%s%s}", name, forms[i][0]), forms[i][1]);
    return text;
}

static const char *filled(const sc_part_check *job, const char *text)
{
    SC_EACH (tool, job->search.found)
        text = with_tool(job, text, tool->name, tool);
    if (!text)
        return NULL;
    /* Where the driver is not known, CUDA 12 runs on more. */
    text =
        sc_replace(job->search.arena, text, "{cuda}", job->search.target->driver.cuda >= 13000 ? "13" : "12");
    return job->search.package
               ? sc_replace(job->search.arena, text, "{version}", job->search.package->version)
               : text;
}

static sc_strings requirements_of(const sc_part_check *job, const sc_value *row)
{
    sc_strings requirements = sc_get_strings(job->search.arena, row, "install");
    SC_EACH (requirement, requirements)
        *requirement = filled(job, *requirement);
    return requirements;
}

/* Beside a command, the row's "fix" is another way, and becomes a comment. */
static const char *fix_of(const sc_part_check *job, const sc_value *row, const sc_package *package)
{
    sc_arena *arena = job->search.arena;
    sc_strings requirements = requirements_of(job, row), system = sc_get_strings(arena, row, "system");
    const char *words = filled(job, sc_get_text(row, "fix")), *command = NULL;
    /* Only the catalog knows who requires what. */
    const sc_package *known =
        package ? sc_installed(sc_catalog_at(arena, job->search.target->catalogs,
                                             (sc_place){package->tree, package->site}, SC_PIP),
                               package->name)
                : NULL;
    if (requirements.count && package)
        command = sc_install_command(arena, known ? known : package, requirements);
    else if (system.count)
        command = sc_system_command(arena, job->search.target->tree, system);
    if (command && words && !strstr(command, "  # "))
        return sc_format(arena, "%s  # %s", command, words);
    return command ? command : words;
}

sc_finding *sc_report_part(sc_part_check *job, const sc_cause *cause, const sc_value *row,
                           const char *subject, const sc_fact *facts)
{
    const sc_package *package = job->search.package;
    if (!package && job->profile->packages.count)
        package = sc_package_named(job->search.installed, job->profile->packages.at[0]);
    bool is_rare = sc_equal(sc_get_text(row, "need"), "if-chosen");
    bool is_sure = !is_rare && (cause == &sc_cause_variable_names_nothing ||
                                !sc_equal(sc_get_text(row, "need"), "sometimes"));
    sc_finding *finding = sc_report_add(job->report, cause, is_sure ? SC_FAILS : SC_MAY_FAIL, subject, facts);
    finding->fault = SC_OF_JIT;
    sc_add_facts(finding, SC_FACTS({"jit", job->profile->title},
                                   {"jits", .list = sc_list_of(job->search.arena, job->profile->title)},
                                   {"package", package ? package->name : NULL},
                                   {"package_version", package ? package->version : NULL},
                                   {"_why", sc_get_text(row, "why")}, {"_fix", fix_of(job, row, package)},
                                   {"_install", .list = requirements_of(job, row)},
                                   {"_only_if_chosen", is_rare ? "" : NULL}));
    return finding;
}

void sc_offer_copy(const sc_part_check *job, sc_finding *finding, const sc_tool *other)
{
    sc_add_facts(
        finding,
        SC_FACTS({"other_copy", other->path},
                 {"_fix_elsewhere",
                  filled(job, with_tool(job, sc_get_text(other->row, "fix_elsewhere"), "other", other))}));
}
