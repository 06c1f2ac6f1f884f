#include "core/base/text.h"

#include "core/base/limits.h"

/* From GCC's libsupc++. Unlike __cxa_demangle it allocates nothing, so it can be left half-way: a short
 * name can expand to terabytes. */
int gcc_demangle(const char *name, void (*emit)(const char *, size_t, void *),
                 void *context) __asm__("__gcclibcxx_demangle_callback");

/* The demangler keeps its tables on the stack, in proportion to the name. */
enum { LONGEST_MANGLED = 1024 };

typedef struct plain_name {
    char text[SC_MAX_DEMANGLED];
    size_t size;
    jmp_buf too_long;
} plain_name;

static void collect(const char *part, size_t size, void *context)
{
    plain_name *plain = context;
    if (size > sizeof plain->text - plain->size)
        longjmp(plain->too_long, 1);
    memcpy(plain->text + plain->size, part, size);
    plain->size += size;
}

const char *sc_demangle(sc_arena *arena, const char *name)
{
    if (!sc_starts(name, "_Z") || strlen(name) > LONGEST_MANGLED)
        return NULL;
    plain_name plain;
    plain.size = 0;
    if (setjmp(plain.too_long))
        return NULL;
    return gcc_demangle(name, collect, &plain) == 0 ? sc_dup_n(arena, plain.text, plain.size) : NULL;
}

const char *sc_readable(sc_arena *arena, const char *name)
{
    const char *plain = sc_demangle(arena, name);
    return plain ? plain : name;
}
