/* One call guards an LLJIT. The guard comes last in the link order, so it sees only the names that nothing
 * else defines, and does nothing in a program that works without it. It serves those names from the search
 * path; for any that are left, a lookup returns symcheck's finding in place of "Failed to materialize
 * symbols". Where the code runs in another process, it serves nothing, and only explains.
 *
 *     symcheck_guard *guard = symcheck_lljit_guard(target, jit);
 *     LLVMErrorRef error = symcheck_lljit_lookup(guard, &address, "entry");
 *
 * In C++, include LLVM's LLJIT.h first, and use symcheck::Guard, which also follows changes of the link
 * order. */
#ifndef SYMCHECK_LLJIT_GUARD_H
#define SYMCHECK_LLJIT_GUARD_H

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
    size_t confirmed; /* when a probe last found it undefined */
} symcheck_guard_miss;

/* The names that one link has missed. */
typedef struct symcheck_guard_batch {
    struct symcheck_guard_batch *earlier;
    pthread_t thread;
    size_t time, count;
    const char **names;
} symcheck_guard_batch;

/* Its members are private. */
typedef struct symcheck_guard {
    symcheck_target *target;
    LLVMOrcLLJITRef jit;
    LLVMOrcJITDylibRef dylib;
    bool only_explains; /* the code runs in another process, where no address of this one means anything */
    /* ORC runs a generator in one thread at a time, so these need no lock. Code may be bound to each load. */
    symcheck_loaded **loads;
    size_t load_count;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t answered;
    symcheck_guard_miss *misses, **buckets;
    size_t count, bucket_count, time;
    symcheck_guard_batch *batches; /* that no lookup has claimed; kept while there is one */
    size_t lookups, lookups_begun;
} symcheck_guard;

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

/* Returns the guard's copy of the name, or NULL. */
static inline const char *symcheck_guard_record(symcheck_guard *guard, const char *name)
{
    pthread_mutex_lock(&guard->lock);
    symcheck_guard_miss *miss = symcheck_guard_entry(guard, name);
    if (miss)
        miss->time = ++guard->time;
    pthread_mutex_unlock(&guard->lock);
    return miss ? miss->name : NULL;
}

static inline bool symcheck_guard_is_new_member(symcheck_guard *guard, const char *name)
{
    pthread_mutex_lock(&guard->lock);
    size_t before = guard->count;
    bool is_new = !symcheck_guard_entry(guard, name) || guard->count > before;
    pthread_mutex_unlock(&guard->lock);
    return is_new;
}

/* Sets `is_served` if the load has the name. */
static inline LLVMErrorRef symcheck_guard_serve_from(symcheck_guard *guard, symcheck_loaded *load,
                                                     LLVMOrcJITDylibRef dylib,
                                                     LLVMOrcSymbolStringPoolEntryRef entry, bool *is_served)
{
    const char *name = LLVMOrcSymbolStringPoolEntryStr(entry);
    void *address = symcheck_loaded_lookup(load, name);
    const symcheck_module *member = address ? NULL : symcheck_loaded_take_member(load, name);
    *is_served = address || member;
    if (address)
        return symcheck_lljit_define(dylib, entry, address);
    if (!member || !symcheck_guard_is_new_member(guard, member->name))
        return LLVMErrorSuccess;
    return LLVMOrcLLJITAddObjectFile(
        guard->jit, dylib,
        LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)member->data, member->size, member->name));
}

/* Opens the search path anew, since a library may have appeared. The load lies after the last that is kept.
 */
static inline bool symcheck_guard_reopen(symcheck_guard *guard)
{
    symcheck_loaded **loads =
        (symcheck_loaded **)realloc((void *)guard->loads, (guard->load_count + 1) * sizeof(void *));
    if (!loads)
        return false;
    symcheck_request request = symcheck_lljit_request();
    request.takes_members = true;
    guard->loads = loads;
    loads[guard->load_count] = symcheck_load(guard->target, &request, NULL);
    return loads[guard->load_count] != NULL;
}

