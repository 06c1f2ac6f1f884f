/* The signatures of the functions that LLVM IR calls and defines. */
#include "core/orc/llvm/llvm.h"

#include <llvm-c/Core.h>
#include <stdio.h>

static bool has_attribute(LLVMValueRef function, unsigned parameter, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, parameter + 1,
                                       LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

/* The front end has lowered structs already. One that is left is passed as its back end sees fit. */
static char class_of(LLVMValueRef function, unsigned parameter)
{
    enum { WORD_BITS = 64 };
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, parameter));
    if (has_attribute(function, parameter, "byval") || has_attribute(function, parameter, "nest"))
        return has_attribute(function, parameter, "byval") ? SC_MEMORY_CLASS : SC_UNKNOWN_CLASS;
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type) <= WORD_BITS ? SC_INTEGER_CLASS : SC_UNKNOWN_CLASS;
    case LLVMPointerTypeKind:
        return SC_INTEGER_CLASS;
    case LLVMFloatTypeKind:
        return SC_FLOAT_CLASS;
    case LLVMDoubleTypeKind:
        return SC_DOUBLE_CLASS;
    case LLVMX86_FP80TypeKind:
        return SC_LONG_DOUBLE_CLASS;
    case LLVMVectorTypeKind:
        return LLVMGetVectorSize(type) == 2 && LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMFloatTypeKind
                   ? SC_FLOATS_CLASS
                   : SC_UNKNOWN_CLASS;
    default:
        return SC_UNKNOWN_CLASS;
    }
}

/* A declaration whose address is only taken, or that is called as another type, may have any type. */
static bool is_called_as_declared(LLVMValueRef function)
{
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if ((LLVMIsACallInst(user) || LLVMIsAInvokeInst(user)) && LLVMGetCalledValue(user) == function &&
            LLVMGetCalledFunctionType(user) == LLVMGlobalGetValueType(function))
            return true;
    }
    return false;
}

/* The back end may write a result of more than two parts through a hidden first argument. */
static bool may_return_in_memory(LLVMTypeRef result)
{
    LLVMTypeKind kind = LLVMGetTypeKind(result);
    return kind == LLVMArrayTypeKind ||
           (kind == LLVMStructTypeKind && LLVMCountStructElementTypes(result) > 2);
}

static void put_signature(sc_buffer *out, LLVMValueRef function, const char *name)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    char text[512], *printed = LLVMPrintTypeToString(type);
    (void)snprintf(text, sizeof text, "%s", printed);
    LLVMDisposeMessage(printed);
    sc_putf(out, "%c%s%c", LLVMIsDeclaration(function) ? SC_COMPILED_CALL : SC_COMPILED_DEFINITION, name, 0);
    sc_put(out, may_return_in_memory(LLVMGetReturnType(type)) ? "?" : "");
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        sc_putf(out, "%c", class_of(function, i));
    sc_putf(out, "%s%c", LLVMIsFunctionVarArg(type) ? "." : "", 0);
    int result = (int)strcspn(text, "(");
    sc_putf(out, "%.*s@%s%s%c", result, text, name, text + result, 0);
}

void sc_llvm_put_signatures(sc_buffer *out, LLVMModuleRef module)
{
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at)) {
        size_t size;
        const char *name = LLVMGetValueName2(at, &size);
        if (size && !sc_starts(name, "llvm.") && LLVMGetFunctionCallConv(at) == LLVMCCallConv &&
            (!LLVMIsDeclaration(at) || is_called_as_declared(at)))
            put_signature(out, at, name);
    }
}
