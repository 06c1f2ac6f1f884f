#include "check/target/dsl_releases.h"

#include "check/packages/installed.h"
#include "core/format/archive.h"
#include "core/knowledge/tables.h"

enum { MOST_RELEASES = 64 };

/* The rows of the releases end the table. */
static sc_members release_rows(void)
{
    sc_members rows = sc_known_dsl_releases.members;
    while (rows.count && !sc_get(rows.at->value, "release"))
        rows.at++, rows.count--;
    rows.count = SC_MIN(rows.count, MOST_RELEASES);
    return rows;
}

static sc_dsl_releases bit(size_t index)
{
    return (sc_dsl_releases)1 << index;
}

static const char *name_of(size_t index)
{
    return sc_get_text(release_rows().at[index].value, "release");
}

sc_dsl_releases sc_dsl_release_named(const char *version)
{
    sc_members rows = release_rows();
    SC_EACH (row, rows)
        if (sc_equal(sc_get_text(row->value, "release"), version))
            return bit((size_t)(row - rows.at));
    return 0;
}

static sc_dsl_releases listed(const sc_value *row, const char *key)
{
    sc_dsl_releases releases = 0;
    sc_members names = sc_get_members(row, key), rows = release_rows();
    /* Both lists are in order. */
    for (size_t i = 0, next = 0; i < rows.count && next < names.count; i++)
        if (sc_equal(sc_get_text(rows.at[i].value, "release"), names.at[next].value->text)) {
            releases |= bit(i);
            next++;
        }
    return releases;
}

static void add_row(sc_dsl_export *export, const sc_value *row, const char *loads)
{
    sc_dsl_releases runtimes = listed(row, "links"), loaders = listed(row, loads);
    sc_members rows = release_rows();
    for (size_t i = 0; i < rows.count; i++)
        loaders |= sc_get_number(rows.at[i].value, "has_loader") ? 0 : bit(i);
    export->runtimes = (sc_dsl_range){export->made_by ? export->runtimes.all & runtimes : runtimes,
                                      export->runtimes.some | runtimes};
    export->loaders = (sc_dsl_range){export->made_by ? export->loaders.all & loaders : loaders,
                                     export->loaders.some | loaders};
    export->made_by |= listed(row, "releases");
}

static bool is_of_kind(const sc_value *row, bool is_ffi)
{
    return sc_equal(sc_get_text(row, "kind"), is_ffi ? "ffi" : "plain");
}

sc_dsl_export sc_dsl_export_of(sc_dsl_releases release, bool is_ffi)
{
    sc_dsl_export export = {true, is_ffi};
    SC_EACH (row, sc_known_dsl_releases.members)
        if (is_of_kind(row->value, is_ffi) && listed(row->value, "releases") & release)
            add_row(&export, row->value, "object_loads");
    return export;
}

typedef struct evidence {
    sc_arena *arena;
    const sc_module *module;
    sc_strings needs, definitions;
    bool shows_definitions; /* a version script may have hidden them */
    sc_map marks;           /* each that has been looked for, to its answer */
} evidence;

static bool any_matches(sc_strings names, const char *pattern)
{
    const char *literal = pattern + (*pattern == '*');
    SC_EACH (name, names)
        if (literal == pattern ? sc_equal(*name, pattern) : sc_ends(*name, literal))
            return true;
    return false;
}

static const char present[] = "present", absent[] = "absent", hidden[] = "hidden";

static const char *look_for(const evidence *seen, const char *mark)
{
    const char *text = strchr(mark, ' ') + 1;
    bool found = false;
    if (sc_starts(mark, "needs "))
        return any_matches(seen->needs, text) ? present : absent;
    if (sc_starts(mark, "defines "))
        return any_matches(seen->definitions, text) ? present : seen->shows_definitions ? absent : hidden;
    if (seen->module->file->is.dso)
        return !sc_starts(mark, "holds ")                             ? hidden
               : sc_file_holds(seen->arena, seen->module->file, text) ? present
                                                                      : absent;
    SC_EACH (object, seen->module->objects)
        SC_EACH (section, (*object)->elf.sections)
            found |=
                sc_starts(mark, "holds ") ? sc_holds(section->bytes, text) : sc_is_writable_text(section);
    return found ? present : absent;
}

static bool fits(evidence *seen, const sc_value *row)
{
    sc_strings marks = sc_map_keys(seen->arena, &seen->marks),
               own = sc_get_strings(seen->arena, row, "marks");
    SC_EACH (mark, marks)
        if (sc_map_get(&seen->marks, *mark) == (sc_contains(own, *mark) ? absent : present))
            return false;
    return true;
}

