#include "gpu/images.h"

#include "gpu/flow.h"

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
    sc_steps steps;
    SC_VEC(reference) references;
    block *scope;
    const char *function;
} reader;

static bool is_word_byte(uint8_t byte)
{
    return isalnum(byte) || (byte && strchr("_$%.", byte));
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

static bool is(sc_bytes token, const char *text)
{
    return token.size == strlen(text) && sc_begins(token, text);
}

static bool is_operation(sc_bytes token, const char *name)
{
    return sc_begins(token, name) && (token.size == strlen(name) || token.data[strlen(name)] == '.');
}

/* The next word outside parentheses, or NULL at the statement's end. */
static const char *next_operand(reader *in)
{
    size_t before = in->at;
    int depth = 0;
    for (sc_bytes token; (token = next_token(in)).size && !is(token, ";") && !is(token, "{");
         before = in->at) {
        depth += is(token, "(") - is(token, ")");
        if (!depth && is_word_byte(token.data[0]) && token.data[0] != '.')
            return sc_dup_n(in->arena, token.data, token.size);
    }
    in->at = before;
    return NULL;
}

static void add_step(reader *in, sc_step step, const char *target)
{
    if (target)
        SC_PUSH(in->arena, in->references, {in->steps.count, target, in->scope});
    SC_PUSH(in->arena, in->steps, step);
}

static void define(reader *in, block *scope, const char *name)
{
    sc_map_set(in->arena, &scope->labels, name, sc_copy(in->arena, &in->steps.count, sizeof in->steps.count));
}

static void open_block(reader *in)
{
    if (in->scope->depth >= MOST_BLOCK_DEPTH)
        sc_fail(in->arena, "PTX is nested more than 64 deep");
    if (!in->scope->depth && in->function) {
        define(in, in->scope, in->function);
        add_step(in, (sc_step){.starts_function = true}, NULL);
    }
    in->scope =
        sc_copy(in->arena, &(block){.parent = in->scope, .depth = in->scope->depth + 1}, sizeof(block));
}

static void close_block(reader *in)
{
    in->scope = in->scope->parent ? in->scope->parent : in->scope;
    if (!in->scope->depth) {
        add_step(in, (sc_step){.kind = SC_RETURN}, NULL);
        in->function = NULL;
    }
}

static void read_call(reader *in, sc_step step)
{
    const char *callee = next_operand(in);
    step.name = sc_system_call_name(callee);
    step.kind = step.name ? SC_SYSTEM_CALL : SC_CALL;
    if (callee)
        add_step(in, step, step.name ? NULL : callee);
}

/* A table of targets becomes a jump to all of them, which is passed over where it stands. */
static void read_branch_table(reader *in, const char *label)
{
    add_step(in, (sc_step){.kind = SC_JUMP}, NULL);
    SC_PUSH(in->arena, in->steps.at[in->steps.count - 1].targets, in->steps.count + 1);
    if (label)
        define(in, in->scope, label);
    for (const char *target; (target = next_operand(in));)
        SC_PUSH(in->arena, in->references, {in->steps.count, target, in->scope});
    add_step(in, (sc_step){.kind = SC_JUMP}, NULL);
}

static void read_instruction(reader *in, sc_bytes operation, bool conditional)
{
    sc_step step = {.kind = SC_JUMP, .conditional = conditional, .name = in->function ? in->function : ""};
    if (is_operation(operation, "bra")) {
        add_step(in, step, next_operand(in));
    } else if (is_operation(operation, "brx")) {
        next_operand(in);
        add_step(in, step, next_operand(in));
    } else if (is_operation(operation, "call")) {
        read_call(in, step);
    } else if (is_operation(operation, "setmaxnreg")) {
        const char *count = next_operand(in);
        step.kind = count && strtoul(count, NULL, 0) <= 24 ? SC_RELEASE_TO_24 : SC_RAISE;
        add_step(in, step, NULL);
    } else if (is_operation(operation, "ret") || is(operation, "exit") || is(operation, "trap")) {
        step.kind = operation.data[0] == 'r' ? SC_RETURN : SC_STOP;
        add_step(in, step, NULL);
    }
}

static void read_module(reader *in)
{
    sc_bytes previous = {0};
    const char *label = NULL;
    bool conditional = false;
    for (sc_bytes token; (token = next_token(in)).size; previous = token) {
        if (is(token, "{"))
            open_block(in);
        else if (is(token, "}"))
            close_block(in);
        else if (is(token, "@") || is(token, ";"))
            conditional = is(token, "@");
        else if (is(token, ":"))
            define(in, in->scope, label = sc_dup_n(in->arena, previous.data, previous.size));
        else if (is(token, ".entry") || is(token, ".func"))
            in->function = next_operand(in);
        else if (is(token, ".branchtargets"))
            read_branch_table(in, label);
        else if (in->scope->depth)
            read_instruction(in, token, conditional);
    }
}

void sc_late_calls_in_ptx(sc_arena *arena, sc_bytes text, sc_late_calls *found)
{
    if (!sc_holds(text, "setmaxnreg"))
        return;
    reader in = {.arena = arena, .text = text, .scope = SC_NEW(arena, block)};
    read_module(&in);
    SC_EACH (use, in.references) {
        const size_t *target = NULL;
        for (const block *scope = use->scope; scope && !target; scope = scope->parent)
            target = sc_map_get(&scope->labels, use->name);
        /* A function from elsewhere is taken to return as it was called. */
        SC_PUSH(arena, in.steps.at[use->step].targets, target ? *target : SIZE_MAX);
    }
    sc_follow_releases(arena, in.steps, found);
}

static const char *function_name(reader *in)
{
    const char *name = next_operand(in);
    return name ? name : "";
}

sc_strings sc_external_calls_in_ptx(sc_arena *arena, sc_bytes text)
{
    sc_strings declared = {0}, called = {0};
    reader in = {arena, text};
    bool is_extern = false;
    if (!sc_holds(text, ".extern"))
        return called;
    for (sc_bytes token; (token = next_token(&in)).size;) {
        if (is_extern && is(token, ".func")) {
            SC_PUSH(arena, declared, function_name(&in));
        } else if (declared.count && is_operation(token, "call")) {
            const char *name = function_name(&in);
            if (sc_contains(declared, name))
                sc_add_once(arena, &called, name);
        }
        is_extern = is(token, ".extern");
    }
    return called;
}

sc_strings sc_kernels_in_ptx(sc_arena *arena, sc_bytes text)
{
    sc_strings names = {0};
    reader in = {arena, text};
    for (sc_bytes token; (token = next_token(&in)).size;)
        if (is(token, ".entry"))
            SC_PUSH(arena, names, function_name(&in));
    return names;
}

/* The numbers up to the next word that is none, multiplied, as in `.reqntid 32, 4` or `tile[64][64]`. */
static uint64_t read_product(reader *in, uint64_t product)
{
    for (reader ahead = *in;; *in = ahead) {
        sc_bytes token = next_token(&ahead);
        if (token.size && isdigit(token.data[0]))
            product = SC_MIN(product, UINT32_MAX) *
                      SC_MIN(strtoull(sc_dup_n(in->arena, token.data, token.size), NULL, 0), UINT32_MAX);
        else if (!is(token, "[") && !is(token, "]") && !is(token, ","))
            return SC_MIN(product, UINT32_MAX);
    }
}

/* `.shared .align 8 .v2.f32 a[64], b;` Returns the bytes of all, and notes those of each. */
static uint64_t read_shared(reader *in, sc_map *sizes)
{
    uint64_t element = 1, total = 0;
    for (sc_bytes token; (token = next_token(in)).size && !is(token, ";");) {
        const char *word = sc_dup_n(in->arena, token.data, token.size);
        sc_strings types = sc_words(in->arena, *word == '.' ? word : NULL, ".");
        SC_EACH (type, types) {
            uint64_t number = strtoull(*type + strcspn(*type, "123456789"), NULL, 10);
            element *= number ? number / (**type == 'v' ? 1 : 8) : 1;
        }
        if (*word != '.' && !isdigit(token.data[0])) {
            uint64_t size = read_product(in, element);
            sc_map_set(in->arena, sizes, word, sc_copy(in->arena, &size, sizeof size));
            total += size;
        }
    }
    return total;
}

/* As ptxas counts it, a kernel has the shared memory that it declares, and that of the module which it names.
 */
void sc_demands_in_ptx(sc_arena *arena, sc_bytes text, uint32_t most[SC_DEMANDS])
{
    reader in = {arena, text};
    sc_map of_module = {0}, counted = {0};
    uint64_t demands[SC_DEMANDS] = {0};
    long depth = 0;
    for (sc_bytes token, previous = {0}; (token = next_token(&in)).size; previous = token) {
        depth += is(token, "{") - is(token, "}");
        if (is(token, ".entry") || is(token, ".func")) {
            in.function = is(token, ".entry") ? "" : NULL;
            demands[SC_SHARED_BYTES] = 0;
            counted = (sc_map){0};
        } else if (is(token, ".reqntid") || is(token, ".reqnctapercluster")) {
            demands[is(token, ".reqntid") ? SC_THREADS : SC_CLUSTER_BLOCKS] = read_product(&in, 1);
        } else if (is(token, ".shared") && is(previous, ".extern")) {
            /* Without a size it counts as one element: the launch decides. */
            demands[SC_EXTERN_BYTES] = read_shared(&in, &(sc_map){0});
        } else if (is(token, ".shared") && !is(previous, ".ptr")) {
            uint64_t size = read_shared(&in, depth ? &counted : &of_module);
            demands[SC_SHARED_BYTES] += depth && in.function ? size : 0;
        } else if (depth && in.function && of_module.count && token.data[0] != '%') {
            const char *name = sc_dup_n(arena, token.data, token.size);
            const uint64_t *size = sc_map_get(&of_module, name);
            demands[SC_SHARED_BYTES] += size && sc_map_add(arena, &counted, name, size) ? *size : 0;
        }
        for (sc_demand what = 0; what < SC_DEMANDS; what++)
            most[what] =
                demands[what] > most[what] ? (uint32_t)SC_MIN(demands[what], UINT32_MAX) : most[what];
    }
}

bool sc_ptx_is_cut(sc_arena *arena, sc_bytes text)
{
    reader in = {arena, text};
    long depth = 0;
    bool in_declaration = false;
    for (sc_bytes token; (token = next_token(&in)).size;) {
        depth += is(token, "{") - is(token, "}");
        if (is(token, ";") || is(token, "}"))
            in_declaration = false;
        else if (is(token, ".entry") || is(token, ".func") || is(token, ".visible") || is(token, ".global"))
            in_declaration = true;
    }
    return depth != 0 || in_declaration;
}
