#include "core/base/limits.h"
#include "environment/imports/parser.h"

static const sc_use guarded = {.reach = SC_OPTIONAL, .is_try = true, .is_one_of = true};

static void parse_line(sc_parser *parser, sc_position at);

static void advance(sc_parser *parser)
{
    parser->has_line = sc_next_line(&parser->tokens) && !parser->loads_by_string;
    if (!parser->request.is_whole)
        SC_EACH (token, parser->tokens.line)
            if (sc_token_is(token + 1, "(") || sc_token_is(token + 1, "as"))
                parser->loads_by_string |= sc_takes_file_name(token);
}

static bool continues_with(const sc_parser *parser, unsigned indent, const char *keyword)
{
    return parser->has_line && parser->tokens.indent == indent &&
           sc_token_is(parser->tokens.line.at, keyword);
}

/* The colon that ends the line's header, or the end of the line. */
static const sc_token *colon_of(const sc_parser *parser)
{
    const sc_token *at = parser->tokens.line.at;
    for (unsigned lambdas = 0; at->kind; at++) {
        lambdas += !at->depth && sc_token_is(at, "lambda");
        if (!at->depth && sc_token_is(at, ":") && !lambdas--)
            break;
    }
    return at;
}

static void parse_simple_statements(sc_parser *parser, sc_position at, const sc_token *start)
{
    while (start->kind) {
        const sc_token *end = start;
        while (end->kind && !sc_token_is(end, ";"))
            end++;
        sc_parse_statement(parser, at, start, end);
        start = end + (end->kind != SC_TOKEN_END);
    }
    advance(parser);
}

/* What follows the header of the line at hand: on that line, or indented below it. */
static void parse_suite(sc_parser *parser, sc_position at)
{
    unsigned indent = parser->tokens.indent;
    const sc_token *colon = colon_of(parser);
    parser->tokens.is_broken |= ++parser->depth > SC_MAX_PYTHON_NESTING;
    parse_simple_statements(parser, at, colon + (colon->kind != SC_TOKEN_END));
    while (parser->has_line && parser->tokens.indent > indent)
        parse_line(parser, at);
    parser->depth--;
}

/* The same, as a block of its own that may not run. */
static sc_python_block parse_block(sc_parser *parser, sc_position at)
{
    sc_python_block block = {0};
    at.block = &block;
    /* `try: FLAG` with `except NameError: FLAG = False` is how NumPy tells that it is installed. */
    at.is_sure = at.is_sure && sc_token_is(parser->tokens.line.at + 1, "NameError");
    parse_suite(parser, at);
    return block;
}

/* One in which nothing is loaded is left out. */
static void add_block(sc_parser *parser, sc_python_block *outer, sc_python_block block, sc_use how)
{
    if (!block.uses.count)
        return;
    how.kind = SC_USE_BLOCK;
    how.block = SC_COPY(parser->arena, block);
    SC_PUSH(parser->arena, outer->uses, how);
}

static void parse_maybe(sc_parser *parser, sc_position at)
{
    add_block(parser, at.block, parse_block(parser, at), (sc_use){.reach = SC_POSSIBLY});
}

static sc_use from_here(sc_position at)
{
    return (sc_use){.reach = at.frame->may_have_returned ? SC_POSSIBLY : SC_ALWAYS};
}

/* What is loaded on the way to a `raise` saves nothing, so such a branch is none of the ways. */
static sc_python_block parse_branch(sc_parser *parser, sc_position at, sc_python_block *choice,
                                    sc_reach reach)
{
    sc_python_block branch = parse_block(parser, at);
    bool is_way = !branch.ends_in_raise;
    choice->ways += is_way;
    add_block(parser, choice, branch, (sc_use){.reach = is_way ? reach : SC_OPTIONAL, .is_one_of = is_way});
    return branch;
}

/* The only way through runs as surely as the choice does. */
static void add_choice(sc_parser *parser, sc_position at, sc_python_block choice, sc_use how)
{
    SC_EACH (branch, choice.uses)
        if (branch->is_one_of && choice.ways == 1)
            branch->reach = SC_ALWAYS;
    add_block(parser, at.block, choice, how);
}

