#include "environment/imports/parser.h"

#include <stdlib.h>

typedef struct value {
    enum { UNKNOWN, NONE, NUMBER, STRING, TUPLE } type; /* True is the number 1 */
    long number;
    const char *text; /* of what is unknown, its dotted name, if it has one */
    SC_VEC(struct value) items;
} value;

typedef struct reader {
    const sc_parser *parser;
    const sc_python_platform *platform;
    sc_arena *arena;
    const sc_token *at, *end;
} reader;

static value read_chain(reader *in, bool is_or);

static value number_of(long number)
{
    return (value){.type = NUMBER, .number = number};
}

static value string_of(const char *text)
{
    return (value){.type = text ? STRING : UNKNOWN, .text = text};
}

static sc_condition truth_of(value of)
{
    if (of.type == UNKNOWN)
        return SC_IS_UNKNOWN;
    return of.number || of.items.count || (of.text && *of.text) ? SC_IS_TRUE : SC_IS_FALSE;
}

static bool take(reader *in, const char *text)
{
    bool there = in->at < in->end && sc_token_is(in->at, text);
    in->at += there;
    return there;
}

/* Without its micro number, the tuple is too short to be compared with one that has it. */
static value version_info(const reader *in)
{
    sc_strings numbers = sc_words(in->arena, in->platform->python, ".");
    value version = {.type = numbers.count ? TUPLE : UNKNOWN};
    SC_EACH (number, numbers)
        SC_PUSH(in->arena, version.items, number_of(strtol(*number, NULL, 10)));
    SC_PUSH(in->arena, version.items, {.type = UNKNOWN});
    return version;
}

static value value_named(const reader *in, const char *name)
{
    bool is_windows = in->platform->is_windows;
    const char *const strings[][2] = {{"sys.platform", is_windows ? "win32" : "linux"},
                                      {"os.name", is_windows ? "nt" : "posix"},
                                      {"platform.system()", is_windows ? "Windows" : "Linux"},
                                      {"platform.machine()", is_windows ? "AMD64" : in->platform->machine},
                                      {"platform.python_implementation()", "CPython"},
                                      {"sys.implementation.name", "cpython"},
                                      {"__name__", in->parser->request.module},
                                      {"__package__", in->parser->request.package}};
    /* `import sys as _sys` is usual. */
    const char *plain = name + (name[0] == '_' && name[1] != '_');
    for (size_t i = 0; i < SC_COUNT(strings); i++)
        if (*plain == *strings[i][0] && sc_equal(plain, strings[i][0]))
            return string_of(strings[i][1]);
    if (sc_equal(plain, "sys.version_info"))
        return version_info(in);
    /* Packages keep such flags in one module, and import them into the others. */
    const char *flag = sc_last_name(name) + strspn(sc_last_name(name), "_");
    flag += sc_starts(flag, "IS_") ? strlen("IS_") : 0;
    if (sc_contains(SC_STRINGS("LINUX", "POSIX"), flag))
        return number_of(!is_windows);
    if (sc_contains(SC_STRINGS("WINDOWS", "WIN", "WIN32"), flag))
        return number_of(is_windows);
    bool is_other = sc_contains(SC_STRINGS("MACOS", "DARWIN", "OSX", "PYPY", "TYPE_CHECKING"), flag);
    return is_other ? number_of(false) : (value){.text = name};
}

/* After an opening bracket. One expression in round brackets is no tuple. */
static value read_items(reader *in, bool may_be_one)
{
    const sc_token *end = sc_after_brackets(in->at - 1);
    reader inner = {in->parser, in->platform, in->arena, in->at, end - 1};
    value tuple = {.type = TUPLE};
    bool more = true;
    while (more && inner.at < inner.end) {
        SC_PUSH(in->arena, tuple.items, read_chain(&inner, true));
        more = take(&inner, ",");
    }
    in->at = end;
    if (inner.at != inner.end)
        return (value){0};
    return may_be_one && !more ? tuple.items.at[0] : tuple;
}

