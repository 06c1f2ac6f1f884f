#include "check/packages/installer.h"

#include "check/packages/catalog.h"
#include "core/base/document.h"
#include "core/knowledge/packages.h"

const char *sc_pinned(sc_arena *arena, const sc_package *package, const char *version)
{
    return sc_format(arena, "%s%s%s", package->name, package->manager == SC_DPKG ? "=" : "==", version);
}

sc_installer sc_installer_of(sc_arena *arena, const sc_package *package)
{
    if (package->manager != SC_PIP)
        return SC_BY_CONDA;
    return sc_was_installed_by(arena, package, "uv") ? SC_BY_UV : SC_BY_PIP;
}

const char *sc_direct_url(sc_arena *arena, const sc_package *package)
{
    bool is_of_pip = package->manager == SC_PIP && !sc_is_from_conda(arena, package);
    return is_of_pip ? sc_read_metadata(arena, package, "direct_url.json") : NULL;
}

/* For sh, or on Windows for PowerShell. NULL if the prefix has none. */
static const char *python_word(sc_arena *arena, sc_place prefix)
{
    if (sc_holds_entry(arena, prefix, "bin/python"))
        return sc_shell_word(arena, sc_path(arena, prefix.path, "bin/python"));
    SC_EACH (name, SC_STRINGS("Scripts/python.exe", "python.exe"))
        if (sc_holds_entry(arena, prefix, *name))
            return sc_powershell_word(arena, sc_path(arena, prefix.path, *name));
    return NULL;
}

/* As after `venv --without-pip`. */
static bool lacks_pip(sc_arena *arena, sc_place prefix)
{
    const char *settings = sc_read_entry(arena, prefix, "pyvenv.cfg");
    return settings && strstr(settings, "include-system-site-packages = false") &&
           sc_holds_entry(arena, prefix, "bin") &&
           !sc_expand(arena, prefix.tree, prefix.path, "lib/python*/site-packages/pip").count;
}

/* Installers refuse a Python that the system manages (PEP 668), and a user's site is for such a Python. */
static bool is_managed(sc_arena *arena, sc_place prefix)
{
    if (!prefix.path || sc_holds_entry(arena, prefix, "pyvenv.cfg") ||
        !sc_expand(arena, prefix.tree, prefix.path, "lib/python3.*").count ||
        sc_expand(arena, prefix.tree, prefix.path, "lib/python3.*/site-packages/*/*.pyd").count)
        return false;
    bool has_own = sc_expand(arena, prefix.tree, prefix.path, "lib/python3*/os.py").count;
    return sc_expand(arena, prefix.tree, has_own ? prefix.path : "/usr", "lib/python3*/EXTERNALLY-MANAGED")
        .count;
}

static const char *pip_command(sc_arena *arena, sc_installing where, sc_action what)
{
    static const char *const verbs[] = {"install", "install --force-reinstall --no-deps", "uninstall"};
    const char *python = python_word(arena, where.prefix),
               *verb = sc_format(arena, "%s%s%s", verbs[what],
                                 what == SC_UNINSTALL && where.installer == SC_BY_PIP ? " -y" : "",
                                 is_managed(arena, where.prefix) ? " --break-system-packages" : "");
    if (where.installer == SC_BY_UV && python)
        return sc_format(arena, "uv pip %s --python %s", verb, python);
    /* Outside a virtual environment, uv refuses unless it is told where to install. */
    if (where.installer == SC_BY_UV)
        return sc_format(arena, "uv pip %s%s", verb, sc_after(where.prefix.path, "/usr") ? " --system" : "");
    if (python && lacks_pip(arena, where.prefix))
        return sc_format(arena, "pip --python %s %s", python, verb);
    return python ? sc_format(arena, "%s%s -m pip %s", sc_ends(python, ".exe'") ? "& " : "", python, verb)
                  : sc_format(arena, "pip %s", verb);
}

