#include "check/packages/requirement.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#define DIGITS "0123456789"
/* What a part that is absent counts as: 1.0 comes before 1.0.post0, and after 1.0rc1 and 1.0.dev1. */
#define FIRST (-1L)
#define LAST LONG_MAX

typedef struct version {
    SC_VEC(long) release;       /* the epoch, and then its numbers */
    long phase, pre, post, dev; /* the phase is 0, 1 or 2, for a, b or rc */
    sc_strings local;
} version;

/* Passes one of the separators, if a digit follows it. */
static bool skip(const char **at, const char *separators)
{
    bool is_there = **at && strchr(separators, **at) && isdigit((unsigned char)(*at)[1]);
    *at += is_there;
    return is_there;
}

static long read_number(const char **at)
{
    return isdigit((unsigned char)**at) ? strtol(*at, (char **)at, 10) : 0;
}

/* Reads a suffix such as ".post1", and returns which spelling it had, or LAST. */
static long read_suffix(const char **at, sc_strings spellings, long *number)
{
    const char *word = *at + (**at && strchr(".-_", **at));
    SC_EACH (spelling, spellings)
        if (strncasecmp(word, *spelling, strlen(*spelling)) == 0) {
            *at = word + strlen(*spelling);
            skip(at, ".-_");
            *number = read_number(at);
            return spelling - spellings.at;
        }
    return LAST;
}

static bool parse(sc_arena *arena, const char *at, version *parsed)
{
    *parsed = (version){.post = FIRST, .dev = LAST};
    at += *at == 'v' || *at == 'V';
    if (!isdigit((unsigned char)*at))
        return false;
    if (at[strspn(at, DIGITS)] != '!')
        SC_PUSH(arena, parsed->release, 0);
    do
        SC_PUSH(arena, parsed->release, read_number(&at));
    while (skip(&at, parsed->release.count == 1 ? "!" : "."));
    long spelling =
        read_suffix(&at, SC_STRINGS("alpha", "a", "beta", "b", "preview", "pre", "c", "rc"), &parsed->pre);
    parsed->phase = spelling == LAST ? LAST : SC_MIN(spelling / 2, 2);
    if (skip(&at, "-"))
        parsed->post = read_number(&at);
    else
        read_suffix(&at, SC_STRINGS("post", "rev", "r"), &parsed->post);
    read_suffix(&at, SC_STRINGS("dev"), &parsed->dev);
    parsed->local = sc_words(arena, sc_after(at, "+"), ".-_");
    return !*at || parsed->local.count;
}

static int order_of(long a, long b)
{
    return (a > b) - (a < b);
}

/* The first `count` numbers of the release, which is padded with zeros. */
static int compare_releases(const version *a, const version *b, size_t count)
{
    int order = 0;
    for (size_t i = 0; !order && i < count; i++)
        order = order_of(i < a->release.count ? a->release.at[i] : 0,
                         i < b->release.count ? b->release.at[i] : 0);
    return order;
}

/* 1.0.dev1 comes before 1.0a1. */
static long phase_of(const version *of)
{
    return of->phase == LAST && of->post == FIRST && of->dev != LAST ? FIRST : of->phase;
}

/* Without the local part. */
static int compare(const version *a, const version *b)
{
    int order = compare_releases(a, b, SC_MAX(a->release.count, b->release.count));
    order = order ? order : order_of(phase_of(a), phase_of(b));
    order = order ? order : order_of(a->pre, b->pre);
    order = order ? order : order_of(a->post, b->post);
    return order ? order : order_of(a->dev, b->dev);
}

static const char *without_zeros(const char *segment)
{
    return segment[strspn(segment, DIGITS)] ? segment : segment + strspn(segment, "0");
}

static bool meets(const version *own, const char *relation, version bound, bool is_prefix)
{
    /* <2 leaves out 2's own pre-releases, and >2 its post-releases. */
    if (sc_equal(relation, "<") && bound.phase == LAST && bound.dev == LAST)
        bound.dev = 0;
    if (sc_equal(relation, ">") && bound.post == FIRST && bound.dev == LAST)
        bound.post = LAST;
    int order = is_prefix ? compare_releases(own, &bound, bound.release.count) : compare(own, &bound);
    if (*relation == '~')
        return order >= 0 && compare_releases(own, &bound, bound.release.count - 1) == 0;
    if (*relation == '<' || *relation == '>')
        return order ? (order < 0) == (*relation == '<') : relation[1] == '=';
    bool is_same = !order && (!bound.local.count || own->local.count == bound.local.count);
    for (size_t i = 0; is_same && i < bound.local.count; i++)
        is_same = strcasecmp(without_zeros(own->local.at[i]), without_zeros(bound.local.at[i])) == 0;
    return is_same != (*relation == '!');
}

sc_version_fit sc_version_against(sc_arena *arena, const char *text, const char *specifier)
{
    version own, wanted;
    SC_EACH (written, sc_words(arena, parse(arena, text, &own) ? specifier : NULL, ",")) {
        const char *clause = sc_trim(arena, *written);
        const char *relation = sc_dup_n(arena, clause, strspn(clause, "<>=!~"));
        const char *bound = sc_trim(arena, clause + strlen(relation));
        if (!parse(arena, sc_replace(arena, bound, ".*", ""), &wanted))
            continue;
        if (sc_equal(relation, "===") ? strcasecmp(text, bound) == 0
                                      : meets(&own, relation, wanted, sc_ends(bound, ".*")))
            continue;
        /* Another build of the very release may lack what is needed, as an older one may. */
        bool is_older = *relation == '>' || (*relation != '<' && compare(&own, &wanted) < (*relation == '='));
        return is_older ? SC_VERSION_TOO_OLD : SC_VERSION_TOO_NEW;
    }
    return SC_VERSION_FITS;
}

static bool is_version_in(sc_arena *arena, const char *text, const char *specifier)
{
    return parse(arena, text, &(version){0}) && sc_version_against(arena, text, specifier) == SC_VERSION_FITS;
}

bool sc_version_matches(sc_arena *arena, const char *text, const char *versions)
{
    if (versions && strspn(versions, "<>=!~"))
        return is_version_in(arena, text, versions);
    return versions && sc_glob(versions, text);
}

/* Where two ranges meet, they do so at one of their bounds, or just beside it. */
bool sc_specifiers_meet(sc_arena *arena, const char *one, const char *other)
{
    const char *both = sc_format(arena, "%s,%s", one, other);
    SC_EACH (bound, sc_words(arena, sc_replace(arena, both, ".*", ""), ",<>=!~ ")) {
        const char *beside = sc_format(arena, "%.*s.0.0.0.1", (int)strspn(*bound, DIGITS "."), *bound);
        if (is_version_in(arena, *bound, both) || is_version_in(arena, beside, both))
            return true;
    }
    return is_version_in(arena, "0", both);
}
