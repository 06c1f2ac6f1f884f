#include "environment/imports/parser.h"

#include <ctype.h>

unsigned sc_exceptions_in(const sc_token *start, const sc_token *end)
{
    /* ModuleNotFoundError is not among them: a module that is found and does not load raises ImportError. */
    unsigned named = 0;
    for (const sc_token *token = start; token < end && !sc_token_is(token, "as"); token++) {
        if (sc_token_is(token, "Exception") || sc_token_is(token, "BaseException"))
            named |= SC_ANY_ERROR;
        else if (sc_token_is(token, "ImportError"))
            named |= SC_IMPORT_ERROR;
        else if (sc_token_is(token, "OSError") || sc_token_is(token, "IOError"))
            named |= SC_OS_ERROR;
        else if (sc_token_is(token, "RuntimeError"))
            named |= SC_OTHER_ERROR;
    }
    return named;
}

static void add_use(sc_parser *parser, sc_position at, sc_use use)
{
    use.is_unsure |= at.frame->may_have_returned;
    SC_PUSH(parser->arena, at.block->uses, use);
}

/* `name` may start with dots. */
static const char *absolute_name(const sc_parser *parser, const char *name)
{
    size_t dots = strspn(name, ".");
    if (!dots)
        return name;
    char *package = sc_format(parser->arena, "%s", parser->request->package);
    for (size_t i = 1; i < dots; i++)
        *(strrchr(package, '.') ? strrchr(package, '.') : package) = '\0';
    return sc_format(parser->arena, "%s%s%s", package, *package && name[dots] ? "." : "", name + dots);
}

static const char *read_dotted(sc_parser *parser, const sc_token **at, const sc_token *end)
{
    sc_buffer name = {.arena = parser->arena};
    for (bool wants_name = true; *at < end && !sc_token_is(*at, "import"); ++*at) {
        bool is_dot = sc_token_is(*at, ".");
        if (!is_dot && (!wants_name || (*at)->kind != SC_TOKEN_NAME))
            break;
        sc_append(&name, (*at)->text, (*at)->size);
        wants_name = is_dot;
    }
    return absolute_name(parser, sc_buffer_text(&name));
}

static void parse_import(sc_parser *parser, sc_position at, const sc_token *token, const sc_token *end)
{
    while (token < end) {
        token++;
        add_use(parser, at, (sc_use){SC_USE_IMPORT, .module = read_dotted(parser, &token, end)});
        while (token < end && !sc_token_is(token, ","))
            token++;
    }
}

static void parse_from(sc_parser *parser, sc_position at, const sc_token *token, const sc_token *end)
{
    sc_arena *arena = parser->arena;
    sc_use use = {SC_USE_IMPORT, .module = read_dotted(parser, &token, end)};
    for (token++; token < end; token++) {
        if (token->kind != SC_TOKEN_NAME)
            continue;
        const char *name = sc_token_text(arena, token), *alias = name;
        SC_PUSH(arena, use.names, name);
        if (token + 2 < end && sc_token_is(token + 1, "as"))
            alias = sc_token_text(arena, token += 2);
        sc_use call = {SC_USE_CALL, .module = use.module, .names = sc_list_of(arena, name)};
        sc_map_set(arena, &parser->imported, alias, sc_copy(arena, &call, sizeof call));
    }
    add_use(parser, at, use);
}

static bool is_among(const sc_token *name, const char *const *names)
{
    while (*names && (**names != *name->text || !sc_token_is(name, *names)))
        names++;
    return *names;
}

static const char *first_argument(sc_parser *parser, const sc_token *open)
{
    const sc_token *end = open + 1;
    while (end->kind && end->depth > open->depth && !(end->depth == open->depth + 1 && sc_token_is(end, ",")))
        end++;
    return sc_constant_text(&parser->constants, open + 1, end);
}

static bool is_find_library(sc_parser *parser, const sc_token *name)
{
    const sc_use *imported = sc_map_get(&parser->imported, sc_token_text(parser->arena, name));
    return imported ? sc_equal(imported->names.at[0], "find_library") : sc_token_is(name, "find_library");
}

static void parse_call(sc_parser *parser, sc_position at, const sc_token *name, sc_use use, bool is_method)
{
    static const char *const opening[] = {"CDLL",         "PyDLL",  "WinDLL", "LoadLibrary",
                                          "load_library", "dlopen", NULL},
                             *const importing[] = {"import_module", "__import__", NULL},
                             *const loading[] = {"spec_from_file_location", "ExtensionFileLoader", NULL};
    const sc_token *first = name + 2;
    if (is_among(name, importing) && first->kind == SC_TOKEN_STRING && !first->is_formatted &&
        (sc_token_is(first + 1, ")") || sc_token_is(first + 1, ","))) {
        use.kind = SC_USE_IMPORT;
        use.module = absolute_name(parser, sc_token_text(parser->arena, first));
        add_use(parser, at, use);
        /* The package may have changed sys.path, as OpenCV does to import its extension by its own name. */
        if (!sc_equal(use.module, parser->request->module))
            return;
    }
    if (is_among(name, opening) || is_among(name, importing) || is_among(name, loading)) {
        use.kind = is_among(name, opening) ? SC_USE_OPEN : SC_USE_COMPUTED_IMPORT;
        parser->loads_by_string = true;
        use.names = sc_strings_flowing(parser, at.frame, name + 1, sc_after_brackets(name + 1));
        /* Only ctypes, whose loaders have capitals, is known to give its argument to dlopen as it is. */
        if (use.kind == SC_USE_OPEN && isupper((unsigned char)*name->text))
            use.module = first_argument(parser, name + 1);
        add_use(parser, at, use);
    } else if (is_find_library(parser, name) && !at.is_dead) {
        parser->loads_by_string = true;
        SC_EACH (string, sc_strings_flowing(parser, at.frame, name + 1, sc_after_brackets(name + 1)))
            if (!strpbrk(*string, "*/\\."))
                SC_PUSH(parser->arena, parser->source.looks_for, *string);
    } else if (!is_method) {
        use.kind = SC_USE_CALL;
        use.module = sc_token_text(parser->arena, name);
        /* The name may be given to another function later. */
        use.block = sc_map_get(&parser->source.functions, use.module);
        add_use(parser, at, use);
    }
}

