#include "cli/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A mapped file that is cut short raises SIGBUS when its lost part is read. */
static void end_on_truncation(int number)
{
    static const char message[] = "error[bad-input]: a file was cut short while it was read\nfix:   check "
                                  "again once nothing is writing to the files\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_USAGE);
}

static int refuse(const char *message, const char *word)
{
    usage_error(message, word);
    return EXIT_USAGE;
}

/* A name that is not there counts as a directory if it looks like one: that is a finding, not wrong usage. */
static bool is_library_directory(const arguments *given, size_t index)
{
    const char *path = given->operands[index], *name = strrchr(path, '/');
    char inside[2 * PATH_MAX];
    struct stat status;
    (void)snprintf(inside, sizeof inside, "%s/%s", given->sysroot ? given->sysroot : "", path);
    if ((given->sysroot && path[0] == '/' && lstat(inside, &status) == 0 &&
         (!S_ISLNK(status.st_mode) || stat(inside, &status) == 0)) ||
        stat(path, &status) == 0)
        return S_ISDIR(status.st_mode);
    return index > 0 && !strchr(name ? name : path, '.');
}

static int check(const arguments *given)
{
    symcheck_module *modules = calloc(given->operand_count + 1, sizeof *modules);
    if (!modules)
        return show(NULL, given);
    symcheck_request request = {sizeof request, modules, .entries = given->entries, .why = given->why};
    for (size_t i = 0; i < given->operand_count; i++) {
        if (is_library_directory(given, i))
            symcheck_target_add(given->target, SYMCHECK_LIBRARY, given->operands[i]);
        else
            modules[request.module_count++].name = given->operands[i];
    }

    const char *lack = given->operand_count
                           ? "no module was given; `symcheck scan` checks the files of a directory"
                           : "no module was given";
    int status =
        request.module_count ? show(symcheck_check(given->target, &request), given) : refuse(lack, NULL);
    free(modules);
    return status;
}

/* A FIFO reads as empty until its writer comes, which may be a moment later, or never. */
static int open_log(const char *path)
{
    enum { WAIT_FOR_WRITER_MS = 3000 };
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return descriptor;
    (void)poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, WAIT_FOR_WRITER_MS);
    (void)fcntl(descriptor, F_SETFL, 0);
    return descriptor;
}

static int explain(const arguments *given)
{
    const char *name = given->operands[0];
    if (given->operand_count > 1)
        return show(symcheck_explain_logs(given->target, given->operands), given);
    if (!name && isatty(STDIN_FILENO))
        return refuse("explain takes logs or a finding code, or a log on its input", NULL);
    if (!name || strcmp(name, "-") == 0)
        return show(symcheck_explain_file(given->target, STDIN_FILENO), given);
    size_t size;
    const char *page = symcheck_code_page(name, &size);
    if (page)
        return deliver(given, page, size, EXIT_SUCCESS);
    int descriptor = open_log(name);
    if (descriptor < 0)
        return refuse(errno == ENOENT ? "there is no such log or finding code" : strerror(errno), name);
    int status = show(symcheck_explain_file(given->target, descriptor), given);
    close(descriptor);
    return status;
}

static int snapshot(const arguments *given)
{
    if (!given->output)
        return refuse("snapshot needs -o FILE", NULL);
    bool to_output = is_standard_output(given->output);
    symcheck_report *report =
        symcheck_snapshot(given->target, to_output ? "-" : given->output, given->operands);
    if (!to_output || !symcheck_report_ok(report))
        return show(report, given);
    symcheck_report_free(report);
    return EXIT_SUCCESS;
}

static symcheck_target *volatile interruptible;
static volatile sig_atomic_t caught;

static void interrupt(int number)
{
    caught = number;
    symcheck_target_interrupt(interruptible); /* NOLINT(bugprone-signal-handler): it only sets a flag */
}

