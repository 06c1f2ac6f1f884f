// session-runner MODE SEARCH_PATH STEP...: c_runner.c's steps, with symcheck::Guard. The mode "lljit" uses an
// LLJIT. "jitlink" and "rtdyld" use a bare ExecutionSession with that linker, as Julia and Kaleidoscope do.
// After the step "apart", the others are in a JITDylib that does not see the first.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/Support/TargetSelect.h>
#include <symcheck/lljit_guard.h>
#if __has_include(<llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>)
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

namespace orc = llvm::orc;

namespace
{

template <typename Outcome> decltype(auto) must(Outcome &&outcome)
{
    return llvm::ExitOnError("", 2)(std::forward<Outcome>(outcome));
}

void take_steps(symcheck::Guard guard, orc::JITDylib *dylib, orc::ObjectLayer &layer, char **steps)
{
    for (; *steps; steps++) {
        llvm::StringRef step = *steps;
        if (step == "clear") {
            must(dylib->clear());
        } else if (step == "apart") {
            dylib = &dylib->getExecutionSession().createBareJITDylib("apart");
        } else if (step.contains('.')) {
            must(layer.add(*dylib, must(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(step)))));
        } else if (auto address = guard.lookup(*dylib, step)) {
            std::printf("%d\f", address->toPtr<int()>()());
        } else {
            std::printf("%s\f", llvm::toString(address.takeError()).c_str());
        }
    }
}

} // namespace

int main(int, char **words)
{
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::StringRef mode = words[1];
    symcheck_target *target = symcheck_target_new();
    symcheck_target_add(target, SYMCHECK_LIBS, words[2]);
    if (mode == "lljit") {
        auto jit = must(orc::LLJITBuilder().create());
        take_steps({target, *jit}, &jit->getMainJITDylib(), jit->getObjLinkingLayer(), words + 3);
        return 0;
    }
    orc::ExecutionSession session(must(orc::SelfExecutorProcessControl::Create()));
    std::unique_ptr<orc::ObjectLayer> layer;
    if (mode == "jitlink")
        layer = std::make_unique<orc::ObjectLinkingLayer>(session);
    else
        layer = std::make_unique<orc::RTDyldObjectLinkingLayer>(
            session, [](const auto &...) { return std::make_unique<llvm::SectionMemoryManager>(); });
    orc::JITDylib &dylib = session.createBareJITDylib("main");
    dylib.addGenerator(must(orc::DynamicLibrarySearchGenerator::GetForCurrentProcess(0)));
    take_steps({target, dylib, *layer}, &dylib, *layer, words + 3);
    must(session.endSession());
    return 0;
}
