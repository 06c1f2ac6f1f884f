/* One call guards a JIT that is built on ORC. The guard comes last in the link order, so it sees only the
 * names that nothing else defines. It serves those from the search path. If any is left, the lookup fails
 * with symcheck's finding. Where the code runs in another process, it serves nothing, and only explains.
 *
 *     symcheck_guard *guard = symcheck_lljit_guard(target, jit);
 *     LLVMErrorRef error = symcheck_lljit_lookup(guard, &address, "entry");
 *
 * In C++, include LLVM's headers first, and use symcheck::Guard, for an LLJIT or a bare ExecutionSession. The
 * functions whose names start with symcheck_guard_ are private. */
#ifndef SYMCHECK_LLJIT_GUARD_H
#define SYMCHECK_LLJIT_GUARD_H

#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <stdlib.h>
#include <symcheck/lljit.h>
#include <unistd.h>

/* A name that was missed, or an archive's member that was added, in a hash table. */
typedef struct symcheck_guard_miss {
    struct symcheck_guard_miss *next; /* in its bucket */
    struct symcheck_guard_miss *earlier;
    char *name;
    size_t time;      /* when it was last missed; 0 for a member */
    size_t confirmed; /* when a probe last found it undefined, or the member was added */
} symcheck_guard_miss;

/* Why one link has failed. */
typedef struct symcheck_guard_failure {
    struct symcheck_guard_failure *earlier;
    pthread_t thread;
    size_t time;
    const char *text;
} symcheck_guard_failure;

/* An initializer or a finalizer of a member. */
typedef struct symcheck_guard_hook {
    struct symcheck_guard_hook *next;
    const symcheck_hook *hook;
    const char *added_for; /* the name that brought its member in */
    void (*function)(void);
} symcheck_guard_hook;

/* Its members are private. */
typedef struct symcheck_guard {
    symcheck_target *target;
    LLVMOrcExecutionSessionRef session;
    LLVMOrcObjectLayerRef layer;
    LLVMOrcJITDylibRef home; /* the modules' own, where members join them as in a static link */
    LLVMOrcJITDylibRef last; /* in the link order, with the guard's generator; it may be the same */
    void (*keep_last)(struct symcheck_guard *guard, LLVMOrcJITDylibRef from); /* NULL in C */
    bool only_explains; /* the code runs in another process, where no address of this one means anything */
    bool trusts_orc;    /* to fail all code that depends on code that has failed */
    /* ORC runs a generator in one thread at a time, so these need no lock. Code may be bound to each load. */
    symcheck_loaded **loads;
    size_t load_count;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t answered;
    symcheck_guard_miss *misses, **buckets;
    size_t count, bucket_count, time;
    symcheck_guard_failure *failures; /* that no lookup has claimed; kept while there is one */
    size_t lookups, lookups_begun;
    symcheck_guard_hook *unstarted, *finalizers; /* the latest first */
    pthread_t starter; /* that runs initializers, which may look names up themselves */
    size_t starts;
    bool has_members, was_cleared;
    size_t cleared_at;
    char *lasting_error; /* once no address of the JIT can be trusted */
} symcheck_guard;

#define SYMCHECK_GUARD_NO_MEMORY "symcheck: out of memory\n"

/* Nothing defines this name, so a lookup that asks for it too links nothing, and only shows what is defined.
 */
#define SYMCHECK_GUARD_PROBE "symcheck.probe"

static inline symcheck_guard_miss **symcheck_guard_bucket(const symcheck_guard *guard, const char *name)
{
    size_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return &guard->buckets[hash % guard->bucket_count];
}

static inline void symcheck_guard_make_room(symcheck_guard *guard)
{
    size_t wanted = guard->count < guard->bucket_count ? 0 : 2 * guard->count + 61;
    symcheck_guard_miss **buckets = wanted ? (symcheck_guard_miss **)calloc(wanted, sizeof(void *)) : NULL;
    if (!buckets)
        return;
    free((void *)guard->buckets);
    guard->buckets = buckets;
    guard->bucket_count = wanted;
    for (symcheck_guard_miss *miss = guard->misses; miss; miss = miss->earlier) {
        miss->next = *symcheck_guard_bucket(guard, miss->name);
        *symcheck_guard_bucket(guard, miss->name) = miss;
    }
}

/* Finds the name's record or makes it, with the lock held. NULL if memory runs out. */
static inline symcheck_guard_miss *symcheck_guard_entry(symcheck_guard *guard, const char *name)
{
    symcheck_guard_make_room(guard);
    if (!guard->buckets)
        return NULL;
    symcheck_guard_miss **bucket = symcheck_guard_bucket(guard, name), *miss = *bucket;
    while (miss && strcmp(miss->name, name) != 0)
        miss = miss->next;
    if (miss || !(miss = (symcheck_guard_miss *)calloc(1, sizeof *miss + strlen(name) + 1)))
        return miss;
    miss->name = (char *)memcpy(miss + 1, name, strlen(name) + 1);
    miss->next = *bucket;
    miss->earlier = guard->misses;
    guard->misses = *bucket = miss;
    guard->count++;
    return miss;
}

