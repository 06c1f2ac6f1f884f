#include "cuda/versions.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* From the CUDA Toolkit release notes, "CUDA Toolkit and Corresponding Driver Versions". */
static const struct {
    unsigned branch, cuda;
} releases[] = {
    {384, 9000},  {390, 9010},  {396, 9020},  {410, 10000}, {418, 10010}, {440, 10020}, {450, 11000},
    {455, 11010}, {460, 11020}, {465, 11030}, {470, 11040}, {495, 11050}, {510, 11060}, {515, 11070},
    {520, 11080}, {525, 12000}, {530, 12010}, {535, 12020}, {545, 12030}, {550, 12040}, {555, 12050},
    {560, 12060}, {565, 12070}, {570, 12080}, {575, 12090}, {580, 13000}, {590, 13010}, {595, 13020},
};

/* From the PFN_ typedefs of cudaTypedefs.h. The first row that matches counts. */
static const struct {
    const char *names;
    unsigned cuda;
} functions[] = {
    {"cuDevSmResourceSplit", 13010},
    {"cuGraphGetId", 13010},
    {"cuGraphExecGetId", 13010},
    {"cuGraphNodeGetContainingGraph", 13010},
    {"cuGraphNodeGetLocalId", 13010},
    {"cuGraphNodeGetToolsId", 13010},
    {"cuMulticastBind*_v2", 13010},
    {"cuStreamGetDevResource*", 13010},
    {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000},
    {"cuMemcpy*BatchAsync_v2*", 13000},
    {"cuDeviceGetHostAtomicCapabilities", 13000},
    {"cuDeviceGetP2PAtomicCapabilities", 13000},
    {"cuMemDiscard*BatchAsync*", 13000},
    {"cuMemPrefetchBatchAsync*", 13000},
    {"cuMem[GS]etMemPool", 13000},
    {"cuMemGetDefaultMemPool", 13000},
    {"cuGreenCtxGetId", 13000},
    {"cuLogs*", 12090},
    {"cuCheckpointProcess*", 12080},
    {"cuEventElapsedTime_v2", 12080},
    {"cuMemcpy*BatchAsync*", 12080},
    {"cuStreamGetDevice*", 12080},
    {"cuTensorMapEncodeIm2colWide", 12080},
    {"cuMemBatchDecompressAsync*", 12060},
    {"cuCtxCreate_v4", 12050},
    {"cuStreamGetCtx_v2*", 12050},
    {"cuCtxRecordEvent", 12050},
    {"cuCtxWaitEvent", 12050},
    {"cuGreenCtxStreamCreate", 12050},
    {"cuKernelGetLibrary", 12050},
    {"cuGreenCtx*", 12040},
    {"cuCtxFromGreenCtx", 12040},
    {"cu*GetDevResource", 12040},
    {"cuDevSmResourceSplitByCount", 12040},
    {"cuDevResourceGenerateDesc", 12040},
    {"cuStreamGetGreenCtx", 12040},
    {"cu*GetParamInfo", 12040},
    {"cuFuncIsLoaded", 12040},
    {"cuFuncLoad", 12040},
    {"cuLibraryEnumerateKernels", 12040},
    {"cuLibraryGetKernelCount", 12040},
    {"cuModuleEnumerateFunctions", 12040},
    {"cuModuleGetFunctionCount", 12040},
    {"cuDevice*egisterAsyncNotification", 12040},
    {"cuFuncGetName", 12030},
    {"cuKernelGetName", 12030},
    {"cuGraphAddNode_v2", 12030},
    {"cuGraphConditionalHandleCreate", 12030},
    {"cuStreamBeginCaptureToGraph*", 12030},
    {"cuStreamGetCaptureInfo_v3*", 12030},
    {"cuGraphAddNode", 12020},
    {"cuGraphNodeSetParams", 12020},
    {"cuGraphExecNodeSetParams", 12020},
    {"cuMemAdvise_v2", 12020},
    {"cuMemPrefetchAsync_v2*", 12020},
    {"cuMulticast*", 12010},
    {"cuCoredump[GS]etAttribute*", 12010},
    {"cuCtxSetFlags", 12010},
    {"cuLibrary*", 12000},
    {"cuKernel*", 12000},
    {"cuTensorMap*", 12000},
    {"cuGetProcAddress_v2", 12000},
    {"cuCtxGetId", 12000},
    {"cuStreamGetId*", 12000},
    {"cuGraphExecUpdate_v2", 12000},
    {"cuGraph*KernelNode*_v2", 12000},
    {"cuGraphInstantiateWithParams*", 12000},
    {"cuGraphExecGetFlags", 12000},
    {"cuLaunchKernelEx*", 11060},
    {"cuOccupancyMax*Cluster*", 11070},
    {"cuCtxCreate_v3", 11040},
    {"cuGetProcAddress", 11030},
};

