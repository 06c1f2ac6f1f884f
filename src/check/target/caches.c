#include "check/target/environment.h"

static bool has_marker(sc_arena *arena, const sc_value *cache, sc_place file)
{
    const char *marker = sc_get_text(cache, "beside"), *name = sc_basename(file.path),
               *dot = strrchr(name, '.');
    if (!marker)
        return true;
    marker = sc_replace(arena, marker, "{stem}", dot ? sc_dup_n(arena, name, (size_t)(dot - name)) : name);
    return sc_exists(arena, file.tree, sc_path(arena, sc_dirname(arena, file.path), marker));
}

const sc_value *sc_cache_of(sc_arena *arena, const sc_target *target, sc_place file)
{
    if (!file.path || sc_site_above(arena, file.path))
        return NULL;
    SC_EACH (profile, target->profiles)
        SC_EACH (row, (*profile)->caches)
            if (sc_matches(row->value, "files", file.path) && has_marker(arena, row->value, file))
                return row->value;
    return NULL;
}

bool sc_cache_loads(const sc_value *cache, const char *path)
{
    return sc_matches(cache, "loads", sc_basename(path));
}

const char *sc_other_release_of_entry(sc_arena *arena, sc_target *target, const sc_value *cache,
                                      const char *path)
{
    const char *name = sc_get_text(cache, "keyed_by"), *release = NULL;
    const sc_package *owner =
        name ? sc_package_named(sc_packages_in(arena, target->tree, sc_sites(arena, target)), name) : NULL;
    SC_EACH (step, sc_words(arena, owner ? sc_dirname(arena, path) : NULL, "/"))
        if (sc_glob("[0-9]*.[0-9]*.[0-9]*", *step))
            release = *step;
    /* A JIT may write the local part of its version in a way of its own. */
    return release && strncmp(release, owner->version, strcspn(owner->version, "+")) != 0 ? release : NULL;
}
