#include "packages/installed.h"

#include "base/quote.h"

#include <ctype.h>

#define SUFFIX ".dist-info"

const sc_package *sc_package_named(sc_packages packages, const char *name)
{
    SC_EACH (package, packages)
        if (sc_equal(package->name, name))
            return package;
    return NULL;
}

const sc_package *sc_package_for(sc_packages packages, const sc_value *row)
{
    const sc_package *package = sc_package_named(packages, sc_get_text(row, "package"));
    const char *versions = sc_get_text(row, "versions");
    return package && (!versions || sc_glob(versions, package->version)) ? package : NULL;
}

sc_packages sc_packages_in(sc_arena *arena, sc_tree *tree, sc_strings sites)
{
    sc_packages packages = {0};
    sc_map site_of = {0};
    SC_EACH (site, sites) {
        sc_strings entries = sc_list(arena, tree, *site);
        SC_EACH (entry, entries) {
            char *name =
                sc_ends(*entry, SUFFIX) ? sc_dup_n(arena, *entry, strlen(*entry) - strlen(SUFFIX)) : NULL;
            char *version = name ? strrchr(name, '-') : NULL;
            if (!version)
                continue;
            *version++ = '\0';
            for (char *at = name; *at; at++)
                *at = (char)(*at == '_' || *at == '.' ? '-' : tolower((unsigned char)*at));
            sc_map_add(arena, &site_of, name, *site);
            if (sc_map_get(&site_of, name) == *site)
                SC_PUSH(arena, packages, {name, version, *site, sc_path(arena, *site, *entry)});
        }
    }
    return packages;
}

const char *sc_pinned(sc_arena *arena, const sc_package *package, const char *version)
{
    return sc_shell_word(arena, sc_format(arena, "%s==%s", package->name, version));
}

void sc_check_versions(symcheck_report *report, const sc_profile *profile, sc_packages own)
{
    sc_arena *arena = report->arena;
    bool differ = false;
    SC_EACH (package, own)
        differ |= !sc_equal(package->version,
                            (profile->one_release ? own.at : sc_package_named(own, package->name))->version);
    if (!differ)
        return;
    sc_strings versions = {0}, pins = {0};
    SC_EACH (package, own) {
        SC_PUSH(arena, versions, sc_format(arena, "%s %s", package->name, package->version));
        sc_add_once(
            arena, &pins,
            sc_pinned(arena, package,
                      (profile->one_release ? own.at : sc_package_named(own, package->name))->version));
    }
    sc_finding *finding = sc_report_add(report, SC_PACKAGE_MISMATCH, SYMCHECK_ERROR, own.at[0].name,
                                        "the packages of %s are at different versions: %s", profile->title,
                                        sc_join(arena, versions, ", "));
    finding->shown.cause = "they are parts of one release, and work only with each other";
    finding->shown.fix =
        sc_format(arena, "pip install --force-reinstall --no-deps %s", sc_join(arena, pins, " "));
}
