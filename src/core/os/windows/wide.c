#include "core/os/windows/wide.h"

int sc_windows_failure(void)
{
    static const struct {
        DWORD of_windows;
        int number;
    } errors[] = {{ERROR_ACCESS_DENIED, EACCES},        {ERROR_SHARING_VIOLATION, EACCES},
                  {ERROR_FILE_EXISTS, EEXIST},          {ERROR_DISK_FULL, ENOSPC},
                  {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},    {ERROR_COMMITMENT_LIMIT, ENOMEM},
                  {ERROR_TOO_MANY_OPEN_FILES, EMFILE},  {ERROR_DIRECTORY, ENOTDIR},
                  {ERROR_CANT_RESOLVE_FILENAME, ELOOP}, {ERROR_FILE_NOT_FOUND, ENOENT},
                  {ERROR_PATH_NOT_FOUND, ENOENT},       {ERROR_INVALID_NAME, ENOENT},
                  {ERROR_BAD_PATHNAME, ENOENT},         {ERROR_BAD_NETPATH, ENOENT},
                  {ERROR_BAD_NET_NAME, ENOENT},         {ERROR_NOT_READY, ENOENT}};
    DWORD last = GetLastError();
    errno = EIO;
    SC_EACH (error, SC_ALL(errors))
        errno = error->of_windows == last ? error->number : errno;
    return -1;
}

char *sc_from_wide(sc_arena *arena, const wchar_t *wide)
{
    size_t size = 3 * wcslen(wide) + 1;
    char *text = sc_alloc(arena, size, 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)size, NULL, NULL);
    return text;
}

bool sc_wide_path(const char *path, wchar_t *wide)
{
    enum { PREFIX = 8 };
    bool is_share = sc_starts(path, "/UNC/"),
         has_drive = *path == '/' && isalpha((unsigned char)path[1]) && path[2] == ':';
    wchar_t typed[PATH_MAX] = L"/";
    errno = ENOENT;
    /* Nothing else lies below the root: /etc is not that of the current drive. */
    if ((*path == '/' && path[1] != '/' && !is_share && !has_drive) || !*path ||
        !MultiByteToWideChar(CP_UTF8, 0, path + (is_share ? strlen("/UNC") : has_drive), -1, typed + is_share,
                             PATH_MAX - 2))
        return false;
    /* C: alone would be that drive's current folder. */
    if (has_drive && !path[3])
        typed[2] = L'/';
    DWORD size = GetFullPathNameW(typed, PATH_MAX - PREFIX, wide + PREFIX, NULL);
    if (!size || size >= PATH_MAX - PREFIX)
        return false;
    const wchar_t *full = wide + PREFIX;
    const wchar_t *prefix = *full != L'\\'                       ? L"\\\\?\\"
                            : full[2] == L'?' || full[2] == L'.' ? L"\\"
                                                                 : L"\\\\?\\UNC";
    full += *full == L'\\';
    wmemmove(wide + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(wide, prefix, wcslen(prefix));
    return true;
}

bool sc_narrow_path(const wchar_t *wide, char *path, size_t size)
{
    bool is_long = wcsncmp(wide, L"\\\\?\\", 4) == 0, is_share = !is_long && *wide == L'\\';
    char *rest = path + sprintf(path, is_share ? "/UNC" : "/");
    wide += is_long ? 4 : is_share;
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, rest, (int)(path + size - rest), NULL, NULL))
        return false;
    for (; *rest; rest++)
        *rest = (char)(*rest == '\\' ? '/' : *rest);
    if (rest[-1] == '/' && rest > path + 1)
        rest[-1] = '\0';
    return true;
}

size_t iconv(iconv_t converter, char **in, size_t *size, char **out, size_t *room)
{
    (void)converter;
    size_t count = *size / sizeof(wchar_t);
    wchar_t *wide = malloc(*size);
    if (!wide)
        return (size_t)-1;
    memcpy(wide, *in, *size);
    for (size_t i = 0; **in == '\xfe' && i < count; i++)
        wide[i] = __builtin_bswap16(wide[i]);
    *out += WideCharToMultiByte(CP_UTF8, 0, wide + 1, (int)count - 1, *out, (int)*room, NULL, NULL);
    free(wide);
    return 0;
}