sc_dsl_export sc_dsl_export_in(sc_arena *arena, const sc_module *module)
{
    evidence seen = {arena, module, sc_module_needs(arena, module)};
    if (module->names_only || !sc_contains(seen.needs, "_cudaLibraryLoadData"))
        return (sc_dsl_export){0};
    seen.definitions = sc_module_exports(arena, module);
    seen.shows_definitions = any_matches(seen.definitions, "*cuda_load_to_device");
    if (!seen.shows_definitions && !module->file->is.dso)
        return (sc_dsl_export){0};
    sc_dsl_export export = {true, sc_contains(seen.needs, "cuda_dialect_init_library_once")};
    SC_EACH (row, sc_known_dsl_releases.members)
        SC_EACH (mark, sc_get_members(row->value, "marks"))
            if (is_of_kind(row->value, export.is_ffi) && !sc_map_get(&seen.marks, mark->value->text))
                sc_map_set(arena, &seen.marks, mark->value->text, look_for(&seen, mark->value->text));
    SC_EACH (row, sc_known_dsl_releases.members)
        if (is_of_kind(row->value, export.is_ffi) && fits(&seen, row->value))
            add_row(&export, row->value, module->file->is.dso ? "library_loads" : "object_loads");
    return export;
}

static bool defines_all(const sc_dso *dso, const sc_archive *archive, sc_members names)
{
    SC_EACH (text, names) {
        sc_name name = sc_name_of(text->value->text, NULL, true);
        if (dso ? !sc_dso_defines(dso, &name) : !sc_map_get(&archive->index, name.text))
            return false;
    }
    return true;
}

static sc_dsl_releases by_symbols(const sc_dso *dso, const sc_archive *archive)
{
    sc_members rows = release_rows();
    sc_dsl_releases found = 0;
    for (size_t i = 0; i < rows.count; i++) {
        sc_members brings = sc_get_members(rows.at[i].value, dso ? "brings" : "archive_brings");
        if (!defines_all(dso, archive, brings))
            break;
        found = (brings.count ? 0 : found) | bit(i);
    }
    return found;
}

sc_dsl_releases sc_dsl_runtime_releases(sc_arena *arena, sc_place place, const sc_file *file)
{
    sc_archive archive = {0};
    if (!file->is.dso &&
        (file->is.kind != SC_ARCHIVE || sc_archive_read(arena, sc_bytes_of(arena, file), &archive)))
        return 0;
    sc_dsl_releases found = by_symbols(file->is.dso, &archive);
    /* Its package narrows that, unless the file was put there from elsewhere. */
    const char *site = found & (found - 1) ? sc_site_above(arena, place.path) : NULL;
    const sc_package *package =
        site ? sc_package_named(sc_packages_in(arena, place.tree, sc_list_of(arena, site)), SC_DSL_PACKAGE)
             : NULL;
    sc_dsl_releases named = package ? sc_dsl_release_named(package->version) : 0;
    return named & found ? named : found;
}

const char *sc_dsl_releases_text(sc_arena *arena, sc_dsl_releases releases)
{
    sc_strings runs = {0};
    size_t count = release_rows().count;
    for (size_t first = 0, last; first < count; first = last + 1) {
        last = first;
        if (!(releases & bit(first)))
            continue;
        while (last + 1 < count && releases & bit(last + 1))
            last++;
        SC_PUSH(arena, runs,
                last == first ? name_of(first) : sc_format(arena, "%s to %s", name_of(first), name_of(last)));
    }
    return runs.count ? sc_join(arena, runs, ", ") : NULL;
}

const char *sc_dsl_requirement(sc_arena *arena, sc_dsl_releases releases)
{
    if (!releases)
        return NULL;
    size_t first = (size_t)__builtin_ctzll(releases),
           last = MOST_RELEASES - 1 - (size_t)__builtin_clzll(releases);
    sc_buffer text = {.arena = arena};
    sc_putf(&text, "%s>=%s", SC_DSL_PACKAGE, name_of(first));
    if (last + 1 < release_rows().count)
        sc_putf(&text, ",<%s", name_of(last + 1));
    for (size_t i = first; i < last; i++)
        if (!(releases & bit(i)))
            sc_putf(&text, ",!=%s", name_of(i));
    return sc_buffer_text(&text);
}
