#include "gpu/images.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_BLOCK_DEPTH = 64 };

/* Inline assembly repeats its labels, each time in a block of its own. */
typedef struct block {
    struct block *parent;
    sc_map labels;
    unsigned depth;
} block;

typedef struct reference {
    size_t step;
    const char *name;
    const block *scope;
} reference;

typedef struct reader {
    sc_arena *arena;
    sc_bytes text;
    size_t at;
    sc_image_details found;
    sc_flow steps;
    SC_VEC(reference) references;
    block *scope;
    const char *function, *label;
    bool is_kernel, is_conditional, in_declaration, is_unbalanced;
    sc_map externs;
    sc_map of_module, counted; /* the sizes of shared variables; those that this kernel has */
    uint64_t shared_bytes;
} reader;

static bool is_word_byte(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '$' || byte == '%' || byte == '.';
}

/* A word or one mark; empty at the end. Comments and strings are passed over. */
static sc_bytes next_token(reader *in)
{
    for (sc_bytes rest; (rest = sc_from(in->text, in->at)).size;) {
        size_t size = 0;
        while (size < rest.size && is_word_byte(rest.data[size]))
            size += sc_begins(sc_from(rest, size + 1), "::") ? 3 : 1;
        if (!size && sc_begins(rest, "//"))
            in->at += sc_find(rest, 0, "\n");
        else if (!size && sc_begins(rest, "/*"))
            in->at += sc_find(rest, 2, "*/") + 2;
        else if (rest.data[0] == '"')
            in->at += sc_find(rest, 1, "\"") + 1;
        else if (rest.data[0] <= ' ')
            in->at++;
        else {
            rest.size = size ? size : 1;
            in->at += rest.size;
            return rest;
        }
    }
    return (sc_bytes){0};
}

static inline bool is(sc_bytes token, const char *text)
{
    return token.size == strlen(text) && sc_begins(token, text);
}

static inline bool is_operation(sc_bytes token, const char *name)
{
    return sc_begins(token, name) && (token.size == strlen(name) || token.data[strlen(name)] == '.');
}

/* The next word outside parentheses, or NULL at the statement's end. */
static const char *next_operand(reader *in)
{
    size_t before = in->at;
    int depth = 0;
    for (sc_bytes token; (token = next_token(in)).size && !strchr(";{}", token.data[0]); before = in->at) {
        depth += is(token, "(") - is(token, ")");
        if (!depth && is_word_byte(token.data[0]) && token.data[0] != '.')
            return sc_dup_n(in->arena, token.data, token.size);
    }
    in->at = before;
    return NULL;
}

static void add_step(reader *in, sc_flow_step step, const char *target)
{
    if (target)
        SC_PUSH(in->arena, in->references, {in->steps.count, target, in->scope});
    SC_PUSH(in->arena, in->steps, step);
}

static void define(reader *in, block *scope, const char *name)
{
    sc_map_set(in->arena, &scope->labels, name, SC_COPY(in->arena, in->steps.count));
}

static void open_block(reader *in)
{
    if (in->scope->depth >= MOST_BLOCK_DEPTH)
        sc_fail(in->arena, "PTX is nested more than 64 deep");
    if (!in->scope->depth && in->function) {
        define(in, in->scope, in->function);
        add_step(in, (sc_flow_step){.starts_function = true}, NULL);
    }
    in->scope = SC_CLONE(in->arena, block, .parent = in->scope, .depth = in->scope->depth + 1);
}

static void close_block(reader *in)
{
    in->is_unbalanced |= !in->scope->parent;
    in->scope = in->scope->parent ? in->scope->parent : in->scope;
    if (!in->scope->depth) {
        add_step(in, (sc_flow_step){.kind = SC_RETURN}, NULL);
        in->function = NULL;
    }
}

/* A table of targets becomes a jump to all of them, which is passed over where it stands. */
static void read_branch_table(reader *in)
{
    add_step(in, (sc_flow_step){.kind = SC_JUMP}, NULL);
    SC_PUSH(in->arena, SC_LAST(in->steps).targets, in->steps.count + 1);
    if (in->label)
        define(in, in->scope, in->label);
    for (const char *target; (target = next_operand(in));)
        SC_PUSH(in->arena, in->references, {in->steps.count, target, in->scope});
    add_step(in, (sc_flow_step){.kind = SC_JUMP}, NULL);
}

static void read_instruction(reader *in, sc_bytes word)
{
    sc_flow_step step = {SC_JUMP, in->is_conditional, .kernel = in->function ? in->function : ""};
    const char *target = NULL;
    if (is_operation(word, "bra") || (is_operation(word, "brx") && next_operand(in))) {
        target = next_operand(in);
    } else if (is_operation(word, "call") && (target = next_operand(in))) {
        step.kind = SC_CALL;
        step.callee = target;
        if (sc_map_get(&in->externs, target))
            sc_add_once(in->arena, &in->found.undefined, target);
    } else if (is_operation(word, "setmaxnreg")) {
        const char *count = next_operand(in);
        step.kind = count && strtoul(count, NULL, 0) <= 24 ? SC_RELEASE_TO_24 : SC_RAISE;
    } else if (is_operation(word, "ret") || is(word, "exit") || is(word, "trap")) {
        step.kind = word.data[0] == 'r' ? SC_RETURN : SC_STOP;
    } else {
        return;
    }
    add_step(in, step, target);
}