static unsigned read_number(const char **text)
{
    unsigned number = 0;
    for (int digits = 0; digits < 4 && isdigit((unsigned char)**text); digits++)
        number = number * 10 + (unsigned)(*(*text)++ - '0');
    return number;
}

sc_arch sc_arch_parse(const char *text)
{
    enum { LOWEST = 20, HIGHEST = 299 };
    if (strncasecmp(text, "sm", 2) == 0)
        text += 2;
    else if (strncasecmp(text, "compute", strlen("compute")) == 0)
        text += strlen("compute");
    text += *text == '_' || *text == '-';
    sc_arch arch = {read_number(&text), 0};
    if (text[0] == '.' && isdigit((unsigned char)text[1])) {
        arch.number = arch.number * 10 + (unsigned)(text[1] - '0');
        text += 2;
    }
    if (*text && strchr("aAfF", *text))
        arch.suffix = (char)tolower((unsigned char)*text++);
    /* TORCH_CUDA_ARCH_LIST writes "9.0+PTX". */
    bool whole = !*text || strcasecmp(text, "+PTX") == 0;
    return whole && arch.number >= LOWEST && arch.number <= HIGHEST ? arch : (sc_arch){0};
}

const char *sc_arch_name(sc_arena *arena, sc_arch arch)
{
    return sc_format(arena, "sm_%u%.1s", arch.number, &arch.suffix);
}

unsigned sc_cuda_parse(const char *text)
{
    unsigned major = read_number(&text);
    text += *text == '.';
    return major * 1000 + read_number(&text) * 10;
}

const char *sc_cuda_name(sc_arena *arena, unsigned cuda)
{
    return sc_format(arena, "%u.%u", cuda / 1000, cuda % 1000 / 10);
}

unsigned sc_cuda_of_driver(const char *version, bool *exact)
{
    unsigned branch = read_number(&version), cuda = 0;
    for (size_t i = 0; i < SC_COUNT(releases) && releases[i].branch <= branch; i++)
        cuda = releases[i].cuda;
    *exact = branch <= releases[SC_COUNT(releases) - 1].branch;
    return cuda;
}

unsigned sc_branch_of_cuda(unsigned cuda)
{
    for (size_t i = 0; i < SC_COUNT(releases); i++)
        if (releases[i].cuda >= cuda)
            return releases[i].branch;
    return 0;
}

const char *sc_driver_for(sc_arena *arena, unsigned cuda)
{
    unsigned branch = sc_branch_of_cuda(cuda);
    if (!branch)
        return sc_format(arena, "a driver for CUDA %s or later", sc_cuda_name(arena, cuda));
    return sc_format(arena, "driver %u or later (CUDA %s)", branch, sc_cuda_name(arena, cuda));
}

/* From the PTX ISA manual, "Release Notes". CUDA 12.6 kept ISA 8.5, which shifts those after it. */
unsigned sc_cuda_of_ptx(unsigned isa)
{
    unsigned major = isa / 10, minor = isa % 10;
    return major < 7 ? 0 : (major + 4) * 1000 + (minor + (major == 8 && minor > 5)) * 10;
}

bool sc_is_driver_function(const char *name)
{
    return name[0] == 'c' && name[1] == 'u' && isupper((unsigned char)name[2]) && !sc_starts(name, "cuFile");
}

unsigned sc_cuda_of_function(const char *name)
{
    for (size_t i = 0; i < SC_COUNT(functions); i++)
        if (sc_glob(functions[i].names, name))
            return functions[i].cuda;
    return 0;
}
