#include "environment/rules/rules.h"

#include "core/format/file_names.h"

static bool opens_libraries(const sc_native_file *file)
{
    const sc_dso *dso = file->loads ? file->file->is.dso : NULL;
    for (size_t i = 1; dso && i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (symbol.section == SHN_UNDEF && sc_equal(symbol.name, "dlopen"))
            return true;
    }
    return false;
}

static bool has_loaded(const sc_native_file *host, const char *name)
{
    SC_EACH (library, host->closure)
        if (sc_equal(library->file->is.dso->soname, name))
            return true;
    return sc_equal(host->file->is.dso->soname, name) || sc_equal(sc_basename(host->item->name), name);
}

static bool has_symbol(const sc_native_file *host, const sc_name *name)
{
    SC_EACH (library, host->closure)
        if (sc_dso_defines(library->file->is.dso, name))
            return true;
    return sc_dso_defines(host->file->is.dso, name);
}

static bool supplies_all(const sc_native_file *host, const sc_native_file *plugin)
{
    SC_EACH (name, plugin->missing_libraries)
        if (!has_loaded(host, *name))
            return false;
    /* A symbol with a version is one library's to have, and its lack is told of whatever the host. */
    size_t supplied = 0;
    SC_EACH (name, plugin->missing_symbols)
        if (has_symbol(host, name))
            supplied++;
        else if (!name->version)
            return false;
    return supplied || !plugin->missing_symbols.count;
}

/* Whether the plugin is written against this very file, and not against something that it happens to load. */
static bool is_addressed(const sc_native_file *host, const sc_native_file *plugin)
{
    SC_EACH (name, plugin->missing_symbols)
        if (sc_dso_defines(host->file->is.dso, name))
            return true;
    return sc_contains(plugin->missing_libraries, host->file->is.dso->soname) ||
           sc_contains(plugin->missing_libraries, sc_basename(host->item->name));
}

/* A package may open a file of its own, or of one that it requires, with RTLD_GLOBAL before its extension. */
static bool is_opened_globally(sc_arena *arena, const sc_native_file *host, const sc_native_file *plugin)
{
    return plugin->package && host->package && host->file->is.kind == SC_SHARED &&
           SC_HOLDS(sc_requirement_closure(arena, plugin->package, false), host->package) &&
           sc_source_opens_globally(arena, plugin->package);
}

/* Where two builds of a project share a directory, a file that both have may count as either's. */
static bool are_siblings(sc_arena *arena, const sc_native_file *a, const sc_native_file *b)
{
    return a->package == b->package ||
           sc_equal(sc_dirname(arena, a->item->place.path), sc_dirname(arena, b->item->place.path));
}

/* Or its native code does: onnxruntime opens a small library globally, and then each provider. */
static bool is_opened_by_sibling(sc_arena *arena, sc_native_files files, const sc_native_file *host,
                                 const sc_native_file *plugin)
{
    if (plugin->is_extension || !plugin->package || !are_siblings(arena, host, plugin))
        return false;
    const char *name = sc_library_stem(arena, host->item->name);
    SC_EACH (each, files)
        if (each->loads && each != host && are_siblings(arena, each, host) && opens_libraries(each) &&
            sc_file_holds(arena, each->file, name + (sc_starts(name, "lib") ? strlen("lib") : 0)))
            return true;
    return false;
}

/* Python opens each extension by itself, but a library that another of the package has brought in is found by
 * its name. For a plain library, a host is what opens libraries and has all that this one lacks. */
static bool may_host(sc_arena *arena, const sc_native_file *host, const sc_native_file *plugin)
{
    if (plugin->is_extension)
        return host->is_extension && plugin->missing_libraries.count && plugin->item->site.tree &&
               sc_is_same_place(host->item->site, plugin->item->site) &&
               sc_equal(sc_until(arena, sc_short_name(host), "/"),
                        sc_until(arena, sc_short_name(plugin), "/"));
    if (host->file->is.kind == SC_PROGRAM)
        return is_addressed(host, plugin) || opens_libraries(host);
    return is_addressed(host, plugin) && opens_libraries(host);
}

typedef SC_VEC(const sc_native_file *) host_list;

/* A host must define each missing name that has no version. Many files may lack the same, so `known` keeps
 * the hosts of each name. */
static host_list candidates(sc_arena *arena, sc_native_files files, sc_map *known,
                            const sc_native_file *plugin)
{
    const sc_name *name = NULL;
    SC_EACH (missing, plugin->missing_symbols)
        name = name || missing->version ? name : missing;
    const char *key = name ? name->text : "";
    bool is_new = !sc_map_get(known, key);
    host_list *hosts = SC_MAP_ENTRY(arena, known, key, host_list);
    for (const sc_native_file *host = files.at; is_new && host < files.at + files.count; host++)
        if (host->loads && host->file->is.dso && (!name || has_symbol(host, name)))
            SC_PUSH(arena, *hosts, host);
    return *hosts;
}

/* The first one that it is written against, or else the first that would do. */
static void find_host(sc_arena *arena, sc_native_files files, host_list hosts, sc_native_file *plugin)
{
    SC_EACH (at, hosts) {
        const sc_native_file *host = *at;
        if (!supplies_all(host, plugin))
            continue;
        bool is_meant = is_addressed(host, plugin) &&
                        (may_host(arena, host, plugin) || is_opened_globally(arena, host, plugin) ||
                         is_opened_by_sibling(arena, files, host, plugin));
        if (is_meant || (!plugin->is_plugin && may_host(arena, host, plugin))) {
            plugin->host = host->item->place;
            plugin->is_plugin = true;
        }
        if (is_meant)
            return;
    }
}

void sc_find_hosts(sc_arena *arena, sc_native_files files)
{
    sc_map needed = {0}, loaded_by = {0}, hosts_of = {0};
    SC_EACH (each, files)
        SC_EACH (library, each->closure) {
            const char *key = sc_address_key(arena, library->file);
            sc_map_add(arena, &needed, key, each);
            if (each->loads)
                sc_map_add(arena, &loaded_by, key, each);
        }
    SC_EACH (each, files) {
        if (!each->file || each->file->is.kind != SC_SHARED)
            continue;
        each->is_needed = sc_map_get(&needed, sc_address_key(arena, each->file));
        const sc_native_file *user = sc_map_get(&loaded_by, sc_address_key(arena, each->file));
        if (each->loads || each->item->is_named)
            continue;
        /* It may take names from the file that loads it, or find a dependency through that one's DT_RPATH. */
        if (user && !each->is_extension)
            each->host = user->item->place;
        else if (each->missing_libraries.count || each->missing_symbols.count)
            find_host(arena, files, candidates(arena, files, &hosts_of, each), each);
    }
}