/* Without a password or anaconda.org's /t/TOKEN/. conda's own store of credentials gives them back. */
static void add_channel(sc_arena *arena, sc_strings *channels, const char *channel)
{
    const char *host = strstr(channel, "://"), *at = host ? strrchr(host, '@') : NULL;
    if (at)
        channel = sc_format(arena, "%.*s://%s", (int)(host - channel), channel, at + 1);
    const char *token = host ? strstr(channel, "/t/") : NULL;
    if (token && !sc_starts(channel, "file:"))
        channel = sc_format(arena, "%.*s%s", (int)(token - channel), channel,
                            strchrnul(token + strlen("/t/"), '/'));
    sc_add_once(arena, channels, channel);
}

sc_strings sc_conda_words(sc_arena *arena, sc_place prefix)
{
    /* The history has a line "# cmd: micromamba create ..." for each change. */
    const char *history = sc_read_entry(arena, prefix, "conda-meta/history");
    const char *line = history ? sc_after(strstr(history, "# cmd: "), "# cmd: ") : NULL;
    sc_strings words = sc_words(arena, line ? sc_until(arena, line, "\n") : NULL, " ");
    bool is_mamba = words.count && sc_ends(words.at[0], "mamba");
    sc_strings kept = sc_list_of(arena, is_mamba ? sc_basename(words.at[0]) : "conda");
    sc_strings channels = {0};
    for (size_t i = 1; i < words.count; i++)
        if (sc_equal(words.at[i - 1], "-c") || sc_equal(words.at[i - 1], "--channel"))
            add_channel(arena, &channels, words.at[i]);
        else if (sc_starts(words.at[i], "--channel="))
            add_channel(arena, &channels, strchr(words.at[i], '=') + 1);
        else if (sc_equal(words.at[i], "--override-channels"))
            SC_PUSH(arena, kept, words.at[i]);
    /* A file may have named them. Each package then has a line "+CHANNEL/linux-64::NAME-VERSION-BUILD". */
    SC_EACH (each, sc_words(arena, channels.count ? NULL : history, "\n")) {
        const char *channel =
            sc_glob("+*::*", *each) ? sc_between(arena, *each + 1, strstr(*each, "::")) : "";
        bool has_platform = sc_glob("*/*-*64", channel) || sc_ends(channel, "/noarch");
        if (*channel)
            add_channel(arena, &channels, has_platform ? sc_dirname(arena, channel) : channel);
    }
    SC_EACH (channel, channels) {
        SC_PUSH(arena, kept, "-c");
        SC_PUSH(arena, kept, *channel);
    }
    return kept;
}

static const char *with_words(sc_arena *arena, const char *command, sc_strings words)
{
    SC_EACH (word, words)
        command = sc_format(arena, "%s %s", command, sc_shell_word(arena, *word));
    return command;
}

static const char *conda_command(sc_arena *arena, sc_place prefix, sc_action what)
{
    static const char *const verbs[] = {"install -y", "install -y --force-reinstall", "remove -y --force"};
    sc_strings words = sc_conda_words(arena, prefix);
    const char *start = sc_format(arena, "%s %s -p %s", sc_shell_word(arena, words.at[0]), verbs[what],
                                  sc_shell_word(arena, prefix.path));
    return what == SC_UNINSTALL ? start
                                : with_words(arena, start, (sc_strings){words.at + 1, words.count - 1});
}

/* Its path is NULL for a site that lies in none. */
static sc_place prefix_of(sc_arena *arena, const sc_package *package)
{
    return (sc_place){package->tree,
                      package->manager == SC_PIP ? sc_prefix_of_site(arena, package->site) : package->site};
}

/* NULL unless the environment was only made to try a file of requirements. */
static const char *requirements_file(sc_arena *arena, const sc_package *package)
{
    return package->manager == SC_PIP ? sc_read_entry(arena, prefix_of(arena, package), SC_MADE_FROM) : NULL;
}

const char *sc_command_in(sc_arena *arena, sc_installing where, sc_action what, sc_strings words)
{
    if (where.installer != SC_BY_CONDA)
        return with_words(arena, pip_command(arena, where, what), words);
    const char *command = conda_command(arena, where.prefix, what);
    /* micromamba's --force-reinstall does not find a package of a channel on disk. */
    if (what == SC_REINSTALL && strstr(command, "file://"))
        return sc_format(arena, "%s && %s", sc_command_in(arena, where, SC_UNINSTALL, words),
                         sc_command_in(arena, where, SC_ADD, words));
    return with_words(arena, command, words);
}

