#include "cli/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    PROBING = CHECK | SCAN | DOCTOR | SNAPSHOT,
    TARGETED = PROBING | SUPPORTS,
    ANY = TARGETED | FIX | DIFF | EXPLAIN,
    FIRST_LONG = 256,
    HELP_COLUMN = 24
};
/* From WHY on, only an option's last value counts. */
typedef enum {
    SETTING,
    FLAG,
    ENTRY,
    WHY,
    OUTPUT,
    PID,
    FORMAT,
    COLOUR,
    NO_PROBE,
    QUIET,
    HELP,
    VERSION
} action;

/* In the order of --help. A row without a name is a heading. */
static const struct {
    const char *name;
    char letter;
    const char *value; /* NULL if it takes none */
    unsigned commands;
    action action;
    unsigned which; /* the setting, or the flag */
    const char *help;
} options[] = {
    {.help = "where symbols are looked for (default: CUTE_DSL_LIBS, or else where CuTe DSL would look)"},
    {"libs", 'L', "LIST", TARGETED, SETTING, SYMCHECK_LIBS,
     "in these files or directories, separated by colons, or on Windows by semicolons"},
    {"variable", 0, "NAME", TARGETED, SETTING, SYMCHECK_VARIABLE,
     "in the paths that this environment variable lists"},
    {"host", 0, "LIST", TARGETED, SETTING, SYMCHECK_HOST,
     "the host's own libraries, or none (default: libc, libm, libstdc++, libgcc_s)"},
    {"define", 0, "SYMBOL", CHECK | SCAN | SUPPORTS, SETTING, SYMCHECK_DEFINED,
     "the JIT defines this symbol itself"},
    {"lazy", 0, NULL, CHECK | SCAN | SUPPORTS, FLAG, SYMCHECK_LAZY,
     "the host uses RTLD_LAZY, so a function that is missing is a warning"},
    {.help = "where the code must run (default: this machine)"},
    {"arch", 0, "GPU", TARGETED | EXPLAIN | RUN | FIX, SETTING, SYMCHECK_ARCH,
     "on this GPU: sm_90, 9.0 or H100, or a list of them"},
    {"driver", 0, "VERSION", TARGETED | EXPLAIN | RUN | FIX, SETTING, SYMCHECK_DRIVER,
     "on this driver: 560.35.03, r580, its CUDA version, 12.6, or a list of them"},
    {"prefix", 0, "DIR", TARGETED | EXPLAIN | FIX, SETTING, SYMCHECK_PREFIX,
     "in this Python environment (default: the active one)"},
    {"sysroot", 0, "IMAGE", TARGETED | EXPLAIN, SETTING, SYMCHECK_SYSROOT,
     "in this container image: a file, a directory or docker://NAME"},
    {"platform", 0, "OS/ARCH", TARGETED | EXPLAIN, SETTING, SYMCHECK_PLATFORM,
     "in the image for this platform, such as linux/arm64"},
    {"no-cache", 0, NULL, TARGETED | EXPLAIN, FLAG, SYMCHECK_NO_CACHE,
     "neither use nor fill the cache of layers"},
    {"target", 0, "MACHINES", CHECK | SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_SNAPSHOT,
     "on those of a snapshot, a directory of them, or a CSV file from nvidia-smi"},
    {"probe", 0, NULL, PROBING | FIX, FLAG, SYMCHECK_PROBE,
     "ask this machine's driver for its version and its GPUs"},
    {"no-probe", 0, NULL, TARGETED | FIX, NO_PROBE, 0, "do not ask it; doctor and snapshot do by default"},
    {"load-images", 0, NULL, CHECK | SCAN, FLAG, SYMCHECK_LOAD_IMAGES,
     "ask it, and have it load each piece of device code"},
    {.help = "what is checked"},
    {"entry", 0, "NAME", CHECK, ENTRY, 0, "this entry function must exist"},
    {"why", 0, "SYMBOL", CHECK, WHY, 0, "show every place where this symbol was looked for"},
    {"no-link", 0, NULL, CHECK, FLAG, SYMCHECK_NO_LINK, "find the symbols, but do not link"},
    {"pid", 0, "N", DOCTOR, PID, 0, "check the libraries that this running process has loaded"},
    {"exclude", 0, "PATTERN", SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_EXCLUDE,
     "leave out the files and directories that match, such as tests or '*.debug.so'"},
    {"import", 0, "MODULE", SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_IMPORT,
     "judge from this module, and not from every package that was chosen"},
    {"usage", 0, "FILE", SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_USAGE,
     "judge from what a job used, as `symcheck run --record` saved it"},
    {"record", 0, "FILE", RUN, OUTPUT, 0, "save what the job imported, opened and started, for --usage"},
    {"try", 0, NULL, SCAN | DOCTOR | FIX, FLAG, SYMCHECK_TRY,
     "also run it: import the packages, compile with each JIT, launch if there is a GPU"},
    {"requirements", 0, "FILE", SCAN | SUPPORTS, SETTING, SYMCHECK_REQUIREMENTS,
     "install and check these requirements, whatever the file's name"},
    {"extra", 0, "NAME", SCAN | SUPPORTS, SETTING, SYMCHECK_EXTRA,
     "of a lock, check this extra beside the base"},
    {"group", 0, "NAME", SCAN | SUPPORTS, SETTING, SYMCHECK_GROUP,
     "of a lock, check this dependency group beside the base"},
    {"profile", 0, "FILE", TARGETED | EXPLAIN | FIX, SETTING, SYMCHECK_PROFILE,
     "use this description of another JIT"},
    {"timeout", 0, "SECONDS", TARGETED | FIX, SETTING, SYMCHECK_TIMEOUT,
     "how long the link or the driver may take (default: 30)"},
    {.help = "the report"},
    {"accept", 0, "FILE", CHECK | SCAN | SUPPORTS | DOCTOR | RUN | FIX, SETTING, SYMCHECK_ACCEPT,
     "do not fail on the findings that this policy lists"},
    {"baseline", 0, "REPORT", SCAN | DOCTOR | FIX, SETTING, SYMCHECK_BASELINE,
     "fail only on errors that this earlier JSON report does not have"},
    {"strict", 0, NULL, ANY, FLAG, SYMCHECK_STRICT, "fail on warnings too"},
    {"fail-on", 0, "CODE,...", ANY, SETTING, SYMCHECK_FAIL_ON,
     "fail on the warnings that have these codes or cause ids"},
    {"format", 0, "FORMAT", ANY, FORMAT, 0,
     "text, json, sarif, markdown, policy (accepts what fails today), constraints (of fix)"},
    {"verbose", 0, NULL, TARGETED | FIX | EXPLAIN, FLAG, SYMCHECK_VERBOSE,
     "show every note, accepted finding and trial, and the whole stack"},
    {"alerts-only", 0, NULL, TARGETED | FIX | EXPLAIN, FLAG, SYMCHECK_ALERTS_ONLY,
     "leave notes and accepted findings out of SARIF"},
    {"color", 0, "WHEN", ANY, COLOUR, 0, "auto, always or never"},
    {"output", 'o', "FILE", ANY, OUTPUT, 0, "write to this file; - is standard output"},
    {"quiet", 'q', NULL, ANY, QUIET, 0, "print nothing if the check passes"},
    {"help", 'h', NULL, ANY, HELP, 0, "show this text"},
    {"version", 'V', NULL, ANY, VERSION, 0, "show the version"},
};

