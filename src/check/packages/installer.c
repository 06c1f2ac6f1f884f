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
    const char *installer =
        sc_read_text(arena, package->tree, sc_path(arena, package->directory, "INSTALLER"));
    return installer && sc_starts(installer, "uv") ? SC_BY_UV : SC_BY_PIP;
}

const char *sc_direct_url(sc_arena *arena, const sc_package *package)
{
    return package->manager == SC_PIP && !sc_is_from_conda(arena, package)
               ? sc_read_text(arena, package->tree, sc_path(arena, package->directory, "direct_url.json"))
               : NULL;
}

/* For sh, or on Windows for PowerShell. NULL if the prefix has none. */
static const char *python_word(sc_arena *arena, sc_place prefix)
{
    static const char *const places[] = {"bin/python", "Scripts/python.exe", "python.exe"};
    for (size_t i = 0; prefix.path && i < SC_COUNT(places); i++)
        if (sc_exists(arena, prefix.tree, sc_path(arena, prefix.path, places[i])))
            return (i ? sc_powershell_word : sc_shell_word)(arena, sc_path(arena, prefix.path, places[i]));
    return NULL;
}

/* As after `venv --without-pip`. */
static bool lacks_pip(sc_arena *arena, sc_place prefix)
{
    const char *settings = sc_read_text(arena, prefix.tree, sc_path(arena, prefix.path, "pyvenv.cfg"));
    return settings && strstr(settings, "include-system-site-packages = false") &&
           sc_exists(arena, prefix.tree, sc_path(arena, prefix.path, "bin")) &&
           !sc_expand(arena, prefix.tree, prefix.path, "lib/python*/site-packages/pip").count;
}

