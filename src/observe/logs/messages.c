#include "observe/logs/messages.h"

#include "core/knowledge/tables.h"
#include "core/report/codes.h"

#include <ctype.h>
#include <strings.h>

enum { NEARBY = 240, FINDING_LINES = 40, BUCKET_BITS = 14, MOST_IN_LINE = 64 };

typedef struct pattern {
    const char *text, *near; /* squashed */
    size_t size;
    enum { OF_ROW, OF_STATUS, OF_CRASH } kind;
    const sc_value *row;
    struct pattern *next;
} pattern;

typedef struct search {
    sc_arena *arena, *scratch; /* the second goes away with the window */
    pattern **buckets;         /* by the first three characters */
    const sc_log *log;
    sc_messages found;
    size_t position, chain, phrases_in_line;
    bool goes_on_with_chain; /* Python has said that the next exception follows from the last */
    bool line_follows, line_crashes, line_has_name;
    const sc_log_line *exception; /* whose text the line at hand is part of, or NULL */
} search;

static uint32_t bucket_of(const uint8_t *text)
{
    const uint32_t lower_case = 0x202020;
    return (((uint32_t)text[0] << 16 | (uint32_t)text[1] << 8 | text[2]) | lower_case) * 0x9e3779b1U >>
           (32 - BUCKET_BITS);
}

static void add_pattern(search *job, const char *text, pattern added)
{
    added.text = sc_replace(job->arena, text, " ", "");
    added.size = strlen(added.text);
    added.near = sc_join(job->arena, sc_words(job->arena, sc_get_text(added.row, "near"), " "), "");
    /* Of two rows that match at one place, the earlier is taken. */
    pattern **bucket = &job->buckets[bucket_of((const uint8_t *)added.text)];
    while (*bucket)
        bucket = &(*bucket)->next;
    *bucket = SC_COPY(job->arena, added);
}

static bool is_warning(const sc_log_line *line)
{
    sc_bytes start = {(const uint8_t *)line->whole, SC_MIN(line->width, NEARBY)};
    SC_EACH (level, SC_STRINGS("WARN", "INFO", "Warning:", "warning:", ": W ", ": I ", "[W:"))
        if (sc_holds(start, *level))
            return true;
    return sc_glob("W[0-9 ]*", line->text);
}

/* This is slow, so it is asked last, of a message that would be taken. */
static bool is_ordinary(const sc_log_line *line)
{
    SC_EACH (row, sc_known_ordinary_lines.members)
        if (sc_matches(row->value, "lines", line->text) && !sc_matches(row->value, "unless", line->text))
            return true;
    return false;
}

/* "code 5" is not in "code 52", nor "sm_" in "prism_". */
static bool is_whole(const sc_match *match)
{
    const char *first = match->text, *last = sc_log_text_at(match->line, match->end - 1);
    if (first > match->line->text && isalpha((unsigned char)first[-1]) && islower((unsigned char)*first))
        return false;
    return !isalnum((unsigned char)*last) || !(isalnum((unsigned char)last[1]) || last[1] == '_');
}

static sc_message message_at(const search *job, const sc_log_line *line, const char *text)
{
    return (sc_message){.line = line->number,
                        .position = job->position,
                        .chain = job->chain,
                        .quote = line->text,
                        .is_warning = is_warning(job->exception ? job->exception : line),
                        .is_exception = job->exception,
                        .text = text,
                        .where = line};
}

/* The first failure leads to the others, unless the job can do without it and has gone on. */
static bool takes_over(const sc_message *later, const sc_message *first)
{
    if (!first->row || (first->is_warning && !later->is_warning))
        return true;
    /* The loader's own words tell more than those that a package puts before them. */
    if (first->position == later->position && sc_get(first->row, "of") && !sc_get(first->row, "restates") &&
        sc_get(later->row, "capture"))
        return true;
    if (!sc_get(first->row, "may_be_optional") || later->is_warning)
        return false;
    /* A package catches the loader's error, and raises one that says more. */
    if (sc_get(later->row, "restates"))
        return !sc_get(first->row, "restates") && later->chain <= first->chain + 1;
    /* Of the builds that a package tries in turn, the one that gets furthest tells most. */
    if (later->chain == first->chain)
        return first->is_exception && sc_equal(sc_get_text(first->row, "code"), "dependency-not-found") &&
               sc_equal(sc_get_text(later->row, "code"), "unresolved-symbol");
    return later->is_exception && (later->names.count || sc_get(later->row, "statuses"));
}

