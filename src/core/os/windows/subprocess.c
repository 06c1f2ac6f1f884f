/* The helper is symcheck.exe itself, which a DLL finds beside it. It reads and writes files, so that nothing
 * can block. */
#include "core/os/subprocess.h"

#include "core/os/file.h"
#include "core/os/helper_protocol.h"
#include "core/os/windows/wide.h"

enum { POLL_MS = 50 };

static void finish(void *process)
{
    TerminateProcess(process, 1);
    CloseHandle(process);
}

static bool find_program(wchar_t *path)
{
    static const wchar_t name[] = L"symcheck.exe";
    HMODULE own;
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            name, &own) ||
        !GetModuleFileNameW(own, path, PATH_MAX - SC_COUNT(name)))
        return false;
    if (own != GetModuleHandleW(NULL))
        wmemcpy(wcsrchr(path, L'\\') + 1, name, SC_COUNT(name));
    return true;
}

static wchar_t *block_of(sc_arena *arena, const char *const *environment)
{
    sc_buffer all = {.arena = arena};
    for (; *environment; environment++)
        sc_append(&all, *environment, strlen(*environment) + 1);
    wchar_t *block = sc_alloc(arena, all.size + 2, sizeof *block);
    MultiByteToWideChar(CP_UTF8, 0, sc_buffer_text(&all), (int)all.size, block, (int)all.size);
    return block;
}

/* NULL if it cannot be started. */
static HANDLE start(sc_arena *arena, const char *const *environment, int input, int output)
{
    wchar_t program[PATH_MAX], words[] = L"symcheck --private-probe";
    STARTUPINFOW settings = {.cb = sizeof settings, .dwFlags = STARTF_USESTDHANDLES};
    SetHandleInformation(settings.hStdInput = (HANDLE)_get_osfhandle(input), HANDLE_FLAG_INHERIT, TRUE);
    SetHandleInformation(settings.hStdOutput = (HANDLE)_get_osfhandle(output), HANDLE_FLAG_INHERIT, TRUE);
    PROCESS_INFORMATION started;
    if (!find_program(program) ||
        !CreateProcessW(program, words, NULL, NULL, TRUE, CREATE_UNICODE_ENVIRONMENT | DETACHED_PROCESS,
                        block_of(arena, environment), NULL, &settings, &started))
        return NULL;
    CloseHandle(started.hThread);
    sc_defer(arena, finish, started.hProcess);
    return started.hProcess;
}

/* Without LLVM, the probe is all that a helper is asked for. */
sc_subprocess_result sc_subprocess_helper(sc_arena *arena, const char *const *arguments,
                                          const char *const *environment, sc_bytes request, unsigned seconds)
{
    (void)arguments;
    int input = sc_defer_close(arena, sc_temporary_file(arena));
    int output = sc_defer_close(arena, sc_temporary_file(arena));
    bool has_files = input >= 0 && output >= 0 && sc_write_all(input, request.data, request.size) == 0;
    HANDLE helper = has_files ? start(arena, environment, input, output) : NULL;
    if (!helper)
        return (sc_subprocess_result){.failure = "symcheck.exe cannot be started"};
    DWORD status = STILL_ACTIVE;
    for (unsigned polls = seconds * 1000 / POLL_MS; polls && WaitForSingleObject(helper, POLL_MS); polls--)
        sc_fail_if_interrupted(arena);
    GetExitCodeProcess(helper, &status);
    sc_subprocess_result result = {.started = true};
    (void)sc_file_read_part(arena, output, 0, (size_t)_filelengthi64(output), SC_COPY_FILE, &result.output);
    if (!sc_ends((const char *)result.output.data, SC_HELPER_DONE))
        result.failure = status == STILL_ACTIVE
                             ? sc_format(arena, "gave no answer in %s", sc_counted(arena, seconds, "second"))
                             : sc_format(arena, "ended with status 0x%lx", status);
    return result;
}