static const char *const commands[] = {"check", "scan",    "doctor",   "snapshot",
                                       "diff",  "explain", "supports", "fix"};

typedef struct parser {
    arguments *parsed;
    size_t entry_count, input_count;
    const char *last[VERSION + 1]; /* by action; "" for an option that takes no value */
    bool is_for_elsewhere;         /* so this machine's driver is not asked by default */
} parser;

void print_options(command wanted)
{
    const char *heading = NULL;
    for (size_t i = 0; i < COUNT(options); i++) {
        heading = options[i].name ? heading : options[i].help;
        if (!(options[i].commands & wanted))
            continue;
        if (heading)
            (void)printf("\n%s:\n", heading);
        heading = NULL;
        int width = options[i].letter ? printf("  -%c, ", options[i].letter) : printf("  ");
        width += printf("--%s %s", options[i].name, options[i].value ? options[i].value : "");
        (void)printf("%*s%s\n", HELP_COLUMN - width, "", options[i].help);
    }
}

bool usage_error(const char *message, const char *word)
{
    end_progress();
    (void)fprintf(stderr, "symcheck: %s%s", message, word ? ": " : "");
    for (; word && *word; word++)
        (void)fprintf(stderr, *word >= ' ' && *word <= '~' ? "%c" : "\\x%02x", (unsigned char)*word);
    (void)fputs("\nTry `symcheck --help`.\n", stderr);
    return false;
}

