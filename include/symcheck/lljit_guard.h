/* One call guards an LLJIT. The guard comes last in the link order, so it sees only the names that nothing
 * else defines, and does nothing in a program that works without it. It serves those names from the search
 * path; for any that are left, a lookup returns symcheck's finding in place of "Failed to materialize
 * symbols".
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

typedef struct symcheck_guard_miss {
    struct symcheck_guard_miss *earlier;
    char *name;
    size_t time; /* when it was last missed */
} symcheck_guard_miss;

/* Its members are private. */
typedef struct symcheck_guard {
    symcheck_target *target;
    LLVMOrcLLJITRef jit;
    bool has_opened; /* ORC runs a generator in one thread at a time, so these two need no lock */
    symcheck_loaded *libraries;
    pthread_mutex_t lock; /* over the rest */
    symcheck_guard_miss *misses;
    size_t time;
} symcheck_guard;

static inline void symcheck_guard_record(symcheck_guard *guard, const char *name)
{
    pthread_mutex_lock(&guard->lock);
    symcheck_guard_miss *miss = guard->misses;
    while (miss && strcmp(miss->name, name) != 0)
        miss = miss->earlier;
    if (!miss && (miss = (symcheck_guard_miss *)malloc(sizeof *miss + strlen(name) + 1))) {
        miss->name = (char *)memcpy(miss + 1, name, strlen(name) + 1);
        miss->earlier = guard->misses;
        guard->misses = miss;
    }
    if (miss)
        miss->time = ++guard->time;
    pthread_mutex_unlock(&guard->lock);
}

static inline LLVMErrorRef symcheck_guard_serve(symcheck_guard *guard, LLVMOrcJITDylibRef dylib,
                                                LLVMOrcSymbolStringPoolEntryRef entry)
{
    if (!guard->has_opened) {
        symcheck_request request = symcheck_lljit_request();
        request.takes_members = true;
        guard->libraries = symcheck_load(guard->target, &request, NULL);
        guard->has_opened = true;
    }
    const char *name = LLVMOrcSymbolStringPoolEntryStr(entry);
    void *address = symcheck_loaded_lookup(guard->libraries, name);
    if (address)
        return symcheck_lljit_define(dylib, entry, address);
    const symcheck_module *member = symcheck_loaded_take_member(guard->libraries, name);
    if (!member) {
        /* A member that was added for another name may define this one too; the report sorts that out. */
        symcheck_guard_record(guard, name);
        return LLVMErrorSuccess;
    }
    return LLVMOrcLLJITAddObjectFile(
        guard->jit, dylib,
        LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)member->data, member->size, member->name));
}

static inline LLVMErrorRef symcheck_guard_generate(LLVMOrcDefinitionGeneratorRef generator, void *guard,
                                                   LLVMOrcLookupStateRef *state, LLVMOrcLookupKind kind,
                                                   LLVMOrcJITDylibRef dylib, LLVMOrcJITDylibLookupFlags flags,
                                                   LLVMOrcCLookupSet names, size_t count)
{
    (void)generator, (void)state, (void)kind, (void)flags;
    LLVMErrorRef error = LLVMErrorSuccess;
    /* A weak reference that nothing defines is null without the guard, and stays so. */
    for (size_t i = 0; i < count && !error; i++)
        if (names[i].LookupFlags == LLVMOrcSymbolLookupFlagsRequiredSymbol)
            error = symcheck_guard_serve((symcheck_guard *)guard, dylib, names[i].Name);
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
    symcheck_loaded_close(guard->libraries);
    pthread_mutex_destroy(&guard->lock);
    free(guard);
}

static inline symcheck_guard *symcheck_guard_in(symcheck_target *target, LLVMOrcLLJITRef jit,
                                                LLVMOrcJITDylibRef dylib)
{
    symcheck_guard *guard = (symcheck_guard *)calloc(1, sizeof *guard);
    if (!guard)
        return NULL;
    guard->target = target;
    guard->jit = jit;
    pthread_mutex_init(&guard->lock, NULL);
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

/* The report on the names that were missed after that time; NULL if there are none. */
static inline symcheck_report *symcheck_guard_report_since(symcheck_guard *guard, size_t time)
{
    pthread_mutex_lock(&guard->lock);
    size_t count = 0;
    for (const symcheck_guard_miss *miss = guard->misses; miss; miss = miss->earlier)
        count++;
    const char **names = (const char **)calloc(count + 1, sizeof *names);
    count = 0;
    for (const symcheck_guard_miss *miss = guard->misses; names && miss; miss = miss->earlier)
        if (miss->time > time)
            names[count++] = miss->name;
    pthread_mutex_unlock(&guard->lock);

    symcheck_request request = symcheck_lljit_request();
    request.needs = names;
    request.needs_are_missing = true;
    symcheck_report *report = count ? symcheck_check(guard->target, &request) : NULL;
    free((void *)names);
    return report;
}

/* Puts the finding in place of ORC's error, if names that were missed after that time explain it. */
static inline LLVMErrorRef symcheck_guard_explain(symcheck_guard *guard, size_t time, LLVMErrorRef error)
{
    symcheck_report *report = error ? symcheck_guard_report_since(guard, time) : NULL;
    if (report && !symcheck_report_ok(report)) {
        LLVMConsumeError(error);
        error = LLVMCreateStringError(symcheck_report_render(report, SYMCHECK_TEXT));
    }
    symcheck_report_free(report);
    return error;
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
    size_t time = symcheck_guard_time(guard);
    return symcheck_guard_explain(guard, time, LLVMOrcLLJITLookup(guard->jit, address, name));
}

/* The report on all names that were missed so far, to be freed; NULL if there are none. It is for failures
 * outside a lookup, as when a function is compiled at its first call. */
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
        size_t time = symcheck_guard_time(guard);
        auto address = jit.lookup(dylib, name);
        if (address)
            return address;
        return llvm::unwrap(symcheck_guard_explain(guard, time, llvm::wrap(address.takeError())));
    }

    llvm::Expected<llvm::orc::ExecutorAddr> lookup(llvm::StringRef name)
    {
        return lookup(jit.getMainJITDylib(), name);
    }

    /* See symcheck_lljit_report. */
    symcheck_report *report()
    {
        return symcheck_lljit_report(guard);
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
