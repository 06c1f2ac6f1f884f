#include "observe/logs/messages.h"

#include "check/packages/installed.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"
#include "core/report/codes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* In a bare number, as in "CUDA error 35" or "cuInit failed with error code: 803". */
#define NUMBERED "rror"

enum {
    NEARBY = 240,
    TRACEBACK_LINES = 200,
    NEXT_LINES = 3,
    MOST_ENDINGS = 1000,
    FINDING_LINES = 40,
    BUCKET_BITS = 14
};

/* How shells, launchers, glibc and glog tell of a crash. */
static const char *const crashes[] = {
    "Segmentation fault", "Bus error",           "Aborted (core dumped)", ": Aborted",
    "' failed.",          "Check failed:",       "(exitcode: -11)",       "(exitcode: -6)",
    "(exitcode: -7)",     "with signal SIGSEGV", "with signal SIGABRT",   "with signal SIGBUS"};

typedef struct pattern {
    const char *text, *near; /* squashed */
    size_t size;
    const sc_value *row; /* NULL for NUMBERED, and for a crash */
    bool is_symptom, is_whole_word, restates;
    const char *role;
    size_t judged_in; /* the last line that was judged for it, counted over all windows */
    struct pattern *next;
} pattern;

typedef struct search {
    sc_arena *arena;
    pattern **buckets; /* by the first four characters */
    const sc_log *log;
    size_t lines_read;
    sc_sightings found;
    bool line_follows, line_crashes; /* the line at hand is a follower's, or tells of a crash */
    size_t endings, launcher_lines, progress_lines;
} search;

/* Where a pattern stands. */
typedef struct hit {
    const sc_value *row;
    const sc_log_line *line;
    size_t at, end;
} hit;

static uint32_t bucket_of(const void *text)
{
    uint32_t start;
    memcpy(&start, text, sizeof start);
    return start * 0x9e3779b1U >> (32 - BUCKET_BITS);
}

static void add_pattern(search *job, const char *text, const sc_value *row, const char *role)
{
    sc_arena *arena = job->arena;
    bool is_whole_word = row && !sc_ends(text, "_");
    text = sc_squash(arena, text);
    pattern **bucket = &job->buckets[bucket_of(text)];
    pattern added = {text,
                     sc_squash(arena, sc_get_text(row, "near")),
                     strlen(text),
                     row,
                     sc_get_number(row, "symptom"),
                     is_whole_word,
                     sc_get_number(row, "restates"),
                     role};
    /* Of two rows that match at one place, the earlier is taken. */
    while (*bucket)
        bucket = &(*bucket)->next;
    *bucket = sc_copy(arena, &added, sizeof added);
}

static bool reads_as_warning(const sc_log_line *line)
{
    enum { START = 240 };
    sc_bytes start = {(const uint8_t *)line->whole, SC_MIN(line->width, START)};
    return sc_holds(start, "WARN") || sc_holds(start, "Warning:") || sc_holds(start, "UserWarning") ||
           sc_holds(start, "warning:") || sc_holds(start, ": W ") || sc_glob("W[0-9 ]*", line->text);
}

static bool is_warning(const sc_log *log, const sc_log_line *line)
{
    if (!reads_as_warning(line))
        return false;
    /* A logger may print the traceback of what it warns of. Python's warnings module does not. */
    if (sc_glob("*.py:[0-9]*Warning*", line->whole))
        return true;
    for (const sc_log_line *next = line + 1; next <= line + NEXT_LINES && next < log->lines + log->count;
         next++)
        if (sc_starts(next->text, "Traceback (most"))
            return false;
    return true;
}

