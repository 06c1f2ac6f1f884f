#include "explain/explain.h"

#include "cuda/versions.h"
#include "explain/log.h"
#include "knowledge/tables.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEARBY = 240, LONGEST_LIST = 65536, LONGEST_QUOTE = 200 };

static const sc_cause nothing_known = {
    "no-known-message", SC_NOT_CHECKED, "the log holds no failure that symcheck knows",
    .fix = "make sure that it has stderr too; `symcheck doctor` checks the installation"};
/* Its id and code are those of a row of tables/log_messages.json. */
static const sc_cause known_message = {
    .message = "{_message}[[: {name}]]",
    .cause = "{symbol} comes from {runtime}, which [[{variable} does not name||was not loaded]], or which is "
             "of another release than the module||{_cause}",
    .fix = "unset {variable}, or set it to that library; `symcheck doctor` prints its path||{_fix}",
    .details = "line {line}: {quote}\nonly a result of it, line {symptom_line}: {symptom_quote}",
};

typedef struct sighting {
    const sc_value *row; /* NULL if there is none */
    size_t at, end;
} sighting;

static bool is_followed_by(const sc_log *log, size_t at, const char *text)
{
    return sc_holds(sc_slice(log->squashed, at, SC_MIN(NEARBY, log->squashed.size - at)), text);
}

/* "code 5" is not in "code 52". */
static bool ends_there(sc_arena *arena, const sc_log *log, size_t end)
{
    return !isdigit(log->squashed.data[end - 1]) ||
           !isdigit((unsigned char)sc_log_name_at(arena, log, end - 1)[1]);
}

typedef enum { ROOTS, ROOTS_BUT_WARNINGS, SYMPTOMS } wanted;

/* The same words may stand in a line that is not that tool's message. */
static bool fits_line(const sc_value *row, const sc_log *log, size_t at, wanted which)
{
    const sc_log_line *line = &log->lines[sc_log_line_at(log, at)];
    char start[4 * NEARBY];
    (void)snprintf(start, sizeof start, "%.*s", (int)sizeof start - 1, line->text);
    /* A wrapped line holds only a part of the message. */
    bool is_whole =
        !log->wrap || (line->width != log->wrap && (line == log->lines || line[-1].width != log->wrap));
    return !(which == ROOTS_BUT_WARNINGS && line->is_warning) && !sc_matches(row, "unless", start) &&
           (!sc_get(row, "lines") || !is_whole || sc_matches(row, "lines", start));
}

static bool speaks_of_cuda(const char *line)
{
    static const char *forms[] = {"*CUDA*", "*[Cc]uda [Ee]rror*", "*cu[A-Z][a-z]*", "*cuda[A-Z]*"};
    return sc_glob_any((sc_strings){forms, SC_COUNT(forms)}, line);
}

/* A bare number, as in "CUDA error 35" or "cuInit failed with error code: 803". */
static sighting first_numbered(const sc_log *log, sighting first, wanted which)
{
    sc_bytes earlier = sc_slice(log->squashed, 0, first.at);
    for (size_t at = sc_find(earlier, 0, "rror"); at < earlier.size; at = sc_find(earlier, at + 1, "rror")) {
        const char *number = (const char *)earlier.data + at + strlen("rror");
        number += sc_starts(number, "code") ? strlen("code") : 0;
        number += *number == ':' || *number == '=';
        const char *end = number + strspn(number, "0123456789");
        /* Not a measurement, such as val_error=100 or error 35.2. */
        if (end == number || (*end == '.' && isdigit((unsigned char)end[1])) ||
            (at > 1 && earlier.data[at - 2] == '_'))
            continue;
        const char *line = log->lines[sc_log_line_at(log, at)].text;
        char start[NEARBY];
        (void)snprintf(start, sizeof start, "%.*s", NEARBY - 1, line);
        SC_EACH (row, sc_known_log_messages.members)
            if (sc_get(row->value, "cuda_error") &&
                sc_get_number(row->value, "cuda_error") == strtol(number, NULL, 10) &&
                speaks_of_cuda(start) && fits_line(NULL, log, at, which))
                return (sighting){row->value, at, at};
    }
    return first;
}

static sighting first_of(sc_arena *arena, const sc_log *log, wanted which, size_t from)
{
    bool symptoms = which == SYMPTOMS;
    sighting first = {.at = log->squashed.size};
    SC_EACH (row, sc_known_log_messages.members) {
        sc_strings texts = sc_get_number(row->value, "symptom") == symptoms
                               ? sc_get_strings(arena, row->value, "texts")
                               : (sc_strings){0};
        SC_EACH (each, texts) {
            const char *text = sc_squash(arena, *each),
                       *near = sc_squash(arena, sc_get_text(row->value, "near"));
            sc_bytes earlier =
                sc_slice(log->squashed, 0, SC_MIN(log->squashed.size, first.at + strlen(text)));
            size_t at = sc_find(earlier, from, text);
            while (at < earlier.size &&
                   !(is_followed_by(log, at, near) && fits_line(row->value, log, at, which) &&
                     ends_there(arena, log, at + strlen(text))))
                at = sc_find(earlier, at + 1, text);
            if (at < earlier.size && at < first.at)
                first = (sighting){row->value, at, at + strlen(text)};
        }
    }
    return symptoms ? first : first_numbered(log, first, which);
}