static inline void symcheck_guard_record(symcheck_guard *guard, const char *const *names)
{
    pthread_mutex_lock(&guard->lock);
    for (; *names; names++) {
        symcheck_guard_miss *miss = symcheck_guard_entry(guard, *names);
        if (miss)
            miss->time = ++guard->time;
    }
    pthread_mutex_unlock(&guard->lock);
}

/* Adds to a text from malloc, which may be NULL. It stays as it is if memory runs out. */
static inline void symcheck_guard_append(char **text, const char *more)
{
    size_t size = *text ? strlen(*text) : 0;
    char *longer = (char *)realloc(*text, size + strlen(more) + 1);
    if (!longer)
        return;
    memcpy(longer + size, more, strlen(more) + 1);
    *text = longer;
}

/* Keeps the text for the lookup that the link belongs to. */
static inline void symcheck_guard_note_failure(symcheck_guard *guard, const char *text)
{
    symcheck_guard_failure *failure = (symcheck_guard_failure *)malloc(sizeof *failure + strlen(text) + 1);
    pthread_mutex_lock(&guard->lock);
    if (failure && guard->lookups) {
        failure->earlier = guard->failures;
        failure->thread = pthread_self();
        failure->time = ++guard->time;
        failure->text = (const char *)memcpy(failure + 1, text, strlen(text) + 1);
        guard->failures = failure;
    } else {
        free(failure);
    }
    pthread_mutex_unlock(&guard->lock);
}

static inline void symcheck_guard_keep_context(void *context)
{
    (void)context;
}

static inline void symcheck_guard_discard(void *context, LLVMOrcJITDylibRef dylib,
                                          LLVMOrcSymbolStringPoolEntryRef name)
{
    (void)context, (void)dylib, (void)name;
}

static inline void symcheck_guard_finish_forwarding(LLVMErrorRef error, LLVMOrcCSymbolMapPairs found,
                                                    size_t count, void *context)
{
    LLVMOrcMaterializationResponsibilityRef task = (LLVMOrcMaterializationResponsibilityRef)context;
    if (!error && count) {
        LLVMOrcCSymbolMapPair pair = {found->Name,
                                      {found->Sym.Address, {LLVMJITSymbolGenericFlagsExported, 0}}};
        LLVMOrcRetainSymbolStringPoolEntry(pair.Name);
        error = LLVMOrcMaterializationResponsibilityNotifyResolved(task, &pair, 1);
    }
    if (!error)
        error = LLVMOrcMaterializationResponsibilityNotifyEmitted(task, NULL, 0);
    if (error)
        LLVMOrcMaterializationResponsibilityFailMaterialization(task);
    LLVMConsumeError(error);
    LLVMOrcDisposeMaterializationResponsibility(task);
}

static inline void symcheck_guard_forward(void *context, LLVMOrcMaterializationResponsibilityRef task)
{
    symcheck_guard *guard = (symcheck_guard *)context;
    size_t count;
    LLVMOrcCSymbolFlagsMapPairs names = LLVMOrcMaterializationResponsibilityGetSymbols(task, &count);
    LLVMOrcCJITDylibSearchOrderElement order = {guard->home, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement name = {names->Name, LLVMOrcSymbolLookupFlagsRequiredSymbol};
    LLVMOrcRetainSymbolStringPoolEntry(name.Name);
    LLVMOrcDisposeCSymbolFlagsMap(names);
    LLVMOrcExecutionSessionLookup(guard->session, LLVMOrcLookupKindStatic, &order, 1, &name, 1,
                                  symcheck_guard_finish_forwarding, task);
}

/* Defines a name that stands for the same one among the modules. ORC wants a generator to define a name in
 * its own JITDylib, and then searches the whole link order anew, so the modules themselves never come here.
 */
static inline LLVMErrorRef symcheck_guard_define_forward(symcheck_guard *guard, LLVMOrcJITDylibRef dylib,
                                                         const char *name, void (*destroy)(void *guard))
{
    LLVMOrcCSymbolFlagsMapPair pair = {LLVMOrcExecutionSessionIntern(guard->session, name),
                                       {LLVMJITSymbolGenericFlagsExported, 0}};
    return symcheck_lljit_define_unit(dylib, LLVMOrcCreateCustomMaterializationUnit(
                                                 "symcheck", guard, &pair, 1, NULL, symcheck_guard_forward,
                                                 symcheck_guard_discard, destroy));
}

/* ORC drops the definitions that were never asked for before it unmaps a JITDylib's code. */
static inline void symcheck_guard_end_members(void *context)
{
    symcheck_guard *guard = (symcheck_guard *)context;
    pthread_mutex_lock(&guard->lock);
    symcheck_guard_hook *finalizers = guard->finalizers;
    guard->finalizers = NULL;
    guard->has_members = false;
    guard->was_cleared = true;
    guard->cleared_at = ++guard->time;
    pthread_mutex_unlock(&guard->lock);
    while (finalizers) {
        symcheck_guard_hook *finalizer = finalizers;
        finalizers = finalizer->next;
        finalizer->function();
        free(finalizer);
    }
}

/* With the lock held. */
static inline LLVMErrorRef symcheck_guard_add_member(symcheck_guard *guard, const symcheck_loaded *load,
                                                     const symcheck_module *member, const char *added_for)
{
    symcheck_guard_miss *entry = symcheck_guard_entry(guard, member->name),
                        *name = symcheck_guard_entry(guard, added_for);
    if (!entry || !name)
        return LLVMCreateStringError(SYMCHECK_GUARD_NO_MEMORY);
    if (entry->confirmed > guard->cleared_at)
        return LLVMErrorSuccess;
    LLVMErrorRef error = LLVMOrcObjectLayerAddObjectFile(
        guard->layer, guard->home,
        LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)member->data, member->size, member->name));
    if (error)
        return error;
    entry->confirmed = ++guard->time;
    for (size_t i = 0; symcheck_loaded_hook(load, i); i++) {
        if (symcheck_loaded_hook(load, i)->member != member)
            continue;
        symcheck_guard_hook *hook = (symcheck_guard_hook *)calloc(1, sizeof *hook);
        if (!hook)
            return LLVMCreateStringError(SYMCHECK_GUARD_NO_MEMORY);
        hook->next = guard->unstarted;
        hook->hook = symcheck_loaded_hook(load, i);
        hook->added_for = name->name;
        guard->unstarted = hook;
    }
    return LLVMErrorSuccess;
}

