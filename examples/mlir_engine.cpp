// mlir-engine FILE.mlir [LIBRARY]...: runs `main` of a module in the LLVM dialect with MLIR's
// ExecutionEngine.
//
// The engine does not hand out its LLJIT, so the check stands in its `transformer`, which sees the IR. The
// engine drops an error from there, so the report is kept for the caller.
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/ExecutionEngine/ExecutionEngine.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <symcheck/symcheck.h>

static symcheck_report *check(const llvm::Module &ir, llvm::ArrayRef<llvm::StringRef> libraries)
{
    std::vector<std::string> names;
    for (const llvm::GlobalValue &global : ir.global_values())
        if (global.isDeclaration() && global.hasExternalLinkage() && !global.use_empty() &&
            !global.getName().starts_with("llvm."))
            names.push_back(global.getName().str());
    std::vector<const char *> needs(names.size() + 1);
    llvm::transform(names, needs.begin(), [](const std::string &name) { return name.c_str(); });

    symcheck_target *target = symcheck_target_new();
    symcheck_target_set_flags(target, SYMCHECK_THIS_PROCESS);
    for (llvm::StringRef path : libraries)
        symcheck_target_add(target, SYMCHECK_LIBRARY, path.str().c_str());
    symcheck_request request = {};
    request.size = sizeof request;
    request.needs = needs.data();
    request.foreign_linker = true;
    symcheck_report *report = symcheck_check(target, &request);
    symcheck_target_free(target);
    return report;
}

int main(int count, char **words)
{
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    mlir::DialectRegistry dialects;
    mlir::registerBuiltinDialectTranslation(dialects);
    mlir::registerLLVMDialectTranslation(dialects);
    mlir::MLIRContext context(dialects);
    auto module = count > 1 ? mlir::parseSourceFile<mlir::ModuleOp>(words[1], &context) : nullptr;
    if (!module)
        return 2;

    std::vector<llvm::StringRef> libraries(words + 2, words + count);
    std::unique_ptr<symcheck_report, decltype(&symcheck_report_free)> report(nullptr, symcheck_report_free);
    auto transformer = [&](llvm::Module *ir) {
        report.reset(check(*ir, libraries));
        return llvm::Error::success();
    };
    mlir::ExecutionEngineOptions options;
    options.sharedLibPaths = libraries;
    options.transformer = transformer;
    llvm::ExitOnError must;
    auto engine = must(mlir::ExecutionEngine::create(*module, options));
    llvm::errs() << symcheck_report_render(report.get(), SYMCHECK_TEXT);
    if (!symcheck_report_ok(report.get()))
        return 1;
    llvm::outs() << reinterpret_cast<int (*)()>(must(engine->lookup("main")))() << "\n";
    return 0;
}
