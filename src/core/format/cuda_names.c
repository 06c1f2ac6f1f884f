#include "core/format/cuda_names.h"

#include <ctype.h>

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
    /* TORCH_CUDA_ARCH_LIST writes "9.0+PTX", and CMake "90-real". */
    bool whole =
        !*text || strcasecmp(text, "+PTX") == 0 || sc_equal(text, "-real") || sc_equal(text, "-virtual");
    return whole && arch.number >= LOWEST && arch.number <= HIGHEST ? arch : (sc_arch){0};
}

const char *sc_arch_name(sc_arena *arena, sc_arch arch)
{
    return sc_format(arena, "sm_%u%.1s", arch.number, &arch.suffix);
}

const char *sc_gpu_name(sc_arena *arena, unsigned number)
{
    return sc_arch_name(arena, (sc_arch){number, 0});
}

unsigned sc_cuda_parse(const char *text)
{
    if (!text)
        return 0;
    unsigned major = read_number(&text);
    text += *text == '.';
    return major * 1000 + read_number(&text) * 10;
}

const char *sc_cuda_name(sc_arena *arena, unsigned cuda)
{
    return sc_format(arena, "%u.%u", cuda / 1000, cuda % 1000 / 10);
}

unsigned sc_isa_parse(const char *text)
{
    unsigned version = sc_cuda_parse(text);
    return version / 1000 * 10 + version % 1000 / 10;
}

const char *sc_isa_name(sc_arena *arena, unsigned isa)
{
    return sc_format(arena, "%u.%u", isa / 10, isa % 10);
}
