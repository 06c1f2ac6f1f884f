#include "check/packages/requirement.h"

#include <ctype.h>

#define SPACES " \t"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

char *sc_normal_name(sc_arena *arena, const char *name, size_t size)
{
    char *normal = sc_dup_n(arena, name, size);
    char *out = normal;
    for (const char *at = normal; *at; at++) {
        if (!strchr("-_.", *at))
            *out++ = (char)tolower((unsigned char)*at);
        else if (out == normal || out[-1] != '-')
            *out++ = '-';
    }
    *out = '\0';
    return normal;
}

sc_requirement sc_requirement_parse(sc_arena *arena, const char *line)
{
    line += strspn(line, SPACES);
    size_t size = strspn(line, NAME_CHARACTERS);
    sc_requirement requirement = {.name = sc_normal_name(arena, line, size)};
    line += size + strspn(line + size, SPACES);
    if (*line == '[') {
        size = strcspn(++line, "]");
        requirement.extras = sc_words(arena, sc_normal_name(arena, line, size), "," SPACES);
        line += size + (line[size] == ']');
    }
    size = strcspn(line, ";");
    requirement.marker = line[size] ? line + size + 1 : NULL;
    /* "name @ URL" fixes no version. */
    bool is_url = line[strspn(line, SPACES)] == '@';
    requirement.specifier =
        is_url ? "" : sc_join(arena, sc_words(arena, sc_dup_n(arena, line, size), "()" SPACES), "");
    return requirement;
}

typedef struct marker_reader {
    sc_arena *arena;
    const char *at;
    const sc_marker_values *values;
} marker_reader;

static bool take(marker_reader *in, const char *word)
{
    in->at += strspn(in->at, SPACES);
    bool there = sc_starts(in->at, word);
    in->at += there ? strlen(word) : 0;
    return there;
}

typedef struct operand {
    const char *variable; /* NULL for a quoted string */
    const char *value;    /* NULL if it is not known */
} operand;

static const char *value_of(const marker_reader *in, const char *variable)
{
    const char *python = in->values->python;
    sc_strings numbers = sc_words(in->arena, python, ".");
    const char *minor =
        numbers.count > 1 ? sc_format(in->arena, "%s.%s", numbers.at[0], numbers.at[1]) : NULL;
    bool is_windows = in->values->is_windows;
    const char *const known[][2] = {{"sys-platform", is_windows ? "win32" : "linux"},
                                    {"platform-system", is_windows ? "Windows" : "Linux"},
                                    {"os-name", is_windows ? "nt" : "posix"},
                                    {"implementation-name", "cpython"},
                                    {"platform-python-implementation", "CPython"},
                                    {"python-implementation", "CPython"},
                                    {"platform-machine", is_windows ? "AMD64" : in->values->machine},
                                    {"python-version", minor},
                                    {"python-full-version", python},
                                    {"implementation-version", python}};
    for (size_t i = 0; i < SC_COUNT(known); i++)
        if (sc_equal(variable, known[i][0]))
            return known[i][1];
    return NULL;
}

static operand read_operand(marker_reader *in)
{
    in->at += strspn(in->at, SPACES);
    const char *start = in->at;
    if (*start == '"' || *start == '\'') {
        const char *end = strchrnul(start + 1, *start);
        in->at = end + (*end != '\0');
        return (operand){.value = sc_dup_n(in->arena, start + 1, (size_t)(end - start - 1))};
    }
    in->at += strspn(start, NAME_CHARACTERS);
    const char *variable = sc_normal_name(in->arena, start, (size_t)(in->at - start));
    return (operand){variable, value_of(in, variable)};
}

static const char *read_relation(marker_reader *in)
{
    if (take(in, "not"))
        return take(in, "in") ? "not in" : "";
    SC_EACH (relation, SC_STRINGS("===", "==", "!=", "~=", "<=", ">=", "<", ">", "in"))
        if (take(in, *relation))
            return *relation;
    return "";
}

static bool read_comparison(marker_reader *in)
{
    operand left = read_operand(in);
    const char *relation = read_relation(in);
    operand right = read_operand(in);
    const char *variable = left.variable ? left.variable : right.variable;
    if (sc_equal(variable, "extra")) {
        const char *name = left.variable ? right.value : left.value;
        bool is_asked =
            name && sc_contains(in->values->extras, sc_normal_name(in->arena, name, strlen(name)));
        return (is_asked || in->values->any_extra) != sc_equal(relation, "!=");
    }
    if (!left.value || !right.value || !variable || !*relation)
        return false;
    if (sc_ends(relation, "in"))
        return (strstr(right.value, left.value) != NULL) == sc_equal(relation, "in");
    if (sc_ends(variable, "version"))
        return sc_version_matches(in->arena, left.value, sc_format(in->arena, "%s%s", relation, right.value));
    /* Plain strings have no order. */
    return strchr(relation, '=') && sc_equal(left.value, right.value) != (*relation == '!');
}

static bool read_marker(marker_reader *in, unsigned depth)
{
    enum { DEEPEST = 16 };
    bool any = false;
    do {
        bool all = true;
        do {
            bool is_nested = depth < DEEPEST && take(in, "(");
            all &= is_nested ? read_marker(in, depth + 1) : read_comparison(in);
        } while (take(in, "and"));
        any |= all;
    } while (take(in, "or"));
    take(in, ")");
    return any;
}

bool sc_marker_holds(sc_arena *arena, const char *marker, const sc_marker_values *values)
{
    return !marker || read_marker(&(marker_reader){arena, marker, values}, 0);
}