void sc_parse_expression(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    static const char *const conditional[] = {"if", "and", "or", "for", NULL};
    size_t first_use = at.block->uses.count;
    bool is_unsure = false, is_deferred = false;
    for (const sc_token *token = start; token < end; token++) {
        if (token->kind == SC_TOKEN_STRING)
            parser->source.preloads |=
                token->size == strlen("LD_PRELOAD") && sc_starts(token->text, "LD_PRELOAD");
        if (token->kind != SC_TOKEN_NAME)
            continue;
        is_unsure |= is_among(token, conditional);
        const sc_use *lazy =
            parser->lazy.count ? sc_map_get(&parser->lazy, sc_token_text(parser->arena, token)) : NULL;
        if (lazy && !is_deferred && !(token > start && sc_token_is(token - 1, ".")))
            add_use(parser, at, *lazy);
        is_deferred |= sc_token_is(token, "lambda");
        at.frame->is_generator |= sc_token_is(token, "yield");
        parser->source.opens_globally |= !at.is_dead && sc_token_is(token, "RTLD_GLOBAL");
        if (!is_deferred && sc_token_is(token + 1, "("))
            parse_call(parser, at, token, (sc_use){0}, token > start && sc_token_is(token - 1, "."));
    }
    for (size_t i = first_use; i < at.block->uses.count; i++)
        at.block->uses.at[i].is_unsure |= is_unsure;
    if (!at.is_dead)
        sc_keep_strings(parser, start, end);
}

static void parse_raise(sc_position at, const sc_token *start, const sc_token *end)
{
    /* `raise` and `raise error` keep the exception. */
    bool is_new = start + 2 < end;
    unsigned named = is_new ? sc_exceptions_in(start + 1, start + 2) : 0;
    at.block->ends_in_raise = true;
    at.block->raises = is_new && (!named || named == SC_ANY_ERROR) ? SC_OTHER_ERROR : named;
    at.frame->raise_count++;
    SC_EACH (earlier, at.frame->tries)
        (*earlier)->may_raise = true;
    at.frame->tries.count = 0;
}

static void parse_assignment(sc_parser *parser, sc_position at, const sc_token *name, const sc_token *end)
{
    const sc_token *value = name + 1;
    while (value < end && (value->depth || !sc_token_is(value, "=")))
        value++;
    if (value++ == end)
        return;
    if (parser->request->wants_strings)
        sc_add_flow(parser, at.frame, sc_token_text(parser->arena, name),
                    sc_strings_flowing(parser, at.frame, value, end));
    sc_bind(&parser->constants, name, at.is_sure ? value : NULL, end);
    if (at.frame->block->kind == SC_BLOCK_MODULE && sc_token_is(value, "None"))
        SC_PUSH(parser->arena, parser->source.assigned, sc_token_text(parser->arena, name));
}

static void parse_return(sc_parser *parser, sc_frame *frame, const sc_token *start, const sc_token *end)
{
    SC_APPEND(parser->arena, frame->returned, sc_strings_flowing(parser, frame, start, end));
    frame->may_have_returned = true;
}

/* PEP 810: the import happens where its name is first used, which may be in another module. */
static void parse_lazy_import(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    size_t first = at.block->uses.count;
    sc_parse_statement(parser, at, start, end);
    for (size_t i = first; i < at.block->uses.count; i++) {
        sc_use *use = &at.block->uses.at[i];
        const char *top = sc_dup_n(parser->arena, use->module, strcspn(use->module, "."));
        sc_strings names = use->names.count ? use->names : sc_list_of(parser->arena, top);
        SC_EACH (name, names) {
            sc_use one = {SC_USE_IMPORT, .module = use->module, .names = {name, use->names.count > 0}};
            sc_map_set(parser->arena, &parser->lazy, *name, sc_copy(parser->arena, &one, sizeof one));
        }
        use->is_unsure = true;
    }
}

void sc_parse_statement(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    if (sc_token_is(start, "lazy") && (sc_token_is(start + 1, "import") || sc_token_is(start + 1, "from"))) {
        parse_lazy_import(parser, at, start + 1, end);
        return;
    }
    if (sc_token_is(start, "import")) {
        parse_import(parser, at, start, end);
        return;
    }
    if (sc_token_is(start, "from")) {
        parse_from(parser, at, start + 1, end);
        return;
    }
    sc_parse_expression(parser, at, start, end);
    if (at.is_dead || start == end)
        return;
    if (sc_token_is(start, "raise") ||
        (end - start > 2 && sc_token_is(start, "sys") && sc_token_is(start + 2, "exit")))
        parse_raise(at, start, end);
    else if (sc_token_is(start, "return"))
        parse_return(parser, at.frame, start, end);
    else if (sc_token_is(start, "break") || sc_token_is(start, "continue"))
        at.frame->jump_count++;
    else if (end - start > 2 && (sc_token_is(start + 2, "append") || sc_token_is(start + 1, "+=")))
        sc_add_flow(parser, at.frame, sc_token_text(parser->arena, start),
                    sc_strings_flowing(parser, at.frame, start, end));
    else if (start->kind == SC_TOKEN_NAME && (sc_token_is(start + 1, "=") || sc_token_is(start + 1, ":")))
        parse_assignment(parser, at, start, end);
}
