#include "observe/logs/messages.h"

#include "check/packages/installed.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"

#include <ctype.h>
#include <stdlib.h>

#define BETWEEN_NAMES " :;'\"`()[]{},"
#define ENDS_NAME " ,;'\"`():[]\\"

enum { TRACEBACK_LINES = 200, LONGEST_NAME = 4096, LONGEST_STATUS = 64 };

static bool is_grave_enough(const sc_match *match, const sc_value *row)
{
    const char *line = match->line->text;
    return !sc_get(row, "ends_job") || match->is_in_exception || strstr(line, "Error") ||
           strstr(line, " error");
}

/* The same words may stand in a line that is not that tool's message. */
static bool fits_line(const sc_match *match, const sc_value *row)
{
    const sc_log *log = match->log;
    const sc_log_line *line = match->line;
    /* A wrapped line holds only a part of the message. */
    bool is_part = log->wrap && !line->is_cut && !sc_get(row, "of") && !sc_get(row, "form") &&
                   (sc_log_goes_on(log, line) || (line > log->lines && sc_log_goes_on(log, line - 1)));
    if (sc_get(row, "lines") && !is_part && !sc_matches(row, "lines", line->text))
        return false;
    return !sc_matches(row, "unless", line->text) && is_grave_enough(match, row);
}

static bool is_negation(const char *word)
{
    return sc_glob_any(SC_STRINGS("[Nn]o", "*[Nn]ot", "*n't", "t", "[Uu]nable", "[Ff]ailed", "without"),
                       word);
}

/* Of a verb: "could not find", "failed to open", "no working C++ compiler found". */
static bool is_negated(sc_arena *arena, const sc_match *match)
{
    enum { WORDS_OF_A_CLAUSE = 4 };
    sc_strings before = sc_words(arena, sc_between(arena, match->line->text, match->text), BETWEEN_NAMES);
    for (size_t back = 1; back <= SC_MIN(before.count, WORDS_OF_A_CLAUSE); back++)
        if (is_negation(before.at[before.count - back]))
            return true;
    return sc_starts(match->text, "FileNot");
}

/* Whether the word only stands between a verb and the name that it is about. */
static bool is_filler(const char *word)
{
    sc_strings words = SC_STRINGS(":", "can", "could", "is", "was", "be", "to", "or", "the", "file", "source",
                                  "include", "command", "binary", "compiler", "Errno", "[0-9]", "directory");
    return is_negation(word) || sc_glob_any(words, word);
}

static const char *without_stop(sc_arena *arena, const char *word)
{
    return sc_dup_n(arena, word, strlen(word) - (strchr(".:!", word[strlen(word) - 1]) != NULL));
}

/* A missing file is named next to the verb, and a library anywhere in the line. */
static sc_strings files_near(sc_arena *arena, const sc_match *match)
{
    sc_strings before = sc_words(arena, sc_between(arena, match->line->text, match->text), BETWEEN_NAMES),
               near = {0};
    /* The colon in -l:libx.so is part of the name. */
    SC_EACH (word, sc_words(arena, sc_log_text_at(match->line, match->end), " ;'\"`()[]{},"))
        if (!near.count && !is_filler(*word) && !is_filler(without_stop(arena, *word)))
            SC_PUSH(arena, near, without_stop(arena, *word));
    while (before.count && is_filler(before.at[before.count - 1]))
        before.count--;
    /* A program begins its message with its own name, and a file comes after that. */
    bool is_speaker = near.count && !sc_starts(match->text, "such");
    if (before.count && !(is_speaker && before.count == 1))
        SC_PUSH(arena, near, before.at[before.count - 1]);
    SC_EACH (word, sc_words(arena, match->line->text, BETWEEN_NAMES))
        if (sc_is_library_name(sc_basename(without_stop(arena, *word))))
            SC_PUSH(arena, near, without_stop(arena, *word));
    return near;
}

