#include "check/target/container.h"

#include "core/base/limits.h"

sc_machine sc_machine_of_platform(const char *platform)
{
    const char *architecture = platform + (sc_starts(platform, "linux/") ? strlen("linux/") : 0);
    if (sc_starts(architecture, "amd64"))
        return EM_X86_64;
    if (sc_starts(architecture, "arm64"))
        return EM_AARCH64;
    return sc_equal(architecture, "386") ? EM_386 | SC_32_BIT : sc_machine_named(architecture);
}

bool sc_is_image_directory(sc_arena *arena, const char *path)
{
    if (access(sc_path(arena, path, "oci-layout"), F_OK) == 0)
        return true;
    sc_bytes text;
    if (sc_file_read(arena, sc_path(arena, path, "manifest.json"), SC_MIB, SC_MAP_FILE, &text, NULL) != 0)
        return false;
    /* Many other directories have a manifest.json. */
    return (sc_holds(text, "\"RepoTags\"") && sc_holds(text, "\"Layers\"")) ||
           (sc_holds(text, "\"schemaVersion\"") && sc_holds(text, "\"layers\""));
}