static inline LLVMErrorRef symcheck_guard_serve_member(symcheck_guard *guard, const symcheck_loaded *load,
                                                       const symcheck_module *member, const char *name)
{
    pthread_mutex_lock(&guard->lock);
    LLVMErrorRef error = symcheck_guard_add_member(guard, load, member, name);
    bool is_first = !error && !guard->has_members;
    guard->has_members = guard->has_members || is_first;
    pthread_mutex_unlock(&guard->lock);
    if (is_first)
        error = symcheck_guard_define_forward(guard, guard->home, "symcheck.end", symcheck_guard_end_members);
    if (!error && guard->last != guard->home)
        error = symcheck_guard_define_forward(guard, guard->last, name, symcheck_guard_keep_context);
    return error;
}

/* Leaves in `names`, which end with NULL, those that the load does not have. */
static inline LLVMErrorRef symcheck_guard_serve(symcheck_guard *guard, symcheck_loaded *load,
                                                const char **names)
{
    LLVMErrorRef error = LLVMErrorSuccess;
    const char **left = names;
    for (; *names; names++) {
        void *address = symcheck_loaded_lookup(load, *names);
        const symcheck_module *member = symcheck_loaded_take_member(load, *names);
        if (!error && address) {
            LLVMOrcSymbolStringPoolEntryRef entry = LLVMOrcExecutionSessionIntern(guard->session, *names);
            error = symcheck_lljit_define(guard->last, entry, address);
            LLVMOrcReleaseSymbolStringPoolEntry(entry);
        } else if (!error && member) {
            error = symcheck_guard_serve_member(guard, load, member, *names);
        }
        if (error || (!address && !member))
            *left++ = *names;
    }
    *left = NULL;
    return error;
}

static inline symcheck_request symcheck_guard_request(const char *const *names)
{
    symcheck_request request = symcheck_lljit_request();
    request.needs = names;
    request.needs_are_missing = true;
    return request;
}

/* Reads the search path anew, since a library may have appeared. The guard keeps the load. */
static inline symcheck_loaded *symcheck_guard_load(symcheck_guard *guard, const char *const *names,
                                                   symcheck_report **report)
{
    symcheck_request request = symcheck_guard_request(names);
    pthread_mutex_lock(&guard->lock);
    request.takes_members = guard->lookups != 0;
    pthread_mutex_unlock(&guard->lock);
    if (guard->only_explains) {
        *report = symcheck_check(guard->target, &request);
        return NULL;
    }
    symcheck_loaded **loads =
        (symcheck_loaded **)realloc((void *)guard->loads, (guard->load_count + 1) * sizeof(void *));
    guard->loads = loads ? loads : guard->loads;
    symcheck_loaded *load = loads ? symcheck_load(guard->target, &request, report) : NULL;
    if (load)
        loads[guard->load_count++] = load;
    return load;
}

