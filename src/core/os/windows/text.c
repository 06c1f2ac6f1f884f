/* The text functions of posix.h. */
#include <string.h>

/* Returns what follows the one element of the pattern, or NULL if that does not match the letter. */
static const char *after_element(const char *pattern, char letter)
{
    bool is_negated = *pattern == '[' && (pattern[1] == '!' || pattern[1] == '^'), is_in = false;
    const char *first = pattern + 1 + is_negated,
               *end = *pattern == '[' && *first ? strchr(first + 1, ']') : NULL;
    if (!end) {
        bool is_escaped = *pattern == '\\' && pattern[1];
        return *pattern == '?' || pattern[is_escaped] == letter ? pattern + 1 + is_escaped : NULL;
    }
    for (const char *at = first; at < end; at++) {
        const char *last = at[1] == '-' && at + 2 < end ? at + 2 : at;
        is_in |= letter >= *at && letter <= *last;
        at = last;
    }
    return is_in != is_negated ? end + 1 : NULL;
}

int fnmatch(const char *pattern, const char *text, int flags)
{
    /* After a mismatch, the last star takes one more letter. */
    const char *after_star = NULL, *taken = NULL;
    while (!(flags & FNM_EXTMATCH)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            taken = text;
            continue;
        }
        if (!*pattern && (!*text || (*text == '/' && flags & FNM_LEADING_DIR)))
            return 0;
        const char *next = *pattern && *text ? after_element(pattern, *text) : NULL;
        if (!next && !(taken && *taken))
            break;
        pattern = next ? next : after_star;
        text = next ? text + 1 : ++taken;
    }
    return FNM_NOMATCH;
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    if (!wanted_size || size < wanted_size)
        return wanted_size ? NULL : (void *)bytes;
    const char *end = (const char *)bytes + size - wanted_size + 1;
    for (const char *at = bytes; at < end && (at = memchr(at, *(const char *)wanted, (size_t)(end - at)));
         at++)
        if (memcmp(at, wanted, wanted_size) == 0)
            return (void *)at;
    return NULL;
}

void *memrchr(const void *bytes, int wanted, size_t size)
{
    while (size--)
        if (((const unsigned char *)bytes)[size] == (unsigned char)wanted)
            return (char *)bytes + size;
    return NULL;
}

char *strcasestr(const char *text, const char *wanted)
{
    for (size_t size = strlen(wanted); strncasecmp(text, wanted, size) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

char *strchrnul(const char *text, int letter)
{
    return (char *)text + strcspn(text, (const char[]){(char)letter, 0});
}

char *strsep(char **rest, const char *separators)
{
    char *part = *rest, *end = part ? strpbrk(part, separators) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return part;
}