static void parse_if(sc_parser *parser, sc_position at)
{
    unsigned indent = parser->tokens.indent, branches = 0, first_raises = 0;
    sc_python_block choice = {0};
    sc_use how = from_here(at);
    sc_position dead = at;
    dead.is_dead = true;
    bool is_settled = false;
    do {
        const sc_token *test = parser->tokens.line.at + 1, *colon = colon_of(parser);
        sc_condition holds = sc_token_is(test - 1, "else") ? SC_IS_TRUE : sc_evaluate(parser, test, colon);
        if (!is_settled && !branches)
            sc_parse_expression(parser, at, test, colon);
        if (is_settled || holds == SC_IS_FALSE) {
            add_block(parser, at.block, parse_block(parser, dead), (sc_use){.reach = SC_FOR_OTHER_SETUP});
        } else if (holds == SC_IS_TRUE && !branches) {
            parse_suite(parser, at);
        } else {
            unsigned raises = parse_branch(parser, at, &choice, SC_POSSIBLY).raises;
            first_raises = branches++ ? first_raises : raises;
        }
        is_settled |= holds == SC_IS_TRUE;
    } while (continues_with(parser, indent, "elif") || continues_with(parser, indent, "else"));
    choice.ways += !is_settled;
    add_choice(parser, at, choice, how);
    /* If every branch raises, so does the `if`. */
    if (branches && !choice.ways) {
        at.block->ends_in_raise = true;
        at.block->raises = first_raises;
    }
}

/* Adds to what the `try` has `caught`. Returns whether the handler raises on some paths only. */
static bool parse_handler(sc_parser *parser, sc_position at, sc_python_block *choice, unsigned *caught)
{
    const sc_token *names = parser->tokens.line.at + 1, *colon = colon_of(parser);
    unsigned catches = (names == colon ? SC_ANY_ERROR : sc_exceptions_in(names, colon)) & ~*caught,
             raise_count = at.frame->raise_count;
    *caught |= catches;
    if (!(catches & (SC_IMPORT_ERROR | SC_OS_ERROR))) {
        parse_maybe(parser, at);
        return false;
    }
    /* It runs only after a failure. */
    sc_python_block handler = parse_branch(parser, at, choice, SC_OPTIONAL);
    choice->raises = handler.raises;
    return !handler.ends_in_raise && at.frame->raise_count > raise_count;
}

static void parse_try(sc_parser *parser, sc_position at)
{
    unsigned indent = parser->tokens.indent, caught = 0;
    sc_use how = from_here(at);
    sc_python_block choice = {.ways = 1};
    at.first_try = at.frame->tries.count;
    sc_position inside = at;
    inside.is_in_loop = false;
    add_block(parser, &choice, parse_block(parser, inside), guarded);
    bool has_body = choice.uses.count, may_raise = false;
    while (continues_with(parser, indent, "except"))
        may_raise |= parse_handler(parser, inside, &choice, &caught);
    if (has_body) {
        choice.uses.at[0].passes = SC_ANY_ERROR & ~caught;
        choice.uses.at[0].reach = may_raise ? SC_POSSIBLY : SC_OPTIONAL;
    }
    add_choice(parser, at, choice, how);
    /* It runs if the body worked, which is not sure where the body may fail unnoticed. */
    if (continues_with(parser, indent, "else") && choice.ways > 1)
        parse_maybe(parser, at);
    while (continues_with(parser, indent, "else") || continues_with(parser, indent, "finally"))
        parse_suite(parser, at);
    if (has_body)
        SC_PUSH(parser->arena, at.frame->tries, choice.uses.at);
}