static const char *command_for(sc_arena *arena, const sc_package *package, sc_action what, sc_strings words)
{
    static const char *const apt[] = {"apt-get install", "apt-get install --reinstall", "apt-get remove"};
    const char *file = requirements_file(arena, package);
    const char *verb = what == SC_UNINSTALL ? "leave out" : "require";
    if (file)
        return with_words(arena, sc_format(arena, "in %s, %s", file, verb), words);
    if (package->manager == SC_DPKG)
        return with_words(arena, apt[what], words);
    sc_installing where = {sc_installer_of(arena, package), prefix_of(arena, package)};
    return sc_command_in(arena, where, what, words);
}

const char *sc_search_command(sc_arena *arena, const sc_package *beside, const char *what_must_hold)
{
    const char *prefix = prefix_of(arena, beside).path;
    if (!prefix || beside->manager == SC_DPKG || requirements_file(arena, beside))
        return sc_format(arena, "install %s", what_must_hold);
    return sc_format(arena, "symcheck fix %s  # " SC_LOOKS_FOR "%s", sc_shell_word(arena, prefix),
                     what_must_hold);
}

/* An extra of an installed package brings that package's further requirements. */
static sc_strings with_extras(sc_arena *arena, const sc_catalog *catalog, sc_strings requirements)
{
    sc_strings all = {0};
    SC_EACH (text, requirements) {
        SC_PUSH(arena, all, *text);
        sc_requirement wanted = sc_requirement_parse(arena, *text);
        const sc_package *old = wanted.extras.count ? sc_installed(catalog, wanted.name) : NULL;
        sc_marker_values platform = catalog->platform;
        platform.extras = wanted.extras;
        SC_EACH (own, old ? old->requirements : (sc_requirements){0})
            if (own->marker && sc_marker_holds(arena, own->marker, &platform))
                SC_PUSH(arena, all, sc_requirement_text(arena, own));
    }
    return all;
}

/* NULL, or why the requirement cannot just be installed, in words. An installer takes the newest release of a
 * range, and does not ask the other packages. */
static const char *obstacle_to(sc_arena *arena, const sc_package *beside, sc_strings changed,
                               const char *text)
{
    sc_requirement wanted = sc_requirement_parse(arena, text);
    const sc_package *old = sc_installed(beside->catalog, wanted.name);
    sc_version_fit fit = old ? sc_version_against(arena, old->version, wanted.specifier) : SC_VERSION_FITS;
    bool takes_newest = !strstr(wanted.specifier, "==") && (!old || fit != SC_VERSION_FITS) &&
                        !requirements_file(arena, beside);
    if (fit != SC_VERSION_FITS && sc_direct_url(arena, old))
        return sc_format(arena, "%s, from where the installed one came", text);
    SC_EACH (user, SC_MAP_LIST(&beside->catalog->users, wanted.name, sc_package_list))
        SC_EACH (own, (*user)->requirements) {
            if (!own->active || !sc_equal(own->name, wanted.name) || sc_contains(changed, (*user)->name))
                continue;
            bool has_other_cap = strpbrk(sc_replace(arena, own->specifier, ">=", ""), "<=") &&
                                 !strstr(wanted.specifier, own->specifier);
            if (!sc_specifiers_meet(arena, own->specifier, wanted.specifier) ||
                (takes_newest && fit != SC_VERSION_TOO_NEW && has_other_cap))
                return sc_format(arena, "%s, though %s requires %s%s", text, sc_package_title(arena, *user),
                                 wanted.name, own->specifier);
        }
    /* The newest may be too new for what needs it. A vendor's libraries only gain symbols. */
    return takes_newest && fit == SC_VERSION_TOO_OLD && !sc_package_is(wanted.name, SC_VENDOR_LIBRARY)
               ? sc_format(arena, "the nearest release of %s", text)
               : NULL;
}

