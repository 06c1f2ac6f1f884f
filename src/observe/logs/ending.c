#include "observe/logs/messages.h"

#include <ctype.h>
#include <time.h>

#define DIGITS "0123456789"

/* The end of the dotted name that is all of the text, or all before a colon; NULL if there is none. */
static const char *end_of_name(const char *text)
{
    const char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '.')
        end++;
    return end > text && (!*end || *end == ':') ? end : NULL;
}

static bool is_named_as_exception(const char *text, const char *end)
{
    SC_EACH (suffix, SC_STRINGS("Error", "Exception", "Interrupt", "Failed", "OutOfResources"))
        if ((size_t)(end - text) > strlen(*suffix) && sc_starts(end - strlen(*suffix), *suffix))
            return true;
    return false;
}

/* An exception may have any name. Its line is the first after a traceback's frames that is not indented. */
static bool follows_frame(const sc_log *log, const sc_log_line *line)
{
    enum { LINES_OF_A_FRAME = 3 };
    for (ptrdiff_t back = 1; back <= SC_MIN(LINES_OF_A_FRAME, line - log->lines); back++) {
        if (line[-back].text - line[-back].whole <= line->text - line->whole)
            return false;
        if (sc_starts(line[-back].text, "File \""))
            return true;
    }
    return false;
}

/* Julia's, Go's and Java's words for an uncaught error, and Rust's, which since 1.73 take a line of their
 * own. */
static bool ends_other_language(const sc_log *log, const sc_log_line *line)
{
    const char *text = line->text, *before = line > log->lines ? line[-1].text : "";
    return sc_starts(text, "ERROR: LoadError: ") || sc_starts(text, "panic: ") ||
           sc_starts(text, "Exception in thread \"main\" ") ||
           (sc_starts(text, "thread '") && strstr(text, " panicked at '")) ||
           (sc_starts(before, "thread '") && sc_glob("* panicked at *:", before));
}

bool sc_is_ending(const sc_log *log, const sc_log_line *line)
{
    const char *text = line->text, *end = end_of_name(text);
    return (end && (is_named_as_exception(text, end) || follows_frame(log, line))) ||
           sc_starts(text, "Fatal Python error") || sc_starts(text, "what():") || sc_equal(text, "Killed") ||
           sc_equal(text, "Aborted") || ends_other_language(log, line);
}

bool sc_is_failed_import(const char *exception)
{
    return sc_after(exception, "ImportError") || sc_after(exception, "ModuleNotFoundError");
}

bool sc_is_programs_mistake(const char *exception)
{
    sc_strings kinds = SC_STRINGS("ValueError*", "TypeError*", "KeyError*", "IndexError*", "NameError*",
                                  "ZeroDivisionError*", "KeyboardInterrupt*");
    /* What could not be imported is often set to None. */
    return exception && sc_glob_any(kinds, exception) && !strstr(exception, "NoneType");
}

bool sc_speaks_of_gpu(const char *text)
{
    SC_EACH (word, SC_STRINGS("cuda", "cufft", "cublas", "cudnn", "cusolver", "cusparse", "curand", "nccl",
                              "kernel", "gpu", "launch"))
        if (text && strcasestr(text, *word))
            return true;
    return false;
}

static const char *number_after(sc_arena *arena, const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    at = at ? at + strlen(mark) : "";
    return isdigit((unsigned char)*at) ? sc_dup_n(arena, at, strspn(at, DIGITS)) : NULL;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* Of "+02:00" or " -0500", in seconds. */
static int zone_at(const char *text)
{
    text += *text == ' ';
    bool has_colon = sc_glob("[-+][01][0-9]:[0-5][0-9]*", text);
    if (!has_colon && !sc_glob("[-+][01][0-9][0-5][0-9]*", text))
        return 0;
    return (*text == '-' ? -60 : 60) * (two_digits(text + 1) * 60 + two_digits(text + 3 + has_colon));
}

static int64_t time_in(const char *prefix)
{
    enum { MICROSECONDS = 1000000 };
    const char *at = prefix;
    while (*at && (*at != '2' ||
                   !sc_glob("20[0-9][0-9]?[0-9][0-9]?[0-9][0-9]?[0-9][0-9]:[0-9][0-9]:[0-9][0-9]*", at)))
        at++;
    if (!*at)
        return 0;
    struct tm civil = {.tm_year = 100 + two_digits(at + 2),
                       .tm_mon = two_digits(at + 5) - 1,
                       .tm_mday = two_digits(at + 8),
                       .tm_hour = two_digits(at + 11),
                       .tm_min = two_digits(at + 14),
                       .tm_sec = two_digits(at + 17)};
    at += strlen("2000-01-01 00:00:00");
    int64_t fraction = 0;
    if (*at == '.' || *at == ',')
        for (int64_t unit = MICROSECONDS / 10; isdigit((unsigned char)*++at); unit /= 10)
            fraction += (*at - '0') * unit;
    return ((int64_t)timegm(&civil) - zone_at(at)) * MICROSECONDS + fraction;
}

sc_origin sc_origin_of_line(sc_arena *arena, const sc_log_line *line)
{
    const char *prefix = sc_between(arena, line->whole, line->text), *start = prefix + strspn(prefix, " ");
    sc_origin origin = {.microseconds = time_in(prefix)};
    /* torch's, NCCL's, vLLM's, SGLang's, torchrun's and mpirun's. */
    SC_EACH (mark, SC_STRINGS("[rank", "[Rank ", " Rank ", "rank=", "Worker_TP", " TP", "[default", "[1,"))
        origin.rank = origin.rank ? origin.rank : number_after(arena, prefix, *mark);
    /* srun --label */
    if (!origin.rank && isdigit((unsigned char)*start) && sc_starts(start + strspn(start, DIGITS), ": "))
        origin.rank = number_after(arena, start, "");
    /* Ray */
    const char *address = sc_after(strstr(prefix, "ip="), "ip=");
    origin.host = address ? sc_dup_n(arena, address, strspn(address, DIGITS ".")) : NULL;
    return origin;
}

void sc_read_launcher_line(sc_arena *arena, const sc_log_line *line, sc_origin *origin)
{
    const char *host = sc_after(line->text, "host      : "), *node = sc_after(line->text, "srun: error: ");
    /* torchrun lists the other failures first, and the first one last. */
    if (host)
        *origin = (sc_origin){.host = sc_trim(arena, host)};
    else if (sc_starts(line->text, "rank      : "))
        origin->rank = number_after(arena, line->text, ": ");
    else if (!origin->host && node && strstr(node, ": task"))
        *origin = (sc_origin){number_after(arena, node, ": task "), sc_until(arena, node, ":")};
}