static bool names_two_versions(const char *line)
{
    return (strcasestr(line, "version") || strstr(line, "compiled")) &&
           sc_glob("*[0-9][.,]*[0-9]* *[0-9][.,]*[0-9]*", line);
}

/* The name that follows the match, carried on over a wrapped line. */
static const char *name_after(sc_arena *arena, const sc_match *match)
{
    const sc_log_line *line = match->line;
    while (line + 1 < match->log->lines + match->log->count && line[1].start <= match->end)
        line++;
    const char *text = sc_log_text_at(line, match->end), *name = sc_until(arena, text, ENDS_NAME);
    while (!strpbrk(text, ENDS_NAME) && sc_log_goes_on(match->log, line) && strlen(name) < LONGEST_NAME) {
        text = line[1].text;
        /* A word that others follow begins a sentence of its own. */
        if (!line->is_cut && (!*text || text[strcspn(text, ENDS_NAME)] == ' '))
            break;
        name = sc_format(arena, "%s%s", name, sc_until(arena, text, ENDS_NAME));
        line++;
    }
    return name;
}

/* The word that ends just before the match, likewise. */
static const char *name_before(sc_arena *arena, const sc_match *match)
{
    const sc_log_line *line = match->line;
    const char *name = "";
    for (const char *end = match->text;; end = strchr((--line)->text, '\0')) {
        const char *start = end;
        while (start > line->text && !strchr(" :'\"(", start[-1]))
            start--;
        name = sc_format(arena, "%.*s%s", (int)(end - start), start, name);
        if (start != line->text || line == match->log->lines || !sc_log_goes_on(match->log, line - 1) ||
            strlen(name) >= LONGEST_NAME)
            return name;
    }
}

static sc_strings captured(sc_arena *arena, const sc_match *match, const char *capture)
{
    sc_bytes rest = sc_from(match->log->squashed, match->end);
    size_t end = sc_equal(capture, "list-after") ? sc_find(rest, 0, "]") : rest.size;
    if (end < rest.size) {
        sc_strings names = sc_words(arena, sc_dup_n(arena, rest.data, end), ",");
        sc_sort(names);
        return names;
    }
    if (sc_equal(capture, "file"))
        return files_near(arena, match);
    if (sc_equal(capture, "name-before"))
        return sc_words(arena, name_before(arena, match), "");
    bool is_after = capture && sc_ends(capture, "-after") && rest.size;
    return sc_words(arena, is_after ? name_after(arena, match) : NULL, "");
}

