#include "core/base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

static char *extend(sc_buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->capacity - buffer->size <= size) {
        size_t capacity = buffer->size * 2 + size + 32;
        char *moved = sc_alloc(buffer->arena, capacity, 1);
        if (buffer->data)
            memcpy(moved, buffer->data, buffer->size);
        buffer->data = moved;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void sc_append(sc_buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(extend(buffer, size), data, size);
}

void sc_put(sc_buffer *buffer, const char *text)
{
    sc_append(buffer, text, strlen(text));
}

__attribute__((format(printf, 2, 0))) static void put_formatted(sc_buffer *buffer, const char *format,
                                                                va_list arguments)
{
    char small[256];
    va_list first;
    va_copy(first, arguments);
    int size = vsnprintf(small, sizeof small, format, first);
    va_end(first);
    if (size < 0)
        sc_fail(buffer->arena, sc_out_of_memory);
    char *room = extend(buffer, (size_t)size);
    if ((size_t)size < sizeof small)
        memcpy(room, small, (size_t)size);
    else
        (void)vsnprintf(room, (size_t)size + 1, format, arguments);
}

void sc_putf(sc_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_formatted(buffer, format, arguments);
    va_end(arguments);
}

char *sc_format(sc_arena *arena, const char *format, ...)
{
    sc_buffer buffer = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    put_formatted(&buffer, format, arguments);
    va_end(arguments);
    return buffer.data;
}

const char *sc_buffer_text(const sc_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

sc_bytes sc_buffer_bytes(const sc_buffer *buffer)
{
    return (sc_bytes){(const uint8_t *)sc_buffer_text(buffer), buffer->size};
}

char *sc_dup_n(sc_arena *arena, const void *text, size_t size)
{
    char *copy = sc_alloc(arena, size + 1, 1);
    return size ? memcpy(copy, text, size) : copy;
}

const char *sc_dup(sc_arena *arena, const char *text)
{
    return text ? sc_dup_n(arena, text, strlen(text)) : NULL;
}

char *sc_until(sc_arena *arena, const char *text, const char *stops)
{
    return sc_dup_n(arena, text, strcspn(text, stops));
}

char *sc_between(sc_arena *arena, const char *start, const char *end)
{
    return sc_dup_n(arena, start, (size_t)(end - start));
}

const char *sc_counted(sc_arena *arena, size_t count, const char *noun)
{
    if (count != 1 && sc_ends(noun, "y"))
        return sc_format(arena, "%zu %.*sies", count, (int)strlen(noun) - 1, noun);
    return sc_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *sc_error_text(sc_arena *arena, int error)
{
    char text[128];
    return sc_dup(arena, strerror_r(error, text, sizeof text));
}

bool sc_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool sc_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *sc_after(const char *text, const char *prefix)
{
    return text && sc_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

bool sc_ends(const char *text, const char *suffix)
{
    size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && strcmp(text + size - tail, suffix) == 0;
}

bool sc_glob(const char *pattern, const char *text)
{
    /* Most patterns are settled by their literal start, which is far cheaper than fnmatch. */
    size_t literal = strcspn(pattern, "*?[\\");
    if (strncmp(pattern, text, literal) != 0)
        return false;
    return strcmp(pattern + literal, "*") == 0 || fnmatch(pattern + literal, text + literal, 0) == 0;
}

bool sc_glob_any(sc_strings patterns, const char *text)
{
    SC_EACH (pattern, patterns)
        if (sc_glob(*pattern, text))
            return true;
    return false;
}

static unsigned long next_number(const char **text)
{
    while (**text && !isdigit((unsigned char)**text))
        ++*text;
    char *end;
    unsigned long number = strtoul(*text, &end, 10);
    *text = end;
    return number;
}

int sc_version_compare(const char *a, const char *b)
{
    while (*a || *b) {
        unsigned long left = next_number(&a), right = next_number(&b);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

bool sc_is_near(const char *a, const char *b, unsigned edits)
{
    while (*a && *a == *b)
        a++, b++;
    if (!*a || !*b)
        return strnlen(*a ? a : b, edits + 1) <= edits;
    if (edits == 0)
        return false;
    return sc_is_near(a + 1, b + 1, edits - 1) || sc_is_near(a + 1, b, edits - 1) ||
           sc_is_near(a, b + 1, edits - 1) ||
           (a[0] == b[1] && a[1] == b[0] && sc_is_near(a + 2, b + 2, edits - 1));
}

static sc_strings split(sc_arena *arena, const char *text, const char *separators, bool keep_empty)
{
    sc_strings parts = {0};
    while (text) {
        size_t size = strcspn(text, separators);
        if (size || keep_empty)
            SC_PUSH(arena, parts, sc_dup_n(arena, text, size));
        text = text[size] ? text + size + 1 : NULL;
    }
    return parts;
}

sc_strings sc_split(sc_arena *arena, const char *text, const char *separators)
{
    return split(arena, text, separators, true);
}

sc_strings sc_words(sc_arena *arena, const char *text, const char *separators)
{
    return split(arena, text, separators, false);
}

const char *sc_trim(sc_arena *arena, const char *text)
{
    text += strspn(text, " \t\r\n");
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    return sc_dup_n(arena, text, size);
}

const char *sc_join(sc_arena *arena, sc_strings parts, const char *separator)
{
    sc_buffer buffer = {.arena = arena};
    SC_EACH (part, parts) {
        sc_put(&buffer, part == parts.at ? "" : separator);
        sc_put(&buffer, *part);
    }
    return sc_buffer_text(&buffer);
}

const char *sc_join_some(sc_arena *arena, sc_strings parts, size_t most)
{
    if (parts.count <= most)
        return sc_join(arena, parts, ", ");
    size_t more = parts.count - most;
    parts.count = most;
    return sc_format(arena, "%s and %zu more", sc_join(arena, parts, ", "), more);
}

bool sc_contains(sc_strings list, const char *text)
{
    SC_EACH (item, list)
        if (sc_equal(*item, text))
            return true;
    return false;
}

void sc_add_once(sc_arena *arena, sc_strings *list, const char *text)
{
    if (!sc_contains(*list, text))
        SC_PUSH(arena, *list, text);
}

void sc_add_all_once(sc_arena *arena, sc_strings *list, sc_strings more)
{
    SC_EACH (text, more)
        sc_add_once(arena, list, *text);
}

sc_strings sc_dup_all(sc_arena *arena, sc_strings texts)
{
    sc_strings copies = {0};
    SC_EACH (text, texts)
        SC_PUSH(arena, copies, sc_dup(arena, *text));
    return copies;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sc_sort(sc_strings list)
{
    SC_SORT(list, compare_strings);
}

const char *sc_path(sc_arena *arena, const char *directory, const char *name)
{
    if (name[0] == '/' || !directory[0])
        return name;
    char *path = sc_alloc(arena, strlen(directory) + strlen(name) + 2, 1);
    char *end = mempcpy(path, directory, strlen(directory));
    if (end[-1] != '/')
        *end++ = '/';
    memcpy(end, name, strlen(name) + 1);
    return path;
}

const char *sc_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *sc_dirname(sc_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : sc_between(arena, path, slash);
}

const char *sc_normalize(sc_arena *arena, const char *path)
{
    sc_strings parts = sc_words(arena, path, "/"), kept = {0};
    SC_EACH (part, parts) {
        bool up = sc_equal(*part, "..");
        if (up && kept.count && !sc_equal(SC_LAST(kept), ".."))
            kept.count--;
        else if (!sc_equal(*part, ".") && !(up && path[0] == '/'))
            SC_PUSH(arena, kept, *part);
    }
    const char *joined = sc_join(arena, kept, "/");
    if (path[0] == '/')
        return sc_path(arena, "/", joined);
    return *joined ? joined : ".";
}

sc_strings sc_list_of(sc_arena *arena, const char *text)
{
    return (sc_strings){SC_COPY(arena, text), 1, 1};
}

const char *sc_replace(sc_arena *arena, const char *text, const char *old, const char *replacement)
{
    sc_buffer out = {.arena = arena};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        sc_append(&out, text, (size_t)(at - text));
        sc_put(&out, replacement);
    }
    sc_put(&out, text);
    return sc_buffer_text(&out);
}

const char *sc_lower_case(sc_arena *arena, const char *text)
{
    char *copy = sc_dup_n(arena, text, strlen(text));
    for (char *at = copy; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    return copy;
}