/* It ends the words before that place, and reaches into the line above only if that was wrapped. */
static const char *library_before(sc_arena *arena, const sc_log *log, size_t at)
{
    const sc_log_line *line = &log->lines[sc_log_line_at(log, at)];
    const char *end = line->text;
    for (size_t passed = line->start; *end && passed < at; end++)
        passed += *end != ' ';
    const char *start = end;
    while (start > line->text && !strchr(" :'\"(", start[-1]))
        start--;
    const char *name = sc_dup_n(arena, start, (size_t)(end - start));
    if (start != line->text || line == log->lines || line[-1].width != log->wrap)
        return name;
    const char *above = strrchr(line[-1].text, ' ');
    return sc_format(arena, "%s%s", above ? above + 1 : line[-1].text, name);
}

static sc_strings names_of(sc_arena *arena, const sc_log *log, sighting seen)
{
    sc_strings names = {0};
    sc_bytes rest = sc_from(log->squashed, seen.end);
    const char *capture = sc_get_text(seen.row, "capture");
    if (sc_equal(capture, "list-after")) {
        rest.size = SC_MIN(rest.size, LONGEST_LIST);
        size_t end = sc_find(rest, 0, "]");
        names = sc_words(
            arena, end < rest.size ? sc_dup_n(arena, rest.data, end) : sc_log_name_at(arena, log, seen.end),
            ",");
        sc_sort(names);
    } else if (sc_equal(capture, "name-after")) {
        names = sc_words(arena, sc_log_name_at(arena, log, seen.end), "");
    } else if (sc_equal(capture, "library-before")) {
        names = sc_words(arena, library_before(arena, log, seen.at), "");
    }
    return names;
}

static bool refine_by_profile(sc_profiles profiles, sc_strings names, sc_finding *finding)
{
    SC_EACH (profile, profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (name, names)
                if (sc_glob_any(runtime->symbols, *name)) {
                    sc_add_facts(finding, SC_FACTS({"symbol", *name}, {"runtime", runtime->name},
                                                   {"variable", (*profile)->variable}));
                    return true;
                }
    return false;
}

/* What the name and its surroundings tell of the cause; NULL for nothing. */
static const char *hint_for(const sc_log *log, sighting seen, const char *name)
{
    size_t from = seen.at > NEARBY ? seen.at - NEARBY : 0;
    if (sc_holds(sc_slice(log->squashed, from, seen.at - from), "_stub.so"))
        return "a stub was picked by its name, and it has only a part of the real library";
    if (sc_cuda_of_function(name))
        return "it is a Driver API function that this driver is too old to have";
    SC_EACH (row, sc_known_symbol_hints.members)
        if (sc_matches(row->value, "names", name))
            return sc_get_text(row->value, "cause");
    return NULL;
}

static void quote(sc_finding *finding, const sc_log *log, size_t at, const char *line_name,
                  const char *quote_name)
{
    size_t line = sc_log_line_at(log, at);
    sc_add_facts(finding, SC_FACTS({line_name, sc_format(finding->arena, "%zu", line + 1)},
                                   {quote_name, sc_format(finding->arena, "%.*s", LONGEST_QUOTE,
                                                          log->lines[line].text)}));
}

void sc_explain(symcheck_report *report, sc_profiles profiles, sc_bytes text)
{
    sc_arena *arena = report->arena;
    sc_log log = sc_log_read(arena, text);
    sighting root = first_of(arena, &log, ROOTS, 0);
    /* A job often goes on after a warning, so a later error is more likely what ended it. */
    if (root.row && log.lines[sc_log_line_at(&log, root.at)].is_warning) {
        sighting fatal = first_of(arena, &log, ROOTS_BUT_WARNINGS, 0);
        root = fatal.row ? fatal : root;
    }
    sighting symptom = first_of(arena, &log, SYMPTOMS, root.row ? root.end : 0);
    sighting first = root.row ? root : symptom;
    if (!first.row) {
        sc_report_add(report, &nothing_known, SYMCHECK_NOTE, "the log", NULL);
        return;
    }
    sc_cause cause = known_message;
    cause.id = sc_format(arena, "log-%s", sc_get_text(first.row, "id"));
    cause.code = sc_code_named(sc_get_text(first.row, "code"));
    sc_strings names = names_of(arena, &log, first);
    sc_finding *finding = sc_report_add(report, &cause, SYMCHECK_ERROR, names.count ? names.at[0] : "the log",
                                        SC_FACTS({"_message", sc_get_text(first.row, "message")},
                                                 {"_cause", sc_get_text(first.row, "cause")},
                                                 {"_fix", sc_get_text(first.row, "fix")}));
    if (cause.code == SC_UNRESOLVED_SYMBOL || cause.code == SC_DUPLICATE_DEFINITION)
        sc_add_facts(finding, SC_FACTS({"symbols", .list = names}));
    else if (names.count)
        sc_add_facts(finding, SC_FACTS({"name", names.at[0]}));
    quote(finding, &log, first.at, "line", "quote");
    if (root.row && symptom.row)
        quote(finding, &log, symptom.at, "symptom_line", "symptom_quote");
    if (cause.code == SC_UNRESOLVED_SYMBOL && names.count && !refine_by_profile(profiles, names, finding))
        sc_add_facts(finding, SC_FACTS({"_cause", hint_for(&log, first, names.at[0])}));
}
