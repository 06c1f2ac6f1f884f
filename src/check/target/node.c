#include "check/target/node.h"

#include <stdlib.h>

/* NULL unless it is a libcuda that bears a driver's version. */
static sc_compat_library *library_at(sc_arena *arena, const sc_target *target, const char *path,
                                     sc_compat_route route)
{
    const char *version = sc_driver_file_version(sc_real_path(arena, target->tree, path)), *problem;
    const sc_file *file = version ? sc_open(arena, target->tree, path) : NULL;
    if (!file || !file->is.dso)
        return NULL;
    sc_compat_library *library = SC_CLONE(arena, sc_compat_library, path, version, route);
    /* The note's text is JSON, such as {"CUDA version": "13.1", "driver": [535, 580]}. */
    sc_bytes note = sc_section_of(arena, file, ".note.cuda.fwd_compatibility");
    sc_bytes text =
        sc_slice(note, sizeof(Elf64_Nhdr) + (sc_uint(note, 0, 4) + 3) / 4 * 4, sc_uint(note, 4, 4));
    while (text.size && !text.data[text.size - 1])
        text.size--;
    SC_EACH (branch, sc_get_members(text.size ? sc_json_parse(arena, text, &problem) : NULL, "driver"))
        SC_PUSH(arena, library->known_branches, sc_format(arena, "%u", (unsigned)branch->value->number));
    return library;
}

/* Outside an image, a libcuda may be this machine's own, which the stated driver stands in for. */
static sc_compat_library *found_by_loader(sc_arena *arena, const sc_target *target)
{
    sc_loader loader = sc_target_loader(arena, target, 0);
    sc_candidate found;
    if (!sc_locate(arena, &loader, NULL, SC_LIBCUDA, &found) ||
        (!target->root && !strstr(sc_real_path(arena, target->tree, found.place.path), "compat")))
        return NULL;
    if (found.rule == SC_BY_CACHE && !target->root)
        return library_at(arena, target, found.place.path, SC_COMPAT_IN_CACHE);
    return found.rule == SC_BY_LIBRARY_PATH ? library_at(arena, target, found.place.path, SC_COMPAT_IN_PATH)
                                            : NULL;
}

/* The toolkit mounts the node's libcuda into the system's directory, and runs ldconfig, which prefers what it
 * reads first. In its CDI modes it also lists that directory in a file 00-nvcr-*.conf. */
static sc_compat_library *configured_in_image(sc_arena *arena, const sc_target *target)
{
    const sc_abi *abi = sc_abi_of(target->machine ? target->machine : SC_NATIVE_MACHINE);
    SC_EACH (file, sc_expand(arena, target->tree, "/etc/ld.so.conf.d", "*.conf"))
        SC_EACH (line, sc_words(arena, sc_read_text(arena, target->tree, *file), "\r\n")) {
            const char *directory = sc_trim(arena, sc_until(arena, *line, "#"));
            if (*directory != '/')
                continue;
            if (sc_is_default_directory(abi, directory))
                return NULL;
            sc_compat_library *library =
                library_at(arena, target, sc_path(arena, directory, SC_LIBCUDA), SC_COMPAT_IN_CACHE);
            if (!library)
                continue;
            library->mode = strcmp(sc_basename(*file), "00-nvcr") < 0 ? NULL : "in its legacy mode";
            return library;
        }
    return NULL;
}

static sc_compat_library *only_library_in(sc_arena *arena, const sc_target *target, const char *directory,
                                          sc_compat_route route)
{
    sc_strings files = {0};
    SC_EACH (path, sc_expand(arena, target->tree, directory, "libcuda.so.*.*"))
        if (sc_equal(sc_basename(sc_real_path(arena, target->tree, *path)), sc_basename(*path)))
            SC_PUSH(arena, files, *path);
    return files.count == 1 ? library_at(arena, target, files.at[0], route) : NULL;
}

static sc_compat_library *library_of(sc_arena *arena, const sc_target *target)
{
    sc_compat_library *library = found_by_loader(arena, target);
    if (library || !target->root)
        return library;
    library = configured_in_image(arena, target);
    const char *tried = sc_target_variable(target, "_CUDA_COMPAT_PATH");
    if (!library && tried)
        library = only_library_in(arena, target, sc_path(arena, tried, "lib.real"), SC_COMPAT_BY_SCRIPT);
    return library ? library : only_library_in(arena, target, "/usr/local/cuda/compat", SC_COMPAT_BY_HOOK);
}

bool sc_may_bring_libcuda(sc_arena *arena, const sc_target *target)
{
    return library_of(arena, target);
}

/* The hook wants a library that lists the node's branch or, if it has no list, is of a later branch. */
static bool is_turned_on(sc_arena *arena, sc_compat_library *library, const sc_driver *node,
                         const char *node_version)
{
    if (library->route <= SC_COMPAT_IN_CACHE)
        return true;
    unsigned branch = sc_driver_branch(node);
    bool is_of_later_branch = strtoul(library->version, NULL, 10) > branch;
    if (library->route == SC_COMPAT_BY_SCRIPT && sc_has_forward_compatible_gpus(arena, node) == SC_NO)
        return false;
    if (library->route == SC_COMPAT_BY_HOOK && !is_of_later_branch)
        library->mode = "from release 1.20 on";
    if (!library->known_branches.count)
        return is_of_later_branch;
    return sc_contains(library->known_branches, sc_format(arena, "%u", branch)) &&
           sc_version_compare(library->version, node_version) > 0;
}

void sc_place_on_node(sc_arena *arena, sc_target *target)
{
    sc_compat_library *compat =
        target->driver.stated && target->tree && target->working_directory ? library_of(arena, target) : NULL;
    if (!target->driver.stated || !(target->root || compat))
        return;
    const sc_driver *node = SC_COPY(arena, target->driver);
    const char *node_version = node->version ? node->version : sc_format(arena, "%u", sc_driver_branch(node));
    target->node_driver = node;
    target->compat = compat = compat && is_turned_on(arena, compat, node, node_version) ? compat : NULL;
    sc_driver newer;
    if (compat && sc_version_compare(compat->version, node_version) > 0 &&
        sc_has_forward_compatible_gpus(arena, node) != SC_NO &&
        sc_driver_state(arena, compat->version, &newer)) {
        newer.gpus = node->gpus;
        target->driver = newer;
    }
}
