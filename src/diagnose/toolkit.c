/* The order of each search was traced on tileiras 13.1 to 13.5. */
#include "diagnose/toolkit.h"

#include "format/cuda_names.h"
#include "loader/locate.h"

#define RELEASE_MARK "Cuda compilation tools, release "
#define SET_UP "pip install 'cuda-tile[tileiras]', which brings tileiras, ptxas and libnvvm of one release"

#define SET_UP_OR_POINT SET_UP "; or set CUDA_HOME to a whole toolkit of tileiras's release"
#define PASSED_OVER(id, code)                                                                                \
    {id, code, "cuTile passes over the tileiras from pip: {installed:all}",                                  \
     "it takes that one only if all three packages are installed and share their major and minor version",   \
     "pip install {requirements:sh}"}
#define MIX "tileiras {tileiras} would use ptxas {ptxas} and libnvvm {libnvvm}"

static const sc_cause pip_parts_differ = PASSED_OVER("toolkit-packages-differ", SC_TOOLKIT_MISMATCH);
static const sc_cause pip_part_missing = PASSED_OVER("toolkit-package-missing", SC_TOOLKIT_INCOMPLETE);
static const sc_cause no_compiler = {
    "no-tileiras", SC_TOOLKIT_INCOMPLETE, "cuTile is installed without its compiler, tileiras",
    "it is not in the pip packages, on PATH, under CUDA_HOME or under /usr/local/cuda", SET_UP};
static const sc_cause part_missing = {
    "tileiras-lacks-part", SC_TOOLKIT_INCOMPLETE,
    "{subject} lacks its {missing}, and will fail with return code 5",
    "it looks under {root}, [[which {variable} names||its own root]], for nvvm/lib64/libnvvm.so and "
    "bin/ptxas; only ptxas is also taken from PATH",
    SET_UP_OR_POINT};
static const sc_cause pip_unseen = {
    "cutile-ignores-pip-tileiras", SC_TOOLKIT_INCOMPLETE,
    "cuda-tile {package_version} does not look at the tileiras from pip, and there is no other",
    "releases before 1.2 look only on PATH, under CUDA_HOME and under /usr/local/cuda",
    "pip install --upgrade 'cuda-tile[tileiras]'"};
static const sc_cause no_hopper = {
    "tileiras-lacks-gpu", SC_TOOLKIT_INCOMPLETE, "tileiras {tileiras} cannot compile for sm_90",
    "releases 13.1 and 13.2 have no such target", "pip install --upgrade 'cuda-tile[tileiras]'"};
static const sc_cause release_unknown = {"tool-release-unknown", SC_NOT_CHECKED,
                                         "whether tileiras, ptxas and libnvvm fit each other was not checked",
                                         "one of them does not state its release", SET_UP_OR_POINT};
static const sc_cause old_ptxas = {"ptxas-older-than-libnvvm",
                                   SC_TOOLKIT_MISMATCH,
                                   MIX ", and fail with return code 5",
                                   "libnvvm writes PTX of its own release, which an older ptxas refuses",
                                   SET_UP_OR_POINT,
                                   "{tools:lines}"};
static const sc_cause mixed = {"toolkit-releases-mixed",
                               SC_TOOLKIT_MISMATCH,
                               MIX,
                               "they are of different releases; such a mix of 13.0 and 13.1 compiled an "
                               "empty kernel, and others were not measured",
                               SET_UP_OR_POINT,
                               "{tools:lines}"};

typedef struct tool {
    const char *name, *path; /* the path is NULL if it was not found */
    const char *version;     /* NULL if the file does not say */
} tool;

typedef struct toolkit {
    symcheck_report *report;
    sc_arena *arena;
    const sc_target *target;
    const char *source; /* what found tileiras */
    bool sees_home;     /* cuTile passes CUDA_HOME and CUDA_PATH on */
    bool is_wanted;     /* cuTile is installed */
} toolkit;

static const char *existing(const toolkit *kit, const char *root, const char *name)
{
    const char *path = root && *root ? sc_path(kit->arena, root, name) : NULL;
    return path && sc_exists(kit->arena, kit->target->tree, path) ? path : NULL;
}

