// lljit-runner MODE SEARCH_PATH FILE...: puts the files into an LLJIT, and exits with what `int entry()`
// returns.
//
// MODE is stock, guard (C++), c-guard, attach, or check (which is attach, after a check of the first file).
// With "lazy-" before it, IR is compiled at its first call. "later:FILE" goes into a JITDylib that joins the
// link order last. The JIT defines `absolute_answer`. The mode "time" prints what a module costs without a
// guard and with one.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <chrono>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <symcheck/lljit_guard.h>

using llvm::StringRef;
using llvm::orc::ExecutorAddr;
using llvm::orc::JITDylib;
using llvm::orc::LLJIT;
using llvm::orc::LLLazyJIT;

namespace
{

constexpr int JIT_FAILED = 255;
std::optional<symcheck::Guard> guard;

template <typename Outcome> decltype(auto) must(Outcome &&outcome)
{
    return llvm::ExitOnError("", JIT_FAILED)(std::forward<Outcome>(outcome));
}

int answer()
{
    return 42;
}

void require(symcheck_report *report)
{
    if (!symcheck_report_ok(report)) {
        llvm::errs() << symcheck_report_render(report, SYMCHECK_TEXT);
        std::_Exit(JIT_FAILED);
    }
    symcheck_report_free(report);
}

void lazy_call_failed()
{
    require(guard ? guard->report() : nullptr);
}

std::unique_ptr<llvm::MemoryBuffer> contents(StringRef path)
{
    return must(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)));
}

llvm::orc::ThreadSafeModule parse(StringRef path)
{
    auto context = std::make_unique<llvm::LLVMContext>();
    llvm::SMDiagnostic problem;
    auto module = llvm::parseIRFile(path, problem, *context);
    return {std::move(module), std::move(context)};
}

void add(LLJIT &jit, LLLazyJIT *lazy, StringRef path)
{
    JITDylib *dylib = &jit.getMainJITDylib();
    if (path.consume_front("later:")) {
        dylib = &must(jit.createJITDylib(path.str()));
        jit.getMainJITDylib().addToLinkOrder(*dylib);
    }
    if (path.ends_with(".o"))
        must(jit.addObjectFile(*dylib, contents(path)));
    else
        must(lazy ? lazy->addLazyIRModule(*dylib, parse(path)) : jit.addIRModule(*dylib, parse(path)));
}

// The two JITs take turns, so that both see the same load on the machine.
int compare_times(symcheck_target *target, StringRef object)
{
    constexpr int ROUNDS = 3000;
    std::unique_ptr<LLJIT> jits[] = {must(llvm::orc::LLJITBuilder().create()),
                                     must(llvm::orc::LLJITBuilder().create())};
    symcheck::Guard timed(target, *jits[1]);
    std::vector<double> microseconds[2];
    auto bytes = contents(object);
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        int guarded = (turn + turn / 2) % 2;
        LLJIT &jit = *jits[guarded];
        auto tracker = jit.getMainJITDylib().createResourceTracker();
        auto start = std::chrono::steady_clock::now();
        must(jit.addObjectFile(tracker, llvm::MemoryBuffer::getMemBufferCopy(bytes->getBuffer())));
        must(guarded ? timed.lookup("entry") : jit.lookup("entry"));
        microseconds[guarded].push_back(
            std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
        must(tracker->remove());
    }
    for (auto &times : microseconds) {
        llvm::sort(times);
        llvm::outs() << times[ROUNDS / 2] << "\n";
    }
    return 0;
}

} // namespace

int main(int count, char **words)
{
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    StringRef mode = words[1];
    symcheck_target *target = symcheck_target_new();
    symcheck_target_set_flags(target, SYMCHECK_THIS_PROCESS);
    if (*words[2])
        symcheck_target_add(target, SYMCHECK_LIBS, words[2]);
    if (mode == "time")
        return compare_times(target, words[3]);

    std::unique_ptr<LLLazyJIT> lazy;
    std::unique_ptr<LLJIT> eager;
    if (mode.consume_front("lazy-"))
        lazy = must(llvm::orc::LLLazyJITBuilder()
                        .setLazyCompileFailureAddr(ExecutorAddr::fromPtr(lazy_call_failed))
                        .create());
    else
        eager = must(llvm::orc::LLJITBuilder().create());
    LLJIT &jit = lazy ? *lazy : *eager;
    JITDylib &dylib = jit.getMainJITDylib();
    auto *c_jit = reinterpret_cast<LLVMOrcLLJITRef>(&jit);
    auto *c_dylib = reinterpret_cast<LLVMOrcJITDylibRef>(&dylib);
    must(llvm::unwrap(symcheck_lljit_define(c_dylib, LLVMOrcLLJITMangleAndIntern(c_jit, "absolute_answer"),
                                            reinterpret_cast<void *>(answer))));

    symcheck_guard *c_guard = mode == "c-guard" ? symcheck_lljit_guard(target, c_jit) : nullptr;
    if (mode == "guard")
        guard.emplace(target, jit);
    if (mode == "check")
        require(symcheck_lljit_check(target, words[3], llvm::wrap(contents(words[3]).get()), "entry"));
    if (mode == "check" || mode == "attach")
        require(symcheck_lljit_attach(target, c_dylib));
    for (int i = 3; i < count; i++)
        add(jit, lazy.get(), words[i]);

    LLVMOrcExecutorAddress address = 0;
    if (c_guard)
        must(llvm::unwrap(symcheck_lljit_lookup(c_guard, &address, "entry")));
    else
        address = must(guard ? guard->lookup("entry") : jit.lookup("entry")).getValue();
    must(jit.initialize(dylib));
    int result = ExecutorAddr(address).toPtr<int()>()();
    must(jit.deinitialize(dylib));
    // Without the JIT's own end, which would pull code from under handlers that run at exit.
    std::exit(result);
}
