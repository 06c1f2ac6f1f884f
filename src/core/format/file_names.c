#include "core/format/file_names.h"

#include <ctype.h>

bool sc_is_dll_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (strcasecmp(dot, ".dll") == 0 || strcasecmp(dot, ".pyd") == 0);
}

bool sc_is_named_for_windows(const char *name)
{
    return sc_is_dll_name(name) || sc_ends(name, ".exe");
}

bool sc_is_extension_suffix(const char *suffix)
{
    return sc_glob_any(SC_STRINGS(".so", ".abi3.so", ".abi3t.so", ".abi3-*.so", ".abi3t-*.so",
                                  ".cpython-*.so", ".pyd", ".cp3*-win_*.pyd"),
                       suffix);
}

const char *sc_python_tag(const char *name)
{
    const char *tag = strstr(sc_basename(name), sc_ends(name, ".pyd") ? ".cp3" : ".cpython-");
    return tag ? tag + 1 : NULL;
}

bool sc_is_standard_extension(const char *path)
{
    return strstr(path, "/lib-dynload/") ||
           (strstr(path, "/DLLs/") && sc_ends(path, ".pyd") && !strstr(path, "-packages/"));
}

bool sc_is_library_name(const char *name)
{
    const char *suffix = strstr(name, ".so.");
    return sc_ends(name, ".so") || sc_is_dll_name(name) ||
           (suffix && isdigit((unsigned char)suffix[4]) && !sc_is_named_as_data(name));
}

bool sc_is_named_as_module(const char *name)
{
    sc_strings suffixes = SC_STRINGS(".o", ".a", ".ll", ".bc", ".cubin", ".fatbin", ".ptx", ".whl", ".pt2");
    return sc_contains(suffixes, strrchr(name, '.')) || sc_is_library_name(name);
}

bool sc_is_named_as_link_input(const char *name)
{
    return sc_ends(name, ".a") || sc_ends(name, ".bc");
}

bool sc_is_named_as_archive(const char *name)
{
    sc_strings suffixes = SC_STRINGS(".tar", ".tgz", ".zip", ".7z", ".conda", ".deb", ".rpm", ".jar", ".mar",
                                     ".sif", ".sqsh", ".sqfs", ".squashfs", ".egg", ".nemo", ".txz", ".tbz2");
    name = sc_basename(name);
    const char *dot = strrchr(name, '.');
    return dot && (sc_contains(suffixes, dot) || sc_glob("*.so.[gx]z", name) || sc_ends(name, ".so.zst") ||
                   (dot - name > 4 && sc_starts(dot - 4, ".tar.")));
}

/* Opening a file costs more than checking it, and these are nine files in ten. */
bool sc_is_named_as_data(const char *name)
{
    static const char *const suffixes[] = {"py",    "pyc",  "pyi", "h",   "hpp",  "cuh",  "c",
                                           "cc",    "cpp",  "cu",  "inl", "txt",  "json", "md",
                                           "rst",   "html", "js",  "css", "yaml", "yml",  "toml",
                                           "cmake", "pxd",  "pyx", "png", "svg",  "gz",   "mo"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < SC_COUNT(suffixes); i++)
        if (dot[1] == suffixes[i][0] && strcmp(dot + 1, suffixes[i]) == 0)
            return !sc_ends(name, ".tar.gz") && !sc_ends(name, ".so.gz");
    return false;
}

const char *sc_soname_version(const char *path)
{
    const char *suffix = strstr(sc_basename(path), ".so.");
    return suffix ? suffix + strlen(".so.") : NULL;
}

const char *sc_library_stem(sc_arena *arena, const char *name)
{
    enum { HASH_DIGITS = 8 };
    const char *stem = sc_until(arena, sc_basename(name), "."), *dash = strrchr(stem, '-');
    bool hashed =
        dash && strlen(dash + 1) == HASH_DIGITS && strspn(dash + 1, "0123456789abcdef") == HASH_DIGITS;
    return hashed ? sc_between(arena, stem, dash) : stem;
}