const char *sc_tool_release(sc_arena *arena, const sc_target *target, const char *path)
{
    sc_bytes bytes = sc_open(arena, target->tree, path)->is.bytes;
    for (size_t at = sc_find(bytes, 0, RELEASE_MARK); at < bytes.size;
         at = sc_find(bytes, at + 1, RELEASE_MARK)) {
        sc_bytes rest = sc_from(bytes, at + strlen(RELEASE_MARK));
        const char *text = sc_dup_n(arena, rest.data, SC_MIN(rest.size, 32)), *full = strstr(text, ", V");
        text = full ? full + strlen(", V") : text;
        if (sc_cuda_parse(text))
            return sc_dup_n(arena, text, strspn(text, "0123456789."));
    }
    return NULL;
}

static tool tool_at(const toolkit *kit, const char *name, const char *path)
{
    return (tool){name, path, path ? sc_tool_release(kit->arena, kit->target, path) : NULL};
}

static const char *from_pip(const toolkit *kit, sc_packages packages, bool system_has_one)
{
    static const char *const names[] = {"nvidia-cuda-tileiras", "nvidia-cuda-nvcc", "nvidia-nvvm"};
    const sc_package *first = sc_package_named(packages, names[0]);
    if (!first)
        return NULL;
    sc_strings states = {0};
    bool whole = true, even = true;
    for (size_t i = 0; i < SC_COUNT(names); i++) {
        const sc_package *package = sc_package_named(packages, names[i]);
        SC_PUSH(kit->arena, states,
                sc_format(kit->arena, "%s %s", names[i], package ? package->version : "is not installed"));
        whole &= package != NULL;
        even &= !package || sc_cuda_parse(package->version) == sc_cuda_parse(first->version);
    }
    if (whole && even)
        return existing(kit, first->site, "nvidia/cu13/bin/tileiras");
    const char *release = sc_cuda_name(kit->arena, sc_cuda_parse(first->version));
    const char *requirements[] = {sc_format(kit->arena, "%s==%s.*", names[1], release),
                                  sc_format(kit->arena, "%s==%s.*", names[2], release)};
    sc_report_add(
        kit->report, whole ? &pip_parts_differ : &pip_part_missing,
        system_has_one ? SYMCHECK_WARNING : SYMCHECK_ERROR, names[0],
        SC_FACTS({"installed", .list = states},
                 {"requirements", .list = {sc_copy(kit->arena, requirements, sizeof requirements), 2}}));
    return NULL;
}

static const char *from_system(toolkit *kit, bool try_defaults)
{
    const char *path = sc_which(kit->arena, kit->target, "tileiras");
    kit->source = path ? "PATH" : "CUDA_HOME";
    path = path ? path : existing(kit, sc_target_variable(kit->target, "CUDA_HOME"), "bin/tileiras");
    kit->sees_home = path;
    if (path || !try_defaults)
        return path;
    kit->source = "the default toolkit";
    sc_strings others = sc_expand(kit->arena, kit->target->tree, "/", "/usr/local/cuda-*/bin/tileiras");
    SC_EACH (other, others)
        path = !path || sc_version_compare(*other, path) > 0 ? *other : path;
    const char *usual = existing(kit, "/usr/local/cuda", "bin/tileiras");
    return usual ? usual : path;
}

