/* opener DLL [FOLDER]: loads the DLL as Python would after os.add_dll_directory(FOLDER), and prints each
 * function of d1.dll to d4.dll with the file that it lies in. */
#include <stdio.h>
#include <windows.h>

int wmain(int count, wchar_t **words);

int wmain(int count, wchar_t **words)
{
    if (count > 2)
        AddDllDirectory(words[2]);
    if (!LoadLibraryExW(words[1], NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR))
        return 1;
    for (int number = '1'; number <= '4'; number++) {
        const char function[] = {'f', (char)number, 0};
        HMODULE named = GetModuleHandleA((const char[]){'d', (char)number, 0}), holder;
        FARPROC address = named ? GetProcAddress(named, function) : NULL;
        char path[MAX_PATH];
        if (address &&
            GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const char *)address, &holder) &&
            GetModuleFileNameA(holder, path, sizeof path))
            printf("%s %s\n", function, path);
    }
    return 0;
}
