#include "check/diagnose/diagnosers.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* Comparing by spelling costs the product of both sides, so only the first names get it. */
enum { MOST_COMPARED = 32, MOST_SHOWN = 6, SHORT_NAME = 4, LONG_NAME = 12 };

/* The most telling first. */
typedef enum {
    OTHER_VERSION,
    NOT_EXPORTED,
    NOT_DYNAMIC,
    STRING_ABI,
    SIGNATURE,
    LINKAGE,
    UNDERSCORE,
    SPELLING,
    UNLIKE
} likeness;

static const sc_cause *const causes[UNLIKE] = {
    [OTHER_VERSION] = &sc_cause_other_symbol_version,  [NOT_EXPORTED] = &sc_cause_symbol_not_exported,
    [NOT_DYNAMIC] = &sc_cause_program_does_not_export, [STRING_ABI] = &sc_cause_other_string_abi,
    [SIGNATURE] = &sc_cause_other_signature,           [LINKAGE] = &sc_cause_other_linkage,
    [UNDERSCORE] = &sc_cause_leading_underscore,       [SPELLING] = &sc_cause_similar_spelling,
};

typedef struct sought {
    const sc_name *name;
    size_t size;
    const char *plain;    /* demangled, or NULL */
    const char *function; /* that without parameters and ABI tags */
    const char *mark;     /* the last identifier, as a mangled name spells it */
    likeness best;
    const char *evidence;
} sought;

typedef struct comparison {
    sc_arena *arena;
    SC_VEC(sought) names;
    sc_map by_name;
} comparison;

static const char *function_of(sc_arena *arena, const char *plain)
{
    sc_buffer name = {.arena = arena};
    for (; *plain && *plain != '('; plain++) {
        if (sc_starts(plain, "[abi:") && strchr(plain, ']'))
            plain = strchr(plain, ']');
        else if (sc_starts(plain, "__cxx11::"))
            plain += strlen("__cxx11::") - 1;
        else
            sc_append(&name, plain, 1);
    }
    return sc_buffer_text(&name);
}

static sought prepare(sc_arena *arena, const sc_name *name)
{
    sought wanted = {
        .name = name, .size = strlen(name->text), .plain = sc_demangle(arena, name->text), .best = UNLIKE};
    wanted.function = wanted.plain ? function_of(arena, wanted.plain) : name->text;
    size_t end = strcspn(wanted.function, "<");
    const char *colons = strstr(wanted.function, "::operator");
    end = colons ? (size_t)(colons - wanted.function) : end;
    size_t start = end;
    while (start && (isalnum((unsigned char)wanted.function[start - 1]) || wanted.function[start - 1] == '_'))
        start--;
    wanted.mark = sc_format(arena, "%zu%.*s", end - start, (int)(end - start), wanted.function + start);
    return wanted;
}

static bool uses_new_strings(const char *mangled)
{
    return strstr(mangled, "cxx11");
}

static bool uses_old_strings(const char *plain)
{
    return strstr(plain, "std::string") || strstr(plain, "std::basic_string") || strstr(plain, "std::list") ||
           strstr(plain, "std::wstring");
}

static likeness compare_mangled(sc_arena *arena, const sought *wanted, const char *other)
{
    const char *plain = strstr(other, wanted->mark) ? sc_demangle(arena, other) : NULL;
    if (!plain || !sc_equal(function_of(arena, plain), wanted->function))
        return UNLIKE;
    if (!wanted->plain)
        return LINKAGE;
    bool new_here = uses_new_strings(wanted->name->text);
    if (new_here == uses_new_strings(other))
        return SIGNATURE;
    bool other_is_old = uses_old_strings(new_here ? plain : wanted->plain),
         is_tagged = strstr(wanted->name->text, "B5cxx11") || strstr(other, "B5cxx11");
    return other_is_old || is_tagged ? STRING_ABI : SIGNATURE;
}

static likeness compare(sc_arena *arena, const sought *wanted, const char *other, size_t other_size)
{
    const char *text = wanted->name->text;
    if (other[0] == '_' && other[1] == 'Z')
        return compare_mangled(arena, wanted, other);
    if (wanted->plain)
        return sc_equal(wanted->function, other) ? LINKAGE : UNLIKE;
    if (other_size + 2 < wanted->size || other_size > wanted->size + 2 || sc_equal(text, other))
        return UNLIKE;
    if (sc_equal(text + strspn(text, "_"), other + strspn(other, "_")))
        return UNDERSCORE;
    unsigned edits = (unsigned)(wanted->size > SHORT_NAME) + (unsigned)(wanted->size >= LONG_NAME);
    return strcasecmp(text, other) == 0 || sc_is_near(text, other, edits) ? SPELLING : UNLIKE;
}

