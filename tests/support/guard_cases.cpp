// guard-cases CASE FILE...: the guard in ORC as executors really use it. Each case prints what it was told.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SimpleRemoteEPC.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/TargetSelect.h>
#include <symcheck/lljit_guard.h>
#include <thread>

namespace orc = llvm::orc;

namespace
{

template <typename Outcome> decltype(auto) must(Outcome &&outcome)
{
    return llvm::ExitOnError("", 2)(std::forward<Outcome>(outcome));
}

void add(orc::LLJIT &jit, const char *path)
{
    must(jit.addObjectFile(must(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)))));
}

std::string outcome_of(symcheck::Guard &guard, const std::string &name)
{
    auto address = guard.lookup(name);
    return name + ": " + (address ? "found" : llvm::toString(address.takeError())) + "\f";
}

std::unique_ptr<orc::LLJIT> remote_jit(const char *executor)
{
    int down[2], up[2];
    if (pipe(down) != 0 || pipe(up) != 0)
        std::_Exit(2);
    std::string files = "filedescs=" + std::to_string(down[0]) + "," + std::to_string(up[1]);
    if (fork() == 0) {
        close(down[1]);
        execl(executor, executor, files.c_str(), nullptr);
        std::_Exit(2);
    }
    auto control = must(orc::SimpleRemoteEPC::Create<orc::FDSimpleRemoteEPCTransport>(
        std::make_unique<orc::DynamicThreadPoolTaskDispatcher>(std::nullopt), orc::SimpleRemoteEPC::Setup(),
        up[0], down[1]));
    return must(orc::LLJITBuilder()
                    .setExecutorProcessControl(std::move(control))
                    .setPlatformSetUp(orc::setUpInactivePlatform)
                    .setObjectLinkingLayerCreator([](orc::ExecutionSession &session, const auto &...) {
                        return std::make_unique<orc::ObjectLinkingLayer>(session);
                    })
                    .create());
}

// File N defines entryN, and each is looked up in a thread of its own.
void in_threads(symcheck::Guard &guard, int count)
{
    std::vector<std::string> outcomes(count);
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; i++)
        threads.emplace_back([&, i] { outcomes[i] = outcome_of(guard, "entry" + std::to_string(i)); });
    for (int i = 0; i < count; i++) {
        threads[i].join();
        llvm::outs() << outcomes[i];
    }
}

} // namespace

// The search path is the directory "libs".
int main(int count, char **words)
{
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::StringRef name = words[1];
    symcheck_target *target = symcheck_target_new();
    symcheck_target_add(target, SYMCHECK_LIBS, "libs");
    auto jit = name == "remote"
                   ? remote_jit(words[--count])
                   : must(orc::LLJITBuilder().setNumCompileThreads(name == "pool" ? 4 : 0).create());
    symcheck::Guard guard(target, *jit);
    if (name == "threads" || name == "pool") {
        for (int i = 2; i < count; i++)
            add(*jit, words[i]);
        in_threads(guard, count - 2);
        count = 2;
    }
    // One after another. A library among the files is moved into the search path.
    for (int i = 2, number = 0; i < count; i++) {
        if (llvm::StringRef(words[i]).ends_with(".so")) {
            must(llvm::errorCodeToError(llvm::sys::fs::rename(words[i], std::string("libs/") + words[i])));
            continue;
        }
        add(*jit, words[i]);
        llvm::outs() << outcome_of(guard, "entry" + std::to_string(number++));
    }
    symcheck_report *report = guard.report();
    llvm::outs() << (report ? symcheck_report_render(report, SYMCHECK_TEXT) : "nothing is missing");
    llvm::outs().flush();
    std::_Exit(0);
}