/* A member that was added for another name may define a missed one too; the report sorts that out. */
static inline LLVMErrorRef symcheck_guard_serve_all(symcheck_guard *guard, LLVMOrcJITDylibRef dylib,
                                                    LLVMOrcCLookupSet names, size_t count,
                                                    symcheck_guard_batch *missed)
{
    LLVMErrorRef error = LLVMErrorSuccess;
    bool may_reopen = !guard->only_explains;
    size_t usable = guard->load_count;
    for (size_t i = 0; i < count && !error; i++) {
        /* A weak reference that nothing defines is null without the guard, and stays so. */
        bool is_served = names[i].LookupFlags != LLVMOrcSymbolLookupFlagsRequiredSymbol;
        for (size_t load = 0; !is_served && (load < usable || may_reopen); load++) {
            if (load == usable) {
                may_reopen = false;
                if (!symcheck_guard_reopen(guard))
                    break;
                usable++;
            }
            error = symcheck_guard_serve_from(guard, guard->loads[load], dylib, names[i].Name, &is_served);
            guard->load_count += is_served && load == guard->load_count;
        }
        const char *name =
            is_served ? NULL : symcheck_guard_record(guard, LLVMOrcSymbolStringPoolEntryStr(names[i].Name));
        if (name && missed)
            missed->names[missed->count++] = name;
    }
    if (usable > guard->load_count)
        symcheck_loaded_close(guard->loads[guard->load_count]);
    return error;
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
    (void)generator, (void)state, (void)kind, (void)flags;
    symcheck_guard *guard = (symcheck_guard *)context;
    if (symcheck_guard_answer_probe(guard, names, count))
        return LLVMErrorSuccess;
    symcheck_guard_batch *batch = (symcheck_guard_batch *)calloc(1, sizeof *batch + count * sizeof(char *));
    if (batch)
        batch->names = (const char **)(batch + 1);
    LLVMErrorRef error = symcheck_guard_serve_all(guard, dylib, names, count, batch);
    pthread_mutex_lock(&guard->lock);
    if (batch && batch->count && guard->lookups) {
        batch->thread = pthread_self();
        batch->time = ++guard->time;
        batch->earlier = guard->batches;
        guard->batches = batch;
    } else {
        free(batch);
    }
    pthread_mutex_unlock(&guard->lock);
    return error;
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
    pthread_cond_destroy(&guard->answered);
    pthread_mutex_destroy(&guard->lock);
    free((void *)guard->buckets);
    free((void *)guard->loads);
    free(guard);
}

/* One lookup, which ORC may finish in another thread. */
typedef struct symcheck_guard_query {
    symcheck_guard *guard;
    size_t start;
    bool is_done;
    LLVMErrorRef error;
    LLVMOrcExecutorAddress address;
    bool claims;
    symcheck_guard_batch *missed;
} symcheck_guard_query;

/* ORC fails a lookup in the thread in which its link has just missed names. That thread may have gone on
 * with another's link in between, and has then finished it. So the thread's latest batch is this lookup's. */
static inline void symcheck_guard_finish(LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, size_t count,
                                         void *context)
{
    symcheck_guard_query *query = (symcheck_guard_query *)context;
    symcheck_guard *guard = query->guard;
    pthread_mutex_lock(&guard->lock);
    symcheck_guard_batch **link = &guard->batches;
    while (error && query->claims && *link && (*link)->time > query->start && !query->missed) {
        if (pthread_equal((*link)->thread, pthread_self())) {
            query->missed = *link;
            *link = query->missed->earlier;
            query->missed->earlier = NULL;
        } else {
            link = &(*link)->earlier;
        }
    }
    query->error = error;
    query->address = count ? found->Sym.Address : 0;
    query->is_done = true;
    pthread_cond_broadcast(&guard->answered);
    pthread_mutex_unlock(&guard->lock);
}

/* It takes the names over. */
static inline void symcheck_guard_ask(symcheck_guard_query *query, LLVMOrcCJITDylibSearchOrder order,
                                      size_t dylibs, LLVMOrcCLookupSet names, size_t count)
{
    symcheck_guard *guard = query->guard;
    LLVMOrcExecutionSessionLookup(LLVMOrcLLJITGetExecutionSession(guard->jit), LLVMOrcLookupKindStatic, order,
                                  dylibs, names, count, symcheck_guard_finish, query);
    pthread_mutex_lock(&guard->lock);
    while (!query->is_done)
        pthread_cond_wait(&guard->answered, &guard->lock);
    pthread_mutex_unlock(&guard->lock);
}