static value read_atom(reader *in)
{
    if (take(in, "(") || take(in, "[") || take(in, "{"))
        return read_items(in, sc_token_is(in->at - 1, "("));
    if (take(in, "True") || take(in, "False"))
        return number_of(sc_token_is(in->at - 1, "True"));
    if (take(in, "None"))
        return (value){.type = NONE};
    if (in->at >= in->end || in->at->kind == SC_TOKEN_OPERATOR)
        return (value){0};
    const sc_token *token = in->at++;
    const char *text = sc_token_text(in->arena, token);
    if (token->kind == SC_TOKEN_STRING)
        return string_of(token->is_formatted || strchr(text, '\\') ? NULL : text);
    if (token->kind == SC_TOKEN_NUMBER)
        return text[strspn(text, "0123456789")] ? (value){0} : number_of(strtol(text, NULL, 10));
    const value *bound = in->parser->locals ? sc_look_up(in->parser->locals, token) : NULL;
    bound = bound ? bound : sc_look_up(&in->parser->constants, token);
    return bound ? *bound : value_named(in, text);
}

static value variable_of(const reader *in, value arguments)
{
    const sc_map *variables = in->platform->variables;
    if (!variables || !arguments.items.count || arguments.items.at[0].type != STRING)
        return (value){0};
    const char *text = sc_map_get(variables, arguments.items.at[0].text);
    if (text)
        return string_of(text);
    return arguments.items.count > 1 ? arguments.items.at[1] : (value){.type = NONE};
}

static value call_method(const reader *in, const char *text, const char *method, value arguments)
{
    if (sc_equal(method, "lower"))
        return string_of(sc_lower_case(in->arena, text));
    if (!sc_equal(method, "startswith") || arguments.items.count != 1)
        return (value){0};
    value starts = arguments.items.at[0].type == TUPLE ? arguments.items.at[0] : arguments;
    bool any = false;
    SC_EACH (start, starts.items) {
        if (start->type != STRING)
            return (value){0};
        any |= sc_starts(text, start->text);
    }
    return number_of(any);
}

static value read_attribute(reader *in, value of)
{
    const char *name = in->at < in->end ? sc_token_text(in->arena, in->at++) : "";
    if (of.type == STRING)
        return take(in, "(") ? call_method(in, of.text, name, read_items(in, false)) : (value){0};
    if (of.items.count > 1 && (sc_equal(name, "major") || sc_equal(name, "minor")))
        return of.items.at[sc_equal(name, "minor")];
    return of.text ? value_named(in, sc_join(in->arena, SC_STRINGS(of.text, name), ".")) : (value){0};
}

static value read_call(reader *in, value function)
{
    value arguments = read_items(in, false);
    if (function.type != UNKNOWN || !function.text || arguments.type != TUPLE)
        return (value){0};
    if (sc_ends(function.text, "os.getenv") || sc_ends(function.text, "os.environ.get"))
        return variable_of(in, arguments);
    if (sc_equal(function.text, "bool") && arguments.items.count == 1 && arguments.items.at[0].type)
        return number_of(truth_of(arguments.items.at[0]) == SC_IS_TRUE);
    return arguments.items.count ? (value){0} : value_named(in, sc_format(in->arena, "%s()", function.text));
}

/* [0], [:2] and [0:2]. */
static value read_subscript(reader *in, value of)
{
    const sc_token *end = sc_after_brackets(in->at - 1);
    in->at += sc_token_is(in->at, "0") && sc_token_is(in->at + 1, ":");
    bool is_slice = take(in, ":"), is_plain = in->at + 2 == end && in->at->kind == SC_TOKEN_NUMBER;
    size_t index = is_plain ? strtoul(in->at->text, NULL, 10) : SIZE_MAX;
    in->at = end;
    if (is_plain && is_slice && of.type == STRING)
        return string_of(sc_dup_n(in->arena, of.text, SC_MIN(index, strlen(of.text))));
    if (index >= of.items.count)
        return (value){0};
    value item = of.items.at[index];
    of.items.count = index;
    return is_slice ? of : item;
}

static value read_primary(reader *in)
{
    value result = read_atom(in);
    for (;;) {
        if (take(in, "."))
            result = read_attribute(in, result);
        else if (take(in, "("))
            result = read_call(in, result);
        else if (take(in, "["))
            result = read_subscript(in, result);
        else
            return result;
    }
}

