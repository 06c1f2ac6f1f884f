#include "explain/explain.h"

#include "base/limits.h"
#include "explain/log.h"
#include "explain/messages.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEARBY = 240, LONGEST_LIST = 65536, LONGEST_QUOTE = 200 };

typedef struct sighting {
    const sc_sign *sign; /* NULL if there is none */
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

/* A bare number, as in "CUDA error 35" or "cuInit failed with error code: 803". */
static sighting first_numbered(const sc_log *log, sighting first)
{
    sc_bytes earlier = sc_slice(log->squashed, 0, first.at);
    for (size_t at = sc_find(earlier, 0, "rror"); at < earlier.size; at = sc_find(earlier, at + 1, "rror")) {
        const char *number = (const char *)earlier.data + at + strlen("rror");
        number += sc_starts(number, "code") ? strlen("code") : 0;
        number += *number == ':' || *number == '=';
        if (!isdigit((unsigned char)*number))
            continue;
        const char *line = log->lines[sc_log_line_at(log, at)].text;
        char start[NEARBY], mark[32];
        (void)snprintf(start, sizeof start, "%.*s", NEARBY - 1, line);
        (void)snprintf(mark, sizeof mark, "(error %lu)", strtoul(number, NULL, 10));
        for (const sc_sign *sign = sc_signs; sign < sc_signs + sc_sign_count; sign++)
            if (strstr(sign->message, mark) && (strcasestr(start, "cuda") || sc_glob("*cu[A-Z]*", start)))
                return (sighting){sign, at, at};
    }

    return first;
}

static sighting first_of(sc_arena *arena, const sc_log *log, bool symptoms, size_t from)
{
    sighting first = {.at = log->squashed.size};
    for (const sc_sign *sign = sc_signs; sign < sc_signs + sc_sign_count; sign++)
        for (size_t i = 0; sign->is_symptom == symptoms && i < SC_COUNT(sign->texts) && sign->texts[i]; i++) {
            const char *text = sc_squash(arena, sign->texts[i]), *near = sc_squash(arena, sign->near);
            sc_bytes earlier =
                sc_slice(log->squashed, 0, SC_MIN(log->squashed.size, first.at + strlen(text)));
            size_t at = sc_find(earlier, from, text);
            while (at < earlier.size &&
                   !(is_followed_by(log, at, near) && ends_there(arena, log, at + strlen(text))))
                at = sc_find(earlier, at + 1, text);
            if (at < earlier.size && at < first.at)
                first = (sighting){sign, at, at + strlen(text)};
        }
    return symptoms ? first : first_numbered(log, first);
}

static sc_strings names_of(sc_arena *arena, const sc_log *log, sighting seen)
{
    sc_strings names = {0};
    sc_bytes rest = sc_from(log->squashed, seen.end);
    if (seen.sign->capture == SC_LIST_AFTER) {
        rest.size = SC_MIN(rest.size, LONGEST_LIST);
        size_t end = sc_find(rest, 0, "]");
        names = sc_words(
            arena, end < rest.size ? sc_dup_n(arena, rest.data, end) : sc_log_name_at(arena, log, seen.end),
            ",");
        sc_sort(names);
    } else if (seen.sign->capture == SC_NAME_AFTER) {
        names = sc_words(arena, sc_log_name_at(arena, log, seen.end), "");
    } else if (seen.sign->capture == SC_LIBRARY_BEFORE) {
        size_t start = seen.at;
        while (start && seen.at - start < NEARBY && !strchr(":'\"(", log->squashed.data[start - 1]))
            start--;
        names = sc_words(arena, sc_dup_n(arena, log->squashed.data + start, seen.at - start), "");
    }
    return names;
}

static bool refine_by_profile(sc_arena *arena, sc_profiles profiles, sc_finding *finding)
{
    SC_EACH (profile, profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (name, finding->symbols) {
                if (!sc_glob_any(runtime->symbols, *name))
                    continue;
                const char *variable = (*profile)->variable;
                finding->shown.cause = sc_format(
                    arena, "%s comes from %s, which %s, or which is of another release than the module",
                    *name, runtime->name,
                    variable ? sc_format(arena, "%s does not name", variable) : "was not loaded");
                if (variable)
                    finding->shown.fix = sc_format(
                        arena, "unset %s, or set it to that library; `symcheck doctor` prints its path",
                        variable);
                return true;
            }
    return false;
}

/* What the name and its surroundings tell of the cause. */
static void refine(sc_arena *arena, const sc_log *log, sighting seen, sc_profiles profiles,
                   sc_finding *finding)
{
    static const struct {
        const char *name, *cause;
    } rows[] = {
        {"__nvJitLink*",
         "an older libnvJitLink is loaded than the one that the library was built against: a toolkit on "
         "LD_LIBRARY_PATH comes before the wheel's own copy, or pip chose an older one"},
        {"_Z*Ss*",
         "it takes a std::string of the old ABI: the two sides likely differ in _GLIBCXX_USE_CXX11_ABI"},
        {"_Z*cxx11*", "it takes a std::string of the new ABI: the two sides differ in "
                      "_GLIBCXX_USE_CXX11_ABI, or in their release"},
        {"_Z*",
         "the module was likely built against another release of the library, where this signature differs"},
        {"__*[sdtx][if][23]", "it is a compiler builtin, in libgcc or compiler-rt"},
        {"__fix*[sdt]i", "it is a compiler builtin, in libgcc or compiler-rt"},
        {"cu[A-Z]*", "it is a Driver API function that this driver is too old to have"},
    };
    size_t from = seen.at > NEARBY ? seen.at - NEARBY : 0;
    if (sc_holds(sc_slice(log->squashed, from, seen.at - from), "_stub.so")) {
        finding->shown.cause = "a stub was picked by its name, and it has only a part of the real library";
        return;
    }
    if (!finding->symbols.count || refine_by_profile(arena, profiles, finding))
        return;
    for (size_t i = SC_COUNT(rows); i-- > 0;)
        if (sc_glob(rows[i].name, finding->symbols.at[0]))
            finding->shown.cause = rows[i].cause;
}

static const char *quote(sc_arena *arena, const sc_log *log, size_t at)
{
    size_t line = sc_log_line_at(log, at);
    return sc_format(arena, "line %zu: %.*s", line + 1, LONGEST_QUOTE, log->lines[line].text);
}

void sc_explain(symcheck_report *report, sc_profiles profiles, sc_bytes text)
{
    sc_arena *arena = report->arena;
    if (text.size > SC_MAX_TEXT_SIZE)
        sc_fail(arena, "the log is larger than 256 MiB; give its first part, as with `head -c`");
    sc_log log = sc_log_read(arena, text);
    sighting root = first_of(arena, &log, false, 0),
             symptom = first_of(arena, &log, true, root.sign ? root.end : 0);
    sighting first = root.sign ? root : symptom;
    if (!first.sign) {
        sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_NOTE, "the log",
                      "the log holds no failure that symcheck knows")
            ->shown.fix = "make sure that it has stderr too; `symcheck doctor` checks the installation";
        return;
    }
    sc_strings names = names_of(arena, &log, first);
    bool are_symbols =
        first.sign->code == SC_UNRESOLVED_SYMBOL || first.sign->code == SC_DUPLICATE_DEFINITION;
    const char *named = names.count && !are_symbols ? sc_format(arena, ": %s", names.at[0]) : "";
    sc_finding *finding =
        sc_report_add(report, first.sign->code, SYMCHECK_ERROR, names.count ? names.at[0] : "the log", "%s%s",
                      first.sign->message, named);
    finding->symbols = are_symbols ? names : (sc_strings){0};
    finding->shown.cause = first.sign->cause;
    finding->shown.fix = first.sign->fix;
    SC_PUSH(arena, finding->details, quote(arena, &log, first.at));
    if (root.sign && symptom.sign)
        SC_PUSH(arena, finding->details,
                sc_format(arena, "only a result of it, %s", quote(arena, &log, symptom.at)));
    if (first.sign->code == SC_UNRESOLVED_SYMBOL)
        refine(arena, &log, first, profiles, finding);
}
