#include "cli/arguments.h"

#include "cli/progress.h"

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
    FIRST_LONG = 256
};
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

static const struct {
    const char *name;
    char letter;
    bool has_value;
    unsigned commands;
    action action;
    unsigned which; /* the setting, or the flag */
} options[] = {
    {"libs", 'L', true, TARGETED, SETTING, SYMCHECK_LIBS},
    {"variable", 0, true, TARGETED, SETTING, SYMCHECK_VARIABLE},
    {"host", 0, true, TARGETED, SETTING, SYMCHECK_HOST},
    {"define", 0, true, CHECK | SCAN | SUPPORTS, SETTING, SYMCHECK_DEFINED},
    {"prefix", 0, true, TARGETED | EXPLAIN | FIX, SETTING, SYMCHECK_PREFIX},
    {"sysroot", 0, true, TARGETED | EXPLAIN, SETTING, SYMCHECK_SYSROOT},
    {"platform", 0, true, TARGETED | EXPLAIN, SETTING, SYMCHECK_PLATFORM},
    {"exclude", 0, true, SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_EXCLUDE},
    {"import", 0, true, SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_IMPORT},
    {"arch", 0, true, TARGETED | EXPLAIN | RUN | FIX, SETTING, SYMCHECK_ARCH},
    {"driver", 0, true, TARGETED | EXPLAIN | RUN | FIX, SETTING, SYMCHECK_DRIVER},
    {"target", 0, true, CHECK | SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_SNAPSHOT},
    {"profile", 0, true, TARGETED | EXPLAIN | FIX, SETTING, SYMCHECK_PROFILE},
    {"accept", 0, true, CHECK | SCAN | SUPPORTS | DOCTOR | RUN | FIX, SETTING, SYMCHECK_ACCEPT},
    {"baseline", 0, true, SCAN | DOCTOR | FIX, SETTING, SYMCHECK_BASELINE},
    {"usage", 0, true, SCAN | SUPPORTS | DOCTOR | FIX, SETTING, SYMCHECK_USAGE},
    {"fail-on", 0, true, ANY, SETTING, SYMCHECK_FAIL_ON},
    {"extra", 0, true, SCAN | SUPPORTS, SETTING, SYMCHECK_EXTRA},
    {"group", 0, true, SCAN | SUPPORTS, SETTING, SYMCHECK_GROUP},
    {"requirements", 0, true, SCAN | SUPPORTS, SETTING, SYMCHECK_REQUIREMENTS},
    {"try", 0, false, SCAN | DOCTOR | FIX, FLAG, SYMCHECK_TRY},
    {"record", 0, true, RUN, OUTPUT, 0},
    {"timeout", 0, true, TARGETED | FIX, SETTING, SYMCHECK_TIMEOUT},
    {"strict", 0, false, ANY, FLAG, SYMCHECK_STRICT},
    {"no-cache", 0, false, TARGETED | EXPLAIN, FLAG, SYMCHECK_NO_CACHE},
    {"verbose", 0, false, TARGETED | FIX | EXPLAIN, FLAG, SYMCHECK_VERBOSE},
    {"alerts-only", 0, false, TARGETED | FIX | EXPLAIN, FLAG, SYMCHECK_ALERTS_ONLY},
    {"no-link", 0, false, CHECK, FLAG, SYMCHECK_NO_LINK},
    {"lazy", 0, false, CHECK | SCAN | SUPPORTS, FLAG, SYMCHECK_LAZY},
    {"probe", 0, false, PROBING | FIX, FLAG, SYMCHECK_PROBE},
    {"load-images", 0, false, CHECK | SCAN, FLAG, SYMCHECK_LOAD_IMAGES},
    {"no-probe", 0, false, TARGETED | FIX, NO_PROBE, 0},
    {"entry", 0, true, CHECK, ENTRY, 0},
    {"why", 0, true, CHECK, WHY, 0},
    {"output", 'o', true, ANY, OUTPUT, 0},
    {"quiet", 'q', false, ANY, QUIET, 0},
    {"pid", 0, true, DOCTOR, PID, 0},
    {"format", 0, true, ANY, FORMAT, 0},
    {"color", 0, true, ANY, COLOUR, 0},
    {"help", 'h', false, ANY, HELP, 0},
    {"version", 'V', false, ANY, VERSION, 0},
};

static const char *const commands[] = {"check", "scan",    "doctor",   "snapshot",
                                       "diff",  "explain", "supports", "fix"};

typedef enum { NEVER, ALWAYS, ON_A_TERMINAL } colouring;

typedef struct parser {
    arguments *parsed;
    size_t entry_count, input_count;
    colouring colour;
    bool probe_by_default, no_probe;
} parser;

