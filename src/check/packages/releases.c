#include "check/packages/releases.h"

#include "core/format/cuda_names.h"
#include "core/format/file_names.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

/* The version that the row pins the package to, or NULL. Its first pin is the framework's. */
static const char *version_in(const sc_value *row, const char *name, bool as_framework)
{
    sc_members pins = sc_get_members(row, "pins");
    SC_EACH (pin, pins)
        if ((pin == pins.at) == as_framework && sc_after(sc_after(pin->value->text, name), "=="))
            return strrchr(pin->value->text, '=') + 1;
    return NULL;
}

bool sc_has_known_releases(const char *name)
{
    const sc_value *row = sc_known_torch_releases.members.at[0].value;
    return version_in(row, name, true) || version_in(row, name, false);
}

static bool serves(const sc_value *row, sc_hardware hardware)
{
    return (!hardware.cuda_major || sc_cuda_parse(sc_get_text(row, "cuda")) / 1000 <= hardware.cuda_major) &&
           (!hardware.oldest_gpu ||
            sc_arch_parse(sc_get_text(row, "oldest_gpu")).number <= hardware.oldest_gpu) &&
           sc_arch_parse(sc_get_text(row, "newest_gpu")).number >= hardware.newest_gpu;
}

/* An image may be for another processor than the one that reads it. */
static bool is_for_linux_on_x86(sc_arena *arena, const sc_package *package)
{
    SC_EACH (row, package->files)
        if (sc_is_library_name(sc_basename(row->path)))
            return sc_open(arena, package->tree, sc_place_of_row(arena, package, row).path)->is.machine ==
                   EM_X86_64;
    return false;
}

const sc_value *sc_release_for(sc_arena *arena, const sc_package *framework, sc_hardware hardware)
{
    const sc_marker_values *platform = &framework->catalog->platform;
    if (framework->manager != SC_PIP || !sc_has_known_releases(framework->name) ||
        !is_for_linux_on_x86(arena, framework))
        return NULL;
    const char *installed = sc_until(arena, framework->version, "+");
    const sc_value *best = NULL, *on_own_index = NULL;
    SC_EACH (row, sc_known_torch_releases.members) {
        const char *version = version_in(row->value, framework->name, true);
        if (!version || !serves(row->value, hardware) || !platform->python ||
            !sc_version_matches(arena, platform->python, sc_get_text(row->value, "pythons")))
            continue;
        int order = sc_version_compare(version, installed);
        if (sc_get(row->value, "index"))
            on_own_index = row->value;
        else if (order < 0 || (order > 0 && !best))
            best = row->value;
    }
    return best ? best : on_own_index;
}

sc_strings sc_release_requirements(sc_arena *arena, const sc_catalog *catalog, const sc_value *row)
{
    /* Without its local version, an installed build of that release would count as this one. */
    const char *index = sc_get_text(row, "index");
    sc_strings requirements = {0};
    SC_EACH (pin, sc_get_strings(arena, row, "pins"))
        if (sc_installed(catalog, sc_requirement_parse(arena, *pin).name))
            SC_PUSH(arena, requirements, index ? sc_format(arena, "%s+%s", *pin, sc_basename(index)) : *pin);
    return requirements;
}

const char *sc_companion_for(sc_arena *arena, const sc_package *package, const sc_package *framework)
{
    SC_EACH (row, sc_known_torch_releases.members) {
        const char *release = version_in(row->value, framework->name, true),
                   *own = version_in(row->value, package->name, false);
        if (!release || !own || strchr(framework->version, '+') || package->manager != SC_PIP)
            continue;
        size_t series = (size_t)(strrchr(release, '.') - release) + 1;
        if (sc_equal(release, framework->version))
            return sc_format(arena, "%s==%s", package->name, own);
        /* Up to 2.11 the companions followed each patch release. */
        if (strncmp(release, framework->version, series) == 0 && sc_version_compare(release, "2.11") < 0)
            return sc_format(arena, "%s==%.*s%s", package->name, (int)(strrchr(own, '.') - own) + 1, own,
                             framework->version + series);
    }
    return NULL;
}

const char *sc_name_for_cuda(sc_arena *arena, const char *name, unsigned major)
{
    const char *mark = strstr(name, "-cuda1") ? strstr(name, "-cuda1") : strstr(name, "-cu1"),
               *number = mark ? strchr(mark, '1') : NULL;
    if (!major || !number || !number[1] || sc_package_is(name, SC_VENDOR_LIBRARY))
        return NULL;
    const char *other = sc_format(arena, "%.*s%u%s", (int)(number - name), name, major, number + 2);
    return sc_equal(other, name) ? NULL : other;
}

sc_strings sc_wheels_for(sc_arena *arena, sc_strings libraries)
{
    SC_EACH (row, sc_known_cuda_wheels.members) {
        sc_strings names = {0};
        size_t known = 0;
        SC_EACH (library, libraries)
            SC_EACH (wheel, sc_get_members(row->value, "wheels"))
                if (sc_glob(wheel->key, *library)) {
                    sc_add_once(arena, &names, wheel->value->text);
                    known++;
                }
        if (known == libraries.count)
            return names;
    }
    return (sc_strings){0};
}

sc_strings sc_cuda_bounds(sc_arena *arena, unsigned major)
{
    SC_EACH (row, sc_known_cuda_wheels.members)
        if (sc_get_number(row->value, "cuda") == major)
            return sc_get_strings(arena, row->value, "bounds");
    return (sc_strings){0};
}
