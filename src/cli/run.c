/* Turns the guards on for a job and its workers, through a sitecustomize module on PYTHONPATH, and the
 * listener through the driver. Both write to a journal, which explains the job's end. */
#include "api/job.h"
#include "cli/arguments.h"
#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <getopt.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell has them. */
enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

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

/* A file in memory, by a path that the job's processes can open for as long as this one lives. -1 if there is
 * none. */
static int shared_file(char *path)
{
    int descriptor = memfd_create("symcheck", MFD_CLOEXEC);
    char own[PATH_MAX];
    /* In a PID namespace without a /proc of its own, our id there is another than getpid's. */
    if (descriptor < 0 || !realpath("/proc/self", own) ||
        snprintf(path, PATH_MAX, "%s/fd/%d", own, descriptor) >= PATH_MAX)
        return -1;
    return descriptor;
}

/* A pipe can be read only once, and each Python of the job needs the policy. */
static bool copy_pipe(const char *pipe, char *copy)
{
    char chunk[4096];
    int from = open(pipe, O_RDONLY | O_CLOEXEC), to = shared_file(copy);
    ssize_t got = -1;
    while (from >= 0 && to >= 0 && (got = read(from, chunk, sizeof chunk)) > 0 &&
           write(to, chunk, (size_t)got) == got)
        continue;
    if (from >= 0)
        close(from);
    return got == 0;
}

/* The guards of every Python in the job read it from the environment. A value is tried here first, so that a
 * slip ends the job before it starts. */
static bool pass_on(symcheck_target *target, symcheck_setting setting, const char *variable,
                    const char *value)
{
    char path[PATH_MAX], *joined = NULL;
    struct stat status;
    /* The job may change its directory. */
    if (setting == SYMCHECK_ACCEPT && stat(value, &status) == 0 &&
        (S_ISFIFO(status.st_mode) ? copy_pipe(value, path) : realpath(value, path) != NULL))
        value = path;
    const char *problem = symcheck_target_add(target, setting, value);
    bool is_valid = !problem || usage_error(problem, NULL);
    const char *earlier = setting == SYMCHECK_DRIVER ? NULL : getenv(variable);
    is_valid = is_valid &&
               asprintf(&joined, "%s%s%s", earlier ? earlier : "", earlier ? "\n" : "", value) >= 0 &&
               setenv(variable, joined, 1) == 0;
    free(joined);
    return is_valid;
}

