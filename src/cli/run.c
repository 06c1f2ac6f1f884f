/* Turns the guards on for a job and its workers, through a sitecustomize module on PYTHONPATH, and the
 * listener through the driver. Both write to a journal, which explains the job's end. */
#include "api/job.h"
#include "cli/arguments.h"
#include "cli/relay.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* As a shell has them. */
enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

typedef struct launch {
    sc_arena arena;
    sc_tree *disk;
    int count;
    char **words; /* the options and the command; then the command alone, or NULL if it cannot be run */
    symcheck_target *target;
    const char *record, *journal; /* each may be NULL */
} launch;

/* symcheck's Python package, as a wheel, `meson install` and the build directory lay it out; or NULL. */
static const char *find_package(launch *job)
{
    sc_arena *arena = &job->arena;
    const char *own = sc_dirname(arena, sc_real_path(arena, job->disk, "/proc/self/exe"));
    SC_EACH (pattern, SC_STRINGS("../lib*/python3*/*-packages/symcheck", "../symcheck", SC_PYTHON_FROM_BIN,
                                 "src/python/symcheck"))
        SC_EACH (path, sc_expand(arena, job->disk, own, *pattern))
            if (sc_exists(arena, job->disk, sc_path(arena, *path, "_boot")))
                return sc_real_path(arena, job->disk, *path);
    return NULL;
}

/* A file in memory, by a path that the job's processes can open for as long as this one lives; or NULL. */
static const char *shared_file(sc_arena *arena, sc_bytes contents)
{
    int descriptor = memfd_create("symcheck", MFD_CLOEXEC);
    /* In a PID namespace without a /proc of its own, our id there is another than getpid's. */
    const char *id = sc_link_target(arena, "/proc/self");
    bool is_made = descriptor >= 0 && id && !sc_write_all(descriptor, contents.data, contents.size);
    return is_made ? sc_format(arena, "/proc/%s/fd/%d", id, descriptor) : NULL;
}

/* The job may change its directory. A pipe can be read only once, and each Python of the job needs the
 * policy. */
static const char *lasting_path(launch *job, const char *path)
{
    struct stat status;
    sc_bytes policy;
    if (stat(path, &status) != 0)
        return path;
    if (!S_ISFIFO(status.st_mode))
        return sc_real_path(&job->arena, job->disk, sc_absolute(&job->arena, path));
    const char *copy = sc_settings_read(&job->arena, path, &policy) ? NULL : shared_file(&job->arena, policy);
    return copy ? copy : path;
}

/* A slip must show before the job, and not after it. */
static bool can_write(sc_arena *arena, const char *path)
{
    if (!*path || sc_is_local_directory(path))
        return usage_error("--record takes the name of a file, not", path);
    return access(sc_dirname(arena, sc_absolute(arena, path)), W_OK) == 0 ||
           usage_error(strerror(errno), path);
}

/* The guards of every Python in the job read the options from the environment. Each value is tried here
 * first, so that a slip ends the job before it starts. Returns false after printing what is wrong. */