static const char *root_variable(const toolkit *kit)
{
    static const char *const names[] = {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"};
    for (size_t i = 0; i < (kit->sees_home ? SC_COUNT(names) : 1); i++)
        if (sc_target_variable(kit->target, names[i]))
            return names[i];
    return NULL;
}

static const char *find_nvvm(const toolkit *kit, const char *root, const tool *tileiras)
{
    enum { KNOWS_PIP_LAYOUT = 13020 };
    if (!*root) {
        sc_loader loader = sc_target_loader(kit->arena, kit->target, 0);
        sc_candidate found;
        sc_locate(kit->arena, &loader, NULL, "libnvvm.so", &found);
        return found.place.path;
    }
    const char *path = existing(kit, root, "nvvm/lib64/libnvvm.so");
    return path || (tileiras->version && sc_cuda_parse(tileiras->version) < KNOWS_PIP_LAYOUT)
               ? path
               : existing(kit, root, "lib/libnvvm.so.4");
}

static void judge(const toolkit *kit, const tool tools[3], const char *root, const char *variable)
{
    sc_arena *arena = kit->arena;
    const tool *tileiras = &tools[0], *ptxas = &tools[1], *nvvm = &tools[2];
    enum { HOPPER = 90, KNOWS_HOPPER = 13030 };
    SC_EACH (gpu, kit->target->driver.gpus)
        if (gpu->arch == HOPPER && kit->is_wanted && tileiras->version &&
            sc_cuda_parse(tileiras->version) < KNOWS_HOPPER)
            sc_report_add(kit->report, &no_hopper, SYMCHECK_ERROR, tileiras->path,
                          SC_FACTS({"tileiras", tileiras->version}));
    if (!ptxas->path || !nvvm->path) {
        const char *both = ptxas->path ? "libnvvm" : "ptxas and libnvvm";
        sc_report_add(
            kit->report, &part_missing, SYMCHECK_ERROR, tileiras->path,
            SC_FACTS({"missing", nvvm->path ? "ptxas" : both}, {"root", root}, {"variable", variable}));
    } else if (!tileiras->version || !ptxas->version || !nvvm->version) {
        sc_report_add(kit->report, &release_unknown, SYMCHECK_NOTE, tileiras->path, NULL);
    } else if (sc_cuda_parse(nvvm->version) != sc_cuda_parse(ptxas->version) ||
               sc_cuda_parse(nvvm->version) != sc_cuda_parse(tileiras->version)) {
        bool fails = sc_cuda_parse(nvvm->version) > sc_cuda_parse(ptxas->version);
        sc_strings paths = sc_list_of(arena, ptxas->path);
        SC_PUSH(arena, paths, nvvm->path);
        sc_report_add(kit->report, fails ? &old_ptxas : &mixed, fails ? SYMCHECK_ERROR : SYMCHECK_WARNING,
                      tileiras->path,
                      SC_FACTS({"tileiras", tileiras->version}, {"ptxas", ptxas->version},
                               {"libnvvm", nvvm->version}, {"tools", .list = paths}));
    }
}

void sc_check_toolkit(symcheck_report *report, const sc_target *target, sc_packages packages,
                      sc_value *compilers)
{
    sc_arena *arena = report->arena;
    toolkit kit = {report, arena, target, NULL, false};
    const sc_package *wanted = sc_package_named(packages, "cuda-tile");
    bool sees_pip = !wanted || sc_version_compare(wanted->version, "1.2") >= 0;
    size_t earlier = report->findings.count;
    const char *path = from_system(&kit, wanted), *pip = sees_pip ? from_pip(&kit, packages, path) : NULL;
    if (!path && !sees_pip && sc_package_named(packages, "nvidia-cuda-tileiras"))
        sc_report_add(report, &pip_unseen, SYMCHECK_ERROR, "tileiras",
                      SC_FACTS({"package", wanted->name}, {"package_version", wanted->version}));
    if (pip)
        kit = (toolkit){report, arena, target, "pip", false};
    path = pip ? pip : path;
    kit.is_wanted = wanted;
    if (!path && wanted && report->findings.count == earlier)
        sc_report_add(report, &no_compiler, SYMCHECK_ERROR, "tileiras", NULL);
    if (!path)
        return;
    const char *variable = root_variable(&kit);
    const char *root = variable
                           ? sc_target_variable(target, variable)
                           : sc_dirname(arena, sc_dirname(arena, sc_real_path(arena, target->tree, path)));
    const char *ptxas = existing(&kit, root, "bin/ptxas");
    tool tools[3] = {tool_at(&kit, "tileiras", path),
                     tool_at(&kit, "ptxas", ptxas ? ptxas : sc_which(arena, target, "ptxas"))};
    tools[2] = tool_at(&kit, "libnvvm", find_nvvm(&kit, root, &tools[0]));
    for (size_t i = 0; i < SC_COUNT(tools); i++) {
        const char *version = tools[i].version ? tools[i].version : "an unknown release";
        const char *source = i ? "" : sc_format(arena, ", from %s", kit.source);
        sc_set_text(compilers, tools[i].name,
                    tools[i].path ? sc_format(arena, "%s at %s%s", version, tools[i].path, source)
                                  : "not found");
    }
    judge(&kit, tools, root, variable);
}