/* For names that exist, and that the JIT cannot have. It consumes the error. */
static inline void symcheck_guard_note_unserved(symcheck_guard *guard, const char *const *names,
                                                LLVMErrorRef error)
{
    char *text = NULL, *reason = error ? LLVMGetErrorMessage(error) : NULL;
    symcheck_guard_append(&text, "error[unresolved-symbol]: the JIT does not find");
    for (; *names; names++) {
        symcheck_guard_append(&text, " ");
        symcheck_guard_append(&text, *names);
    }
    if (reason) {
        symcheck_guard_append(&text,
                              "\ncause: an archive has a member for it, which the JIT does not take: ");
        symcheck_guard_append(&text, reason);
        symcheck_guard_append(&text, "\nfix:   remove the other definition, or use a shared library\n");
        LLVMDisposeErrorMessage(reason);
    } else if (guard->only_explains) {
        symcheck_guard_append(
            &text, "\ncause: the search path or this process has it, but the code runs in another "
                   "process\nfix:   load its library there, with LLJIT::loadPlatformDynamicLibrary\n");
    } else {
        symcheck_guard_append(
            &text, "\ncause: it belongs to this process, which the JIT's link order does not reach\n"
                   "fix:   define it in the JIT, or add a DynamicLibrarySearchGenerator for the process\n");
    }
    symcheck_guard_note_failure(guard, text ? text : SYMCHECK_GUARD_NO_MEMORY);
    free(text);
}

/* Whether the names are those of a probe. If its other name is still among them, that is undefined. */
static inline bool symcheck_guard_answer_probe(symcheck_guard *guard, LLVMOrcCLookupSet names, size_t count)
{
    for (size_t i = 0; count <= 2 && i < count; i++) {
        if (strcmp(LLVMOrcSymbolStringPoolEntryStr(names[i].Name), SYMCHECK_GUARD_PROBE) != 0)
            continue;
        pthread_mutex_lock(&guard->lock);
        symcheck_guard_miss *miss =
            count == 2 ? symcheck_guard_entry(guard, LLVMOrcSymbolStringPoolEntryStr(names[1 - i].Name))
                       : NULL;
        if (miss)
            miss->confirmed = ++guard->time;
        pthread_mutex_unlock(&guard->lock);
        return true;
    }
    return false;
}

static inline LLVMErrorRef symcheck_guard_generate(LLVMOrcDefinitionGeneratorRef generator, void *context,
                                                   LLVMOrcLookupStateRef *state, LLVMOrcLookupKind kind,
                                                   LLVMOrcJITDylibRef dylib, LLVMOrcJITDylibLookupFlags flags,
                                                   LLVMOrcCLookupSet names, size_t count)
{
    (void)generator, (void)state, (void)kind, (void)dylib, (void)flags;
    symcheck_guard *guard = (symcheck_guard *)context;
    if (symcheck_guard_answer_probe(guard, names, count))
        return LLVMErrorSuccess;
    const char **needs = (const char **)calloc(count + 1, sizeof *needs), **end = needs;
    if (!needs)
        return LLVMCreateStringError(SYMCHECK_GUARD_NO_MEMORY);
    /* A weak reference that nothing defines is null without the guard, and stays so. */
    for (size_t i = 0; i < count; i++)
        if (names[i].LookupFlags == LLVMOrcSymbolLookupFlagsRequiredSymbol)
            *end++ = LLVMOrcSymbolStringPoolEntryStr(names[i].Name);
    symcheck_report *report = NULL;
    symcheck_loaded *load = *needs ? symcheck_guard_load(guard, needs, &report) : NULL;
    LLVMErrorRef error = load ? symcheck_guard_serve(guard, load, needs) : LLVMErrorSuccess;
    symcheck_guard_record(guard, needs);
    if (*needs && symcheck_report_ok(report))
        symcheck_guard_note_unserved(guard, needs, error);
    else if (*needs)
        symcheck_guard_note_failure(guard, symcheck_report_render(report, SYMCHECK_TEXT));
    symcheck_report_free(report);
    free((void *)needs);
    return LLVMErrorSuccess;
}

static inline void symcheck_guard_release(void *context)
{
    symcheck_guard *guard = (symcheck_guard *)context;
    while (guard->misses) {
        symcheck_guard_miss *miss = guard->misses;
        guard->misses = miss->earlier;
        free(miss);
    }
    while (guard->load_count)
        symcheck_loaded_close(guard->loads[--guard->load_count]);
    free(guard->lasting_error);
    pthread_cond_destroy(&guard->answered);
    pthread_mutex_destroy(&guard->lock);
    free((void *)guard->buckets);
    free((void *)guard->loads);
    free(guard);
}

/* One question to ORC, which may answer in another thread. */
typedef struct symcheck_guard_query {
    symcheck_guard *guard;
    size_t start; /* it claims a failure from after this time */
    bool is_done;
    LLVMErrorRef error;
    LLVMOrcExecutorAddress address;
    char *finding;
} symcheck_guard_query;

/* Takes the latest failure after that time out of the list, with the lock held. */
static inline bool symcheck_guard_claim(symcheck_guard *guard, size_t start, bool of_any_thread,
                                        char **finding)
{
    symcheck_guard_failure **link = &guard->failures;
    while (*link && !of_any_thread && !pthread_equal((*link)->thread, pthread_self()))
        link = &(*link)->earlier;
    symcheck_guard_failure *failure = *link;
    if (!failure || failure->time <= start)
        return false;
    if (finding)
        symcheck_guard_append(finding, failure->text);
    *link = failure->earlier;
    free(failure);
    return true;
}

