#include "environment/imports/parser.h"

#include <ctype.h>

static bool is_among(const sc_token *name, sc_strings names)
{
    SC_EACH (each, names)
        if (**each == *name->text && sc_token_is(name, *each))
            return true;
    return false;
}

static sc_use_kind kind_of_call(const sc_token *name)
{
    if (is_among(name, SC_STRINGS("CDLL", "PyDLL", "WinDLL", "LoadLibrary", "load_library", "dlopen")))
        return SC_USE_OPEN;
    if (is_among(name, SC_STRINGS("spec_from_file_location", "ExtensionFileLoader")))
        return SC_USE_COMPUTED_IMPORT;
    return is_among(name, SC_STRINGS("import_module", "__import__")) ? SC_USE_IMPORT : SC_USE_CALL;
}

unsigned sc_exceptions_in(const sc_token *start, const sc_token *end)
{
    unsigned named = 0;
    for (const sc_token *token = start; token < end && !sc_token_is(token, "as"); token++) {
        named |= is_among(token, SC_STRINGS("Exception", "BaseException")) ? SC_ANY_ERROR : 0;
        named |= is_among(token, SC_STRINGS("ImportError", "ModuleNotFoundError")) ? SC_MODULE_NOT_FOUND : 0;
        named |= sc_token_is(token, "ImportError") ? SC_IMPORT_ERROR : 0;
        named |= is_among(token, SC_STRINGS("OSError", "IOError")) ? SC_OS_ERROR : 0;
        named |= sc_token_is(token, "RuntimeError") ? SC_OTHER_ERROR : 0;
    }
    return named;
}

bool sc_takes_file_name(const sc_token *name)
{
    return kind_of_call(name) != SC_USE_CALL || sc_token_is(name, "find_library");
}

static void add_use(sc_parser *parser, sc_position at, sc_use use)
{
    use.reach = at.frame->may_have_returned ? SC_POSSIBLY : SC_ALWAYS;
    use.is_in_loop = at.is_in_loop;
    SC_PUSH(parser->arena, at.block->uses, use);
}

const char *sc_module_above(sc_arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? sc_between(arena, name, dot) : "";
}