const char *sc_index_command(sc_arena *arena, const sc_package *beside, sc_strings requirements,
                             const char *index)
{
    sc_strings all = {0}, changed = {0};
    if (beside->catalog && beside->manager == SC_PIP)
        all = with_extras(arena, beside->catalog, requirements);
    SC_EACH (text, all)
        SC_PUSH(arena, changed, sc_requirement_parse(arena, *text).name);
    SC_EACH (text, all) {
        const char *obstacle = obstacle_to(arena, beside, changed, *text);
        if (obstacle)
            return sc_search_command(arena, beside, obstacle);
    }
    const char *command = command_for(arena, beside, SC_ADD, requirements);
    return index ? sc_format(arena, "%s --index-url %s", command, sc_shell_word(arena, index)) : command;
}

const char *sc_install_command(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    return sc_index_command(arena, beside, requirements, NULL);
}

bool sc_is_only_tried(sc_arena *arena, const sc_package *package)
{
    return requirements_file(arena, package);
}

const char *sc_reinstall_command(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    return command_for(arena, beside, SC_REINSTALL, requirements);
}

/* The index may have a stranger's package of that name, and PyPI takes no local version (PEP 440). */
const char *sc_restore_command(sc_arena *arena, const sc_package *package)
{
    const char *problem, *record = sc_direct_url(arena, package);
    const char *url =
        record ? sc_get_text(sc_json_parse(arena, sc_text_bytes(record), &problem), "url") : NULL;
    /* Any other URL may hold a secret. */
    if (record && !(url && sc_glob("file://*.whl", url)))
        return sc_format(arena, "reinstall %s from where it came; its direct_url.json says where",
                         sc_package_title(arena, package));
    const char *wanted =
        url ? sc_format(arena, "%s@%s", package->name, url) : sc_pinned(arena, package, package->version);
    const char *command = sc_reinstall_command(arena, package, SC_STRINGS(wanted));
    bool is_local = strchr(package->version, '+') && !url && package->manager == SC_PIP;
    return is_local ? sc_format(arena, "%s  # add the --index-url that this build came from", command)
                    : command;
}

/* In this order: uninstalling deletes the shared paths. */
const char *sc_overwrite_fix(sc_arena *arena, const sc_package *winner, const sc_package *victim)
{
    const char *removal = command_for(arena, winner, SC_UNINSTALL, SC_STRINGS(winner->name));
    if (requirements_file(arena, winner))
        return removal;
    return sc_format(arena, "%s && %s", removal, sc_restore_command(arena, victim));
}

typedef enum { APT, DNF, ZYPPER, APK } system_manager;
static const char *const system_commands[] = {"apt-get install", "dnf install", "zypper install", "apk add"};

static system_manager manager_of(sc_arena *arena, sc_tree *tree)
{
    static const char *const paths[] = {"/usr/bin/apt-get", "/usr/bin/dnf", "/usr/bin/zypper", "/sbin/apk"};
    for (system_manager which = APT; which <= APK; which++)
        if (sc_exists(arena, tree, paths[which]))
            return which;
    return APT;
}

const char *sc_system_command(sc_arena *arena, sc_tree *tree, sc_strings debian_names)
{
    static const char *const in_rpm[][2] = {{"g++", "gcc-c++"}, {"python3-dev", "python3-devel"}};
    system_manager manager = manager_of(arena, tree);
    sc_strings names = sc_dup_all(arena, debian_names);
    SC_EACH (name, names)
        for (size_t i = 0; i < SC_COUNT(in_rpm) && (manager == DNF || manager == ZYPPER); i++)
            *name = sc_equal(*name, in_rpm[i][0]) ? in_rpm[i][1] : *name;
    return with_words(arena, system_commands[manager], names);
}

const char *sc_library_command(sc_arena *arena, sc_place prefix, const char *soname, const sc_value *row)
{
    if (sc_is_conda_prefix(arena, prefix))
        return sc_format(arena, "%s %s", conda_command(arena, prefix, SC_ADD), sc_get_text(row, "conda"));
    /* All but apt find a package by a SONAME that it provides. */
    system_manager manager = manager_of(arena, prefix.tree);
    const char *provided =
        manager == APK ? sc_format(arena, "so:%s", soname) : sc_format(arena, "%s()(64bit)", soname);
    return sc_format(arena, "%s %s", system_commands[manager],
                     manager == APT ? sc_get_text(row, "debian") : sc_shell_word(arena, provided));
}