static void compare_export(comparison *all, const char *path, const char *other)
{
    size_t size = strlen(other);
    for (size_t i = 0; i < SC_MIN(all->names.count, MOST_COMPARED); i++) {
        sought *wanted = &all->names.at[i];
        likeness kind = compare(all->arena, wanted, other, size);
        if (kind < wanted->best && !sc_equal(other, wanted->name->text)) {
            wanted->best = kind;
            wanted->evidence = sc_format(all->arena, "%s has %s", path, sc_readable(all->arena, other));
        }
    }
}

static const char *other_versions(sc_arena *arena, const sc_dso *dso, const char *name)
{
    sc_strings versions = {0};
    for (size_t i = 1, count = dso->version_indices.data ? sc_dso_symbol_count(dso) : 0; i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        const sc_version *version =
            sc_symbol_is_export(symbol) && sc_equal(symbol.name, name) ? sc_dso_symbol_version(dso, i) : NULL;
        if (version)
            SC_PUSH(arena, versions, sc_format(arena, "%s@%s", name, version->name));
    }
    return versions.count ? sc_format(arena, "has only %s", sc_join(arena, versions, ", ")) : NULL;
}

static void note(comparison *all, sought *wanted, likeness kind, const char *path, const char *evidence)
{
    if (wanted && evidence && kind < wanted->best) {
        wanted->best = kind;
        wanted->evidence = *path ? sc_format(all->arena, "%s %s", path, evidence) : evidence;
    }
}

static void compare_private(comparison *all, const char *path, const sc_symbol_table *table, sc_kind kind)
{
    for (size_t i = 1; i < sc_symbol_count(table); i++) {
        sc_symbol symbol = sc_symbol_at(table, i);
        if (symbol.section == SHN_UNDEF || symbol.type == STT_FILE ||
            (kind == SC_RELOCATABLE && symbol.bind != STB_LOCAL))
            continue;
        sought *wanted = sc_map_get(&all->by_name, symbol.name);
        if (kind == SC_PROGRAM && symbol.bind != STB_LOCAL)
            note(all, wanted, NOT_DYNAMIC, path, "defines it and does not export it");
        else
            note(all, wanted, NOT_EXPORTED, path, "has it as a hidden or local symbol");
    }
}

static void compare_same_names(comparison *all, const char *path, const sc_file *file)
{
    const sc_dso *dso = file->is.dso;
    for (size_t i = 1, count = dso ? sc_dso_symbol_count(dso) : 0; i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        sought *wanted = sc_symbol_is_export(symbol) ? sc_map_get(&all->by_name, symbol.name) : NULL;
        if (wanted && wanted->best != OTHER_VERSION)
            note(all, wanted, OTHER_VERSION, path, other_versions(all->arena, dso, symbol.name));
    }
    if (!dso && file->is.kind != SC_RELOCATABLE)
        return;
    sc_arena *scratch = sc_scratch(all->arena);
    sc_bytes bytes = sc_bytes_of(scratch, file);
    sc_elf elf;
    if (bytes.data && !sc_elf_read(scratch, bytes, &elf))
        compare_private(all, path, &elf.symbols, file->is.kind);
    sc_arena_release(scratch);
}

const char *sc_why_unbound(sc_arena *arena, const sc_file *file, const sc_name *name)
{
    comparison one = {.arena = arena};
    sought wanted = {.name = name, .best = UNLIKE};
    sc_map_add(arena, &one.by_name, name->text, &wanted);
    compare_same_names(&one, "", file);
    return wanted.evidence;
}

/* The C and C++ libraries have ten thousand names, so they are read only on a sign that one of them fits. */
static bool is_worth_reading(const comparison *all, const char *path, const sc_dso *dso)
{
    const char *name = sc_basename(path);
    if (!sc_starts(name, "libc.so") && !sc_starts(name, "libm.so") && !sc_starts(name, "libstdc++.so"))
        return true;
    for (size_t i = 0; i < SC_MIN(all->names.count, MOST_COMPARED); i++) {
        const sought *wanted = &all->names.at[i];
        const char *text = wanted->plain ? wanted->function : wanted->name->text;
        sc_name same = sc_name_of(text, NULL, false),
                bare = sc_name_of(text + strspn(text, "_"), NULL, false);
        if (sc_starts(text, "std::") || sc_dso_defines(dso, &same) || sc_dso_defines(dso, &bare))
            return true;
    }
    return false;
}