/* ORC fails a lookup in the thread in which its link has just missed names. That thread may have gone on
 * with another's link in between, and has then finished it. So the thread's latest failure is this lookup's.
 */
static inline void symcheck_guard_finish(LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, size_t count,
                                         void *context)
{
    symcheck_guard_query *query = (symcheck_guard_query *)context;
    symcheck_guard *guard = query->guard;
    pthread_mutex_lock(&guard->lock);
    if (error)
        symcheck_guard_claim(guard, query->start, false, &query->finding);
    query->error = error;
    query->address = count ? found->Sym.Address : 0;
    query->is_done = true;
    pthread_cond_broadcast(&guard->answered);
    pthread_mutex_unlock(&guard->lock);
}

/* It takes the names over. */
static inline symcheck_guard_query symcheck_guard_ask(symcheck_guard *guard, size_t start,
                                                      LLVMOrcCJITDylibSearchOrder order, size_t dylibs,
                                                      LLVMOrcCLookupSet names, size_t count)
{
    symcheck_guard_query query = {guard, start, false, NULL, 0, NULL};
    LLVMOrcExecutionSessionLookup(guard->session, LLVMOrcLookupKindStatic, order, dylibs, names, count,
                                  symcheck_guard_finish, &query);
    pthread_mutex_lock(&guard->lock);
    while (!query.is_done)
        pthread_cond_wait(&guard->answered, &guard->lock);
    pthread_mutex_unlock(&guard->lock);
    return query;
}