/* The index of the word among the names, or their count. */
static size_t choice_of(const char *word, const char *const *names, size_t count)
{
    size_t index = 0;
    while (index < count && strcmp(word, names[index]) != 0)
        index++;
    return index;
}

static bool set_format(arguments *parsed, const char *value)
{
    static const char *const names[] = {"text", "json", "sarif", "policy", "markdown", "constraints"};
    static const symcheck_format formats[] = {SYMCHECK_TEXT,   SYMCHECK_JSON,     SYMCHECK_SARIF,
                                              SYMCHECK_POLICY, SYMCHECK_MARKDOWN, SYMCHECK_CONSTRAINTS};
    size_t choice = choice_of(value, names, COUNT(names));
    if (choice == COUNT(names))
        return usage_error("--format takes text, json, sarif, markdown, policy or constraints, not", value);
    if (formats[choice] == SYMCHECK_POLICY && !(parsed->command & (CHECK | SCAN | DOCTOR)))
        return usage_error("only check, scan and doctor write a policy", NULL);
    if (formats[choice] == SYMCHECK_CONSTRAINTS && parsed->command != FIX)
        return usage_error("only fix writes constraints", NULL);
    parsed->format = formats[choice];
    return true;
}

static void add_setting(parser *state, symcheck_setting which, const char *value)
{
    arguments *parsed = state->parsed;
    /* A value that is refused comes back as a finding, in the format that was asked for. */
    if (which == SYMCHECK_SYSROOT)
        parsed->sysroot = value;
    else
        symcheck_target_add(parsed->target, which, value);
    bool is_machine = which == SYMCHECK_SYSROOT || which == SYMCHECK_SNAPSHOT;
    state->is_for_elsewhere |= is_machine || which == SYMCHECK_DRIVER;
    if (is_machine || which == SYMCHECK_PROFILE || which == SYMCHECK_USAGE || which == SYMCHECK_REQUIREMENTS)
        parsed->inputs[state->input_count++] = value;
    parsed->has_requirements |= which == SYMCHECK_REQUIREMENTS;
}

static bool apply(parser *state, size_t index, const char *value)
{
    if (!(options[index].commands & state->parsed->command))
        return usage_error("this command does not take the option", options[index].name);
    if (options[index].action == SETTING)
        add_setting(state, (symcheck_setting)options[index].which, value);
    else if (options[index].action == FLAG)
        state->parsed->flags |= options[index].which;
    else if (options[index].action == ENTRY)
        state->parsed->entries[state->entry_count++] = value;
    else
        state->last[options[index].action] = value;
    return true;
}

static int code_of(size_t index)
{
    return options[index].letter ? options[index].letter : FIRST_LONG + (int)index;
}