static void parse_with(sc_parser *parser, sc_position at, const sc_token *start)
{
    const sc_token *colon = colon_of(parser);
    sc_parse_expression(parser, at, start, colon);
    unsigned caught = 0;
    bool is_open = false;
    for (const sc_token *token = start; token < colon; token++) {
        if (token->kind != SC_TOKEN_NAME || !sc_token_is(token + 1, "("))
            continue;
        caught |= sc_token_is(token, "suppress") ? sc_exceptions_in(token, colon) : 0;
        /* Any context manager may swallow a failure. Where its name hints at that, the question is open. */
        is_open |= sc_glob_any(SC_STRINGS("*try*import*", "*[oO]ptional*", "*ignore*import*", "raises"),
                               sc_token_text(parser->arena, token));
    }
    if (caught && !is_open) {
        sc_use how = from_here(at), body = guarded;
        body.passes = ~caught;
        sc_python_block choice = {.ways = caught == SC_MODULE_NOT_FOUND ? 1 : 2};
        at.is_in_loop = false;
        add_block(parser, &choice, parse_block(parser, at), body);
        add_choice(parser, at, choice, how);
    } else if (is_open) {
        parse_maybe(parser, at);
    } else {
        parse_suite(parser, at);
    }
}

static sc_python_block *define(sc_parser *parser, sc_position at, const sc_token *name)
{
    sc_python_block *block = SC_CLONE(parser->arena, sc_python_block, .is_function = true);
    if (!at.is_dead && !at.methods) {
        block->name = sc_token_text(parser->arena, name);
        sc_map_set(parser->arena,
                   at.frame == &parser->module ? &parser->source.functions : &at.frame->functions,
                   block->name, block);
        /* A function beside it may call it too, unless the module has one of that name. */
        sc_map_add(parser->arena, &parser->source.functions, block->name, block);
    }
    return block;
}

/* Anything may call it later. */
static void offer(sc_parser *parser, sc_position at, sc_python_block *function)
{
    if (parser->request.is_whole && function->uses.count)
        SC_PUSH(parser->arena, at.block->uses, {SC_USE_BLOCK, SC_ON_REQUEST, .block = function});
}

static void parse_body(sc_parser *parser, sc_python_block *function, bool is_dead)
{
    const sc_token *token = parser->tokens.line.at, name = token[1 + sc_token_is(token, "async")];
    /* Its parameters hide the module's constants. */
    for (const sc_token *colon = colon_of(parser); token < colon; token++)
        if (token->depth == 1 && token->kind == SC_TOKEN_NAME &&
            (sc_token_is(token - 1, "(") || sc_token_is(token - 1, ",")))
            sc_bind(parser, token, NULL, NULL);
    sc_frame frame = {function};
    parse_suite(parser, (sc_position){&frame, function, .is_dead = is_dead});
    sc_add_flow(parser, &parser->module, &name, frame.returned);
}

void sc_read_function(sc_parser *parser, sc_python_block *function)
{
    /* A long chain of calls is left for the graph to go on with. */
    if (!function->unread || parser->depth > SC_MAX_PYTHON_NESTING / 2)
        return;
    sc_tokenizer caller = parser->tokens;
    bool has_line = parser->has_line;
    sc_map locals = {0}, *callers_locals = parser->locals;
    parser->locals = function->sets_globals ? NULL : &locals;
    parser->tokens = (sc_tokenizer){parser->arena, function->unread};
    function->unread = NULL;
    advance(parser);
    parse_body(parser, function, false);
    parser->tokens = caller;
    parser->has_line = has_line;
    parser->locals = callers_locals;
}

/* Most of a module is functions that its import does not call. One that sets the module's variables is read
 * all the same, since it may be called in a way that cannot be followed. */
static void skip_body(sc_parser *parser, sc_python_block *function)
{
    unsigned indent = parser->tokens.indent;
    function->unread = parser->tokens.start;
    for (advance(parser); parser->has_line && parser->tokens.indent > indent; advance(parser))
        function->sets_globals |= sc_token_is(parser->tokens.line.at, "global");
    if (function->sets_globals)
        sc_read_function(parser, function);
}