/* 0 if the JITDylib has no such name, or cannot link it. */
static inline LLVMOrcExecutorAddress symcheck_guard_address_in(symcheck_guard *guard,
                                                               LLVMOrcJITDylibRef dylib, const char *name)
{
    LLVMOrcCJITDylibSearchOrderElement order = {dylib, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement wanted = {LLVMOrcExecutionSessionIntern(guard->session, name),
                                       LLVMOrcSymbolLookupFlagsWeaklyReferencedSymbol};
    symcheck_guard_query query = symcheck_guard_ask(guard, SIZE_MAX, &order, 1, &wanted, 1);
    LLVMConsumeError(query.error);
    return query.address;
}

/* Links the hooks of the members that have been added, and returns them in the order of a static link. Sets
 * `is_lost` if a member's code can be used although one of its hooks cannot. */
static inline symcheck_guard_hook *symcheck_guard_link_hooks(symcheck_guard *guard, bool *is_lost)
{
    symcheck_guard_hook *sorted = NULL;
    for (;;) {
        pthread_mutex_lock(&guard->lock);
        symcheck_guard_hook *hook = guard->unstarted, **place = &sorted;
        guard->unstarted = hook ? hook->next : NULL;
        pthread_mutex_unlock(&guard->lock);
        if (!hook)
            return sorted;
        LLVMOrcExecutorAddress slot = symcheck_guard_address_in(guard, guard->home, hook->hook->name);
        if (slot)
            memcpy((void *)&hook->function, (const void *)(uintptr_t)slot, sizeof hook->function);
        else if (symcheck_guard_address_in(guard, guard->home, hook->added_for))
            *is_lost = true;
        while (*place && (*place)->hook->priority < hook->hook->priority)
            place = &(*place)->next;
        hook->next = *place;
        *place = hook;
    }
}

/* It frees the hooks, or keeps them for the end. */
static inline void symcheck_guard_run_hooks(symcheck_guard *guard, symcheck_guard_hook *hooks, bool is_safe)
{
    while (hooks) {
        symcheck_guard_hook *hook = hooks;
        hooks = hook->next;
        /* .ctors may begin with -1 and end with 0. */
        bool runs = is_safe && hook->function && (intptr_t)hook->function != -1;
        if (runs && hook->hook->is_finalizer) {
            pthread_mutex_lock(&guard->lock);
            hook->next = guard->finalizers;
            guard->finalizers = hook;
            pthread_mutex_unlock(&guard->lock);
            continue;
        }
        /* glibc passes the program's arguments and variables, which an initializer may read. */
        static char *none[1];
        if (runs)
            ((void (*)(int, char **, char **))hook->function)(0, none, __environ);
        free(hook);
    }
}

/* No lookup returns while another thread runs initializers. */
static inline void symcheck_guard_begin_start(symcheck_guard *guard)
{
    pthread_mutex_lock(&guard->lock);
    while (guard->starts && !pthread_equal(guard->starter, pthread_self()))
        pthread_cond_wait(&guard->answered, &guard->lock);
    guard->starter = pthread_self();
    guard->starts++;
    pthread_mutex_unlock(&guard->lock);
}

static inline void symcheck_guard_end_start(symcheck_guard *guard)
{
    pthread_mutex_lock(&guard->lock);
    guard->starts--;
    pthread_cond_broadcast(&guard->answered);
    pthread_mutex_unlock(&guard->lock);
}

/* Adds the failures of the links that were this lookup's to its finding, with the lock held. */
static inline void symcheck_guard_end_lookup(symcheck_guard_query *query, bool is_alone)
{
    symcheck_guard *guard = query->guard;
    /* Beside other lookups, a thread may have done their links too, and ORC knows best which have failed. */
    if (is_alone || (!guard->trusts_orc && !query->error))
        while (symcheck_guard_claim(guard, query->start, query->error != NULL, &query->finding))
            ;
    if (!--guard->lookups)
        while (symcheck_guard_claim(guard, 0, true, NULL))
            ;
}

static inline LLVMErrorRef symcheck_guard_lookup(symcheck_guard *guard, LLVMOrcJITDylibRef dylib,
                                                 LLVMOrcExecutorAddress *address, const char *name)
{
    if (guard->keep_last)
        guard->keep_last(guard, dylib);
    pthread_mutex_lock(&guard->lock);
    bool is_alone = !guard->lookups++, was_cleared = guard->was_cleared, is_lost = false;
    size_t number = ++guard->lookups_begun, start = guard->time;
    guard->was_cleared = false;
    pthread_mutex_unlock(&guard->lock);
    /* The names that stood for members have outlived them. */
    if (was_cleared && guard->last != guard->home)
        LLVMConsumeError(LLVMOrcJITDylibClear(guard->last));

    LLVMOrcCJITDylibSearchOrderElement order = {dylib, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement wanted = {LLVMOrcExecutionSessionIntern(guard->session, name),
                                       LLVMOrcSymbolLookupFlagsRequiredSymbol};
    symcheck_guard_query query = symcheck_guard_ask(guard, start, &order, 1, &wanted, 1);
    symcheck_guard_begin_start(guard);
    symcheck_guard_hook *hooks = symcheck_guard_link_hooks(guard, &is_lost);

    pthread_mutex_lock(&guard->lock);
    symcheck_guard_end_lookup(&query, is_alone && number == guard->lookups_begun);
    /* LLVM 19 calls code ready that calls what has failed, and its C API does not tell which code that is. */
    is_lost = is_lost || (query.finding && !guard->trusts_orc && (!query.error || hooks));
    if (is_lost && !guard->lasting_error) {
        symcheck_guard_append(&guard->lasting_error, query.finding ? query.finding : "");
        symcheck_guard_append(
            &guard->lasting_error,
            "The JIT takes code for ready that depends on a link which has failed, so every "
            "further lookup fails too. Make a new JIT.\n");
    }
    const char *text = guard->lasting_error ? guard->lasting_error : query.finding;
    pthread_mutex_unlock(&guard->lock);
    symcheck_guard_run_hooks(guard, hooks, text == query.finding && !is_lost);
    symcheck_guard_end_start(guard);

    if (text || is_lost) {
        LLVMConsumeError(query.error);
        query.error = LLVMCreateStringError(text ? text : SYMCHECK_GUARD_NO_MEMORY);
    }
    free(query.finding);
    *address = query.error ? 0 : query.address;
    return query.error;
}

static inline bool symcheck_guard_still_misses(symcheck_guard *guard, const symcheck_guard_miss *miss,
                                               LLVMOrcCJITDylibSearchOrder order, size_t dylibs)
{
    pthread_mutex_lock(&guard->lock);
    size_t now = guard->time;
    bool was_missed = miss->time != 0;
    pthread_mutex_unlock(&guard->lock);
    if (!was_missed)
        return false;
    LLVMOrcCLookupSetElement names[] = {
        {LLVMOrcExecutionSessionIntern(guard->session, miss->name), LLVMOrcSymbolLookupFlagsRequiredSymbol},
        {LLVMOrcExecutionSessionIntern(guard->session, SYMCHECK_GUARD_PROBE),
         LLVMOrcSymbolLookupFlagsRequiredSymbol}};
    LLVMConsumeError(symcheck_guard_ask(guard, SIZE_MAX, order, dylibs, names, 2).error);
    pthread_mutex_lock(&guard->lock);
    bool is_missing = miss->confirmed > now;
    pthread_mutex_unlock(&guard->lock);
    return is_missing;
}

/* `order` ends with the guard's JITDylib. */
static inline symcheck_report *symcheck_guard_report_in(symcheck_guard *guard,
                                                        LLVMOrcCJITDylibSearchOrder order, size_t dylibs)
{
    pthread_mutex_lock(&guard->lock);
    const symcheck_guard_miss *miss = guard->misses;
    const char **names = (const char **)calloc(guard->count + 1, sizeof *names);
    pthread_mutex_unlock(&guard->lock);
    for (size_t count = 0; names && miss; miss = miss->earlier)
        if (symcheck_guard_still_misses(guard, miss, order, dylibs))
            names[count++] = miss->name;
    symcheck_request request = symcheck_guard_request(names);
    symcheck_report *report = names && *names ? symcheck_check(guard->target, &request) : NULL;
    free((void *)names);
    return report;
}

static inline symcheck_guard *symcheck_guard_in(symcheck_target *target, LLVMOrcExecutionSessionRef session,
                                                LLVMOrcObjectLayerRef layer, LLVMOrcJITDylibRef home,
                                                LLVMOrcJITDylibRef last)
{
    symcheck_guard *guard = (symcheck_guard *)calloc(1, sizeof *guard);
    if (!guard)
        return NULL;
    guard->target = target;
    guard->session = session;
    guard->layer = layer;
    guard->home = home;
    guard->last = last;
    guard->trusts_orc = LLVM_VERSION_MAJOR > 19;
    pthread_mutex_init(&guard->lock, NULL);
    pthread_cond_init(&guard->answered, NULL);
    /* The C API does not tell where the code runs, but another program has its libc at another address. */
    LLVMOrcExecutorAddress in_libc = symcheck_guard_address_in(guard, last, "getppid");
    guard->only_explains = in_libc && in_libc != (uintptr_t)getppid;
    LLVMOrcJITDylibAddGenerator(last, LLVMOrcCreateCustomCAPIDefinitionGenerator(
                                          symcheck_guard_generate, guard, symcheck_guard_release));
    return guard;
}

#ifdef LLVM_EXECUTIONENGINE_ORC_LAYER_H
#if LLVM_VERSION_MAJOR == 19
#include <llvm/ADT/SetVector.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#endif

namespace symcheck
{

/* Has a JITDylib of its own, which each lookup puts at the end of the link orders that it will use. The
 * session owns the guard, and the target must outlive the session. */
class Guard
{
  public:
    /* For a bare session. `dylib` holds the modules, and `layer` links their objects. */
    Guard(symcheck_target *target, llvm::orc::JITDylib &dylib, llvm::orc::ObjectLayer &layer)
    {
        llvm::orc::ExecutionSession &session = dylib.getExecutionSession();
        guard = symcheck_guard_in(target, reinterpret_cast<LLVMOrcExecutionSessionRef>(&session),
                                  reinterpret_cast<LLVMOrcObjectLayerRef>(&layer), wrap(dylib),
                                  wrap(session.createBareJITDylib("<symcheck>")));
        if (!guard)
            llvm::report_bad_alloc_error("symcheck::Guard");
        /* An executor in this process is called back through its own object. */
        auto &control = session.getExecutorProcessControl();
        guard->only_explains =
            control.getJITDispatchInfo().JITDispatchContext != llvm::orc::ExecutorAddr::fromPtr(&control);
#if LLVM_VERSION_MAJOR == 19
        if (auto *linker = llvm::dyn_cast<llvm::orc::ObjectLinkingLayer>(&layer))
            linker->addPlugin(std::make_unique<DirectDependencies>());
#endif
        guard->trusts_orc = true;
        guard->keep_last = keep_last;
        keep_last(guard, guard->home);
    }

#ifdef LLVM_EXECUTIONENGINE_ORC_LLJIT_H
    Guard(symcheck_target *target, llvm::orc::LLJIT &jit)
        : Guard(target, jit.getMainJITDylib(), jit.getObjLinkingLayer())
    {
    }
#endif

    llvm::Expected<llvm::orc::ExecutorAddr> lookup(llvm::orc::JITDylib &dylib, llvm::StringRef name)
    {
        LLVMOrcExecutorAddress address = 0;
        if (LLVMErrorRef error = symcheck_guard_lookup(guard, wrap(dylib), &address, name.str().c_str()))
            return llvm::unwrap(error);
        return llvm::orc::ExecutorAddr(address);
    }

    llvm::Expected<llvm::orc::ExecutorAddr> lookup(llvm::StringRef name)
    {
        return lookup(unwrap(guard->home), name);
    }

    /* See symcheck_lljit_report. */
    symcheck_report *report()
    {
        keep_last(guard, guard->home);
        llvm::SmallVector<LLVMOrcCJITDylibSearchOrderElement, 8> dylibs;
        unwrap(guard->home).withLinkOrderDo([&](const llvm::orc::JITDylibSearchOrder &order) {
            for (const auto &link : order)
                dylibs.push_back({wrap(*link.first), LLVMOrcJITDylibLookupFlagsMatchAllSymbols});
        });
        return symcheck_guard_report_in(guard, dylibs.data(), dylibs.size());
    }

    /* For the C functions. */
    symcheck_guard *get() const
    {
        return guard;
    }

  private:
    static LLVMOrcJITDylibRef wrap(llvm::orc::JITDylib &dylib)
    {
        return reinterpret_cast<LLVMOrcJITDylibRef>(&dylib);
    }

    static llvm::orc::JITDylib &unwrap(LLVMOrcJITDylibRef dylib)
    {
        return *reinterpret_cast<llvm::orc::JITDylib *>(dylib);
    }

    static void keep_last(symcheck_guard *guard, LLVMOrcJITDylibRef from)
    {
        llvm::orc::JITDylib &last = unwrap(guard->last);
        last.getExecutionSession().runSessionLocked([&] {
            llvm::SmallVector<llvm::orc::JITDylib *, 8> reached{&unwrap(from), &unwrap(guard->home)};
            for (size_t i = 0; i < reached.size(); i++) {
                bool is_last = reached[i]->withLinkOrderDo([&](const llvm::orc::JITDylibSearchOrder &order) {
                    for (const auto &link : order)
                        if (link.first != &last && !llvm::is_contained(reached, link.first))
                            reached.push_back(link.first);
                    return !order.empty() && order.back().first == &last;
                });
                if (!is_last) {
                    reached[i]->removeFromLinkOrder(last);
                    reached[i]->addToLinkOrder(last);
                }
            }
        });
    }

#if LLVM_VERSION_MAJOR == 19
    /* LLVM 19 sees what a block depends on only through other blocks, such as the GOT. So it calls a function
     * ready although its callee has failed. This gives each block an empty one that has the same edges. */
    struct DirectDependencies : llvm::orc::ObjectLinkingLayer::Plugin {
        static llvm::Error add_blocks(llvm::jitlink::LinkGraph &graph)
        {
            using llvm::jitlink::Edge;
            llvm::SetVector<llvm::jitlink::Block *> blocks;
            for (llvm::jitlink::Symbol *symbol : graph.defined_symbols())
                if (symbol->getScope() != llvm::jitlink::Scope::Local)
                    blocks.insert(&symbol->getBlock());
            auto &section = graph.createSection("symcheck.dependencies", llvm::orc::MemProt::Read);
            for (llvm::jitlink::Block *block : blocks) {
                auto &empty = graph.createZeroFillBlock(section, 0, llvm::orc::ExecutorAddr(), 1, 0);
                for (Edge &edge : block->edges())
                    empty.addEdge(Edge::KeepAlive, 0, edge.getTarget(), 0);
                block->addEdge(Edge::KeepAlive, 0, graph.addAnonymousSymbol(empty, 0, 0, false, true), 0);
            }
            return llvm::Error::success();
        }

        void modifyPassConfig(llvm::orc::MaterializationResponsibility &, llvm::jitlink::LinkGraph &,
                              llvm::jitlink::PassConfiguration &passes) override
        {
            passes.PreFixupPasses.emplace_back(add_blocks);
        }

        llvm::Error notifyFailed(llvm::orc::MaterializationResponsibility &) override
        {
            return llvm::Error::success();
        }

        llvm::Error notifyRemovingResources(llvm::orc::JITDylib &, llvm::orc::ResourceKey) override
        {
            return llvm::Error::success();
        }

        void notifyTransferringResources(llvm::orc::JITDylib &, llvm::orc::ResourceKey,
                                         llvm::orc::ResourceKey) override
        {
        }
    };
#endif

    symcheck_guard *guard;
};

} // namespace symcheck
#endif

/* Guards the JIT, which then owns the guard. The target must outlive the JIT. NULL if memory runs out. Call
 * it after adding generators of your own. */
static inline symcheck_guard *symcheck_lljit_guard(symcheck_target *target, LLVMOrcLLJITRef jit)
{
#ifdef LLVM_EXECUTIONENGINE_ORC_LLJIT_H
    return symcheck::Guard(target, *reinterpret_cast<llvm::orc::LLJIT *>(jit)).get();
#else
    /* LLJIT puts this JITDylib at the end of every link order, and the C API cannot add one after it. */
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(jit);
    LLVMOrcJITDylibRef home = LLVMOrcLLJITGetMainJITDylib(jit),
                       last = LLVMOrcExecutionSessionGetJITDylibByName(session, "<Process Symbols>");
    return symcheck_guard_in(target, session, LLVMOrcLLJITGetObjLinkingLayer(jit), home, last ? last : home);
#endif
}

/* The same for a bare session, whose modules are all in `dylib`, and whose objects `layer` links. */
static inline symcheck_guard *symcheck_orc_guard(symcheck_target *target, LLVMOrcExecutionSessionRef session,
                                                 LLVMOrcJITDylibRef dylib, LLVMOrcObjectLayerRef layer)
{
    return symcheck_guard_in(target, session, layer, dylib, dylib);
}

/* LLVMOrcLLJITLookup for either guard. It fails with the finding if a name was missed on the way. */
static inline LLVMErrorRef symcheck_lljit_lookup(symcheck_guard *guard, LLVMOrcExecutorAddress *address,
                                                 const char *name)
{
    return symcheck_guard_lookup(guard, guard->home, address, name);
}

/* The report on all names that were missed so far and are still undefined, to be freed; NULL if there are
 * none. It is for failures outside a lookup, as when a function is compiled at its first call. */
static inline symcheck_report *symcheck_lljit_report(symcheck_guard *guard)
{
    LLVMOrcCJITDylibSearchOrderElement order[] = {{guard->home, LLVMOrcJITDylibLookupFlagsMatchAllSymbols},
                                                  {guard->last, LLVMOrcJITDylibLookupFlagsMatchAllSymbols}};
    return symcheck_guard_report_in(guard, order, guard->home == guard->last ? 1 : 2);
}

#endif