/* Where the message belongs; NULL if an earlier one stays there. */
static sc_message *slot_for(sc_messages *found, const sc_message *message)
{
    const char *role = sc_get_text(message->row, "role");
    if (sc_equal(role, "follower"))
        return found->follower.row ? NULL : &found->follower;
    /* A library that runs out of memory often says so, and goes on with less. */
    if (role)
        return found->foreign.row || message->is_warning ? NULL : &found->foreign;
    if (sc_get(message->row, "symptom"))
        return found->symptom.row ? NULL : &found->symptom;
    return takes_over(message, &found->failure) ? &found->failure : NULL;
}

static void consider(search *job, const pattern *wanted, const sc_match *match)
{
    sc_messages *found = &job->found;
    sc_bytes nearby = sc_from(job->log->squashed, match->at);
    nearby.size = SC_MIN(nearby.size, NEARBY);
    job->line_crashes |= wanted->kind == OF_CRASH;
    sc_strings names = {0};
    const sc_value *row = wanted->kind == OF_STATUS ? sc_row_of_status(match) : NULL;
    /* A verb such as "open" tells nothing more of a line whose name is known, and is slow to follow. */
    if (job->line_has_name && sc_get(wanted->row, "negated"))
        return;
    bool is_phrase = wanted->row && is_whole(match) && sc_holds(nearby, wanted->near);
    /* Each phrase has the words around it read again. */
    if ((row || is_phrase) && job->phrases_in_line++ >= MOST_IN_LINE)
        return;
    row = is_phrase ? sc_row_meant(job->scratch, match, wanted->row, &names) : row;
    bool is_own = sc_get(row, "is_own");
    if (!row || (is_own && (!names.count || sc_code_named(names.at[0]) == SC_CODE_COUNT)))
        return;
    sc_message message = message_at(job, match->line, match->text);
    message.row = row;
    message.names = names;
    if (is_own && !found->by_run.row && sc_starts(match->line->text, "symcheck: error["))
        found->by_run = message;
    job->line_has_name |= names.count > 0;
    job->line_follows |= sc_equal(sc_get_text(row, "role"), "follower");
    sc_message *slot = slot_for(found, &message);
    if (!slot || is_ordinary(match->line))
        return;
    *slot = message;
    if (slot == &found->failure)
        found->symptom = (sc_message){0};
}

/* A job may log an exception and go on, so the last one counts. But once a rank has one, the other ranks'
 * come too late, and a launcher repeats a crash that the process has told better. */
static void consider_ending(search *job, const sc_log_line *line, bool is_crash)
{
    sc_message *last = &job->found.ending;
    if (job->line_follows || (is_crash && (last->is_crash || last->origin.rank)) ||
        (last->line && sc_starts(line->text, last->quote)))
        return;
    sc_message ending = message_at(job, line, line->text);
    ending.is_crash = is_crash;
    ending.origin = sc_origin_of_line(job->scratch, line);
    bool is_of_other_rank = last->origin.rank && !sc_equal(ending.origin.rank, last->origin.rank);
    if (!ending.is_warning && !is_of_other_rank && !is_ordinary(line))
        *last = ending;
}

static void search_line(search *job, const sc_log_line *line)
{
    const sc_log *log = job->log;
    const uint8_t *text = log->squashed.data;
    bool is_ending = sc_is_ending(log, line);
    bool is_adjacent = job->exception;
    if (is_ending)
        job->exception = line;
    else if (job->exception && line->text - line->whole <= job->exception->text - job->exception->whole)
        job->exception = NULL;
    job->position++;
    job->chain += is_ending && !is_adjacent && !job->goes_on_with_chain;
    job->goes_on_with_chain =
        !is_ending && (job->goes_on_with_chain || sc_starts(line->text, "During handling") ||
                       sc_starts(line->text, "The above exception"));
    job->line_follows = job->line_crashes = job->line_has_name = false;
    size_t end = line + 1 < log->lines + log->count ? line[1].start : log->squashed.size;
    for (size_t at = line->start; at < end && at + 3 <= log->squashed.size; at++)
        for (const pattern *wanted = job->buckets[bucket_of(text + at)]; wanted; wanted = wanted->next)
            if (strncasecmp((const char *)text + at, wanted->text, wanted->size) == 0)
                consider(
                    job, wanted,
                    &(sc_match){log, line, at, at + wanted->size, sc_log_text_at(line, at), job->exception});
    job->phrases_in_line = line->is_cut ? job->phrases_in_line : 0;
    job->chain += job->line_crashes && !is_adjacent && !is_ending;
    if (is_ending || job->line_crashes)
        consider_ending(job, line, !is_ending);
    sc_read_launcher_line(job->scratch, line, &job->found.by_launcher);
}

