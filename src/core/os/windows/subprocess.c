/* The helper is symcheck.exe itself, which a DLL finds beside it. It reads and writes files, so that nothing
 * can block. */
#include "core/os/subprocess.h"

#include "core/os/file.h"
#include "core/os/helper_protocol.h"
#include "core/os/windows/wide.h"

#include <wchar.h>

enum { INPUT_FILE, OUTPUT_FILE, FILES };
enum { POLL_MS = 50 };

typedef struct helper {
    int files[FILES];
    PROCESS_INFORMATION started;
} helper;

static void finish(void *resource)
{
    const helper *self = resource;
    if (self->started.hProcess) {
        TerminateProcess(self->started.hProcess, 1);
        CloseHandle(self->started.hProcess);
        CloseHandle(self->started.hThread);
    }
    for (int i = 0; i < FILES; i++)
        if (self->files[i] >= 0)
            close(self->files[i]);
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

static bool start(sc_arena *arena, helper *self, const char *const *environment, sc_bytes request)
{
    wchar_t program[PATH_MAX], words[] = L"symcheck --private-probe";
    STARTUPINFOW settings = {.cb = sizeof settings, .dwFlags = STARTF_USESTDHANDLES};
    HANDLE *const handles[FILES] = {&settings.hStdInput, &settings.hStdOutput};
    for (int i = 0; i < FILES; i++) {
        if ((self->files[i] = sc_temporary_file(arena)) < 0)
            return false;
        *handles[i] = (HANDLE)_get_osfhandle(self->files[i]);
        SetHandleInformation(*handles[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    return sc_write_all(self->files[INPUT_FILE], request.data, request.size) == 0 && find_program(program) &&
           CreateProcessW(program, words, NULL, NULL, TRUE, CREATE_UNICODE_ENVIRONMENT | DETACHED_PROCESS,
                          block_of(arena, environment), NULL, &settings, &self->started);
}

/* Without LLVM, the probe is all that a helper is asked for. */
sc_subprocess_result sc_subprocess_helper(sc_arena *arena, const char *const *arguments,
                                          const char *const *environment, sc_bytes request, unsigned seconds)
{
    (void)arguments;
    helper *self = sc_copy(arena, &(helper){{-1, -1}}, sizeof *self);
    sc_defer(arena, finish, self);
    sc_subprocess_result result = {.output = {(const uint8_t *)"", 0},
                                   .failure = "symcheck.exe cannot be started"};
    if (!(result.started = start(arena, self, environment, request)))
        return result;
    DWORD status = STILL_ACTIVE;
    for (unsigned waited = 0;
         waited < seconds * 1000 && WaitForSingleObject(self->started.hProcess, POLL_MS) == WAIT_TIMEOUT;
         waited += POLL_MS)
        sc_fail_if_interrupted(arena);
    GetExitCodeProcess(self->started.hProcess, &status);
    (void)sc_file_read_part(arena, self->files[OUTPUT_FILE], 0,
                            (size_t)_filelengthi64(self->files[OUTPUT_FILE]), SC_COPY_FILE, &result.output);
    if (sc_ends((const char *)result.output.data, SC_HELPER_DONE))
        result.failure = NULL;
    else
        result.failure = status == STILL_ACTIVE
                             ? sc_format(arena, "gave no answer in %s", sc_counted(arena, seconds, "second"))
                             : sc_format(arena, "ended with status 0x%lx", status);
    return result;
}