/* False if the order is not known. */
static bool compare(const value *a, const value *b, int *order)
{
    if (a->type == UNKNOWN || b->type == UNKNOWN)
        return false;
    *order = a->type != b->type ? 1 : (a->number > b->number) - (a->number < b->number);
    if (!*order && a->type == STRING)
        *order = strcmp(a->text, b->text);
    for (size_t i = 0; !*order && i < SC_MIN(a->items.count, b->items.count); i++)
        if (a->items.at[i].type == TUPLE || !compare(&a->items.at[i], &b->items.at[i], order))
            return false;
    if (!*order)
        *order = (a->items.count > b->items.count) - (a->items.count < b->items.count);
    return true;
}

static value contains(const reader *in, value whole, value part)
{
    const sc_map *variables = in->platform->variables;
    if (part.type == STRING && whole.type == STRING)
        return number_of(strstr(whole.text, part.text) != NULL);
    if (part.type == STRING && variables && whole.text && sc_ends(whole.text, "os.environ"))
        return number_of(sc_map_get(variables, part.text) != NULL);
    /* A list that is empty here may be filled later. */
    bool is_known = whole.items.count;
    SC_EACH (item, whole.items) {
        int order = 1;
        is_known &= compare(item, &part, &order);
        if (is_known && !order)
            return number_of(true);
    }
    return is_known ? number_of(false) : (value){0};
}

static value negated(value of)
{
    return of.type == UNKNOWN ? (value){0} : number_of(truth_of(of) == SC_IS_FALSE);
}

static value read_comparison(reader *in)
{
    static const struct {
        const char *text;
        bool holds[3]; /* if the left one is less, equal or greater */
    } relations[] = {{"==", {0, 1, 0}}, {"is", {0, 1, 0}}, {"!=", {1, 0, 1}}, {"<", {1, 0, 0}},
                     {"<=", {1, 1, 0}}, {">", {0, 0, 1}},  {">=", {0, 1, 1}}};
    value left = read_primary(in);
    if (take(in, "in"))
        return contains(in, read_primary(in), left);
    if (take(in, "not") && take(in, "in"))
        return negated(contains(in, read_primary(in), left));
    SC_EACH (relation, SC_ALL(relations)) {
        if (!take(in, relation->text))
            continue;
        bool is_negated = take(in, "not");
        value right = read_primary(in);
        int order;
        if (!compare(&left, &right, &order))
            return (value){0};
        return number_of(relation->holds[1 + (order > 0) - (order < 0)] != is_negated);
    }
    return left;
}

static value read_not(reader *in)
{
    return take(in, "not") ? negated(read_not(in)) : read_comparison(in);
}

/* Operands that `or` joins, or else `and`. A true one settles the first, and a false one the second. */
static value read_chain(reader *in, bool is_or)
{
    sc_condition settles = is_or ? SC_IS_TRUE : SC_IS_FALSE;
    value result = number_of(!is_or);
    for (bool is_first = true; is_first || take(in, is_or ? "or" : "and"); is_first = false) {
        value next = is_or ? read_chain(in, false) : read_not(in);
        if (truth_of(result) == SC_IS_UNKNOWN)
            result = truth_of(next) == settles ? number_of(is_or) : (value){0};
        else if (truth_of(result) != settles)
            result = next;
    }
    return result;
}

static value evaluate(const sc_parser *parser, const sc_token *start, const sc_token *end)
{
    enum { LONGEST_TEST = 128 };
    reader in = {parser, parser->request.platform, parser->arena, start, end};
    value result = end - start > LONGEST_TEST ? (value){0} : read_chain(&in, true);
    return in.at == end ? result : (value){0};
}

sc_condition sc_evaluate(sc_parser *parser, const sc_token *start, const sc_token *end)
{
    return truth_of(evaluate(parser, start, end));
}

const char *sc_constant_text(sc_parser *parser, const sc_token *start, const sc_token *end)
{
    value result = evaluate(parser, start, end);
    return result.type == STRING ? result.text : NULL;
}

void sc_bind(sc_parser *parser, const sc_token *name, const sc_token *start, const sc_token *end)
{
    sc_arena *arena = parser->arena;
    /* A list or a dictionary may be changed in place. */
    bool may_be_constant = start && !sc_token_is(start, "[") && !sc_token_is(start, "{");
    value result = may_be_constant ? evaluate(parser, start, end) : (value){0};
    if (result.type != UNKNOWN || sc_look_up(&parser->constants, name))
        *SC_MAP_ENTRY(arena, parser->locals ? parser->locals : &parser->constants, sc_token_text(arena, name),
                      value) = result;
}