static void start_function(reader *in, bool is_kernel, bool is_extern)
{
    in->function = next_operand(in);
    in->is_kernel = is_kernel;
    in->shared_bytes = 0;
    in->counted = (sc_map){0};
    if (in->function && is_kernel)
        SC_PUSH(in->arena, in->found.entries, in->function);
    else if (in->function && is_extern)
        sc_map_add(in->arena, &in->externs, in->function, in->function);
}

/* The numbers up to the next word that is none, multiplied, as in `.reqntid 32, 4` or `tile[64][64]`. */
static uint64_t read_product(reader *in, uint64_t product)
{
    for (size_t before = in->at;; before = in->at) {
        sc_bytes token = next_token(in);
        product = SC_MIN(product, UINT32_MAX);
        if (token.size && isdigit(token.data[0])) {
            product *= SC_MIN(strtoull(sc_dup_n(in->arena, token.data, token.size), NULL, 0), UINT32_MAX);
        } else if (!is(token, "[") && !is(token, "]") && !is(token, ",")) {
            in->at = before;
            return product;
        }
    }
}

/* `.shared .align 8 .v2.f32 a[64], b;` Returns the bytes of all, and notes those of each. */
static uint64_t read_shared(reader *in, sc_map *sizes)
{
    uint64_t element = 1, total = 0;
    for (sc_bytes token; (token = next_token(in)).size && !is(token, ";");) {
        const char *word = sc_dup_n(in->arena, token.data, token.size);
        SC_EACH (type, sc_words(in->arena, sc_after(word, "."), ".")) {
            uint64_t number = strtoull(*type + strcspn(*type, "123456789"), NULL, 10);
            element *= number ? number / (**type == 'v' ? 1 : 8) : 1;
        }
        if (*word != '.' && !isdigit(token.data[0])) {
            uint64_t size = read_product(in, element);
            sc_map_set(in->arena, sizes, word, SC_COPY(in->arena, size));
            total += size;
        }
    }
    in->in_declaration = false;
    return total;
}

static void demand(reader *in, sc_demand what, uint64_t amount)
{
    in->found.demands[what] = SC_MAX(in->found.demands[what], (uint32_t)SC_MIN(amount, UINT32_MAX));
}

/* As ptxas counts it, a kernel has the shared memory that it declares, and that of the module which it names.
 */
static void read_demand(reader *in, sc_bytes token, sc_bytes previous)
{
    uint64_t bytes = 0;
    if (is(token, ".reqntid") || is(token, ".reqnctapercluster")) {
        demand(in, is(token, ".reqntid") ? SC_THREADS : SC_CLUSTER_BLOCKS, read_product(in, 1));
    } else if (is(token, ".shared") && is(previous, ".extern")) {
        /* Without a size it counts as one element: the launch decides. */
        demand(in, SC_EXTERN_BYTES, read_shared(in, &(sc_map){0}));
    } else if (is(token, ".shared") && !is(previous, ".ptr")) {
        bytes = read_shared(in, in->scope->depth ? &in->counted : &in->of_module);
    } else if (in->scope->depth && in->of_module.count && token.data[0] != '%') {
        const char *name = sc_dup_n(in->arena, token.data, token.size);
        const uint64_t *size = sc_map_get(&in->of_module, name);
        bytes = size && sc_map_add(in->arena, &in->counted, name, size) ? *size : 0;
    }
    if (in->scope->depth && in->is_kernel)
        demand(in, SC_SHARED_BYTES, in->shared_bytes += bytes);
}

static void read_token(reader *in, sc_bytes token, sc_bytes previous)
{
    bool is_function = is(token, ".entry") || is(token, ".func");
    in->in_declaration |= is_function || is(token, ".visible") || is(token, ".global");
    in->in_declaration &= !is(token, ";") && !is(token, "}");
    read_demand(in, token, previous);
    if (is(token, "{"))
        open_block(in);
    else if (is(token, "}"))
        close_block(in);
    else if (is(token, "@") || is(token, ";"))
        in->is_conditional = is(token, "@");
    else if (is(token, ":"))
        define(in, in->scope, in->label = sc_dup_n(in->arena, previous.data, previous.size));
    else if (is_function)
        start_function(in, is(token, ".entry"), is(previous, ".extern"));
    else if (is(token, ".branchtargets"))
        read_branch_table(in);
    else if (in->scope->depth)
        read_instruction(in, token);
}

sc_image_details sc_read_ptx(sc_arena *arena, sc_bytes text)
{
    reader in = {arena, text, .scope = SC_NEW(arena, block)};
    for (sc_bytes token, previous = {0}; (token = next_token(&in)).size; previous = token)
        read_token(&in, token, previous);
    if (in.scope->depth || in.is_unbalanced || in.in_declaration)
        in.found.problem = "it ends in the middle of a function or a declaration";
    SC_EACH (use, in.references) {
        const size_t *target = NULL;
        for (const block *scope = use->scope; scope && !target; scope = scope->parent)
            target = sc_map_get(&scope->labels, use->name);
        SC_PUSH(arena, in.steps.at[use->step].targets, target ? *target : SIZE_MAX);
    }
    sc_find_late_calls(arena, in.steps, &in.found.late_calls);
    return in.found;
}
