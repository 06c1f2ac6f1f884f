#include "check/packages/releases.h"

#include "core/format/cuda_names.h"
#include "core/knowledge/tables.h"

#include <stdlib.h>

static const char *const companions[] = {"torchvision", "torchaudio"};

static bool serves(const sc_value *row, sc_hardware hardware)
{
    return (!hardware.cuda_major || sc_cuda_parse(sc_get_text(row, "cuda")) / 1000 <= hardware.cuda_major) &&
           (!hardware.oldest_gpu ||
            sc_arch_parse(sc_get_text(row, "oldest_gpu")).number <= hardware.oldest_gpu) &&
           sc_arch_parse(sc_get_text(row, "newest_gpu")).number >= hardware.newest_gpu;
}

const sc_value *sc_torch_for(sc_hardware hardware)
{
    const sc_value *best = NULL;
    SC_EACH (row, sc_known_torch_releases.members)
        if (serves(row->value, hardware) && (!best || sc_get(best, "index") || !sc_get(row->value, "index")))
            best = row->value;
    return best;
}

static const char *pin_of(sc_arena *arena, const sc_value *row, const char *name)
{
    /* Without its local version, an installed build of that release would count as this one. */
    const char *index = sc_get_text(row, "index");
    return sc_format(arena, "%s==%s%s%s", name, sc_get_text(row, name), index ? "+" : "",
                     index ? sc_basename(index) : "");
}

sc_strings sc_torch_requirements(sc_arena *arena, const sc_catalog *catalog, const sc_value *row)
{
    sc_strings requirements = sc_list_of(arena, pin_of(arena, row, "torch"));
    for (size_t i = 0; i < SC_COUNT(companions); i++)
        if (sc_installed(catalog, companions[i]))
            SC_PUSH(arena, requirements, pin_of(arena, row, companions[i]));
    return requirements;
}

const char *sc_companion_for(sc_arena *arena, const sc_package *package, const sc_package *torch)
{
    if (!sc_equal(torch->name, "torch") ||
        !sc_contains((sc_strings){(const char **)companions, SC_COUNT(companions)}, package->name) ||
        strchr(torch->version, '+') || package->manager != SC_PIP)
        return NULL;
    SC_EACH (row, sc_known_torch_releases.members) {
        const char *release = sc_get_text(row->value, "torch"), *own = sc_get_text(row->value, package->name);
        size_t series = (size_t)(strrchr(release, '.') - release) + 1;
        if (sc_equal(release, torch->version))
            return sc_format(arena, "%s==%s", package->name, own);
        /* Up to 2.11 the companions followed each patch release. */
        if (strncmp(release, torch->version, series) == 0 && sc_version_compare(release, "2.11") < 0)
            return sc_format(arena, "%s==%.*s%s", package->name, (int)(strrchr(own, '.') - own) + 1, own,
                             torch->version + series);
    }
    return NULL;
}

/* Each library's SONAME in CUDA 11, 12 and 13. */
static const struct {
    const char *stem, *wheel;
    unsigned numbers[3];
} wheels[] = {
    {"libcudart", "cuda-runtime", {11, 12, 13}}, {"libcublas", "cublas", {11, 12, 13}},
    {"libcublasLt", "cublas", {11, 12, 13}},     {"libnvrtc", "cuda-nvrtc", {11, 12, 13}},
    {"libnvJitLink", "nvjitlink", {0, 12, 13}},  {"libcufft", "cufft", {10, 11, 12}},
    {"libcurand", "curand", {10, 10, 10}},       {"libcusparse", "cusparse", {11, 12, 12}},
    {"libcusolver", "cusolver", {11, 11, 12}},
};

static const char *wheel_for(sc_arena *arena, const char *library, unsigned major)
{
    const char *suffix = strstr(library, ".so.");
    if (!suffix)
        return NULL;
    unsigned long number = strtoul(suffix + strlen(".so."), NULL, 10);
    if (sc_starts(library, "libcudnn") && (number == 9 || major < 13))
        return sc_format(arena, "nvidia-cudnn-cu%u==%lu.*", major, number);
    for (size_t i = 0; i < SC_COUNT(wheels); i++)
        if (sc_equal(wheels[i].stem, sc_dup_n(arena, library, (size_t)(suffix - library))) &&
            wheels[i].numbers[major - 11] == number)
            return major < 13 ? sc_format(arena, "nvidia-%s-cu%u", wheels[i].wheel, major)
                              : sc_format(arena, "nvidia-%s==%lu.*", wheels[i].wheel, number);
    return NULL;
}

sc_strings sc_wheels_for(sc_arena *arena, sc_strings libraries)
{
    /* Where the names leave the CUDA version open, 12 runs on more drivers than 13. */
    static const unsigned majors[] = {12, 13, 11};
    for (size_t i = 0; i < SC_COUNT(majors); i++) {
        sc_strings names = {0};
        bool has_all = true;
        SC_EACH (library, libraries) {
            const char *name = wheel_for(arena, *library, majors[i]);
            has_all &= name != NULL;
            if (name)
                sc_add_once(arena, &names, name);
        }
        if (has_all)
            return names;
    }
    return (sc_strings){0};
}