bool takes_option(command some, const char *name)
{
    for (size_t i = 0; i < COUNT(options); i++)
        if (strcmp(options[i].name, name) == 0)
            return options[i].commands & some;
    return false;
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

static bool set_colour(parser *state, const char *value)
{
    static const char *const names[] = {[NEVER] = "never", [ALWAYS] = "always", [ON_A_TERMINAL] = "auto"};
    state->colour = (colouring)choice_of(value, names, COUNT(names));
    return state->colour < COUNT(names) || usage_error("--color takes auto, always or never, not", value);
}

static bool apply(parser *state, size_t index, const char *value)
{
    arguments *parsed = state->parsed;
    unsigned which = options[index].which;
    char *end = NULL;
    if (!(options[index].commands & parsed->command))
        return usage_error("this command does not take the option", options[index].name);
    switch (options[index].action) {
    case SETTING:
        /* A value that is refused comes back as a finding, in the format that was asked for. */
        if (which != SYMCHECK_SYSROOT)
            symcheck_target_add(parsed->target, (symcheck_setting)which, value);
        state->probe_by_default &=
            which != SYMCHECK_DRIVER && which != SYMCHECK_SYSROOT && which != SYMCHECK_SNAPSHOT;
        if (which == SYMCHECK_SYSROOT || which == SYMCHECK_SNAPSHOT || which == SYMCHECK_PROFILE ||
            which == SYMCHECK_USAGE || which == SYMCHECK_REQUIREMENTS)
            parsed->inputs[state->input_count++] = value;
        parsed->has_requirements |= which == SYMCHECK_REQUIREMENTS;
        parsed->sysroot = which == SYMCHECK_SYSROOT ? value : parsed->sysroot;
        break;
    case FLAG:
        parsed->flags |= which;
        break;
    case NO_PROBE:
        state->no_probe = true;
        break;
    case ENTRY:
        parsed->entries[state->entry_count++] = value;
        break;
    case WHY:
        parsed->why = value;
        break;
    case OUTPUT:
        parsed->output = value;
        break;
    case PID:
        parsed->pid = strtol(value, &end, 10);
        return (parsed->pid > 0 && !*end) || usage_error("--pid takes a process id, not", value);
    case FORMAT:
        return set_format(parsed, value);
    case COLOUR:
        return set_colour(state, value);
    case QUIET:
        parsed->quiet = true;
        break;
    case HELP:
        parsed->wants_help = true;
        break;
    case VERSION:
        parsed->wants_version = true;
        break;
    }
    return true;
}

static bool read_options(parser *state, int count, char **words)
{
    struct option table[COUNT(options) + 1] = {{0}};
    for (size_t i = 0; i < COUNT(options); i++)
        table[i] = (struct option){options[i].name, options[i].has_value, NULL,
                                   options[i].letter ? options[i].letter : FIRST_LONG + (int)i};
    arguments *parsed = state->parsed;
    for (int found; (found = getopt_long(count, words, "-:L:o:qhV", table, NULL)) != -1;) {
        size_t index = 0;
        while (index < COUNT(options) && table[index].val != found)
            index++;
        if (found == 1)
            parsed->operands[parsed->operand_count++] = optarg;
        else if (index == COUNT(options))
            return usage_error(found == ':' ? "this option needs a value" : "unknown option",
                               words[optind - (optind > 1)]);
        else if (!apply(state, index, optarg ? optarg : ""))
            return false;
    }
    while (optind < count)
        parsed->operands[parsed->operand_count++] = words[optind++];
    return true;
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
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
    parser state = {parsed, .colour = ON_A_TERMINAL,
                    .probe_by_default = parsed->command & (DOCTOR | SNAPSHOT | FIX)};
    if (!read_options(&state, count - skipped, words + skipped))
        return false;
    if (state.no_probe && (parsed->flags & (SYMCHECK_PROBE | SYMCHECK_LOAD_IMAGES)))
        return usage_error("--no-probe cannot go with --probe or --load-images", NULL);
    parsed->flags |= state.probe_by_default && !state.no_probe ? SYMCHECK_PROBE : 0;
    symcheck_target_set_flags(parsed->target, parsed->flags);
    bool to_file = parsed->output && parsed->command != SNAPSHOT;
    if (parsed->format == SYMCHECK_TEXT &&
        (state.colour == ALWAYS || (state.colour == ON_A_TERMINAL && !to_file && wants_colour())))
        parsed->format = SYMCHECK_COLOURED_TEXT;
    return true;
}

void release_arguments(arguments *parsed)
{
    symcheck_target_free(parsed->target);
    free((void *)parsed->operands);
    free((void *)parsed->entries);
    free((void *)parsed->inputs);
}
