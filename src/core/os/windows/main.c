/* Gives the command its words in UTF-8, and a console that shows them. */
#include "cli/arguments.h"
#include "core/os/helper_protocol.h"
#include "core/os/windows/wide.h"

/* cli/main.c's, under another name. */
int main(int count, char **words);
int wmain(int count, wchar_t **wide);

int run_guarded(int count, char **words)
{
    (void)count, (void)words;
    usage_error("run needs Linux; on Windows, save the job's output, and give it to `symcheck explain`",
                NULL);
    return EXIT_USAGE;
}

static _Noreturn void serve_probe(void)
{
    /* A driver's crash must not wait for a click. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    if (dup2(STDIN_FILENO, SC_HELPER_INPUT) >= 0 && dup2(STDOUT_FILENO, SC_HELPER_OUTPUT) >= 0)
        probe_driver();
    /* A driver's exit handlers may hang. */
    TerminateProcess(GetCurrentProcess(), 0);
    _exit(0);
}

int wmain(int count, wchar_t **wide)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        setmode(stream, O_BINARY);
    if (count == 2 && wcscmp(wide[1], L"--private-probe") == 0)
        serve_probe();
    DWORD mode;
    HANDLE console = GetStdHandle(STD_OUTPUT_HANDLE);
    if (GetConsoleMode(console, &mode)) {
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        SetConsoleOutputCP(CP_UTF8);
    }
    /* Each word takes the place of its wide form's pointer, and lives as long as the process. */
    for (int i = 0; i < count; i++) {
        size_t size = 3 * wcslen(wide[i]) + 1;
        char *word = malloc(size);
        if (!word)
            return EXIT_USAGE;
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, word, (int)size, NULL, NULL);
        wide[i] = (wchar_t *)word;
    }
    return main(count, (char **)wide);
}
