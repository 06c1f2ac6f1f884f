#include "check/packages/requirement.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

enum { ABSENT = -1 };

typedef struct version {
    long epoch;
    SC_VEC(long) release;
    long phase, pre, post, dev; /* the phase is 0, 1 or 2, for a, b or rc */
    sc_strings local;
} version;

static bool is_separator(char letter)
{
    return letter == '.' || letter == '-' || letter == '_';
}

static long read_number(const char **at)
{
    char *end;
    long number = strtol(*at, &end, 10);
    *at = end;
    return number;
}

/* Reads a suffix such as ".post1", and returns which spelling it had, or ABSENT. */
static long read_suffix(const char **at, const char *const *spellings, long *number)
{
    const char *word = *at + is_separator(**at);
    for (long i = 0; spellings[i]; i++) {
        if (strncasecmp(word, spellings[i], strlen(spellings[i])) != 0)
            continue;
        *at = word + strlen(spellings[i]);
        if (is_separator(**at) && isdigit((unsigned char)(*at)[1]))
            ++*at;
        *number = isdigit((unsigned char)**at) ? read_number(at) : 0;
        return i;
    }
    return ABSENT;
}

static void read_suffixes(const char **at, version *parsed)
{
    static const char *const pre[] = {"alpha", "a", "beta", "b", "preview", "pre", "c", "rc", NULL},
                             *const post[] = {"post", "rev", "r", NULL}, *const dev[] = {"dev", NULL};
    long spelling = read_suffix(at, pre, &parsed->pre);
    parsed->phase = spelling == ABSENT ? ABSENT : SC_MIN(spelling / 2, 2);
    if (**at == '-' && isdigit((unsigned char)(*at)[1])) {
        ++*at;
        parsed->post = read_number(at);
    } else {
        read_suffix(at, post, &parsed->post);
    }
    read_suffix(at, dev, &parsed->dev);
}

static bool parse(sc_arena *arena, const char *at, version *parsed)
{
    *parsed = (version){.phase = ABSENT, .pre = ABSENT, .post = ABSENT, .dev = ABSENT};
    at += *at == 'v' || *at == 'V';
    if (isdigit((unsigned char)*at) && at[strspn(at, "0123456789")] == '!') {
        parsed->epoch = read_number(&at);
        at++;
    }
    if (!isdigit((unsigned char)*at))
        return false;
    SC_PUSH(arena, parsed->release, read_number(&at));
    while (*at == '.' && isdigit((unsigned char)at[1])) {
        at++;
        SC_PUSH(arena, parsed->release, read_number(&at));
    }
    read_suffixes(&at, parsed);
    if (*at == '+')
        parsed->local = sc_words(arena, at + 1, ".-_");
    return !*at || parsed->local.count;
}

bool sc_is_version(sc_arena *arena, const char *text)
{
    return parse(arena, text, &(version){0});
}

static int order_of(long a, long b)
{
    return (a > b) - (a < b);
}

/* The epoch, and the first `count` numbers of the release, which is padded with zeros. */
static int compare_releases(const version *a, const version *b, size_t count)
{
    int order = order_of(a->epoch, b->epoch);
    for (size_t i = 0; !order && i < count && (i < a->release.count || i < b->release.count); i++)
        order = order_of(i < a->release.count ? a->release.at[i] : 0,
                         i < b->release.count ? b->release.at[i] : 0);
    return order;
}

/* 1.0.dev1 comes before 1.0a1, and 1.0 after 1.0rc1. */
static long phase_rank(const version *of)
{
    if (of->phase != ABSENT)
        return of->phase;
    return of->post == ABSENT && of->dev != ABSENT ? ABSENT : LONG_MAX;
}

/* Without the local part. */
static int compare(const version *a, const version *b)
{
    int order = compare_releases(a, b, SIZE_MAX);
    order = order ? order : order_of(phase_rank(a), phase_rank(b));
    order = order ? order : order_of(a->pre, b->pre);
    order = order ? order : order_of(a->post, b->post);
    return order ? order
                 : order_of(a->dev == ABSENT ? LONG_MAX : a->dev, b->dev == ABSENT ? LONG_MAX : b->dev);
}

static const char *without_zeros(const char *segment)
{
    return segment[strspn(segment, "0123456789")] ? segment : segment + strspn(segment, "0");
}