const sc_value *sc_row_meant(sc_arena *arena, const sc_match *match, const sc_value *row, sc_strings *names)
{
    const char *form = sc_get_text(row, "form"), *capture = sc_get_text(row, "capture");
    if (sc_get(row, "of"))
        return is_grave_enough(match, row) ? row : NULL;
    sc_strings architectures = SC_STRINGS("*[Ss][Mm][_ 0-9][0-9]*", "*compute_[0-9]*", "*ompute [Cc]apab*",
                                          "*apability[ <>=:(]*[0-9]*", "*.cu*rchitecture*");
    if (!fits_line(match, row) || (sc_get(row, "negated") && !is_negated(arena, match)) ||
        (sc_equal(capture, "architecture") && !sc_glob_any(architectures, match->line->text)) ||
        (sc_equal(capture, "versions") && !names_two_versions(match->line->text)))
        return NULL;
    sc_strings found = captured(arena, match, capture);
    /* Of the words around an absence, only one that a row knows is a name. */
    *names = sc_equal(capture, "file") ? (sc_strings){0} : found;
    if (!form)
        return row;
    SC_EACH (each, sc_known_log_messages.members) {
        if (!sc_equal(sc_get_text(each->value, "of"), form))
            continue;
        SC_EACH (name, found)
            if ((sc_matches(each->value, "names", *name) ||
                 sc_matches(each->value, "names", sc_basename(*name))) &&
                fits_line(match, each->value)) {
                /* An error's number and a language are no files. */
                *names = sc_words(arena, sc_glob("[0-9C]*", *name) ? NULL : *name, "");
                return each->value;
            }
        if (!sc_get(each->value, "names") && fits_line(match, each->value))
            return each->value;
    }
    return NULL;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The number in "CUDA error 35" or "cuInit failed with error code: 803"; else 0. */
static long status_number(const char *line, const char *word, const char *end)
{
    sc_strings of_cuda = SC_STRINGS("*CUDA*", "*[Cc]uda [Ee]rror*", "*[Cc]uda [DdRr]* [Ee]rror*",
                                    "*cu[A-Z][a-z]*", "*cuda[A-Z]*");
    const char *number = end + strspn(end, " ");
    number += sc_starts(number, "code") ? strlen("code") : 0;
    number += strspn(number, " :=");
    const char *after = number + strspn(number, "0123456789");
    /* Not a measurement, such as val_error=100 or error 35.2. */
    if (after == number || end - word != strlen("error") || is_word_character(*after) || *after == '%' ||
        (*after == '.' && isdigit((unsigned char)after[1])))
        return 0;
    return sc_glob_any(of_cuda, line) ? strtol(number, NULL, 10) : 0;
}

const sc_value *sc_row_of_status(const sc_match *match)
{
    const char *line = match->line->text, *word = match->text;
    while (word > line && is_word_character(word[-1]))
        word--;
    char status[LONGEST_STATUS] = "";
    const char *end = word;
    for (size_t size = 0; is_word_character(*end) && size + 1 < sizeof status; end++)
        if (*end != '_')
            status[size++] = (char)tolower((unsigned char)*end);
    long number = status_number(line, word, end);
    if (!number && *status != 'c' && *status != 'n')
        return NULL;
    SC_EACH (row, sc_known_log_messages.members)
        if ((number ? sc_get_number(row->value, "cuda_error") == number
                    : sc_matches(row->value, "statuses", status)) &&
            (sc_get(row->value, "of") || fits_line(match, row->value)))
            return row->value;
    return NULL;
}

/* One in quotes, with slashes for its backslashes, which a repr() has doubled. */
static const char *windows_path_in(sc_arena *arena, const char *text)
{
    const char *drive = strstr(text, ":\\");
    if (!drive || drive - text < 2 || !strchr("\"'", drive[-2]))
        return NULL;
    const char *path = sc_between(arena, drive - 1, strchrnul(drive, drive[-2]));
    return sc_join(arena, sc_words(arena, path, "\\"), "/");
}

/* The loader names the file that has the fault last: "x.so: version `V' not found (required by y.so)". */
static const char *file_in(sc_arena *arena, const sc_log_line *line)
{
    const char *file = windows_path_in(arena, line->text);
    if (file)
        return sc_is_dll_name(file) ? file : NULL;
    sc_strings words = sc_words(arena, line->text, BETWEEN_NAMES);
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
    SC_EACH (word, sc_words(arena, strstr(text, "-packages/") ? text : NULL, " :'\"`()[],="))
        if (**word == '/' && sc_site_above(arena, *word))
            return sc_site_above(arena, *word);
    return NULL;
}

void sc_find_places(sc_arena *arena, const sc_log *log, sc_message *message)
{
    size_t index = (size_t)(message->where - log->lines);
    message->file = file_in(arena, message->where);
    /* An exception follows its traceback, and a compiler's message comes before it. */
    for (size_t away = 0; !message->site && away <= TRACEBACK_LINES; away++) {
        const char *above = away <= index ? log->lines[index - away].text : "";
        if (!message->frame && sc_starts(above, "File \"/"))
            message->frame = sc_until(arena, strchr(above, '/'), "\"");
        message->site = site_in(arena, above);
        if (!message->site && index + away < log->count)
            message->site = site_in(arena, log->lines[index + away].text);
    }
}