static void parse_function(sc_parser *parser, sc_position at, const sc_token *name, bool is_async)
{
    sc_python_block *function = define(parser, at, name);
    function->is_generator = is_async;
    if (at.methods)
        SC_PUSH(parser->arena, at.methods->uses,
                {SC_USE_BLOCK, sc_token_is(name, "__init__") ? SC_ALWAYS : SC_POSSIBLY, .block = function});
    if (parser->request.is_whole || at.is_dead)
        parse_body(parser, function, at.is_dead);
    else
        skip_body(parser, function);
    offer(parser, at, function);
}

static void parse_class(sc_parser *parser, sc_position at, const sc_token *name)
{
    at.methods = define(parser, at, name);
    at.is_sure = false;
    parse_suite(parser, at);
    offer(parser, at, at.methods);
}

/* A loop over items that are written out runs for each. */
static void parse_for(sc_parser *parser, sc_position at, const sc_token *variable)
{
    const sc_token *items = variable, *colon = colon_of(parser);
    while (items < colon && !sc_token_is(items++, "in"))
        continue;
    sc_parse_expression(parser, at, items, colon);
    sc_add_flow(parser, at.frame, variable, sc_strings_flowing(parser, at.frame, items, colon));
    sc_bind(parser, variable, NULL, NULL);
    bool is_written_out =
        colon - items > 2 && items[1].kind == SC_TOKEN_STRING && items->kind == SC_TOKEN_OPERATOR;
    unsigned jump_count = at.frame->jump_count;
    sc_use how = from_here(at);
    at.is_in_loop = true;
    sc_python_block body = parse_block(parser, at);
    how.reach = is_written_out && at.frame->jump_count == jump_count ? how.reach : SC_POSSIBLY;
    add_block(parser, at.block, body, how);
}

/* `match` and `case` are keywords only where they start a block. */
static bool starts_other_block(const sc_parser *parser, const sc_token *first)
{
    if (sc_token_is(first, "match") || sc_token_is(first, "case"))
        return colon_of(parser)->kind && !sc_token_is(first + 1, ":");
    return sc_token_is(first, "while") || sc_token_is(first, "else");
}

static void parse_line(sc_parser *parser, sc_position at)
{
    const sc_token *first = parser->tokens.line.at;
    bool is_async = sc_token_is(first, "async");
    first += is_async;
    if (sc_token_is(first, "if")) {
        parse_if(parser, at);
    } else if (sc_token_is(first, "try")) {
        parse_try(parser, at);
    } else if (sc_token_is(first, "with")) {
        parse_with(parser, at, first + 1);
    } else if (sc_token_is(first, "def")) {
        parse_function(parser, at, first + 1, is_async);
    } else if (sc_token_is(first, "class")) {
        parse_class(parser, at, first + 1);
    } else if (sc_token_is(first, "for")) {
        parse_for(parser, at, first + 1);
    } else if (starts_other_block(parser, first)) {
        sc_parse_expression(parser, at, first + 1, colon_of(parser));
        parse_maybe(parser, at);
    } else {
        parse_simple_statements(parser, at, first);
    }
}

/* Most calls are of built-ins and of variables, and would take far more memory than the text. */
static void find_declared(sc_parser *parser, const char *keyword)
{
    for (const char *at = parser->tokens.at; (at = sc_after(strstr(at, keyword), keyword));) {
        const char *name = sc_until(parser->arena, at + strspn(at, " "), "([: \n");
        sc_map_add(parser->arena, &parser->declared, name, name);
    }
}

const sc_python_source *sc_read_python(sc_arena *arena, const char *text, sc_source_request request)
{
    sc_parser *parser = SC_CLONE(arena, sc_parser, arena, request, {arena, text ? text : ""});
    parser->source.parser = parser;
    parser->module.block = &parser->source.top;
    if (request.is_whole)
        SC_EACH (keyword, SC_STRINGS("def ", "class "))
            find_declared(parser, *keyword);
    for (advance(parser); parser->has_line;)
        parse_line(parser, (sc_position){&parser->module, parser->module.block, .is_sure = true});
    parser->source.is_broken = !text || parser->tokens.is_broken;
    /* Strings are slow to follow, so they are only once a call is seen to need them. */
    request.is_whole = true;
    return parser->loads_by_string ? sc_read_python(arena, text, request) : &parser->source;
}
