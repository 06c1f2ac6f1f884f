#include "core/report/writers.h"

#include "core/base/map.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_DIGITS = 9 };

/* Machines whose names differ only in their last number. */
typedef struct family {
    const char *prefix, *suffix;
    sc_strings numbers;
} family;

static int by_value(const void *a, const void *b)
{
    long first = strtol(*(const char *const *)a, NULL, 10),
         second = strtol(*(const char *const *)b, NULL, 10);
    return (first > second) - (first < second);
}

/* A range is as wide as its start: 08-10 holds 09, and 8-10 holds 9. */
static bool continues(sc_arena *arena, const char *start, const char *last, const char *next)
{
    return sc_equal(next, sc_format(arena, "%0*ld", (int)strlen(start), strtol(last, NULL, 10) + 1));
}

static const char *family_text(sc_arena *arena, const family *machines)
{
    sc_strings numbers = machines->numbers, ranges = {0};
    if (numbers.count == 1)
        return sc_format(arena, "%s%s%s", machines->prefix, numbers.at[0], machines->suffix);
    qsort((void *)numbers.at, numbers.count, sizeof *numbers.at, by_value);
    for (size_t start = 0; start < numbers.count;) {
        size_t last = start;
        while (last + 1 < numbers.count &&
               continues(arena, numbers.at[start], numbers.at[last], numbers.at[last + 1]))
            last++;
        SC_PUSH(arena, ranges,
                last == start ? numbers.at[start]
                              : sc_format(arena, "%s-%s", numbers.at[start], numbers.at[last]));
        start = last + 1;
    }
    return sc_format(arena, "%s[%s]%s", machines->prefix, sc_join(arena, ranges, ","), machines->suffix);
}

sc_strings sc_hostlist(sc_arena *arena, sc_strings names)
{
    sc_strings texts = {0};
    sc_map families = {0};
    SC_EACH (name, names) {
        size_t end = strlen(*name);
        while (end && !isdigit((unsigned char)(*name)[end - 1]))
            end--;
        size_t start = end;
        while (start && isdigit((unsigned char)(*name)[start - 1]))
            start--;
        if (start == end || end - start > MOST_DIGITS) {
            SC_PUSH(arena, texts, *name);
            continue;
        }
        family *machines = SC_NEW(arena, family);
        *machines = (family){sc_dup_n(arena, *name, start), *name + end};
        const char *key = sc_format(arena, "%s\n%s", machines->prefix, machines->suffix);
        sc_map_add(arena, &families, key, machines);
        machines = sc_map_get(&families, key);
        SC_PUSH(arena, machines->numbers, sc_dup_n(arena, *name + start, end - start));
    }
    sc_strings keys = sc_map_keys(arena, &families);
    SC_EACH (key, keys)
        SC_PUSH(arena, texts, family_text(arena, sc_map_get(&families, *key)));
    sc_sort(texts);
    return texts;
}
