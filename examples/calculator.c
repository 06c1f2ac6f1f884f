/* An incremental JIT in the style of Kaleidoscope: each line becomes a module, which may call earlier ones,
 * the process's own functions, and the libraries of the search path. Three lines, marked "guard", are
 * symcheck's.
 *
 *     $ calculator [SEARCH_PATH]
 *     def twice(x) x * 2
 *     twice(sqrt(16)) + 1
 *     9
 */
#include <ctype.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <symcheck/lljit_guard.h>

enum { NAME_SIZE = 64, LINE_SIZE = 1024 };

typedef struct parser {
    const char *at;
    char parameter[NAME_SIZE];
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef number, function_type; /* every function takes one number and gives one */
    LLVMValueRef function;
    bool failed;
} parser;

static bool take(parser *in, char mark)
{
    in->at += strspn(in->at, " \t");
    bool is_there = *in->at == mark;
    in->at += is_there;
    return is_there;
}

static void expect(parser *in, char mark)
{
    in->failed |= !take(in, mark);
}

static bool take_name(parser *in, char *name)
{
    int size = 0;
    bool is_there = sscanf(in->at, " %63[A-Za-z_]%n", name, &size) == 1;
    in->at += size;
    return is_there;
}

static LLVMValueRef sum(parser *in);

static LLVMValueRef operand(parser *in)
{
    char name[NAME_SIZE];
    bool has_name = take_name(in, name);
    if (take(in, '(')) {
        LLVMValueRef value = sum(in);
        expect(in, ')');
        if (!has_name)
            return value;
        LLVMValueRef callee = LLVMGetNamedFunction(in->module, name);
        if (!callee)
            callee = LLVMAddFunction(in->module, name, in->function_type);
        return LLVMBuildCall2(in->builder, in->function_type, callee, &value, 1, "");
    }
    if (has_name) {
        in->failed |= strcmp(name, in->parameter) != 0;
        return LLVMGetParam(in->function, 0);
    }
    char *end;
    double value = strtod(in->at, &end);
    in->failed |= end == in->at;
    in->at = end;
    return LLVMConstReal(in->number, value);
}

static LLVMValueRef product(parser *in)
{
    LLVMValueRef value = operand(in);
    while (take(in, '*'))
        value = LLVMBuildFMul(in->builder, value, operand(in), "");
    return value;
}

static LLVMValueRef sum(parser *in)
{
    LLVMValueRef value = product(in);
    for (bool adds; (adds = take(in, '+')) || take(in, '-');)
        value = (adds ? LLVMBuildFAdd : LLVMBuildFSub)(in->builder, value, product(in), "");
    return value;
}

/* A definition puts its own name in `name`. NULL if the line cannot be read. */
static LLVMModuleRef parse(LLVMContextRef context, const char *line, char *name)
{
    parser in = {line, "", LLVMModuleCreateWithNameInContext("line", context),
                 LLVMCreateBuilderInContext(context), LLVMDoubleTypeInContext(context)};
    if (strncmp(line, "def ", strlen("def ")) == 0) {
        in.at += strlen("def ");
        in.failed =
            !take_name(&in, name) || !take(&in, '(') || !take_name(&in, in.parameter) || !take(&in, ')');
    }
    in.function_type = LLVMFunctionType(in.number, &in.number, 1, false);
    in.function = LLVMAddFunction(in.module, name, in.function_type);
    LLVMPositionBuilderAtEnd(in.builder, LLVMAppendBasicBlockInContext(context, in.function, ""));
    LLVMBuildRet(in.builder, sum(&in));
    expect(&in, '\n');
    LLVMDisposeBuilder(in.builder);
    if (in.failed)
        LLVMDisposeModule(in.module);
    return in.failed ? NULL : in.module;
}

static bool succeeded(LLVMErrorRef error)
{
    if (!error)
        return true;
    char *text = LLVMGetErrorMessage(error);
    puts(text);
    LLVMDisposeErrorMessage(text);
    return false;
}

int main(int count, char **words)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMOrcLLJITRef jit;
    if (!succeeded(LLVMOrcCreateLLJIT(&jit, NULL)))
        return 1;
    symcheck_target *target = symcheck_target_new(); /* guard */
    if (count > 1)
        symcheck_target_add(target, SYMCHECK_LIBS, words[1]);
    symcheck_guard *guard = symcheck_lljit_guard(target, jit); /* guard */

    LLVMContextRef context = LLVMContextCreate();
    /* It only lends its lock: this program has one thread. */
    LLVMOrcThreadSafeContextRef owner = LLVMOrcCreateNewThreadSafeContext();
    char line[LINE_SIZE], name[NAME_SIZE];
    for (unsigned number = 1; guard && fgets(line, sizeof line, stdin); number++) {
        (void)snprintf(name, sizeof name, "line.%u", number);
        LLVMModuleRef module = parse(context, line, name);
        if (!module) {
            printf("line %u cannot be read\n", number);
            continue;
        }
        LLVMOrcExecutorAddress address;
        if (succeeded(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                                  LLVMOrcCreateNewThreadSafeModule(module, owner))) &&
            strchr(name, '.') && succeeded(symcheck_lljit_lookup(guard, &address, name))) /* guard */
            printf("%g\n", ((double (*)(double))address)(0));
    }
    bool ended = succeeded(LLVMOrcDisposeLLJIT(jit));
    LLVMOrcDisposeThreadSafeContext(owner);
    LLVMContextDispose(context);
    symcheck_target_free(target);
    return !ended;
}