static bool read_options(parser *state, int count, char **words)
{
    struct option table[COUNT(options) + 1] = {{0}};
    for (size_t i = 0, named = 0; i < COUNT(options); i++)
        if (options[i].name)
            table[named++] = (struct option){options[i].name, options[i].value != NULL, NULL, code_of(i)};
    arguments *parsed = state->parsed;
    for (int found; (found = getopt_long(count, words, "-:L:o:qhV", table, NULL)) != -1;) {
        size_t index = 0;
        while (index < COUNT(options) && code_of(index) != found)
            index++;
        if (found == 1)
            parsed->operands[parsed->operand_count++] = optarg;
        else if (index == COUNT(options))
            return usage_error(found == ':' ? "this option needs a value" : "unknown option",
                               optopt && optopt < FIRST_LONG ? (char[]){'-', (char)optopt, 0}
                                                             : words[optind - (optind > 1)]);
        else if (!apply(state, index, optarg ? optarg : ""))
            return false;
    }
    while (optind < count)
        parsed->operands[parsed->operand_count++] = words[optind++];
    return true;
}

static bool set_colour(arguments *parsed, const char *value)
{
    enum { NEVER, ALWAYS, ON_A_TERMINAL };
    static const char *const names[] = {"never", "always", "auto"};
    size_t choice = choice_of(value, names, COUNT(names));
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_refused = (refusal && *refusal) || (terminal && strcmp(terminal, "dumb") == 0),
         is_seen = isatty(STDOUT_FILENO) && (!parsed->output || parsed->command == SNAPSHOT);
    if (parsed->format == SYMCHECK_TEXT &&
        (choice == ON_A_TERMINAL ? is_seen && !is_refused : choice == ALWAYS))
        parsed->format = SYMCHECK_COLOURED_TEXT;
    return choice < COUNT(names) || usage_error("--color takes auto, always or never, not", value);
}

bool parse_arguments(int count, char **words, arguments *parsed)
{
    size_t named = count > 1 ? choice_of(words[1], commands, COUNT(commands)) : COUNT(commands);
    int skipped = named < COUNT(commands);
    *parsed = (arguments){
        .command = skipped ? (command)(1 << named) : CHECK,
        .is_command_named = skipped,
        .target = symcheck_target_new(),
        .flags = SYMCHECK_ISOLATE | SYMCHECK_ONE_THREAD | SYMCHECK_FOR_COMMAND,
        .operands = (const char **)calloc((size_t)count + 1, sizeof(char *)),
        .entries = (const char **)calloc((size_t)count + 1, sizeof(char *)),
        .inputs = (const char **)calloc((size_t)count + 1, sizeof(char *)),
    };
    if (!parsed->operands || !parsed->entries || !parsed->inputs)
        return usage_error("out of memory", NULL);
    parser state = {parsed, .last = {[FORMAT] = "text", [COLOUR] = "auto"}};
    if (!read_options(&state, count - skipped, words + skipped))
        return false;
    parsed->why = state.last[WHY];
    parsed->output = state.last[OUTPUT];
    parsed->quiet = state.last[QUIET];
    parsed->wants_help = state.last[HELP];
    parsed->wants_version = state.last[VERSION];
    char *end;
    if (state.last[PID] && ((parsed->pid = strtol(state.last[PID], &end, 10)) <= 0 || *end))
        return usage_error("--pid takes a process id, not", state.last[PID]);
    if (state.last[NO_PROBE] && (parsed->flags & (SYMCHECK_PROBE | SYMCHECK_LOAD_IMAGES)))
        return usage_error("--no-probe cannot go with --probe or --load-images", NULL);
    if (parsed->command & (DOCTOR | SNAPSHOT | FIX) && !state.is_for_elsewhere && !state.last[NO_PROBE])
        parsed->flags |= SYMCHECK_PROBE;
    symcheck_target_set_flags(parsed->target, parsed->flags);
    return set_format(parsed, state.last[FORMAT]) && set_colour(parsed, state.last[COLOUR]);
}