static inline symcheck_guard_query symcheck_guard_query_of(symcheck_guard *guard)
{
    symcheck_guard_query query;
    memset(&query, 0, sizeof query);
    query.guard = guard;
    return query;
}

static inline bool symcheck_guard_is_remote(symcheck_guard *guard)
{
#ifdef LLVM_EXECUTIONENGINE_ORC_LLJIT_H
    auto &control =
        reinterpret_cast<llvm::orc::LLJIT *>(guard->jit)->getExecutionSession().getExecutorProcessControl();
    /* An executor in this process is called back through its own object. */
    return control.getJITDispatchInfo().JITDispatchContext != llvm::orc::ExecutorAddr::fromPtr(&control);
#else
    /* The C API does not tell, but another program has its libc at another address. */
    LLVMOrcCJITDylibSearchOrderElement order = {guard->dylib, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement name = {LLVMOrcLLJITMangleAndIntern(guard->jit, "getppid"),
                                     LLVMOrcSymbolLookupFlagsWeaklyReferencedSymbol};
    symcheck_guard_query query = symcheck_guard_query_of(guard);
    symcheck_guard_ask(&query, &order, 1, &name, 1);
    LLVMConsumeError(query.error);
    return query.address && query.address != (uintptr_t)getppid;
#endif
}

static inline symcheck_guard *symcheck_guard_in(symcheck_target *target, LLVMOrcLLJITRef jit,
                                                LLVMOrcJITDylibRef dylib)
{
    symcheck_guard *guard = (symcheck_guard *)calloc(1, sizeof *guard);
    if (!guard)
        return NULL;
    guard->target = target;
    guard->jit = jit;
    guard->dylib = dylib;
    pthread_mutex_init(&guard->lock, NULL);
    pthread_cond_init(&guard->answered, NULL);
    guard->only_explains = symcheck_guard_is_remote(guard);
    LLVMOrcJITDylibAddGenerator(dylib, LLVMOrcCreateCustomCAPIDefinitionGenerator(
                                           symcheck_guard_generate, guard, symcheck_guard_release));
    return guard;
}

static inline size_t symcheck_guard_time(symcheck_guard *guard)
{
    pthread_mutex_lock(&guard->lock);
    size_t time = guard->time;
    pthread_mutex_unlock(&guard->lock);
    return time;
}

static inline symcheck_report *symcheck_guard_check(symcheck_guard *guard, const char *const *names)
{
    symcheck_request request = symcheck_lljit_request();
    request.needs = names;
    request.needs_are_missing = true;
    return names && *names ? symcheck_check(guard->target, &request) : NULL;
}

static inline bool symcheck_guard_still_misses(symcheck_guard *guard, const symcheck_guard_miss *miss,
                                               size_t time, LLVMOrcCJITDylibSearchOrder order, size_t dylibs)
{
    pthread_mutex_lock(&guard->lock);
    size_t now = guard->time;
    bool is_recent = miss->time > time;
    pthread_mutex_unlock(&guard->lock);
    if (!is_recent)
        return false;
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(guard->jit);
    LLVMOrcCLookupSetElement names[] = {
        {LLVMOrcExecutionSessionIntern(session, miss->name), LLVMOrcSymbolLookupFlagsRequiredSymbol},
        {LLVMOrcExecutionSessionIntern(session, SYMCHECK_GUARD_PROBE),
         LLVMOrcSymbolLookupFlagsRequiredSymbol}};
    symcheck_guard_query query = symcheck_guard_query_of(guard);
    symcheck_guard_ask(&query, order, dylibs, names, 2);
    LLVMConsumeError(query.error);
    pthread_mutex_lock(&guard->lock);
    bool is_missing = miss->confirmed > now;
    pthread_mutex_unlock(&guard->lock);
    return is_missing;
}

/* `order` ends with the guard's JITDylib. */
static inline symcheck_report *symcheck_guard_report_in(symcheck_guard *guard, size_t time,
                                                        LLVMOrcCJITDylibSearchOrder order, size_t dylibs)
{
    pthread_mutex_lock(&guard->lock);
    const symcheck_guard_miss *miss = guard->misses;
    const char **names = (const char **)calloc(guard->count + 1, sizeof *names);
    pthread_mutex_unlock(&guard->lock);
    for (size_t count = 0; names && miss; miss = miss->earlier)
        if (symcheck_guard_still_misses(guard, miss, time, order, dylibs))
            names[count++] = miss->name;
    symcheck_report *report = symcheck_guard_check(guard, names);
    free((void *)names);
    return report;
}

/* The report on the names that were missed after that time, and are still undefined; NULL if there are none.
 */
static inline symcheck_report *symcheck_guard_report_since(symcheck_guard *guard, size_t time)
{
    LLVMOrcCJITDylibSearchOrderElement order[] = {
        {LLVMOrcLLJITGetMainJITDylib(guard->jit), LLVMOrcJITDylibLookupFlagsMatchAllSymbols},
        {guard->dylib, LLVMOrcJITDylibLookupFlagsMatchAllSymbols}};
    return symcheck_guard_report_in(guard, time, order, 2);
}

/* It frees the report, which may be NULL. */
static inline LLVMErrorRef symcheck_guard_reword(const symcheck_guard *guard, symcheck_report *report,
                                                 LLVMErrorRef error)
{
    if (report && (!symcheck_report_ok(report) || guard->only_explains)) {
        LLVMConsumeError(error);
        error = LLVMCreateStringError(
            symcheck_report_ok(report)
                ? "symcheck: the missing symbols are in the search path or in this process, but the code "
                  "runs in "
                  "another process: load their library there, with LLJIT::loadPlatformDynamicLibrary"
                : symcheck_report_render(report, SYMCHECK_TEXT));
    }
    symcheck_report_free(report);
    return error;
}

/* It frees the batches. */
static inline symcheck_report *symcheck_guard_report_on(symcheck_guard *guard, symcheck_guard_batch *batches,
                                                        bool is_wanted)
{
    size_t count = 0;
    for (const symcheck_guard_batch *batch = batches; batch; batch = batch->earlier)
        count += batch->count;
    const char **names = is_wanted ? (const char **)calloc(count + 1, sizeof *names) : NULL;
    while (batches) {
        symcheck_guard_batch *batch = batches;
        count -= batch->count;
        if (names)
            memcpy((void *)(names + count), (const void *)batch->names, batch->count * sizeof *names);
        batches = batch->earlier;
        free(batch);
    }
    symcheck_report *report = symcheck_guard_check(guard, names);
    free((void *)names);
    return report;
}

static inline LLVMErrorRef symcheck_guard_lookup(symcheck_guard *guard, LLVMOrcJITDylibRef dylib,
                                                 LLVMOrcExecutorAddress *address, const char *name)
{
    symcheck_guard_query query = symcheck_guard_query_of(guard);
    pthread_mutex_lock(&guard->lock);
    bool is_alone = !guard->lookups++;
    size_t number = ++guard->lookups_begun;
    query.start = guard->time;
    query.claims = true;
    pthread_mutex_unlock(&guard->lock);

    LLVMOrcCJITDylibSearchOrderElement order = {dylib, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement wanted = {LLVMOrcLLJITMangleAndIntern(guard->jit, name),
                                       LLVMOrcSymbolLookupFlagsRequiredSymbol};
    symcheck_guard_ask(&query, &order, 1, &wanted, 1);
    *address = query.address;

    pthread_mutex_lock(&guard->lock);
    symcheck_guard_batch *rest = --guard->lookups ? NULL : guard->batches;
    guard->batches = guard->lookups ? guard->batches : NULL;
    is_alone = is_alone && number == guard->lookups_begun;
    pthread_mutex_unlock(&guard->lock);
    /* Several objects may have failed. With no other lookup under way, they were all this one's. */
    if (is_alone && query.missed)
        query.missed->earlier = rest;
    else if (is_alone)
        query.missed = rest;
    else
        (void)symcheck_guard_report_on(guard, rest, false);
    return symcheck_guard_reword(guard, symcheck_guard_report_on(guard, query.missed, query.error != NULL),
                                 query.error);
}

/* Puts the finding in place of ORC's error, if names that were missed after that time explain it. */
static inline LLVMErrorRef symcheck_guard_explain(symcheck_guard *guard, size_t time, LLVMErrorRef error)
{
    return symcheck_guard_reword(guard, error ? symcheck_guard_report_since(guard, time) : NULL, error);
}

/* Guards the JIT, which then owns the guard. The target must outlive the JIT. NULL if memory runs out. Call
 * it after adding generators of your own. */
static inline symcheck_guard *symcheck_lljit_guard(symcheck_target *target, LLVMOrcLLJITRef jit)
{
    /* LLJIT puts this JITDylib at the end of every link order, and the C API cannot add one after it. */
    LLVMOrcJITDylibRef last =
        LLVMOrcExecutionSessionGetJITDylibByName(LLVMOrcLLJITGetExecutionSession(jit), "<Process Symbols>");
    return symcheck_guard_in(target, jit, last ? last : LLVMOrcLLJITGetMainJITDylib(jit));
}

/* LLVMOrcLLJITLookup, with the finding as its error. */
static inline LLVMErrorRef symcheck_lljit_lookup(symcheck_guard *guard, LLVMOrcExecutorAddress *address,
                                                 const char *name)
{
    return symcheck_guard_lookup(guard, LLVMOrcLLJITGetMainJITDylib(guard->jit), address, name);
}

/* The report on all names that were missed so far and are still undefined, to be freed; NULL if there are
 * none. It is for failures outside a lookup, as when a function is compiled at its first call. */
static inline symcheck_report *symcheck_lljit_report(symcheck_guard *guard)
{
    return symcheck_guard_report_since(guard, 0);
}

#ifdef LLVM_EXECUTIONENGINE_ORC_LLJIT_H
namespace symcheck
{

/* Has a JITDylib of its own, which each lookup puts at the end of the link orders that it will use. */
class Guard
{
  public:
    Guard(symcheck_target *target, llvm::orc::LLJIT &jit)
        : jit(jit), last(jit.getExecutionSession().createBareJITDylib("<symcheck>")),
          guard(symcheck_guard_in(target, reinterpret_cast<LLVMOrcLLJITRef>(&jit),
                                  reinterpret_cast<LLVMOrcJITDylibRef>(&last)))
    {
        if (!guard)
            llvm::report_bad_alloc_error("symcheck::Guard");
        /* For the needs of archives' members. */
        last.addToLinkOrder(jit.getMainJITDylib());
        last.addToLinkOrder(jit.defaultLinkOrder());
        cover(jit.getMainJITDylib());
    }

    llvm::Expected<llvm::orc::ExecutorAddr> lookup(llvm::orc::JITDylib &dylib, llvm::StringRef name)
    {
        cover(dylib);
        LLVMOrcExecutorAddress address = 0;
        if (LLVMErrorRef error = symcheck_guard_lookup(guard, reinterpret_cast<LLVMOrcJITDylibRef>(&dylib),
                                                       &address, name.str().c_str()))
            return llvm::unwrap(error);
        return llvm::orc::ExecutorAddr(address);
    }

    llvm::Expected<llvm::orc::ExecutorAddr> lookup(llvm::StringRef name)
    {
        return lookup(jit.getMainJITDylib(), name);
    }

    /* See symcheck_lljit_report. */
    symcheck_report *report()
    {
        cover(jit.getMainJITDylib());
        llvm::SmallVector<LLVMOrcCJITDylibSearchOrderElement, 8> dylibs;
        jit.getMainJITDylib().withLinkOrderDo([&](const llvm::orc::JITDylibSearchOrder &order) {
            for (const auto &link : order)
                dylibs.push_back({reinterpret_cast<LLVMOrcJITDylibRef>(link.first),
                                  LLVMOrcJITDylibLookupFlagsMatchAllSymbols});
        });
        return symcheck_guard_report_in(guard, 0, dylibs.data(), dylibs.size());
    }

  private:
    void cover(llvm::orc::JITDylib &start)
    {
        jit.getExecutionSession().runSessionLocked([&] {
            llvm::SmallVector<llvm::orc::JITDylib *, 8> reached{&start};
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

    llvm::orc::LLJIT &jit;
    llvm::orc::JITDylib &last;
    symcheck_guard *guard;
};

} // namespace symcheck
#endif

#endif