/* Installers refuse a Python that the system manages (PEP 668), and a user's site is for such a Python. */
static bool is_managed(sc_arena *arena, sc_place prefix)
{
    if (!prefix.path || sc_exists(arena, prefix.tree, sc_path(arena, prefix.path, "pyvenv.cfg")) ||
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
        return sc_format(arena, "uv pip %s%s", verb,
                         where.prefix.path && sc_starts(where.prefix.path, "/usr") ? " --system" : "");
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
    const char *history = sc_read_text(arena, prefix.tree, sc_path(arena, prefix.path, "conda-meta/history"));
    const char *line = history ? strstr(history, "# cmd: ") : NULL;
    sc_strings words =
        line ? sc_words(arena, sc_dup_n(arena, line, strcspn(line, "\n")), " ") : (sc_strings){0};
    sc_strings kept = sc_list_of(
        arena, words.count > 2 && sc_ends(words.at[2], "mamba") ? sc_basename(words.at[2]) : "conda");
    sc_strings channels = {0};
    for (size_t i = 3; i < words.count; i++)
        if (sc_equal(words.at[i - 1], "-c") || sc_equal(words.at[i - 1], "--channel"))
            add_channel(arena, &channels, words.at[i]);
        else if (sc_starts(words.at[i], "--channel="))
            add_channel(arena, &channels, strchr(words.at[i], '=') + 1);
        else if (sc_equal(words.at[i], "--override-channels"))
            SC_PUSH(arena, kept, words.at[i]);
    /* A file may have named them. Each package then has a line "+CHANNEL/linux-64::NAME-VERSION-BUILD". */
    sc_strings lines = sc_words(arena, channels.count ? NULL : history, "\n");
    SC_EACH (each, lines) {
        const char *end = **each == '+' ? strstr(*each, "::") : NULL,
                   *channel = end ? sc_dup_n(arena, *each + 1, (size_t)(end - *each - 1)) : "";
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

static const char *conda_command(sc_arena *arena, sc_place prefix, sc_action what)
{
    static const char *const verbs[] = {"install -y", "install -y --force-reinstall", "remove -y --force"};
    sc_strings words = sc_conda_words(arena, prefix);
    sc_buffer command = {.arena = arena};
    sc_putf(&command, "%s %s -p %s", sc_shell_word(arena, words.at[0]), verbs[what],
            sc_shell_word(arena, prefix.path));
    for (size_t i = 1; i < words.count && what != SC_UNINSTALL; i++)
        sc_putf(&command, " %s", sc_shell_word(arena, words.at[i]));
    return command.data;
}

/* NULL unless the environment was only made to try a file of requirements. */
static const char *requirements_file(sc_arena *arena, const sc_package *package)
{
    const char *prefix = package->manager == SC_PIP ? sc_prefix_of_site(arena, package->site) : NULL;
    return prefix ? sc_read_text(arena, package->tree, sc_path(arena, prefix, SC_MADE_FROM)) : NULL;
}

static const char *with_words(sc_arena *arena, const char *start, sc_strings words)
{
    sc_buffer command = {.arena = arena};
    sc_put(&command, start);
    SC_EACH (word, words)
        sc_putf(&command, " %s", sc_shell_word(arena, *word));
    return command.data;
}

const char *sc_command_in(sc_arena *arena, sc_installing where, sc_action what, sc_strings words)
{
    /* micromamba's --force-reinstall does not find a package of a channel on disk. */
    if (where.installer == SC_BY_CONDA && what == SC_REINSTALL &&
        strstr(conda_command(arena, where.prefix, what), "file://"))
        return sc_format(arena, "%s && %s", sc_command_in(arena, where, SC_UNINSTALL, words),
                         sc_command_in(arena, where, SC_ADD, words));
    return with_words(arena,
                      where.installer == SC_BY_CONDA ? conda_command(arena, where.prefix, what)
                                                     : pip_command(arena, where, what),
                      words);
}

static const char *command_for(sc_arena *arena, const sc_package *package, sc_action what, sc_strings words)
{
    static const char *const apt[] = {"apt-get install", "apt-get install --reinstall", "apt-get remove"};
    const char *file = requirements_file(arena, package);
    if (file)
        return with_words(arena,
                          sc_format(arena, "in %s, %s", file, what == SC_UNINSTALL ? "leave out" : "require"),
                          words);
    if (package->manager == SC_DPKG)
        return with_words(arena, apt[what], words);
    sc_place prefix = {package->tree,
                       package->manager == SC_PIP ? sc_prefix_of_site(arena, package->site) : package->site};
    return sc_command_in(arena, (sc_installing){sc_installer_of(arena, package), prefix}, what, words);
}

const char *sc_search_command(sc_arena *arena, const sc_package *beside, const char *what_must_hold)
{
    const char *prefix = beside->manager == SC_PIP ? sc_prefix_of_site(arena, beside->site) : beside->site;
    if (!prefix || beside->manager == SC_DPKG || requirements_file(arena, beside))
        return sc_format(arena, "install %s", what_must_hold);
    return sc_format(arena, "symcheck fix %s  # " SC_LOOKS_FOR "%s", sc_shell_word(arena, prefix),
                     what_must_hold);
}

static bool is_among(sc_arena *arena, sc_strings requirements, const char *name)
{
    SC_EACH (text, requirements)
        if (sc_equal(sc_requirement_parse(arena, *text).name, name))
            return true;
    return false;
}

/* An extra of an installed package brings that package's further requirements. */
static sc_strings with_extras(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    sc_strings all = {0};
    SC_EACH (text, requirements) {
        SC_PUSH(arena, all, *text);
        sc_requirement wanted = sc_requirement_parse(arena, *text);
        const sc_package *old = wanted.extras.count ? sc_installed(beside->catalog, wanted.name) : NULL;
        for (size_t i = 0; old && i < old->requirements.count; i++) {
            const sc_requirement *own = &old->requirements.at[i];
            sc_marker_values platform = beside->catalog->platform;
            platform.extras = wanted.extras;
            if (own->marker && sc_marker_holds(arena, own->marker, &platform))
                SC_PUSH(arena, all, sc_format(arena, "%s%s", own->name, own->specifier));
        }
    }
    return all;
}

/* NULL, or why the requirement cannot just be installed, in words. An installer takes the newest release of a
 * range, and does not ask the other packages. */
static const char *obstacle_to(sc_arena *arena, const sc_package *beside, sc_strings all, const char *text)
{
    sc_requirement wanted = sc_requirement_parse(arena, text);
    const sc_package *old = sc_installed(beside->catalog, wanted.name);
    sc_version_fit fit = old ? sc_version_against(arena, old->version, wanted.specifier) : SC_VERSION_FITS;
    bool takes_newest = !strstr(wanted.specifier, "==") && (!old || fit != SC_VERSION_FITS) &&
                        !requirements_file(arena, beside);
    if (fit != SC_VERSION_FITS && sc_direct_url(arena, old))
        return sc_format(arena, "%s, from where the installed one came", text);
    SC_EACH (user, sc_users_of(arena, beside->catalog, wanted.name))
        SC_EACH (own, (*user)->requirements) {
            if (!own->active || !sc_equal(own->name, wanted.name) || is_among(arena, all, (*user)->name))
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
    sc_strings all = beside->catalog && beside->manager == SC_PIP ? with_extras(arena, beside, requirements)
                                                                  : (sc_strings){0};
    SC_EACH (text, all) {
        const char *obstacle = obstacle_to(arena, beside, all, *text);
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
    const char *record = sc_direct_url(arena, package), *local = strchr(package->version, '+'), *problem;
    const char *url =
        record
            ? sc_get_text(sc_json_parse(arena, (sc_bytes){(const uint8_t *)record, strlen(record)}, &problem),
                          "url")
            : NULL;
    /* Any other URL may hold a secret. */
    if (record && !(url && sc_glob("file://*.whl", url)))
        return sc_format(arena, "reinstall %s from where it came; its direct_url.json says where",
                         sc_package_title(arena, package));
    const char *command =
        sc_reinstall_command(arena, package,
                             sc_list_of(arena, url ? sc_format(arena, "%s@%s", package->name, url)
                                                   : sc_pinned(arena, package, package->version)));
    return local && !url && package->manager == SC_PIP
               ? sc_format(arena, "%s  # add the --index-url that this build came from", command)
               : command;
}

/* In this order: uninstalling deletes the shared paths. */
const char *sc_overwrite_fix(sc_arena *arena, const sc_package *winner, const sc_package *victim)
{
    if (requirements_file(arena, winner))
        return command_for(arena, winner, SC_UNINSTALL, sc_list_of(arena, winner->name));
    return sc_format(arena, "%s && %s",
                     command_for(arena, winner, SC_UNINSTALL, sc_list_of(arena, winner->name)),
                     sc_restore_command(arena, victim));
}

typedef enum { APT, DNF, ZYPPER, APK } system_manager;
static const char *const system_commands[] = {"apt-get install", "dnf install", "zypper install", "apk add"};

static system_manager manager_of(sc_arena *arena, sc_tree *tree)
{
    static const char *const programs[] = {"/usr/bin/apt-get", "/usr/bin/dnf", "/usr/bin/zypper",
                                           "/sbin/apk"};
    for (system_manager which = APT; which <= APK; which++)
        if (sc_exists(arena, tree, programs[which]))
            return which;
    return APT;
}

const char *sc_system_command(sc_arena *arena, sc_tree *tree, sc_strings debian_names)
{
    static const char *const in_rpm[][2] = {{"g++", "gcc-c++"}, {"python3-dev", "python3-devel"}};
    system_manager manager = manager_of(arena, tree);
    sc_buffer command = {.arena = arena};
    sc_put(&command, system_commands[manager]);
    SC_EACH (at, debian_names) {
        const char *name = *at;
        for (size_t i = 0; i < SC_COUNT(in_rpm) && (manager == DNF || manager == ZYPPER); i++)
            name = sc_equal(name, in_rpm[i][0]) ? in_rpm[i][1] : name;
        sc_putf(&command, " %s", sc_shell_word(arena, name));
    }
    return command.data;
}

const char *sc_library_command(sc_arena *arena, sc_place prefix, const char *soname, const sc_value *row)
{
    if (prefix.path && sc_is_directory(arena, prefix.tree, sc_path(arena, prefix.path, "conda-meta")))
        return sc_format(arena, "%s %s", conda_command(arena, prefix, SC_ADD), sc_get_text(row, "conda"));
    /* All but apt find a package by a SONAME that it provides. */
    system_manager manager = manager_of(arena, prefix.tree);
    const char *provided =
        manager == APK ? sc_format(arena, "so:%s", soname) : sc_format(arena, "%s()(64bit)", soname);
    return sc_format(arena, "%s %s", system_commands[manager],
                     manager == APT ? sc_get_text(row, "debian") : sc_shell_word(arena, provided));
}
