#include "environment/imports/summary.h"

#include "environment/imports/parser.h"

/* A block as it was parsed, and the copy that is kept. */
typedef struct copying {
    sc_arena *arena;
    const sc_parser *parser;
    sc_map copies; /* the address of a function's block, to its copy */
} copying;

static sc_strings copy_strings(sc_arena *arena, sc_strings strings)
{
    sc_strings copy = {sc_alloc(arena, strings.count, sizeof(char *)), strings.count, strings.count};
    for (size_t i = 0; i < strings.count; i++)
        copy.at[i] = sc_dup(arena, strings.at[i]);
    return copy;
}

/* Each function has one copy, which a call may ask for before its definition is reached. */
static sc_python_block *copy_of(copying *job, const sc_python_block *function)
{
    sc_arena *scratch = job->parser->arena;
    const char *key = sc_address_key(scratch, function);
    if (!sc_map_get(&job->copies, key))
        sc_map_set(scratch, &job->copies, key, SC_NEW(job->arena, sc_python_block));
    return sc_map_get(&job->copies, key);
}

/* Whether anything is known of the function. Most calls are of built-ins and of local variables. */
static bool resolve_call(copying *job, sc_use *use, bool may_run_at_import)
{
    const sc_python_block *own =
        use->block ? use->block : sc_map_get(&job->parser->source.functions, use->module);
    const sc_use *imported = own ? NULL : sc_map_get(&job->parser->imported, use->module);
    use->block = own ? copy_of(job, own) : NULL;
    use->module = imported ? imported->module : NULL;
    use->names = imported ? imported->names : (sc_strings){0};
    return own ? own->uses.count > 0 : imported && may_run_at_import;
}

static bool is_function(const sc_python_block *block)
{
    return block->kind == SC_BLOCK_MODULE || block->kind == SC_BLOCK_FUNCTION ||
           block->kind == SC_BLOCK_CLASS;
}

/* NULL for a part of a function in which nothing is loaded. */
static const sc_python_block *copy_block(copying *job, const sc_python_block *block)
{
    sc_python_block copy = *block;
    copy.uses = (__typeof__(copy.uses)){0};
    SC_EACH (parsed, block->uses) {
        sc_use use = *parsed;
        if (use.kind == SC_USE_BLOCK)
            use.block = copy_block(job, use.block);
        if (use.kind == SC_USE_CALL ? !resolve_call(job, &use, block->function->kind == SC_BLOCK_MODULE)
                                    : use.kind == SC_USE_BLOCK && !(use.block && use.block->uses.count))
            continue;
        use.module = sc_dup(job->arena, use.module);
        use.names = copy_strings(job->arena, use.names);
        SC_PUSH(job->parser->arena, copy.uses, use);
    }
    if (!copy.uses.count && !is_function(block))
        return NULL;
    copy.uses.at = sc_copy(job->arena, copy.uses.at, copy.uses.count * sizeof(sc_use));
    copy.uses.capacity = copy.uses.count;
    copy.function = copy_of(job, block->function);
    sc_python_block *kept = is_function(block) ? copy_of(job, block) : SC_NEW(job->arena, sc_python_block);
    *kept = copy;
    return kept;
}

static const sc_python_source *keep_source(copying *job)
{
    const sc_python_source *parsed = &job->parser->source;
    sc_python_source *source = SC_NEW(job->arena, sc_python_source);
    *source = (sc_python_source){.assigned = copy_strings(job->arena, parsed->assigned),
                                 .strings = copy_strings(job->arena, parsed->strings),
                                 .looks_for = copy_strings(job->arena, parsed->looks_for),
                                 .opens_globally = parsed->opens_globally,
                                 .preloads = parsed->preloads,
                                 .is_broken = job->parser->tokens.is_broken};
    source->top = copy_block(job, parsed->top);
    SC_EACH (name, sc_map_keys(job->parser->arena, &parsed->functions)) {
        const sc_python_block *function = copy_of(job, sc_map_get(&parsed->functions, *name));
        if (function->uses.count)
            sc_map_set(job->arena, &source->functions, sc_dup(job->arena, *name), function);
    }
    return source;
}

const sc_python_source *sc_read_python(sc_arena *arena, sc_arena *scratch, const char *text,
                                       const sc_source_request *request)
{
    sc_python_block top = {.kind = SC_BLOCK_MODULE, .function = &top};
    sc_parser parser = {.arena = scratch,
                        .request = request,
                        .tokens = {scratch, text ? text : "", .is_broken = !text},
                        .constants = {scratch, request->platform, request->module, request->package},
                        .source.top = &top};
    parser.module.block = &top;
    sc_parse_module(&parser, (sc_position){&parser.module, &top, .is_sure = true});
    /* Strings are slow to follow, so they are only once a call is seen to need them. */
    if (parser.loads_by_string && !request->wants_strings) {
        sc_source_request again = *request;
        again.wants_strings = true;
        return sc_read_python(arena, scratch, text, &again);
    }
    return keep_source(&(copying){arena, &parser});
}
