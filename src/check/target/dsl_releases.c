#include "check/target/dsl_releases.h"

#include "core/knowledge/tables.h"

enum { MOST_RELEASES = 64 };

/* The rows of the releases end the table. */
static sc_members release_rows(void)
{
    sc_members all = sc_known_dsl_releases.members;
    size_t first = 0;
    while (!sc_get(all.at[first].value, "release"))
        first++;
    return (sc_members){all.at + first, SC_MIN(all.count - first, MOST_RELEASES)};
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
    SC_EACH (name, sc_get_members(row, key))
        releases |= sc_dsl_release_named(name->value->text);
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

/* A mark is "needs NAME", "defines PATTERN", "holds TEXT" or "writable .text". */
static bool has_mark(sc_arena *arena, const sc_module *module, const char *mark)
{
    const char *text = strchr(mark, ' ') + 1;
    bool found = false;
    if (sc_starts(mark, "needs "))
        return sc_contains(sc_module_needs(arena, module), text);
    if (sc_starts(mark, "defines ")) {
        SC_EACH (name, sc_module_exports(arena, module))
            found = found || sc_glob(text, *name);
        return found;
    }
    bool is_text = sc_starts(mark, "holds ");
    SC_EACH (object, module->objects)
        SC_EACH (section, (*object)->elf.sections)
            found |= is_text ? sc_holds(section->bytes, text) : sc_is_writable_text(section);
    return module->file->is.dso ? is_text && sc_file_holds(arena, module->file, text) : found;
}

sc_dsl_export sc_dsl_export_in(sc_arena *arena, const sc_module *module)
{
    bool is_library = module->file->is.dso;
    if (module->names_only || !has_mark(arena, module, "needs _cudaLibraryLoadData"))
        return (sc_dsl_export){0};
    bool shows_definitions = has_mark(arena, module, "defines *cuda_load_to_device");
    if (!shows_definitions && !is_library)
        return (sc_dsl_export){0};
    sc_dsl_export export = {true, has_mark(arena, module, "needs cuda_dialect_init_library_once")};
    sc_members rows = {0};
    sc_strings marks = {0};
    SC_EACH (row, sc_known_dsl_releases.members)
        if (is_of_kind(row->value, export.is_ffi)) {
            SC_PUSH(arena, rows, *row);
            sc_add_all_once(arena, &marks, sc_get_strings(arena, row->value, "marks"));
        }
    SC_EACH (mark, marks) {
        bool is_there = has_mark(arena, module, *mark);
        /* A version script may hide definitions, and the linker has joined a library's sections. */
        bool may_hide =
            sc_starts(*mark, "defines ") ? !shows_definitions : is_library && sc_starts(*mark, "writable ");
        SC_EACH (row, rows)
            if ((is_there || !may_hide) &&
                sc_contains(sc_get_strings(arena, row->value, "marks"), *mark) != is_there)
                row->value = NULL;
    }
    SC_EACH (row, rows)
        if (row->value)
            add_row(&export, row->value, is_library ? "library_loads" : "object_loads");
    return export;
}

static sc_dsl_releases by_symbols(const sc_dso *dso, const sc_archive *archive)
{
    sc_members rows = release_rows();
    sc_dsl_releases found = 0;
    for (size_t i = 0; i < rows.count; i++) {
        sc_members brings = sc_get_members(rows.at[i].value, dso ? "brings" : "archive_brings");
        SC_EACH (text, brings) {
            sc_name name = sc_name_of(text->value->text, NULL, true);
            if (dso ? !sc_dso_defines(dso, &name) : !sc_map_get(&archive->index, name.text))
                return found;
        }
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
    sc_packages installed = sc_packages_in(arena, place.tree, sc_words(arena, site, ""));
    const sc_package *package = sc_package_named(installed, SC_DSL_PACKAGE);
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
