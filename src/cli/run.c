/* Turns the guard on for a job and its workers, through a sitecustomize module on PYTHONPATH. */
#include "cli/arguments.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_NOT_STARTED = 127 };

/* As a wheel, `meson install` and the build directory lay it out. */
static bool find_boot_directory(char *found)
{
    static const char *const patterns[] = {"../lib*/python3*/*-packages/symcheck", "../symcheck",
                                           SC_PYTHON_FROM_BIN, "src/python/symcheck"};
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        return false;
    *strrchr(own, '/') = '\0';
    bool present = false;
    for (size_t i = 0; !present && i < sizeof patterns / sizeof *patterns; i++) {
        char pattern[2 * PATH_MAX + 128], *end = pattern;
        for (const char *at = own; *at; *end++ = *at++)
            if (strchr("*?[\\", *at))
                *end++ = '\\';
        (void)snprintf(end, 128, "/%s/_boot", patterns[i]);
        glob_t matches;
        present = glob(pattern, 0, NULL, &matches) == 0 && realpath(matches.gl_pathv[0], found);
        globfree(&matches);
    }
    return present;
}

int run_guarded(char **words)
{
    words += *words && strcmp(*words, "--") == 0;
    char boot[PATH_MAX], *path;
    const char *earlier = getenv("PYTHONPATH");
    if (!*words || **words == '-') {
        usage_error("run takes a command and no options, as in: symcheck run -- python train.py", NULL);
        return EXIT_USAGE;
    }
    if (!find_boot_directory(boot) ||
        asprintf(&path, "%s%s%s", boot, earlier && *earlier ? ":" : "", earlier ? earlier : "") < 0) {
        usage_error("symcheck's Python package is not installed beside this program", NULL);
        return EXIT_USAGE;
    }
    if (setenv("PYTHONPATH", path, 1) == 0)
        execvp(*words, words);
    usage_error(strerror(errno), *words);
    free(path);
    return EXIT_NOT_STARTED;
}