static void compare_file(comparison *all, sc_map *seen, const char *path, const sc_file *file)
{
    const sc_dso *dso = file->is.dso;
    if (!dso || !sc_map_add(all->arena, seen, path, file) || !is_worth_reading(all, path, dso))
        return;
    compare_same_names(all, path, file);
    for (size_t i = 1, count = sc_dso_symbol_count(dso); i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (sc_symbol_is_export(symbol))
            compare_export(all, path, symbol.name);
    }
}

static void compare_everything(comparison *all, const sc_resolution *resolution, const sc_miss *miss)
{
    sc_map seen = {0};
    SC_EACH (unit, resolution->units) {
        const sc_object *object = (*unit)->object;
        compare_private(all, object->name, &object->elf.symbols, SC_RELOCATABLE);
        /* A wrapper is named after what it calls, so a pulled member's own names are no slip. */
        if ((*unit)->pulled)
            continue;
        SC_EACH (definition, object->definitions)
            compare_export(all, object->name, definition->name);
    }
    SC_EACH (source, resolution->sources) {
        compare_file(all, &seen, (*source)->place.path, (*source)->file);
        sc_strings offered = (*source)->archive && !miss->names.at[0].via
                                 ? sc_map_keys(all->arena, &(*source)->archive->index)
                                 : (sc_strings){0};
        SC_EACH (name, offered)
            compare_export(all, (*source)->place.path, *name);
    }
    sc_libraries lists[] = {miss->opening ? miss->opening->scope : (sc_libraries){0},
                            resolution->process->loaded};
    for (size_t i = 0; i < SC_COUNT(lists); i++)
        SC_EACH (library, lists[i])
            if (!miss->needer || (*library)->file != miss->needer->file)
                compare_file(all, &seen, sc_tidy_path(all->arena, (*library)->place), (*library)->file);
}

void sc_claim_lookalikes(sc_diagnosis *diagnosis, sc_miss *miss, sc_miss_rule *before_spelling)
{
    sc_arena *arena = diagnosis->arena;
    comparison all = {.arena = arena};
    SC_EACH (missing, miss->names) {
        const sc_name *name = sc_copy(arena, &missing->name, sizeof *name);
        SC_PUSH(arena, all.names,
                all.names.count < MOST_COMPARED ? prepare(arena, name)
                                                : (sought){.name = name, .best = UNLIKE});
    }
    SC_EACH (wanted, all.names)
        sc_map_add(arena, &all.by_name, wanted->name->text, wanted);
    compare_everything(&all, diagnosis->resolution, miss);
    for (likeness kind = OTHER_VERSION; kind < UNLIKE; kind++) {
        if (kind == UNDERSCORE && miss->names.count)
            before_spelling(diagnosis, miss);
        sc_strings names = {0}, evidence = {0};
        SC_EACH (missing, miss->names) {
            const sought *wanted = sc_map_get(&all.by_name, missing->name.text);
            /* Where a version says which library is meant, a near name only means a newer release. */
            if (wanted->best != kind || (kind >= UNDERSCORE && wanted->name->version))
                continue;
            SC_PUSH(arena, names, wanted->name->text);
            SC_PUSH(arena, evidence,
                    sc_format(arena, "%s is needed, and %s", sc_readable(arena, wanted->name->text),
                              wanted->evidence));
        }
        if (!names.count)
            continue;
        sc_strings also = {0};
        for (size_t i = 1; i < SC_MIN(evidence.count, MOST_SHOWN); i++)
            SC_PUSH(arena, also, sc_format(arena, "also: %s", evidence.at[i]));
        sc_claim(diagnosis, miss, names, causes[kind],
                 SC_FACTS({"evidence", evidence.at[0]}, {"_also", .list = also}));
    }
}

bool sc_differs_in_string_abi(sc_arena *arena, const sc_library *library, sc_strings names)
{
    comparison all = {.arena = arena};
    SC_EACH (name, names)
        if (all.names.count < MOST_SHOWN && (strstr(*name, "Ss") || uses_new_strings(*name)))
            SC_PUSH(arena, all.names, prepare(arena, sc_copy(arena, &(sc_name){*name}, sizeof(sc_name))));
    if (all.names.count)
        compare_file(&all, &(sc_map){0}, library->place.path, library->file);
    SC_EACH (wanted, all.names)
        if (wanted->best == STRING_ABI)
            return true;
    return false;
}