const char *sc_last_name(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

/* `name` may start with dots. */
static const char *absolute_name(const sc_parser *parser, const char *name)
{
    size_t dots = strspn(name, ".");
    const char *package = parser->request.package;
    for (size_t i = 1; i < dots; i++)
        package = sc_module_above(parser->arena, package);
    return dots ? sc_format(parser->arena, "%s%s%s", package, *package && name[dots] ? "." : "", name + dots)
                : name;
}

static sc_use read_module_name(sc_parser *parser, const sc_token **at, const sc_token *end)
{
    sc_buffer name = {.arena = parser->arena};
    for (bool wants_name = true; *at < end && !sc_token_is(*at, "import"); ++*at) {
        bool is_dot = sc_token_is(*at, ".");
        if (!is_dot && (!wants_name || (*at)->kind != SC_TOKEN_NAME))
            break;
        sc_append(&name, (*at)->text, (*at)->size);
        wants_name = is_dot;
    }
    return (sc_use){SC_USE_IMPORT, .module = absolute_name(parser, sc_buffer_text(&name))};
}

static void parse_import(sc_parser *parser, sc_position at, const sc_token *token, const sc_token *end)
{
    while (token++ < end) {
        add_use(parser, at, read_module_name(parser, &token, end));
        while (token < end && !sc_token_is(token, ","))
            token++;
    }
}

static void parse_from(sc_parser *parser, sc_position at, const sc_token *token, const sc_token *end)
{
    sc_arena *arena = parser->arena;
    sc_use use = read_module_name(parser, &token, end);
    for (token++; token < end; token++) {
        if (token->kind != SC_TOKEN_NAME)
            continue;
        const char *name = sc_token_text(arena, token), *alias = name;
        SC_PUSH(arena, use.names, name);
        if (token + 2 < end && sc_token_is(token + 1, "as"))
            alias = sc_token_text(arena, token += 2);
        sc_bind(parser, token, NULL, NULL);
        sc_map_set(arena, &parser->imported, alias,
                   SC_CLONE(arena, sc_use, .module = use.module, .names = {&SC_LAST(use.names), 1}));
    }
    add_use(parser, at, use);
}

static const char *first_argument(sc_parser *parser, const sc_token *open)
{
    const sc_token *end = open + 1;
    while (end->kind && end->depth > open->depth && !(end->depth == open->depth + 1 && sc_token_is(end, ",")))
        end++;
    return sc_constant_text(parser, open + 1, end);
}

static void parse_load(sc_parser *parser, sc_position at, const sc_token *name, sc_use_kind kind)
{
    const sc_token *first = name + 2;
    if (kind == SC_USE_IMPORT && first->kind == SC_TOKEN_STRING && !first->is_formatted &&
        (sc_token_is(first + 1, ")") || sc_token_is(first + 1, ","))) {
        const char *module = absolute_name(parser, sc_token_text(parser->arena, first));
        add_use(parser, at, (sc_use){SC_USE_IMPORT, .module = module});
        /* The package may have changed sys.path, as OpenCV does to import its extension by its own name. */
        if (!sc_equal(module, parser->request.module))
            return;
    }
    sc_use use = {kind == SC_USE_OPEN ? kind : SC_USE_COMPUTED_IMPORT};
    use.names = sc_strings_flowing(parser, at.frame, name + 1, sc_after_brackets(name + 1));
    /* Only ctypes, whose loaders have capitals, is known to give its argument to dlopen as it is. */
    if (kind == SC_USE_OPEN && isupper((unsigned char)*name->text))
        use.module = first_argument(parser, name + 1);
    add_use(parser, at, use);
}

static void parse_call(sc_parser *parser, sc_position at, const sc_token *name, bool is_method)
{
    const sc_use *imported = sc_look_up(&parser->imported, name);
    /* The name may be given to another function later. */
    sc_python_block *own = is_method ? NULL : sc_look_up(&at.frame->functions, name);
    own = own || is_method ? own : sc_look_up(&parser->source.functions, name);
    bool is_in_function = at.frame != &parser->module,
         looks_for =
             imported ? sc_equal(imported->names.at[0], "find_library") : sc_token_is(name, "find_library");
    if (kind_of_call(name) != SC_USE_CALL) {
        parse_load(parser, at, name, kind_of_call(name));
    } else if (looks_for && !at.is_dead) {
        SC_EACH (string, sc_strings_flowing(parser, at.frame, name + 1, sc_after_brackets(name + 1)))
            if (!strpbrk(*string, "*/\\."))
                SC_PUSH(parser->arena, parser->source.looks_for, *string);
    } else if (own) {
        sc_read_function(parser, own);
        add_use(parser, at, (sc_use){.block = own});
    } else if (imported && !is_method && !is_in_function) {
        add_use(parser, at, *imported);
    } else if (!is_method && is_in_function &&
               (!parser->request.is_whole || sc_look_up(&parser->declared, name))) {
        /* It may be defined further down. */
        add_use(parser, at, (sc_use){.names = sc_list_of(parser->arena, sc_token_text(parser->arena, name))});
    }
}

static void make_unsure(sc_python_block *block, size_t first_use)
{
    for (size_t i = first_use; i < block->uses.count; i++)
        block->uses.at[i].reach = SC_POSSIBLY;
}

static void keep_string(sc_parser *parser, const sc_token *string)
{
    const char *pattern = sc_pattern_of(parser->arena, string);
    if (pattern)
        SC_PUSH(parser->arena, parser->source.strings, pattern);
    parser->source.preloads |= sc_equal(pattern, "LD_PRELOAD");
}

void sc_parse_expression(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    size_t first_use = at.block->uses.count;
    bool is_unsure = false, is_deferred = false;
    for (const sc_token *token = start; token < end; token++) {
        /* A string that stands alone is documentation. */
        if (token->kind == SC_TOKEN_STRING && parser->request.is_whole && !at.is_dead && end - start > 1)
            keep_string(parser, token);
        if (token->kind != SC_TOKEN_NAME)
            continue;
        is_unsure |= is_among(token, SC_STRINGS("if", "and", "or", "for"));
        bool is_attribute = token > start && sc_token_is(token - 1, ".");
        const sc_use *lazy = sc_look_up(&parser->lazy, token);
        if (lazy && !is_deferred && !is_attribute)
            add_use(parser, at, *lazy);
        is_deferred |= sc_token_is(token, "lambda");
        at.frame->block->is_generator |= sc_token_is(token, "yield");
        parser->source.opens_globally |= !at.is_dead && sc_token_is(token, "RTLD_GLOBAL");
        if (!is_deferred && sc_token_is(token + 1, "("))
            parse_call(parser, at, token, is_attribute);
    }
    if (is_unsure)
        make_unsure(at.block, first_use);
}

static void parse_raise(sc_position at, const sc_token *start, const sc_token *end)
{
    /* `raise` and `raise error` keep the exception. */
    bool is_new = start + 2 < end;
    unsigned named = is_new ? sc_exceptions_in(start + 1, start + 2) : 0;
    at.block->ends_in_raise = true;
    at.block->raises = is_new && (!named || named == SC_ANY_ERROR) ? SC_OTHER_ERROR : named;
    at.frame->raise_count++;
    /* It may raise again what an earlier `try` has caught. */
    for (; at.frame->tries.count > at.first_try; at.frame->tries.count--)
        SC_LAST(at.frame->tries)->reach = SC_MAX(SC_LAST(at.frame->tries)->reach, SC_POSSIBLY);
}

static void parse_assignment(sc_parser *parser, sc_position at, const sc_token *name, const sc_token *end)
{
    const sc_token *value = name + 1;
    while (value < end && (value->depth || !sc_token_is(value, "=")))
        value++;
    if (value++ == end)
        return;
    sc_add_flow(parser, at.frame, name, sc_strings_flowing(parser, at.frame, value, end));
    sc_bind(parser, name, at.is_sure ? value : NULL, end);
    if (at.frame == &parser->module && sc_token_is(value, "None"))
        SC_PUSH(parser->arena, parser->source.assigned, sc_token_text(parser->arena, name));
}

/* PEP 810: the import happens where its name is first used, which may be in another module. */
static void parse_lazy_import(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    sc_arena *arena = parser->arena;
    size_t first = at.block->uses.count;
    sc_parse_statement(parser, at, start, end);
    make_unsure(at.block, first);
    for (size_t i = first; i < at.block->uses.count; i++) {
        sc_use use = at.block->uses.at[i];
        if (!use.names.count)
            sc_map_set(arena, &parser->lazy, sc_until(arena, use.module, "."), SC_COPY(arena, use));
        SC_EACH (name, use.names)
            sc_map_set(arena, &parser->lazy, *name,
                       SC_CLONE(arena, sc_use, SC_USE_IMPORT, .module = use.module, .names = {name, 1}));
    }
}

/* What a statement does besides its calls. */
static void parse_effect(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    bool is_long = end - start > 2;
    /* `a, b = f()` and `a |= f()` leave nothing known of those names. */
    for (const sc_token *name = start;
         name + 2 < end && !sc_token_is(start + 1, "=") && name->kind == SC_TOKEN_NAME &&
         is_among(name + 1, SC_STRINGS(",", "=", "|=", "&=", "^=", "+=", "-="));
         name += 2)
        sc_bind(parser, name, NULL, NULL);
    if (sc_token_is(start, "raise") ||
        (is_long && sc_token_is(start, "sys") && sc_token_is(start + 2, "exit"))) {
        parse_raise(at, start, end);
    } else if (sc_token_is(start, "return")) {
        SC_APPEND(parser->arena, at.frame->returned, sc_strings_flowing(parser, at.frame, start, end));
        at.frame->may_have_returned = true;
    } else if (sc_token_is(start, "break") || sc_token_is(start, "continue")) {
        at.frame->jump_count++;
    } else if (is_long && (sc_token_is(start + 2, "append") || sc_token_is(start + 1, "+="))) {
        sc_add_flow(parser, at.frame, start, sc_strings_flowing(parser, at.frame, start, end));
    } else if (start->kind == SC_TOKEN_NAME && (sc_token_is(start + 1, "=") || sc_token_is(start + 1, ":"))) {
        parse_assignment(parser, at, start, end);
    }
}

void sc_parse_statement(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end)
{
    if (sc_token_is(start, "lazy") && (sc_token_is(start + 1, "import") || sc_token_is(start + 1, "from"))) {
        parse_lazy_import(parser, at, start + 1, end);
    } else if (sc_token_is(start, "import")) {
        parse_import(parser, at, start, end);
    } else if (sc_token_is(start, "from")) {
        parse_from(parser, at, start + 1, end);
    } else if (start < end) {
        sc_parse_expression(parser, at, start, end);
        if (!at.is_dead)
            parse_effect(parser, at, start, end);
    }
}