/* A slip must show before the job, and not after it. */
static bool can_write(const char *path)
{
    char directory[PATH_MAX];
    struct stat status;
    const char *name = strrchr(path, '/');
    (void)snprintf(directory, sizeof directory, "%.*s.", name ? (int)(name + 1 - path) : 0, path);
    if (!*path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return usage_error("--record takes the name of a file, not", path);
    return access(directory, W_OK) == 0 || usage_error(strerror(errno), path);
}

/* Returns the command, or NULL after printing what is wrong. */
static char **read_options(symcheck_target *target, int count, char **words, const char **record)
{
    static const struct option options[] = {{"arch", true, NULL, 0},
                                            {"driver", true, NULL, 0},
                                            {"accept", true, NULL, 0},
                                            {"record", true, NULL, 'r'},
                                            {0}};
    static const symcheck_setting settings[] = {SYMCHECK_ARCH, SYMCHECK_DRIVER, SYMCHECK_ACCEPT};
    static const char *const variables[] = {"SYMCHECK_ARCH", "SYMCHECK_DRIVER", "SYMCHECK_ACCEPT"};
    bool is_given[sizeof settings / sizeof *settings] = {0};
    for (int found, index = 0; (found = getopt_long(count, words, "+:", options, &index)) != -1;) {
        if (found == 'r') {
            *record = optarg;
            if (!can_write(optarg))
                return NULL;
            continue;
        }
        if (found) {
            usage_error(found == ':' ? "this option needs a value"
                                     : "run takes --arch, --driver, --accept and --record, not",
                        words[optind - 1]);
            return NULL;
        }
        if (!is_given[index])
            unsetenv(variables[index]);
        is_given[index] = true;
        if (!pass_on(target, settings[index], variables[index], optarg))
            return NULL;
    }
    if (optind == count)
        usage_error("run takes a command, as in: symcheck run -- python train.py", NULL);
    return optind < count ? words + optind : NULL;
}

static int refuse(const char *program)
{
    int error = errno;
    bool lacks_interpreter = error == ENOENT && strchr(program, '/') && access(program, F_OK) == 0;
    usage_error(lacks_interpreter ? "its interpreter was not found; a script's first line may end in CRLF"
                                  : strerror(error),
                program);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

static void prepend(const char *variable, const char *entry)
{
    const char *earlier = getenv(variable);
    char *joined;
    if (asprintf(&joined, "%s%s%s", entry, earlier && *earlier ? ":" : "", earlier ? earlier : "") < 0)
        return;
    (void)setenv(variable, joined, true);
    free(joined);
}

static void add_listener(const char *boot, bool records)
{
    char listener[PATH_MAX + 64];
    (void)snprintf(listener, sizeof listener, "%.*s/libsymcheck-listener.so",
                   (int)(strrchr(boot, '/') - boot), boot);
    /* Nsight uses that variable too, and comes first. */
    if (access(listener, R_OK) == 0)
        (void)setenv("CUDA_INJECTION64_PATH", listener, false);
    if (!records)
        return;
    prepend("LD_AUDIT", listener);
    /* With an auditor, glibc sets the static TLS aside before it has seen jemalloc's need of it. */
    prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
}

/* Whether the word, a file that it names, or a script that this file names in turn speaks of PYTHONPATH. */
static bool reads_python_path(const char *word, int depth)
{
    enum { LONGEST_SCRIPT = 1 << 16, DEEPEST = 3 };
    struct stat status;
    FILE *file = stat(word, &status) == 0 && S_ISREG(status.st_mode) ? fopen(word, "re") : NULL;
    char text[LONGEST_SCRIPT], *rest, beside[2 * PATH_MAX];
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        (void)fclose(file);
    else
        (void)snprintf(text, sizeof text, "%s", word);
    bool reads = strstr(text, "PYTHONPATH");
    const char *name = strrchr(word, '/'), *between = " \t\n;&|()\"'";
    for (char *each = strtok_r(text, between, &rest); each && !reads && depth < DEEPEST;
         each = strtok_r(NULL, between, &rest)) {
        (void)snprintf(beside, sizeof beside, "%.*s%s", file && name ? (int)(name + 1 - word) : 0, word,
                       basename(each));
        if (fnmatch("*.sh", each, 0) == 0)
            reads = reads_python_path(access(each, R_OK) == 0 ? each : beside, depth + 1);
    }
    return reads;
}

/* A script may give PYTHONPATH a default, as with ${PYTHONPATH:-src}. That counts for more than the guards.
 */
static void add_guards(const char *boot, char **words)
{
    const char *earlier = getenv("PYTHONPATH");
    bool is_set = earlier && *earlier;
    for (char **word = words; *word && !is_set; word++)
        if (reads_python_path(*word, 0))
            return;
    prepend("PYTHONPATH", boot);
}

static bool is_same_file(int one, int other)
{
    struct stat first, second;
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* A job that has failed may not have come to all that it uses. A server ends when it is asked to. */
static void save_record(symcheck_target *target, sc_job_request *job)
{
    int number = WIFSIGNALED(job->status) ? WTERMSIG(job->status) : WEXITSTATUS(job->status) - EXIT_BY_SIGNAL;
    unsetenv("LD_AUDIT");
    if (job->status && number != SIGTERM && number != SIGINT) {
        (void)fprintf(stderr, "symcheck: %s was not written, since the job has failed\n", job->record);
    } else if (!sc_record_job(target, job)) {
        (void)fprintf(stderr, "symcheck: %s could not be written\n", job->record);
        job->status = job->status ? job->status : W_EXITCODE(EXIT_USAGE, 0);
    }
}

/* Returns only if no child can be made. */
static void run_and_explain(symcheck_target *target, const char *journal, char **words, const char *record)
{
    /* One pipe for both keeps their order. */
    bool is_one = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    relay errors = start_relay(STDERR_FILENO), output = start_relay(is_one ? -1 : STDOUT_FILENO);
    sc_job_request job = {
        journal, (const char *const *)words,
        supervise(words, (int[]){is_one ? errors.input : output.input, errors.input}, refuse)};
    job.record = record;
    if (job.status < 0)
        return;
    /* Nothing may keep the job's status from its caller. */
    (void)signal(SIGPIPE, SIG_IGN);
    char *heard = NULL;
    FILE *all = open_memstream(&heard, &job.output_size);
    if (!all)
        end_like(job.status);
    finish_relay(&output, all);
    job.is_heard = finish_relay(&errors, all);
    job.output = fclose(all) == 0 ? heard : NULL;
    if (record)
        save_record(target, &job);
    symcheck_target_set_flags(target,
                              SYMCHECK_FOR_COMMAND | (getenv("SYMCHECK_DRIVER") ? 0 : SYMCHECK_PROBE));
    const char *text = job.output ? sc_explain_job(target, &job) : NULL;
    if (text)
        (void)fputs(text, stderr);
    end_like(job.status);
}

int run_guarded(int count, char **words)
{
    char boot[PATH_MAX], journal[PATH_MAX];
    symcheck_target *target = symcheck_target_new();
    const char *record = NULL;
    words = read_options(target, count, words, &record);
    if (!words || !find_boot_directory(boot)) {
        if (words)
            usage_error("symcheck's Python package is not installed beside this program", NULL);
        symcheck_target_free(target);
        return EXIT_USAGE;
    }
    add_guards(boot, words);
    if (shared_file(journal) >= 0 && setenv("SYMCHECK_JOURNAL", journal, true) == 0) {
        add_listener(boot, record);
        run_and_explain(target, journal, words, record);
    }
    /* The guards work without us. */
    unsetenv("SYMCHECK_JOURNAL");
    symcheck_target_free(target);
    execvp(*words, words);
    return refuse(*words);
}