static bool read_options(launch *job)
{
    static const struct option options[] = {{"arch", true, NULL, 0},
                                            {"driver", true, NULL, 0},
                                            {"accept", true, NULL, 0},
                                            {"record", true, NULL, 'r'},
                                            {0}};
    static const symcheck_setting settings[] = {SYMCHECK_ARCH, SYMCHECK_DRIVER, SYMCHECK_ACCEPT};
    static const char *const variables[] = {"SYMCHECK_ARCH", "SYMCHECK_DRIVER", "SYMCHECK_ACCEPT"};
    sc_strings values[SC_COUNT(settings)] = {0};
    for (int found, index = 0; (found = getopt_long(job->count, job->words, "+:", options, &index)) != -1;) {
        if (found == 'r') {
            job->record = optarg;
            continue;
        }
        if (found)
            return usage_error(found == ':' ? "this option needs a value"
                                            : "run takes --arch, --driver, --accept and --record, not",
                               job->words[optind - 1]);
        const char *value = settings[index] == SYMCHECK_ACCEPT ? lasting_path(job, optarg) : optarg,
                   *problem = symcheck_target_add(job->target, settings[index], value);
        if (problem)
            return usage_error(problem, NULL);
        SC_PUSH(&job->arena, values[index], value);
        value = settings[index] == SYMCHECK_DRIVER ? value : sc_join(&job->arena, values[index], "\n");
        (void)setenv(variables[index], value, true);
    }
    if (optind == job->count)
        return usage_error("run takes a command, as in: symcheck run -- python train.py", NULL);
    return !job->record || can_write(&job->arena, job->record);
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

static void prepend(sc_arena *arena, const char *variable, const char *entry)
{
    const char *earlier = getenv(variable);
    (void)setenv(variable, earlier && *earlier ? sc_format(arena, "%s:%s", entry, earlier) : entry, true);
}

static void add_listener(launch *job, const char *listener)
{
    /* Nsight uses that variable too, and comes first. */
    if (access(listener, R_OK) == 0)
        (void)setenv("CUDA_INJECTION64_PATH", listener, false);
    if (!job->record)
        return;
    prepend(&job->arena, "LD_AUDIT", listener);
    /* With an auditor, glibc sets the static TLS aside before it has seen jemalloc's need of it. */
    prepend(&job->arena, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
}

/* Whether the word, a file that it names, or a script that this file names in turn speaks of PYTHONPATH. */
static bool reads_python_path(sc_arena *outer, const char *word, int depth)
{
    enum { LONGEST_SCRIPT = 1 << 16, DEEPEST = 3 };
    sc_arena *arena = sc_scratch(outer);
    sc_bytes file = {0};
    struct stat status;
    /* Even to open a pipe would disturb its writer. */
    if (stat(word, &status) == 0 && S_ISREG(status.st_mode))
        (void)sc_file_read(arena, word, SIZE_MAX, SC_MAP_FILE, &file, NULL);
    const char *text = file.data ? sc_dup_n(arena, file.data, SC_MIN(file.size, LONGEST_SCRIPT)) : word;
    bool reads = strstr(text, "PYTHONPATH");
    SC_EACH (each, sc_words(arena, depth < DEEPEST ? text : NULL, " \t\n;&|()\"'")) {
        const char *beside = sc_path(arena, file.data ? sc_dirname(arena, word) : ".", sc_basename(*each));
        if (!reads && sc_ends(*each, ".sh"))
            reads = reads_python_path(arena, access(*each, R_OK) ? beside : *each, depth + 1);
    }
    sc_arena_release(arena);
    return reads;
}

/* A script may give PYTHONPATH a default, as with ${PYTHONPATH:-src}. That counts for more than the guards.
 */
static void add_guards(sc_arena *arena, char **words, const char *boot)
{
    const char *earlier = getenv("PYTHONPATH");
    for (char **word = words; *word && !(earlier && *earlier); word++)
        if (reads_python_path(arena, *word, 0))
            return;
    prepend(arena, "PYTHONPATH", boot);
}

static void prepare(void *context)
{
    launch *job = context;
    sc_arena *arena = &job->arena;
    job->disk = sc_tree_on_disk(arena, "", SC_COPY_FILE);
    const char *package = find_package(job);
    bool is_ready =
        read_options(job) &&
        (package || usage_error("symcheck's Python package is not installed beside this program", NULL));
    job->words = is_ready ? job->words + optind : NULL;
    if (!is_ready)
        return;
    sc_arena *scripts = sc_scratch(arena);
    add_guards(scripts, job->words, sc_path(arena, package, "_boot"));
    sc_arena_release(scripts);
    job->journal = shared_file(arena, (sc_bytes){0});
    if (job->journal && setenv("SYMCHECK_JOURNAL", job->journal, true) == 0)
        add_listener(job, sc_path(arena, package, "libsymcheck-listener.so"));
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
static void run_and_explain(const launch *job)
{
    /* One pipe for both keeps their order. */
    bool is_one = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    relay errors = start_relay(STDERR_FILENO), output = start_relay(is_one ? -1 : STDOUT_FILENO);
    int status = supervise(job->words, (int[]){is_one ? errors.input : output.input, errors.input}, refuse);
    if (status < 0)
        return;
    sc_job_request ended = {job->journal, (const char *const *)job->words, status, .record = job->record};
    /* Nothing may keep the job's status from its caller. */
    (void)signal(SIGPIPE, SIG_IGN);
    char *heard = NULL;
    FILE *all = open_memstream(&heard, &ended.output_size);
    if (!all)
        end_like(status);
    finish_relay(&output, all);
    ended.is_heard = finish_relay(&errors, all);
    ended.output = fclose(all) == 0 ? heard : NULL;
    if (job->record)
        save_record(job->target, &ended);
    symcheck_target_set_flags(job->target,
                              SYMCHECK_FOR_COMMAND | (getenv("SYMCHECK_DRIVER") ? 0 : SYMCHECK_PROBE));
    const char *text = ended.output ? sc_explain_job(job->target, &ended) : NULL;
    if (text)
        (void)fputs(text, stderr);
    end_like(ended.status);
}

int run_guarded(int count, char **words)
{
    launch job = {.count = count, .words = words, .target = symcheck_target_new()};
    const char *failure = sc_guard(&job.arena, prepare, &job);
    if (failure)
        usage_error(failure, NULL);
    else if (job.words && job.journal)
        run_and_explain(&job);
    symcheck_target_free(job.target);
    /* The guards work without us. */
    unsetenv("SYMCHECK_JOURNAL");
    sc_arena_release(&job.arena);
    if (failure || !job.words)
        return EXIT_USAGE;
    execvp(*job.words, job.words);
    return refuse(*job.words);
}