/* A command that runs an installer, skopeo or a trial must end that, and remove its scratch directory. A
 * second Ctrl-C ends it at once. */
static void catch_signals(const arguments *given)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    static const char fetched[] = "@(*.@(txt|in|toml|lock)|@(docker|docker-daemon|containers-storage):*)";
    bool installs = given->command == FIX || given->has_requirements || (given->flags & SYMCHECK_TRY) ||
                    (given->sysroot && fnmatch(fetched, given->sysroot, FNM_EXTMATCH) == 0);
    for (size_t i = 0; i < given->operand_count && (given->command & (SCAN | SUPPORTS | DOCTOR)); i++)
        installs |= fnmatch(fetched, given->operands[i], FNM_EXTMATCH) == 0;
    interruptible = given->target;
    for (size_t i = 0; installs && i < sizeof numbers / sizeof *numbers; i++) {
        int flags = SA_RESTART | (numbers[i] == SIGINT ? SA_RESETHAND : 0);
        if (signal(numbers[i], SIG_IGN) != SIG_IGN)
            (void)sigaction(numbers[i], &(struct sigaction){.sa_handler = interrupt, .sa_flags = flags},
                            NULL);
    }
}

static int answer(const arguments *given)
{
    if (given->wants_help)
        return print_help(given->is_command_named ? given->command : EVERY_COMMAND);
    if (given->wants_version)
        return printf("symcheck %s", symcheck_version()) < 0 ? EXIT_USAGE : print("\n", 1, EXIT_SUCCESS);
    if (overwrites_input(given))
        return refuse("the output would replace an input", given->output);
    /* A log may come from a job that is still running, and writing to the same terminal. */
    if (!given->quiet && (given->command != EXPLAIN || given->operand_count))
        start_progress();
    catch_signals(given);
    /* This reads an image, so it waits for --platform and for the progress line. */
    if (given->sysroot)
        symcheck_target_add(given->target, SYMCHECK_SYSROOT, given->sysroot);
    switch (given->command) {
    case SCAN:
        return given->operand_count || given->has_requirements
                   ? show(symcheck_scan(given->target, given->operands, count_progress, NULL), given)
                   : refuse("scan takes a directory, a wheel or a file", NULL);
    case SUPPORTS:
        return given->operand_count || given->has_requirements
                   ? show(symcheck_supports(given->target, given->operands), given)
                   : refuse("supports takes an environment, an image, wheels or modules", NULL);
    case DOCTOR:
    case FIX:
        for (size_t i = 0; i < given->operand_count; i++)
            symcheck_target_add(given->target, SYMCHECK_PREFIX, given->operands[i]);
        return show(given->command == FIX
                        ? symcheck_fix(given->target, given->quiet ? NULL : tell_progress, NULL)
                        : symcheck_doctor(given->target, given->pid),
                    given);
    case SNAPSHOT:
        return snapshot(given);
    case DIFF:
        return given->operand_count == 1 || given->operand_count == 2
                   ? show(symcheck_diff_for(given->target, given->operands[0], given->operands[1]), given)
                   : refuse("diff takes two snapshots, two JSON reports, or a directory of snapshots", NULL);
    case EXPLAIN:
        return explain(given);
    default:
        return check(given);
    }
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "run") == 0)
        return count == 3 && (strcmp(words[2], "--help") == 0 || strcmp(words[2], "-h") == 0)
                   ? print_help(RUN)
                   : run_guarded(count - 1, words + 1);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGBUS, end_on_truncation);
    static arguments given;
    int status = parse_arguments(count, words, &given) ? answer(&given) : EXIT_USAGE;
    if (caught && signal(caught, SIG_DFL) != SIG_ERR)
        (void)raise(caught);
    /* The output is flushed, and LLVM's destructors would only cost time. A leak checker needs them. */
    if (!SC_SANITIZED)
        _exit(status);
    symcheck_target_free(given.target);
    return status;
}
