#include "check/rules/rules.h"

#include "check/target/node.h"

#include <stdlib.h>

static void check_requirement(symcheck_report *report, const sc_driver *node, const char *variable,
                              const char *expression)
{
    sc_arena *arena = report->arena;
    sc_truth met = sc_meets_constraints(arena, node, expression);
    if (met == SC_YES)
        return;
    /* The alternatives after the first are dozens of exceptions for older drivers. */
    sc_strings alternatives = sc_words(arena, expression, " ");
    const char *first = alternatives.at[0];
    unsigned cuda = sc_cuda_parse(sc_after(first, "cuda>="));
    if (alternatives.count > 1)
        first = sc_format(arena, "%s, or one of %s,", first,
                          sc_counted(arena, alternatives.count - 1, "exception"));
    sc_report_add(report,
                  met == SC_NO ? &sc_cause_image_requirement_unmet : &sc_cause_image_requirement_in_doubt,
                  SC_MAY_FAIL, variable,
                  SC_FACTS({"condition", first}, {"driver", sc_driver_name(arena, node)},
                           {"driver_needed", cuda ? sc_driver_for(arena, cuda) : NULL}));
}

/* internal/config/image/cuda_image.go of the toolkit. Only its legacy hook reads these, and we cannot see the
 * mode. */
static void check_requirements(symcheck_report *report, const sc_target *target)
{
    const char *disabled = sc_target_variable(target, "NVIDIA_DISABLE_REQUIRE");
    if (sc_contains(SC_STRINGS("1", "t", "T", "true", "True", "TRUE"), disabled))
        return;
    SC_EACH (variable, target->environment)
        if (sc_starts(variable->name, "NVIDIA_REQUIRE_") &&
            !sc_starts(variable->name, "NVIDIA_REQUIRE_JETPACK"))
            check_requirement(report, target->node_driver, variable->name,
                              sc_target_variable(target, variable->name));
    /* The toolkit takes this for an image from before NVIDIA_REQUIRE_CUDA. */
    const char *version = sc_target_variable(target, "CUDA_VERSION"),
               *required = sc_target_variable(target, "NVIDIA_REQUIRE_CUDA");
    unsigned cuda = target->container && !(required && *required) ? sc_cuda_parse(version) : 0;
    if (cuda)
        check_requirement(report, target->node_driver, "CUDA_VERSION",
                          sc_format(report->arena, "cuda>=%s", sc_cuda_name(report->arena, cuda)));
}

static void check_capabilities(symcheck_report *report, const sc_target *target)
{
    const char *variable = "NVIDIA_DRIVER_CAPABILITIES", *value = sc_target_variable(target, variable);
    sc_strings capabilities = sc_words(report->arena, value, ", ");
    /* Whoever starts the image may set it anew. */
    if (capabilities.count && !sc_contains(capabilities, "compute") && !sc_contains(capabilities, "all"))
        sc_report_add(report, &sc_cause_image_without_compute, SC_MAY_FAIL, variable,
                      SC_FACTS({"capabilities", value}));
}

static void check_compat(symcheck_report *report, const sc_driver *node, const sc_compat_library *compat,
                         sc_evidence evidence)
{
    sc_arena *arena = report->arena;
    const char *branch = sc_format(arena, "%u", sc_driver_branch(node));
    int order = sc_version_compare(compat->version, node->version ? node->version : branch);
    /* The same release is the node's own library; a driver that is known by its branch alone may be it. */
    if (!order || (!(node->version && strchr(node->version, '.')) &&
                   strtoul(compat->version, NULL, 10) == sc_driver_branch(node)))
        return;
    sc_truth supported = sc_has_forward_compatible_gpus(arena, node);
    bool is_unlisted = compat->known_branches.count && !sc_contains(compat->known_branches, branch);
    bool is_in_doubt = is_unlisted || supported == SC_PERHAPS;
    const sc_cause *cause = is_in_doubt ? &sc_cause_compat_library_in_doubt : &sc_cause_compat_library_used;
    sc_effect effect = is_in_doubt ? SC_MAY_FAIL : SC_HARMLESS;
    if (order < 0 || supported == SC_NO) {
        cause = order < 0 ? &sc_cause_compat_library_older_in_image
                          : &sc_cause_compat_library_unsupported_in_image;
        effect = compat->mode ? SC_MAY_FAIL : SC_FAILS;
    }
    sc_report_add(report, cause, effect, compat->path,
                  SC_FACTS({"driver", sc_driver_name(arena, node)}, {"compat_version", compat->version},
                           {"directory", sc_dirname(arena, compat->path)},
                           {"_in_path", compat->route == SC_COMPAT_IN_PATH ? "" : NULL},
                           {"_in_cache", compat->route == SC_COMPAT_IN_CACHE ? "" : NULL},
                           {"_by_script", compat->route == SC_COMPAT_BY_SCRIPT ? "" : NULL},
                           {"mode", compat->mode},
                           {"branches", .list = is_unlisted ? compat->known_branches : (sc_strings){0}}))
        ->evidence = evidence;
}

void sc_check_image_on_node(symcheck_report *report, const sc_target *target)
{
    if (!target->node_driver)
        return;
    if (target->root) {
        check_requirements(report, target);
        check_capabilities(report, target);
    }
    /* Outside an image, only its note or the name of its directory tells it from this machine's own libcuda.
     */
    if (target->compat)
        check_compat(report, target->node_driver, target->compat,
                     target->root || target->compat->known_branches.count ? SC_READ : SC_GUESSED);
}
