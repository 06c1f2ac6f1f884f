#include "gpu/driver.h"

#include "core/knowledge/tables.h"

#include <ctype.h>

static unsigned arch_of_model(const char *model)
{
    SC_EACH (row, sc_known_gpus.members)
        if (sc_matches(row->value, "names", model))
            return sc_arch_parse(sc_get_text(row->value, "arch")).number;
    return 0;
}

/* A model is one word or several, and the longest match wins. Returns how many words it has, or 0. */
static size_t model_at(sc_arena *arena, sc_strings words, size_t first, unsigned *arch)
{
    enum { MOST_WORDS = 4 };
    for (size_t count = SC_MIN(words.count - first, MOST_WORDS); count > 0; count--) {
        /* A model's name takes in no second one, as in "RTX 4090 T4". */
        if (count > 1 && arch_of_model(words.at[first + count - 1]) &&
            strpbrk(words.at[first + count - 2], "0123456789"))
            continue;
        *arch = arch_of_model(sc_join(arena, (sc_strings){words.at + first, count, count}, ""));
        if (*arch)
            return count;
    }
    return 0;
}

/* What stands beside a model tells its memory or its board: 80GB, HBM3, SXM4, NVL72. */
static bool looks_like_model(const char *word)
{
    return sc_contains(SC_STRINGS("APPLE", "AMD", "RADEON", "INTEL"), word) ||
           (sc_glob("[A-Z]*[0-9][0-9]*", word) && !sc_starts(word, "NVL")) ||
           sc_glob("[0-9][0-9][0-9][0-9]", word);
}

/* Several products may stand on a line, as several architectures may. */
static bool add_products(sc_arena *arena, const char *text, sc_gpus *gpus)
{
    char *upper = sc_dup_n(arena, text, strlen(text));
    for (char *at = upper; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    sc_strings words = sc_words(arena, upper, " \t-_:()");
    size_t earlier = gpus->count;
    for (size_t i = 0; i < words.count;) {
        unsigned arch;
        size_t count = model_at(arena, words, i, &arch);
        const char *model = sc_join(arena, (sc_strings){words.at + i, count}, " ");
        if (count)
            SC_PUSH(arena, *gpus, {.arch = arch, .product = gpus->count == earlier ? text : model});
        else if (looks_like_model(words.at[i]))
            return false;
        i += count ? count : 1;
    }
    return gpus->count > earlier;
}

/* A list may be nvidia-smi's output, in which a line is a product's name or a header. */
const char *sc_add_gpus(sc_arena *arena, const char *text, sc_gpus *gpus)
{
    static const char refusal[] =
        "\"%s\" is not a GPU such as sm_90, 9.0 or H100; give its whole name, or its compute capability";
    size_t earlier = gpus->count;
    SC_EACH (item, sc_words(arena, text, ",;\r\n\"'")) {
        sc_strings words = sc_words(arena, *item, ": \t");
        if (!words.count || sc_equal(words.at[0], "name") || sc_equal(words.at[0], "compute_cap"))
            continue;
        if (!sc_arch_parse(words.at[0]).number) {
            if (!add_products(arena, sc_trim(arena, *item), gpus))
                return sc_format(arena, refusal, sc_trim(arena, *item));
            continue;
        }
        SC_EACH (word, words) {
            if (!sc_arch_parse(*word).number)
                return sc_format(arena, refusal, *word);
            SC_PUSH(arena, *gpus, {.arch = sc_arch_parse(*word).number});
        }
    }
    return gpus->count > earlier ? NULL : "no GPU architecture was given";
}

void sc_add_gpu_once(sc_arena *arena, sc_gpus *gpus, sc_gpu gpu)
{
    SC_EACH (other, *gpus)
        if (other->arch == gpu.arch && sc_equal(other->product, gpu.product))
            return;
    SC_PUSH(arena, *gpus, gpu);
}