static const char *after_label(sc_arena *arena, const sc_log *log, const sc_log_line *line, const char *label)
{
    for (const sc_log_line *next = line + 1;
         next <= line + FINDING_LINES && next < log->lines + log->count && *next->text; next++)
        if (sc_starts(next->text, label))
            return sc_trim(arena, next->text + strlen(label));
    return NULL;
}

/* At most a few lines' worth around `at`, from the start of a word. */
static const char *quote_line(sc_arena *arena, const sc_log_line *line, const char *at)
{
    enum { LONGEST = 200, BEFORE = 60 };
    const char *start = at - line->text < LONGEST - BEFORE ? line->text : at - BEFORE;
    while (start > line->text && start < at && start[-1] != ' ')
        start++;
    size_t size = strnlen(start, LONGEST);
    /* Not in the middle of a character. */
    while (size && ((unsigned char)start[size] & 0xc0) == 0x80)
        size--;
    return sc_dup_n(arena, start, size);
}

/* Only the messages that outlast their window are completed, so a log of a million exceptions takes no more
 * memory than one of a few. */
static void keep(sc_arena *arena, const sc_log *log, sc_message *message)
{
    const char *rest = sc_after(strstr(message->text, "]: "), "]: ");
    message->quote = quote_line(arena, message->where, message->text);
    message->names = sc_dup_all(arena, message->names);
    message->rest = sc_dup(arena, rest);
    message->cause = after_label(arena, log, message->where, "cause:");
    message->fix = after_label(arena, log, message->where, "fix:");
    message->origin = sc_origin_of_line(arena, message->where);
    sc_find_places(arena, log, message);
    message->where = NULL;
}

static void search_window(search *job)
{
    sc_messages *found = &job->found;
    job->exception = NULL;
    for (size_t index = job->log->first; index < job->log->end; index++)
        search_line(job, &job->log->lines[index]);
    sc_message *all[] = {&found->failure,  &found->symptom, &found->foreign,
                         &found->follower, &found->by_run,  &found->ending};
    SC_EACH (message, SC_ALL(all))
        if ((*message)->where)
            keep(job->arena, job->log, *message);
    found->by_launcher.rank = sc_dup(job->arena, found->by_launcher.rank);
    found->by_launcher.host = sc_dup(job->arena, found->by_launcher.host);
    sc_arena_release(job->scratch);
}

sc_messages sc_find_messages(sc_arena *arena, sc_stream *stream)
{
    search job = {arena, sc_scratch(arena),
                  .buckets = (pattern **)sc_alloc(arena, 1 << BUCKET_BITS, sizeof(pattern *))};
    /* A row's own words tell more than a form that starts at the same place. */
    for (int forms = 0; forms < 2; forms++)
        SC_EACH (row, sc_known_log_messages.members)
            SC_EACH (text, sc_get_members(row->value, "texts"))
                if (!sc_get(row->value, "form") == !forms)
                    add_pattern(&job, text->value->text, (pattern){.row = row->value});
    /* What each name or number of a status comes with. */
    SC_EACH (text, SC_STRINGS("rror", "_STATUS_"))
        add_pattern(&job, *text, (pattern){.kind = OF_STATUS});
    /* How shells, launchers, glibc and glog tell of a crash. */
    SC_EACH (text, SC_STRINGS("Segmentation fault", "Bus error", "(core dumped)", "' failed.",
                              "Check failed:", "(exitcode: -", "with signal SIG"))
        add_pattern(&job, *text, (pattern){.kind = OF_CRASH});
    sc_log_reader *reader = sc_log_open(arena, stream);
    while ((job.log = sc_log_next(reader)) && !job.log->is_zip)
        search_window(&job);
    job.found.is_zip = job.log;
    return job.found;
}

sc_messages sc_messages_in(sc_arena *arena, sc_bytes text)
{
    return sc_find_messages(arena, sc_stream_open(arena, -1, text));
}