static bool has_local_of(const version *own, const version *wanted)
{
    bool same = own->local.count == wanted->local.count;
    for (size_t i = 0; same && i < wanted->local.count; i++)
        same = strcasecmp(without_zeros(own->local.at[i]), without_zeros(wanted->local.at[i])) == 0;
    return same || !wanted->local.count;
}

/* <2 leaves out 2's own pre-releases. */
static bool is_below(const version *own, version bound)
{
    if (bound.phase == ABSENT && bound.dev == ABSENT)
        bound.dev = 0;
    return compare(own, &bound) < 0;
}

/* >2 leaves out 2's own post-releases. */
static bool is_above(const version *own, version bound)
{
    if (bound.post == ABSENT && bound.dev == ABSENT)
        bound.post = LONG_MAX;
    return compare(own, &bound) > 0;
}

static bool meets(const version *own, const char *relation, const version *wanted, bool is_prefix)
{
    int order = is_prefix ? compare_releases(own, wanted, wanted->release.count) : compare(own, wanted);
    if (sc_equal(relation, "~="))
        return order >= 0 && compare_releases(own, wanted, wanted->release.count - 1) == 0;
    if (sc_equal(relation, "<"))
        return is_below(own, *wanted);
    if (sc_equal(relation, ">"))
        return is_above(own, *wanted);
    if (*relation == '<' || *relation == '>')
        return *relation == '<' ? order <= 0 : order >= 0;
    return (order == 0 && has_local_of(own, wanted)) != (*relation == '!');
}

static sc_version_fit against_clause(sc_arena *arena, const char *text, const char *clause)
{
    const char *relation = sc_dup_n(arena, clause, strspn(clause, "<>=!~")),
               *bound = sc_trim(arena, clause + strlen(relation));
    bool is_prefix = sc_ends(bound, ".*");
    version own, wanted;
    if (!parse(arena, text, &own) ||
        !parse(arena, sc_dup_n(arena, bound, strlen(bound) - (is_prefix ? strlen(".*") : 0)), &wanted))
        return SC_VERSION_FITS;
    if (sc_equal(relation, "===") ? strcasecmp(text, bound) == 0 : meets(&own, relation, &wanted, is_prefix))
        return SC_VERSION_FITS;
    /* Another build of the very release may lack what is needed, as an older one may. */
    bool is_older = *relation == '>' || (*relation != '<' && compare(&own, &wanted) < (*relation == '='));
    return is_older ? SC_VERSION_TOO_OLD : SC_VERSION_TOO_NEW;
}

sc_version_fit sc_version_against(sc_arena *arena, const char *text, const char *specifier)
{
    sc_strings clauses = sc_words(arena, specifier, ",");
    sc_version_fit fit = SC_VERSION_FITS;
    for (size_t i = 0; i < clauses.count && fit == SC_VERSION_FITS; i++)
        fit = against_clause(arena, text, sc_trim(arena, clauses.at[i]));
    return fit;
}

bool sc_version_matches(sc_arena *arena, const char *text, const char *versions)
{
    if (versions && *versions && strchr("<>=!~", *versions))
        return sc_is_version(arena, text) && sc_version_against(arena, text, versions) == SC_VERSION_FITS;
    return versions && sc_glob(versions, text);
}

/* Where two ranges meet, they do so at one of their bounds, or just beside it. */
bool sc_specifiers_meet(sc_arena *arena, const char *one, const char *other)
{
    const char *both = sc_format(arena, "%s,%s", one, other);
    sc_strings bounds = sc_words(arena, sc_replace(arena, both, ".*", ""), ",<>=!~ "),
               probes = sc_list_of(arena, "0");
    SC_EACH (bound, bounds) {
        SC_PUSH(arena, probes, *bound);
        SC_PUSH(arena, probes, sc_format(arena, "%.*s.0.0.0.1", (int)strspn(*bound, "0123456789."), *bound));
    }
    SC_EACH (probe, probes)
        if (sc_is_version(arena, *probe) && sc_version_against(arena, *probe, one) == SC_VERSION_FITS &&
            sc_version_against(arena, *probe, other) == SC_VERSION_FITS)
            return true;
    return false;
}
