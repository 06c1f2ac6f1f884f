#include "core/os/file.h"

#include "core/os/windows/wide.h"

static bool has_drive(const char *path)
{
    return isalpha((unsigned char)*path) && path[1] == ':';
}

static const char *path_from_wide(sc_arena *arena, const wchar_t *wide)
{
    char path[PATH_MAX];
    return sc_narrow_path(wide, path, sizeof path) ? sc_dup(arena, path) : NULL;
}

const char *sc_path_from_host(sc_arena *arena, const char *path)
{
    if ((*path == '/' && has_drive(path + 1)) || sc_starts(path, "/UNC/") || sc_equal(path, "/") ||
        !(has_drive(path) || *path == '\\' || *path == '/'))
        return sc_replace(arena, path, "\\", "/");
    wchar_t wide[PATH_MAX];
    const char *spelt =
        sc_wide_path(sc_replace(arena, path, "/", "\\"), wide) ? path_from_wide(arena, wide) : NULL;
    return spelt ? spelt : path;
}

const char *sc_text_for_host(sc_arena *arena, const char *text)
{
    sc_buffer out = {.arena = arena};
    for (const char *at = text; *at; at++) {
        bool starts_path = *at == '/' && (at == text || strchr(" \n\"'`(=;", at[-1]));
        if (starts_path && has_drive(at + 1))
            continue;
        sc_append(&out, at, 1);
        at += starts_path && sc_starts(at, "/UNC/") ? strlen("UNC") : 0;
    }
    /* A pipe, and Python's print to one, take the ANSI code page, which has no arrow. */
    return sc_replace(arena, sc_buffer_text(&out), "→", "->");
}

static void free_variables(void *block)
{
    FreeEnvironmentStringsW(block);
}

sc_strings sc_host_variables(sc_arena *arena)
{
    sc_strings all = {0};
    wchar_t *block = GetEnvironmentStringsW();
    if (block)
        sc_defer(arena, free_variables, block);
    for (const wchar_t *wide = block; wide && *wide; wide += wcslen(wide) + 1) {
        char *text = sc_from_wide(arena, wide);
        for (char *at = text; *at && *at != '='; at++)
            *at = (char)toupper((unsigned char)*at);
        /* Such as =C:, which holds a drive's current folder. */
        if (*text != '=')
            SC_PUSH(arena, all, text);
    }
    return all;
}

const char *sc_host_separator(void)
{
    return ";";
}

const char *secure_getenv(const char *name)
{
    static _Thread_local char folder[4 * MAX_PATH];
    wchar_t wide[MAX_PATH + 1];
    bool is_set = sc_equal(name, "TMPDIR") && GetTempPathW(MAX_PATH + 1, wide);
    return is_set && sc_narrow_path(wide, folder, sizeof folder) ? folder : NULL;
}

const char *sc_host_program(sc_arena *arena)
{
    wchar_t wide[PATH_MAX];
    return GetModuleFileNameW(NULL, wide, PATH_MAX) ? path_from_wide(arena, wide) : NULL;
}

const char *sc_host_name(sc_arena *arena)
{
    wchar_t wide[NAME_MAX + 1];
    bool has_name = GetComputerNameExW(ComputerNameDnsHostname, wide, &(DWORD){NAME_MAX + 1});
    return has_name ? sc_from_wide(arena, wide) : "";
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cores)
{
    (void)process, (void)size;
    *cores = pthread_num_processors_np();
    return 0;
}

/* The CUDA runtime takes the driver from System32, and from nowhere else. */
void *dlopen(const char *name, int flags)
{
    return name && flags == RTLD_NOW ? LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32) : NULL;
}

void *dlsym(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}

/* The helper ends soon after, so nothing is freed. */
int dlinfo(void *library, int request, void *map)
{
    (void)request;
    wchar_t wide[PATH_MAX];
    struct link_map *found = *(struct link_map **)map = malloc(sizeof *found);
    bool has_name = found && GetModuleFileNameW(library, wide, PATH_MAX);
    return has_name && sc_narrow_path(wide, found->l_name, PATH_MAX) ? 0 : -1;
}

const char *dlerror(void)
{
    return GetLastError() == ERROR_MOD_NOT_FOUND ? "nvcuda.dll: No such file or directory"
                                                 : "nvcuda.dll: Windows cannot load it";
}

int dprintf(int descriptor, const char *format, ...)
{
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return write(descriptor, line, (unsigned)strlen(line));
}
