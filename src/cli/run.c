/* Turns the guard on for a job and its workers, through a sitecustomize module on PYTHONPATH. */
#include "cli/arguments.h"

#include <errno.h>
#include <getopt.h>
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

/* The guards of every Python in the job read it from the environment. A value is tried here first, so that a
 * slip ends the job before it starts. */
static bool pass_on(symcheck_setting setting, const char *variable, const char *value)
{
    symcheck_target *target = symcheck_target_new();
    const char *problem = symcheck_target_add(target, setting, value);
    bool is_valid = !problem || usage_error(problem, NULL);
    symcheck_target_free(target);
    char path[PATH_MAX], *joined = NULL;
    /* The job may change its directory. */
    if (setting == SYMCHECK_ACCEPT && realpath(value, path))
        value = path;
    const char *earlier = setting == SYMCHECK_DRIVER ? NULL : getenv(variable);
    is_valid = is_valid &&
               asprintf(&joined, "%s%s%s", earlier ? earlier : "", earlier ? "\n" : "", value) >= 0 &&
               setenv(variable, joined, 1) == 0;
    free(joined);
    return is_valid;
}

/* Returns the command, or NULL after printing what is wrong. */
static char **read_options(int count, char **words)
{
    static const struct option options[] = {
        {"arch", true, NULL, 0}, {"driver", true, NULL, 0}, {"accept", true, NULL, 0}, {0}};
    static const symcheck_setting settings[] = {SYMCHECK_ARCH, SYMCHECK_DRIVER, SYMCHECK_ACCEPT};
    static const char *const variables[] = {"SYMCHECK_ARCH", "SYMCHECK_DRIVER", "SYMCHECK_ACCEPT"};
    bool is_given[sizeof settings / sizeof *settings] = {0};
    for (int found, index = 0; (found = getopt_long(count, words, "+:", options, &index)) != -1;) {
        if (found) {
            usage_error(found == ':' ? "this option needs a value"
                                     : "run takes --arch, --driver and --accept, not",
                        words[optind - 1]);
            return NULL;
        }
        if (!is_given[index])
            unsetenv(variables[index]);
        is_given[index] = true;
        if (!pass_on(settings[index], variables[index], optarg))
            return NULL;
    }
    if (optind == count)
        usage_error("run takes a command, as in: symcheck run -- python train.py", NULL);
    return optind < count ? words + optind : NULL;
}

int run_guarded(int count, char **words)
{
    char boot[PATH_MAX], *path;
    words = read_options(count, words);
    if (!words)
        return EXIT_USAGE;
    const char *earlier = getenv("PYTHONPATH");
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
