#include "check/diagnose/diagnosers.h"

#include <ctype.h>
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

typedef struct sc_sought {
    const char *name;
    size_t size;
    const char *plain;    /* demangled, or NULL */
    const char *function; /* that without parameters and ABI tags */
    const char *mark;     /* the last identifier, as a mangled name spells it */
    likeness best;
    const char *evidence;
} sought;

typedef struct comparison {
    sc_arena *arena;
    SC_VEC(sought *) names; /* those that are compared by spelling */
    sc_map by_name;
    sc_map files; /* that were read */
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

static const sought *seek(comparison *all, const char *name)
{
    sc_arena *arena = all->arena;
    sought *wanted = SC_CLONE(arena, sought, name, strlen(name), .best = UNLIKE);
    if (!sc_map_add(arena, &all->by_name, name, wanted) || all->names.count == MOST_COMPARED)
        return sc_map_get(&all->by_name, name);
    SC_PUSH(arena, all->names, wanted);
    wanted->plain = sc_demangle(arena, name);
    wanted->function = wanted->plain ? function_of(arena, wanted->plain) : name;
    size_t end = strcspn(wanted->function, "<");
    const char *colons = strstr(wanted->function, "::operator");
    end = colons ? (size_t)(colons - wanted->function) : end;
    size_t start = end;
    while (start &&
           (isalnum((unsigned char)wanted->function[start - 1]) || wanted->function[start - 1] == '_'))
        start--;
    wanted->mark = sc_format(arena, "%zu%.*s", end - start, (int)(end - start), wanted->function + start);
    return wanted;
}

static likeness compare_mangled(sc_arena *arena, const sought *wanted, const char *other)
{
    const char *plain = strstr(other, wanted->mark) ? sc_demangle(arena, other) : NULL;
    if (!plain || !sc_equal(function_of(arena, plain), wanted->function))
        return UNLIKE;
    if (!wanted->plain)
        return LINKAGE;
    /* One side must have the new strings, and the other the old ones. A result shows only as an ABI tag. */
    bool new_here = strstr(wanted->name, "cxx11");
    if (new_here == (strstr(other, "cxx11") != NULL))
        return SIGNATURE;
    SC_EACH (type, SC_STRINGS("std::string", "std::basic_string", "std::list", "std::wstring"))
        if (strstr(new_here ? plain : wanted->plain, *type))
            return STRING_ABI;
    return strstr(new_here ? wanted->name : other, "B5cxx11") ? STRING_ABI : SIGNATURE;
}

static likeness compare(sc_arena *arena, const sought *wanted, const char *other, size_t other_size)
{
    const char *text = wanted->name;
    if (other[0] == '_' && other[1] == 'Z')
        return compare_mangled(arena, wanted, other);
    if (wanted->plain)
        return sc_equal(wanted->function, other) ? LINKAGE : UNLIKE;
    if (other_size + 2 < wanted->size || other_size > wanted->size + 2)
        return UNLIKE;
    if (sc_equal(text + strspn(text, "_"), other + strspn(other, "_")))
        return UNDERSCORE;
    unsigned edits = (unsigned)(wanted->size > SHORT_NAME) + (unsigned)(wanted->size >= LONG_NAME);
    return strcasecmp(text, other) == 0 || sc_is_near(text, other, edits) ? SPELLING : UNLIKE;
}

/* `path` may be empty. */
static void note(comparison *all, sought *wanted, likeness kind, const char *path, const char *evidence)
{
    if (wanted && kind < wanted->best) {
        wanted->best = kind;
        wanted->evidence = *path ? sc_format(all->arena, "%s %s", path, evidence) : evidence;
    }
}

static void compare_export(comparison *all, const char *path, const char *other)
{
    size_t size = strlen(other);
    SC_EACH (wanted, all->names) {
        likeness kind = compare(all->arena, *wanted, other, size);
        if (kind < (*wanted)->best && !sc_equal(other, (*wanted)->name))
            note(all, *wanted, kind, path, sc_format(all->arena, "has %s", sc_readable(all->arena, other)));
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

static void compare_file(comparison *all, const char *path, const sc_file *file)
{
    const sc_dso *dso = file->is.dso;
    for (size_t i = 1, count = dso ? sc_dso_symbol_count(dso) : 0; i < count; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (!sc_symbol_is_export(symbol))
            continue;
        sought *wanted = sc_map_get(&all->by_name, symbol.name);
        const sc_version *version = wanted ? sc_dso_symbol_version(dso, i) : NULL;
        const char *has = version ? sc_format(all->arena, "%s@%s", symbol.name, version->name) : NULL;
        if (has && wanted->best == OTHER_VERSION && sc_starts(wanted->evidence, path))
            wanted->evidence = sc_format(all->arena, "%s, %s", wanted->evidence, has);
        else if (has)
            note(all, wanted, OTHER_VERSION, path, sc_format(all->arena, "has only %s", has));
        compare_export(all, path, symbol.name);
    }
    sc_arena *scratch = sc_scratch(all->arena);
    sc_bytes bytes = dso || file->is.kind == SC_RELOCATABLE ? sc_bytes_of(scratch, file) : (sc_bytes){0};
    sc_elf elf;
    if (bytes.data && !sc_elf_read(scratch, bytes, &elf))
        compare_private(all, path, &elf.symbols, file->is.kind);
    sc_arena_release(scratch);
}

const char *sc_why_unbound(sc_arena *arena, const sc_file *file, const sc_name *name)
{
    comparison one = {.arena = arena};
    sought wanted = {.best = UNLIKE};
    sc_map_add(arena, &one.by_name, name->text, &wanted);
    compare_file(&one, "", file);
    return wanted.evidence;
}

/* The C and C++ libraries have ten thousand names, so they are read only on a sign that one of them fits. */
static void compare_library(comparison *all, const char *path, const sc_file *file)
{
    const sc_dso *dso = file->is.dso;
    if (!dso || !sc_map_add(all->arena, &all->files, path, file))
        return;
    bool may_fit = !sc_glob_any(SC_STRINGS("lib[cm].so*", "libstdc++.so*"), sc_basename(path));
    SC_EACH (wanted, all->names) {
        const char *text = (*wanted)->function;
        sc_name same = sc_name_of(text, NULL, false),
                bare = sc_name_of(text + strspn(text, "_"), NULL, false);
        may_fit |= sc_starts(text, "std::") || sc_dso_defines(dso, &same) || sc_dso_defines(dso, &bare);
    }
    if (may_fit)
        compare_file(all, path, file);
}

static void claim_like(sc_diagnosis *diagnosis, sc_miss *miss, likeness kind)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings names = {0}, also = {0};
    const char *first = NULL;
    SC_EACH (missing, miss->names) {
        /* Where a version says which library is meant, a near name only means a newer release. */
        if (missing->sought->best != kind || (kind >= UNDERSCORE && missing->name.version))
            continue;
        SC_PUSH(arena, names, missing->name.text);
        const char *evidence = sc_format(arena, "%s is needed, and %s",
                                         sc_readable(arena, missing->name.text), missing->sought->evidence);
        if (!first)
            first = evidence;
        else if (names.count <= MOST_SHOWN)
            SC_PUSH(arena, also, sc_format(arena, "also: %s", evidence));
    }
    sc_claim(diagnosis, miss, names, causes[kind], SC_FACTS({"evidence", first}, {"_also", .list = also}));
}

void sc_claim_other_forms(sc_diagnosis *diagnosis, sc_miss *miss)
{
    comparison all = {diagnosis->arena};
    SC_EACH (missing, miss->names)
        missing->sought = seek(&all, missing->name.text);
    SC_EACH (unit, diagnosis->resolution->units) {
        const sc_object *object = (*unit)->object;
        compare_private(&all, object->name, &object->elf.symbols, SC_RELOCATABLE);
        /* A wrapper is named after what it calls, so a pulled member's own names are no slip. */
        if (!(*unit)->pulled)
            SC_EACH (definition, object->definitions)
                compare_export(&all, object->name, definition->name);
    }
    SC_EACH (source, diagnosis->resolution->sources) {
        compare_library(&all, (*source)->place.path, (*source)->file);
        if ((*source)->archive && !miss->names.at[0].via)
            SC_EACH (name, sc_map_keys(all.arena, &(*source)->archive->index))
                compare_export(&all, (*source)->place.path, *name);
    }
    SC_EACH (library, miss->libraries)
        if (!miss->needer || (*library)->file != miss->needer->file)
            compare_library(&all, sc_tidy_path(all.arena, (*library)->place), (*library)->file);
    for (likeness kind = OTHER_VERSION; kind < UNDERSCORE; kind++)
        claim_like(diagnosis, miss, kind);
}

void sc_claim_misspelt(sc_diagnosis *diagnosis, sc_miss *miss)
{
    claim_like(diagnosis, miss, UNDERSCORE);
    claim_like(diagnosis, miss, SPELLING);
}

bool sc_differs_in_string_abi(sc_arena *arena, const sc_library *library, sc_strings names)
{
    comparison all = {arena};
    SC_EACH (name, names)
        if (all.names.count < MOST_SHOWN && (strstr(*name, "Ss") || strstr(*name, "cxx11")))
            seek(&all, *name);
    if (all.names.count)
        compare_library(&all, library->place.path, library->file);
    SC_EACH (wanted, all.names)
        if ((*wanted)->best == STRING_ABI)
            return true;
    return false;
}