/* The same words may stand in a line that is not that tool's message. */
static bool is_message(const sc_log *log, const hit *seen)
{
    const sc_log_line *line = seen->line;
    bool is_whole = !sc_log_goes_on(log, line) && (line == log->lines || !sc_log_goes_on(log, line - 1));
    /* A wrapped line holds only a part of the message. */
    if (sc_get(seen->row, "lines") && (is_whole || !log->wrap || line->is_cut) &&
        !sc_matches(seen->row, "lines", line->text))
        return false;
    if (sc_matches(seen->row, "unless", line->text) ||
        (sc_get_number(seen->row, "ends_job") && !sc_is_ending(log, line)))
        return false;
    SC_EACH (row, sc_known_ordinary_lines.members)
        if (sc_matches(row->value, "lines", line->text) && !sc_matches(row->value, "unless", line->text))
            return false;
    return true;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* "code 5" is not in "code 52", nor -lcuda in -lcudart. */
static bool ends_there(const hit *seen)
{
    const char *last = sc_log_text_at(seen->line, seen->end - 1);
    return !is_word_character(*last) || !is_word_character(last[1]);
}

static bool speaks_of_cuda(const char *line)
{
    static const char *forms[] = {"*CUDA*",
                                  "*[Cc]uda [Ee]rror*",
                                  "*[Cc]uda [Dd]river [Ee]rror*",
                                  "*[Cc]uda [Rr]untime [Ee]rror*",
                                  "*cu[A-Z][a-z]*",
                                  "*cuda[A-Z]*"};
    return sc_glob_any((sc_strings){forms, SC_COUNT(forms)}, line);
}

static const sc_value *numbered_row(const hit *seen)
{
    const char *word = sc_log_text_at(seen->line, seen->at), *number = word + strlen(NUMBERED);
    if (!sc_starts(word, NUMBERED))
        return NULL;
    number += strspn(number, " ");
    number += sc_starts(number, "code") ? strlen("code") : 0;
    number += strspn(number, " :=");
    const char *end = number + strspn(number, "0123456789");
    /* Not a measurement, such as val_error=100 or error 35.2. */
    if (end == number || is_word_character(*end) || *end == '%' ||
        (*end == '.' && isdigit((unsigned char)end[1])) ||
        (word > seen->line->text + 1 && is_word_character(word[-2]) && word[-1] == 'e'))
        return NULL;
    SC_EACH (row, sc_known_log_messages.members)
        if (sc_get(row->value, "cuda_error") &&
            sc_get_number(row->value, "cuda_error") == strtol(number, NULL, 10))
            return row->value;
    return NULL;
}

static sc_strings captured(sc_arena *arena, const sc_log *log, const hit *seen)
{
    const char *capture = sc_get_text(seen->row, "capture");
    sc_bytes rest = sc_from(log->squashed, seen->end);
    size_t end = sc_equal(capture, "list-after") ? sc_find(rest, 0, "]") : rest.size;
    if (end < rest.size) {
        sc_strings names = sc_words(arena, sc_dup_n(arena, rest.data, end), ",");
        sc_sort(names);
        return names;
    }
    if (sc_equal(capture, "library-before"))
        return sc_words(arena, sc_log_name_before(arena, log, seen->at), "");
    return sc_words(arena, capture && rest.size ? sc_log_name_at(arena, log, seen->end) : NULL, "");
}

/* One in quotes, with slashes for its backslashes, which a repr() has doubled. */
static const char *windows_path_in(sc_arena *arena, const char *text)
{
    const char *drive = strstr(text, ":\\");
    if (!drive || drive - text < 2 || !strchr("\"'", drive[-2]))
        return NULL;
    const char *path = sc_dup_n(arena, drive - 1, (size_t)(strchrnul(drive, drive[-2]) - drive) + 1);
    return sc_join(arena, sc_words(arena, path, "\\"), "/");
}

/* The loader names the file that has the fault last: "x.so: version `V' not found (required by y.so)". */
static const char *file_in(sc_arena *arena, const sc_log_line *line)
{
    const char *file = windows_path_in(arena, line->text);
    if (file)
        return sc_is_dll_name(file) ? file : NULL;
    sc_strings words = sc_words(arena, line->text, " :'\"`()[],");
    /* The line of a program that the loader has ended starts with that program. */
    if (sc_glob("*/*: error while loading shared *", line->text) ||
        sc_glob("*/*: symbol lookup error: *", line->text))
        file = strchr(words.at[0], '/') ? words.at[0] : NULL;
    SC_EACH (word, words)
        if (strchr(*word, '/') &&
            (sc_is_library_name(sc_basename(*word)) ||
             (word > words.at + 1 && sc_equal(word[-2], "required") && sc_equal(word[-1], "by"))))
            file = *word;
    return file;
}

static const char *site_in(sc_arena *arena, const char *text)
{
    const char *on_windows = windows_path_in(arena, text);
    if (on_windows)
        return sc_site_above(arena, on_windows);
    sc_strings words = strstr(text, "-packages/") ? sc_words(arena, text, " :'\"`()[],=") : (sc_strings){0};
    SC_EACH (word, words)
        if (**word == '/' && sc_site_above(arena, *word))
            return sc_site_above(arena, *word);
    return NULL;
}

/* An exception follows its traceback, and a compiler's message comes before it. */
static const char *site_in_traceback(sc_arena *arena, const sc_log *log, const sc_log_line *line)
{
    const char *site = NULL;
    size_t index = (size_t)(line - log->lines);
    for (size_t away = 0; !site && away <= TRACEBACK_LINES; away++) {
        site = away <= index ? site_in(arena, log->lines[index - away].text) : NULL;
        if (!site && index + away < log->count)
            site = site_in(arena, log->lines[index + away].text);
    }
    return site;
}

static const char *after_label(sc_arena *arena, const sc_log *log, const sc_log_line *line, const char *label)
{
    for (const sc_log_line *next = line + 1;
         next <= line + FINDING_LINES && next < log->lines + log->count && *next->text; next++)
        if (sc_starts(next->text, label))
            return sc_trim(arena, next->text + strlen(label));
    return NULL;
}

static sc_sighting sighting_of(const search *job, const hit *seen)
{
    sc_arena *arena = job->arena;
    const sc_log_line *line = seen->line;
    const char *text = sc_log_text_at(line, seen->at), *rest = strstr(text, "]: ");
    return (sc_sighting){
        .row = seen->row,
        .line = line->number,
        .quote = sc_quote_line(arena, line, text),
        .names = captured(arena, job->log, seen),
        .file = file_in(arena, line),
        .site = site_in_traceback(arena, job->log, line),
        .rest = rest ? sc_dup(arena, rest + strlen("]: ")) : NULL,
        .cause = after_label(arena, job->log, line, "cause:"),
        .fix = after_label(arena, job->log, line, "fix:"),
        .is_warning = is_warning(job->log, line),
        .reads_as_warning = reads_as_warning(line),
        .is_exception = sc_is_ending(job->log, line),
        .origin = sc_origin_of_line(arena, line),
    };
}

static bool names_a_code(const hit *seen)
{
    char name[NEARBY];
    const char *text = sc_log_text_at(seen->line, seen->end);
    (void)snprintf(name, sizeof name, "%.*s", (int)SC_MIN(strcspn(text, "]"), sizeof name - 1), text);
    return sc_code_named(name) != SC_CODE_COUNT;
}

static void consider_other(search *job, pattern *wanted, hit seen)
{
    if (!wanted->row) {
        job->line_crashes = true;
        return;
    }
    bool follows = sc_equal(wanted->role, "follower");
    sc_sighting *first = follows ? &job->found.follower : &job->found.foreign;
    seen.row = wanted->row;
    job->line_follows |= follows;
    /* A library that runs out of memory often says so, and goes on with less. */
    if (!first->row && (follows || !reads_as_warning(seen.line)) && is_message(job->log, &seen))
        *first = sighting_of(job, &seen);
}

/* A job may log an exception and go on, so the last one counts. But once a rank has one, the other ranks'
 * come too late. */
static void consider_ending(search *job, const sc_log_line *line)
{
    sc_ending *ending = &job->found.ending;
    /* A launcher repeats a crash that the process has told better. */
    enum { ONE_REPORT = 60 };
    bool is_new_crash = job->line_crashes && (!ending->line || line->number > ending->line + ONE_REPORT);
    /* A log of a million exceptions must not take time and memory for each. */
    if (job->endings > MOST_ENDINGS || job->line_follows || !(is_new_crash || sc_is_ending(job->log, line)) ||
        (ending->line && sc_starts(line->text, ending->quote)) || reads_as_warning(line) ||
        !is_message(job->log, &(hit){NULL, line}))
        return;
    job->endings++;
    sc_origin origin = sc_origin_of_line(job->arena, line);
    if (!ending->origin.rank || sc_equal(origin.rank, ending->origin.rank))
        *ending = (sc_ending){line->number, sc_quote_line(job->arena, line, line->text), origin,
                              sc_frame_above(job->arena, job->log, line)};
}

/* A program may catch the loader's error, print it, and do without the library. */
static void consider_progress(search *job, const sc_log_line *line)
{
    enum { CONVINCING = 3, WITHIN = 200 };
    sc_sighting *failure = &job->found.failure;
    if (!failure->row || failure->is_warning || line->number > failure->line + WITHIN ||
        !sc_get_number(failure->row, "may_be_optional") || !sc_is_progress(line->text) ||
        (failure->origin.rank && !sc_equal(sc_origin_of_line(job->arena, line).rank, failure->origin.rank)) ||
        ++job->progress_lines < CONVINCING)
        return;
    failure->is_warning = failure->reads_as_warning = true;
    job->progress_lines = 0;
    job->found.ending = (sc_ending){0};
}

static void consider_recovery(search *job, const sc_log_line *line)
{
    enum { WITHIN = 12 };
    sc_sighting *failure = &job->found.failure;
    if (!failure->row || failure->recovery_line || line->number > failure->line + WITHIN ||
        !sc_tells_of_recovery(line->text) || sc_is_ending(job->log, line))
        return;
    failure->recovery_line = line->number;
    /* That exception was only logged. */
    job->found.ending = (sc_ending){0};
}

static void consider(search *job, pattern *wanted, hit seen)
{
    sc_sightings *found = &job->found;
    sc_bytes squashed = job->log->squashed;
    if (!found->by_run.row && sc_starts(seen.line->text, "symcheck: error[") &&
        sc_get_number(wanted->row, "is_own") && names_a_code(&seen))
        found->by_run = sighting_of(job, &(hit){wanted->row, seen.line, seen.at, seen.end});
    /* A package catches the loader's error, and raises one that says more. */
    bool restates = wanted->restates && !sc_get_number(found->failure.row, "restates") &&
                    seen.line->number - found->failure.line <= TRACEBACK_LINES / 2 &&
                    sc_get_number(found->failure.row, "may_be_optional");
    bool is_settled = found->failure.row && !found->failure.reads_as_warning && !restates;
    if (wanted->judged_in == job->lines_read ||
        (wanted->is_symptom ? found->symptom.row != NULL : is_settled))
        return;
    seen.row = wanted->row ? wanted->row : numbered_row(&seen);
    if (!seen.row || (wanted->is_whole_word && !ends_there(&seen)) ||
        !sc_holds(sc_slice(squashed, seen.at, SC_MIN(NEARBY, squashed.size - seen.at)), wanted->near) ||
        (sc_get_number(seen.row, "is_own") && !names_a_code(&seen)))
        return;
    wanted->judged_in = job->lines_read;
    if (!wanted->row && !speaks_of_cuda(seen.line->text))
        return;
    /* A job often goes on after a warning, so a later error is more likely what ended it. */
    if ((!wanted->is_symptom && found->failure.row &&
         (found->failure.is_warning ? is_warning(job->log, seen.line) : reads_as_warning(seen.line))) ||
        !is_message(job->log, &seen))
        return;
    if (!wanted->is_symptom)
        found->failure = sighting_of(job, &seen);
    found->symptom = wanted->is_symptom ? sighting_of(job, &seen) : (sc_sighting){0};
}

static void search_window(search *job)
{
    const sc_log *log = job->log;
    const uint8_t *text = log->squashed.data;
    for (size_t index = log->first; index < log->end; index++) {
        const sc_log_line *line = &log->lines[index];
        job->lines_read++;
        size_t end = index + 1 < log->count ? line[1].start : log->squashed.size;
        for (size_t at = line->start; at < end && at + sizeof(uint32_t) <= log->squashed.size; at++)
            for (pattern *wanted = job->buckets[bucket_of(text + at)]; wanted; wanted = wanted->next)
                if (sc_has(log->squashed, at, wanted->size) &&
                    memcmp(text + at, wanted->text, wanted->size) == 0)
                    (wanted->role ? consider_other : consider)(job, wanted,
                                                               (hit){NULL, line, at, at + wanted->size});
        consider_ending(job, line);
        consider_progress(job, line);
        consider_recovery(job, line);
        job->line_follows = job->line_crashes = false;
        if ((sc_starts(line->text, "host ") || sc_starts(line->text, "rank ") ||
             sc_starts(line->text, "srun:")) &&
            ++job->launcher_lines < MOST_ENDINGS)
            sc_read_launcher_line(job->arena, line, &job->found.by_launcher);
    }
}

sc_sightings sc_find_messages(sc_arena *arena, sc_stream *stream)
{
    search job = {arena, (pattern **)sc_alloc(arena, 1 << BUCKET_BITS, sizeof(pattern *))};
    SC_EACH (row, sc_known_log_messages.members) {
        sc_members texts = sc_get_members(row->value, "texts");
        SC_EACH (text, texts)
            add_pattern(&job, text->value->text, row->value, sc_get_text(row->value, "role"));
    }
    add_pattern(&job, NUMBERED, NULL, NULL);
    for (size_t i = 0; i < SC_COUNT(crashes); i++)
        add_pattern(&job, crashes[i], NULL, "crash");
    sc_log_reader *reader = sc_log_open(arena, stream);
    while ((job.log = sc_log_next(reader)) && !job.log->is_zip)
        search_window(&job);
    job.found.is_zip = job.log;
    return job.found;
}
