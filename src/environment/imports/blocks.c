#include "core/base/limits.h"
#include "environment/imports/parser.h"

static void parse_lines(sc_parser *parser, sc_position at, unsigned indent);

static void advance(sc_parser *parser)
{
    parser->has_line = sc_next_line(&parser->tokens);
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

static sc_position enter(sc_parser *parser, sc_position at, sc_block_kind kind)
{
    sc_python_block *block = SC_NEW(parser->arena, sc_python_block);
    *block = (sc_python_block){.kind = kind, .function = at.frame->block};
    block->is_first = kind == SC_BLOCK_BRANCH && !at.block->uses.count;
    SC_PUSH(
        parser->arena, at.block->uses,
        {SC_USE_BLOCK, .is_unsure = at.frame->may_have_returned && kind != SC_BLOCK_BRANCH, .block = block});
    return (sc_position){at.frame, block, at.methods, .is_dead = at.is_dead || kind == SC_BLOCK_DEAD};
}

static void parse_simple_statements(sc_parser *parser, sc_position at, const sc_token *start)
{
    while (start->kind) {
        const sc_token *end = start;
        while (end->kind && (end->kind != SC_TOKEN_OPERATOR || *end->text != ';'))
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
    parse_simple_statements(parser, at, colon + (colon->kind != SC_TOKEN_END));
    if (++parser->depth > SC_MAX_PYTHON_NESTING) {
        parser->tokens.is_broken = true;
        parser->has_line = false;
    }
    parse_lines(parser, at, indent + 1);
    parser->depth--;
}

static void parse_branch(sc_parser *parser, sc_position choice, bool is_sure)
{
    sc_position branch = enter(parser, choice, SC_BLOCK_BRANCH);
    branch.is_sure = is_sure;
    parse_suite(parser, branch);
    choice.block->ways += !branch.block->ends_in_raise;
}

static void parse_if(sc_parser *parser, sc_position at)
{
    unsigned indent = parser->tokens.indent;
    sc_position choice = {0};
    bool is_settled = false;
    do {
        const sc_token *test = parser->tokens.line.at + 1, *colon = colon_of(parser);
        sc_condition holds =
            sc_token_is(test - 1, "else") ? SC_IS_TRUE : sc_evaluate(&parser->constants, test, colon);
        if (!is_settled && !choice.block)
            sc_parse_expression(parser, at, test, colon);
        if (is_settled || holds == SC_IS_FALSE) {
            parse_suite(parser, enter(parser, at, SC_BLOCK_DEAD));
        } else if (holds == SC_IS_TRUE && !choice.block) {
            parse_suite(parser, at);
        } else {
            choice = choice.block ? choice : enter(parser, at, SC_BLOCK_IF);
            parse_branch(parser, choice, false);
        }
        is_settled |= holds == SC_IS_TRUE;
    } while (continues_with(parser, indent, "elif") || continues_with(parser, indent, "else"));
    if (choice.block)
        choice.block->ways += !is_settled;
    /* If every branch raises, so does the `if`. */
    if (choice.block && !choice.block->ways) {
        at.block->ends_in_raise = true;
        at.block->raises = choice.block->uses.at[0].block->raises;
    }
}

static void parse_handler(sc_parser *parser, sc_position at, sc_position choice)
{
    const sc_token *names = parser->tokens.line.at + 1, *colon = colon_of(parser);
    unsigned catches = names == colon ? SC_ANY_ERROR : sc_exceptions_in(names, colon);
    catches &= ~choice.block->catches;
    if (!(catches & (SC_IMPORT_ERROR | SC_OS_ERROR))) {
        /* `try: FLAG` with `except NameError: FLAG = False` is how NumPy tells that it is installed. */
        bool sets_default = sc_token_is(names, "NameError");
        sc_position other = enter(parser, at, SC_BLOCK_MAYBE);
        other.is_sure = at.is_sure && sets_default;
        choice.block->catches |= catches;
        parse_suite(parser, other);
        return;
    }
    unsigned raise_count = at.frame->raise_count;
    choice.block->catches |= catches;
    parse_branch(parser, choice, false);
    const sc_python_block *handler = choice.block->uses.at[choice.block->uses.count - 1].block;
    choice.block->raises = handler->raises;
    choice.block->may_raise |= !handler->ends_in_raise && at.frame->raise_count > raise_count;
}

static void parse_try(sc_parser *parser, sc_position at)
{
    unsigned indent = parser->tokens.indent;
    /* What is raised in here says nothing of an earlier `try`. */
    __typeof__(at.frame->tries) earlier = at.frame->tries;
    at.frame->tries = (__typeof__(earlier)){0};
    sc_position choice = enter(parser, at, SC_BLOCK_TRY);
    parse_suite(parser, enter(parser, choice, SC_BLOCK_BRANCH));
    choice.block->ways = 1;
    while (continues_with(parser, indent, "except"))
        parse_handler(parser, at, choice);
    /* It runs if the body worked, which is not sure where the body may fail unnoticed. */
    if (continues_with(parser, indent, "else"))
        parse_suite(parser, choice.block->ways > 1 ? enter(parser, at, SC_BLOCK_MAYBE) : at);
    if (continues_with(parser, indent, "finally"))
        parse_suite(parser, at);
    SC_EACH (other, earlier)
        if (at.frame->tries.count < SC_MAX_PYTHON_NESTING)
            SC_PUSH(parser->arena, at.frame->tries, *other);
    SC_PUSH(parser->arena, at.frame->tries, choice.block);
}

static void parse_with(sc_parser *parser, sc_position at, const sc_token *start)
{
    static const char *hints[] = {"*try*import*", "*[oO]ptional*", "*ignore*import*", "raises"};
    const sc_token *colon = colon_of(parser);
    sc_parse_expression(parser, at, start, colon);
    for (const sc_token *token = start; token < colon; token++) {
        if (token->kind != SC_TOKEN_NAME || !sc_token_is(token + 1, "("))
            continue;
        if (sc_token_is(token, "suppress") && sc_exceptions_in(token, colon)) {
            sc_position choice = enter(parser, at, SC_BLOCK_TRY);
            choice.block->catches = sc_exceptions_in(token, colon);
            choice.block->ways = 2;
            at = enter(parser, choice, SC_BLOCK_BRANCH);
        } else if (sc_glob_any((sc_strings){hints, SC_COUNT(hints)}, sc_token_text(parser->arena, token))) {
            /* Any context manager may swallow a failure. Where its name hints at that, the question is open.
             */
            at = enter(parser, at, SC_BLOCK_MAYBE);
        }
    }
    parse_suite(parser, at);
}

static void define(sc_parser *parser, sc_position at, const char *name, const sc_python_block *block)
{
    if (!at.is_dead && !at.methods)
        sc_map_set(parser->arena, &parser->source.functions, name, block);
}

static void parse_function(sc_parser *parser, sc_position at, const sc_token *name, bool is_async)
{
    const char *text = sc_token_text(parser->arena, name);
    sc_frame frame = {.block = enter(parser, at, SC_BLOCK_FUNCTION).block};
    frame.block->function = frame.block;
    /* Its parameters hide the module's constants. */
    for (const sc_token *token = name, *colon = colon_of(parser); token < colon; token++)
        if (token->depth == 1 && token->kind == SC_TOKEN_NAME &&
            (sc_token_is(token - 1, "(") || sc_token_is(token - 1, ",")))
            sc_bind(&parser->constants, token, NULL, NULL);
    parse_suite(parser, (sc_position){&frame, frame.block, .is_dead = at.is_dead});
    sc_add_flow(parser, &parser->module, text, frame.returned);
    /* A call of a generator or a coroutine runs none of its body. */
    if (!is_async && !frame.is_generator)
        define(parser, at, text, frame.block);
    if (at.methods)
        SC_PUSH(parser->arena, at.methods->uses,
                {SC_USE_CALL, .is_unsure = !sc_equal(text, "__init__"), .block = frame.block});
}

static void parse_class(sc_parser *parser, sc_position at, const sc_token *name)
{
    sc_python_block *methods = enter(parser, at, SC_BLOCK_CLASS).block;
    define(parser, at, sc_token_text(parser->arena, name), methods);
    at.methods = methods;
    at.is_sure = false;
    parse_suite(parser, at);
}

static void parse_for(sc_parser *parser, sc_position at, const sc_token *variable)
{
    const sc_token *items = variable, *colon = colon_of(parser);
    while (items < colon && !sc_token_is(items++, "in"))
        continue;
    sc_parse_expression(parser, at, items, colon);
    sc_add_flow(parser, at.frame, sc_token_text(parser->arena, variable),
                sc_strings_flowing(parser, at.frame, items, colon));
    sc_bind(&parser->constants, variable, NULL, NULL);
    bool is_written_out =
        colon - items > 2 && items[1].kind == SC_TOKEN_STRING && items->kind == SC_TOKEN_OPERATOR;
    unsigned jump_count = at.frame->jump_count;
    sc_position body = enter(parser, at, SC_BLOCK_MAYBE);
    body.block->is_loop = true;
    parse_suite(parser, body);
    if (is_written_out && at.frame->jump_count == jump_count)
        body.block->kind = SC_BLOCK_EACH;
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
        parse_suite(parser, enter(parser, at, SC_BLOCK_MAYBE));
    } else {
        parse_simple_statements(parser, at, first);
    }
}

static void parse_lines(sc_parser *parser, sc_position at, unsigned indent)
{
    while (parser->has_line && parser->tokens.indent >= indent)
        parse_line(parser, at);
}

void sc_parse_module(sc_parser *parser, sc_position at)
{
    advance(parser);
    parse_lines(parser, at, 0);
}
