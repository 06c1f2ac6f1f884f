#include "observe/logs/ending.h"

#include <ctype.h>
#include <time.h>

#define DIGITS "0123456789"

static size_t name_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_' || text[size] == '.')
        size++;
    return size;
}

static bool is_exception(const char *text)
{
    static const char *const suffixes[] = {"Error", "Exception", "Interrupt", "Failed", "OutOfResources"};
    size_t size = name_size(text);
    for (size_t i = 0; i < SC_COUNT(suffixes) && (!text[size] || text[size] == ':'); i++)
        if (size > strlen(suffixes[i]) &&
            memcmp(text + size - strlen(suffixes[i]), suffixes[i], strlen(suffixes[i])) == 0)
            return true;
    return false;
}

/* An exception may have any name. Its line is the first after a traceback's frames that is not indented. */
static bool ends_traceback(const sc_log *log, const sc_log_line *line)
{
    enum { LINES_OF_A_FRAME = 3 };
    bool follows_frame = false;
    for (ptrdiff_t back = 1; back <= LINES_OF_A_FRAME && back <= line - log->lines; back++) {
        const sc_log_line *earlier = line - back;
        bool is_deeper = earlier->text - earlier->whole > line->text - line->whole;
        follows_frame = is_deeper && sc_starts(earlier->text, "File \"");
        if (follows_frame || !is_deeper)
            break;
    }
    size_t size = follows_frame ? name_size(line->text) : 0;
    return size && (!line->text[size] || line->text[size] == ':');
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
    const char *text = line->text;
    return is_exception(text) || sc_starts(text, "Fatal Python error") || sc_starts(text, "what():") ||
           sc_equal(text, "Killed") || sc_equal(text, "Aborted") || ends_traceback(log, line) ||
           ends_other_language(log, line);
}

bool sc_is_failed_import(const char *exception)
{
    return exception && (sc_starts(exception, "ImportError") || sc_starts(exception, "ModuleNotFoundError"));
}

bool sc_is_programs_mistake(const char *exception)
{
    static const char *kinds[] = {"ValueError*",        "TypeError*",         "KeyError*", "IndexError*",
                                  "ZeroDivisionError*", "KeyboardInterrupt*", "NameError*"};
    /* What could not be imported is often set to None. */
    return exception && sc_glob_any((sc_strings){kinds, SC_COUNT(kinds)}, exception) &&
           !strstr(exception, "NoneType");
}

bool sc_speaks_of_gpu(const char *text)
{
    static const char *const words[] = {"cuda",   "cufft", "cublas", "cudnn", "cusolver", "cusparse",
                                        "curand", "nccl",  "kernel", "gpu",   "launch"};
    for (size_t i = 0; text && i < SC_COUNT(words); i++)
        if (strcasestr(text, words[i]))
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
    /* torch's, NCCL's, vLLM's, SGLang's, torchrun's and mpirun's. */
    static const char *const marks[] = {
        "[rank", "[Rank ", " Rank ", "rank=", "Worker_TP", " TP", "[default", "[1,"};
    const char *prefix = sc_dup_n(arena, line->whole, (size_t)(line->text - line->whole)),
               *start = prefix + strspn(prefix, " ");
    sc_origin origin = {.microseconds = time_in(prefix)};
    for (size_t i = 0; i < SC_COUNT(marks) && !origin.rank; i++)
        origin.rank = number_after(arena, prefix, marks[i]);
    /* srun --label */
    if (!origin.rank && isdigit((unsigned char)*start) && sc_starts(start + strspn(start, DIGITS), ": "))
        origin.rank = number_after(arena, start, "");
    /* Ray */
    const char *address = strstr(prefix, "ip=");
    if (address)
        origin.host = sc_dup_n(arena, address + strlen("ip="), strspn(address + strlen("ip="), DIGITS "."));
    return origin;
}

void sc_read_launcher_line(sc_arena *arena, const sc_log_line *line, sc_origin *origin)
{
    const char *text = line->text;
    /* torchrun lists the other failures first, and the first one last. */
    if (sc_starts(text, "host      : "))
        *origin = (sc_origin){.host = sc_trim(arena, text + strlen("host      : "))};
    else if (sc_starts(text, "rank      : "))
        origin->rank = number_after(arena, text, ": ");
    else if (!origin->host && sc_starts(text, "srun: error: ") && strstr(text, ": task")) {
        const char *host = text + strlen("srun: error: ");
        *origin =
            (sc_origin){number_after(arena, text, ": task "), sc_dup_n(arena, host, strcspn(host, ":"))};
    }
}

const char *sc_quote_line(sc_arena *arena, const sc_log_line *line, const char *at)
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
