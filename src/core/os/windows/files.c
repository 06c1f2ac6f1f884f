/* The files of posix.h, and the listing of a directory. */
#include "core/os/file.h"
#include "core/os/windows/wide.h"

static HANDLE handle_of(int descriptor)
{
    return (HANDLE)_get_osfhandle(descriptor);
}

/* Others may go on to change, rename or remove it, as on Linux. */
static HANDLE open_path(const char *path, DWORD rights, DWORD creation, DWORD flags)
{
    wchar_t wide[PATH_MAX];
    if (!sc_wide_path(path, wide))
        return NULL;
    HANDLE file = CreateFileW(wide, rights, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              creation, FILE_FLAG_BACKUP_SEMANTICS | flags, NULL);
    if (file != INVALID_HANDLE_VALUE)
        return file;
    sc_windows_failure();
    return NULL;
}

static int status_of(HANDLE file, struct stat *status)
{
    enum { TICKS_IN_SECOND = 10000000, NS_IN_TICK = 100 };
    BY_HANDLE_FILE_INFORMATION facts;
    *status = (struct stat){.st_mode = S_IFCHR};
    if (GetFileType(file) != FILE_TYPE_DISK)
        return 0;
    if (!GetFileInformationByHandle(file, &facts))
        return sc_windows_failure();
    uint64_t ticks =
        (uint64_t)facts.ftLastWriteTime.dwHighDateTime << 32 | facts.ftLastWriteTime.dwLowDateTime;
    struct timespec written = {(time_t)(ticks / TICKS_IN_SECOND),
                               (long)(ticks % TICKS_IN_SECOND * NS_IN_TICK)};
    *status = (struct stat){facts.dwVolumeSerialNumber,
                            (uint64_t)facts.nFileIndexHigh << 32 | facts.nFileIndexLow,
                            (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? S_IFDIR : S_IFREG) | 0755,
                            facts.nNumberOfLinks,
                            (off_t)((uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow),
                            written,
                            written};
    return 0;
}

/* The root, /UNC and a server are no folders to Windows. */
static bool is_above_all_files(const char *path)
{
    const char *server = sc_after(path, "/UNC/");
    return sc_equal(path, "/") || sc_equal(path, "/UNC") || (server && !strchr(server, '/'));
}

int stat(const char *path, struct stat *status)
{
    *status = (struct stat){.st_mode = S_IFDIR};
    if (is_above_all_files(path))
        return 0;
    HANDLE file = open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    int result = file ? status_of(file, status) : -1;
    if (file)
        CloseHandle(file);
    return result;
}

int fstat(int descriptor, struct stat *status)
{
    return status_of(handle_of(descriptor), status);
}

int open(const char *path, int flags, ...)
{
    DWORD rights = (flags & O_WRONLY ? 0 : GENERIC_READ) | (flags & (O_WRONLY | O_RDWR) ? GENERIC_WRITE : 0);
    DWORD creation = flags & O_CREAT ? OPEN_ALWAYS : OPEN_EXISTING;
    HANDLE file = open_path(path, rights, flags & O_EXCL ? CREATE_NEW : creation, 0);
    int descriptor = file ? _open_osfhandle((intptr_t)file, O_BINARY) : -1;
    if (file && descriptor < 0)
        CloseHandle(file);
    return descriptor;
}

int access(const char *path, int rights)
{
    wchar_t wide[PATH_MAX];
    return sc_wide_path(path, wide) ? _waccess(wide, rights & ~X_OK) : -1;
}

int rename(const char *from, const char *to)
{
    wchar_t old_name[PATH_MAX], new_name[PATH_MAX];
    if (!sc_wide_path(from, old_name) || !sc_wide_path(to, new_name))
        return -1;
    return MoveFileExW(old_name, new_name, MOVEFILE_REPLACE_EXISTING) ? 0 : sc_windows_failure();
}

/* A file that is open goes when it is closed. */
int unlink(const char *path)
{
    HANDLE file = open_path(path, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
    return file && CloseHandle(file) ? 0 : -1;
}

char *getcwd(char *path, size_t size)
{
    wchar_t wide[PATH_MAX];
    return GetCurrentDirectoryW(PATH_MAX, wide) && sc_narrow_path(wide, path, size) ? path : NULL;
}

char *realpath(const char *path, char *real)
{
    wchar_t wide[PATH_MAX];
    HANDLE file = open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    DWORD size = file ? GetFinalPathNameByHandleW(file, wide, PATH_MAX, 0) : 0;
    if (file)
        CloseHandle(file);
    return size && size < PATH_MAX && sc_narrow_path(wide, real, PATH_MAX) ? real : NULL;
}

/* For a link or a junction. Other reparse points, such as OneDrive's, lead to themselves. */
ssize_t readlink(const char *path, char *target, size_t size)
{
    wchar_t wide[PATH_MAX];
    if (!is_above_all_files(path) && !sc_wide_path(path, wide))
        return -1;
    DWORD attributes = is_above_all_files(path) ? 0 : GetFileAttributesW(wide);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return sc_windows_failure();
    if (attributes & FILE_ATTRIBUTE_REPARSE_POINT && size >= PATH_MAX && realpath(path, target) &&
        strcasecmp(path, target) != 0)
        return (ssize_t)strlen(target);
    errno = EINVAL;
    return -1;
}

static void end_search(void *search)
{
    FindClose(search);
}

int sc_directory_read(sc_arena *arena, const char *path, sc_directory *entries)
{
    wchar_t wide[PATH_MAX + 2];
    WIN32_FIND_DATAW found;
    if (!sc_wide_path(path, wide))
        return errno;
    HANDLE search = FindFirstFileW(wcscat(wide, wide[wcslen(wide) - 1] == L'\\' ? L"*" : L"\\*"), &found);
    if (search == INVALID_HANDLE_VALUE) {
        sc_windows_failure();
        sc_fail_if_exhausted(arena, errno);
        return errno;
    }
    sc_arena *scratch = sc_scratch(arena);
    sc_defer(scratch, end_search, search);
    do {
        DWORD attributes = found.dwFileAttributes;
        bool is_link =
            attributes & FILE_ATTRIBUTE_REPARSE_POINT && IsReparseTagNameSurrogate(found.dwReserved0);
        unsigned char type = attributes & FILE_ATTRIBUTE_DIRECTORY ? DT_DIR : DT_REG;
        if (wcscmp(found.cFileName, L".") != 0 && wcscmp(found.cFileName, L"..") != 0)
            SC_PUSH(arena, *entries, {sc_from_wide(arena, found.cFileName), is_link ? DT_LNK : type});
    } while (FindNextFileW(search, &found));
    sc_arena_release(scratch);
    return 0;
}

int mkostemp(char *name, int flags)
{
    enum { LETTERS = 6, ATTEMPTS = 100 };
    int descriptor = -1;
    errno = EEXIST;
    for (int attempt = 0; descriptor < 0 && errno == EEXIST && attempt < ATTEMPTS; attempt++) {
        LARGE_INTEGER now;
        QueryPerformanceCounter(&now);
        (void)snprintf(name + strlen(name) - LETTERS, LETTERS + 1, "%06lx",
                       (now.LowPart ^ GetCurrentThreadId() << 8) & 0xffffff);
        descriptor = open(name, flags | O_RDWR | O_CREAT | O_EXCL);
    }
    return descriptor;
}

int posix_fallocate(int descriptor, off_t offset, off_t size)
{
    return _filelengthi64(descriptor) < offset + size && ftruncate(descriptor, offset + size) != 0 ? errno
                                                                                                   : 0;
}

ssize_t pread(int descriptor, void *data, size_t size, off_t offset)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD done = 0;
    bool is_read = ReadFile(handle_of(descriptor), data, (DWORD)min(size, INT_MAX), &done, &place);
    return is_read || GetLastError() == ERROR_HANDLE_EOF ? (ssize_t)done : sc_windows_failure();
}

ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD done = 0;
    bool is_written = WriteFile(handle_of(descriptor), data, (DWORD)min(size, INT_MAX), &done, &place);
    return is_written ? (ssize_t)done : sc_windows_failure();
}

void *mmap(void *wanted, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    (void)wanted, (void)protection;
    if (flags & MAP_ANONYMOUS)
        return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS) ?: MAP_FAILED;
    HANDLE section = CreateFileMappingW(handle_of(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    void *data =
        section ? MapViewOfFile(section, FILE_MAP_READ, (DWORD)(offset >> 32), (DWORD)offset, size) : NULL;
    if (!data)
        sc_windows_failure();
    if (section)
        CloseHandle(section);
    return data ? data : MAP_FAILED;
}

int munmap(void *data, size_t size)
{
    (void)size;
    return UnmapViewOfFile(data) || VirtualFree(data, 0, MEM_RELEASE) ? 0 : -1;
}
