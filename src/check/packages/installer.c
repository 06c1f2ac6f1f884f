#include "check/packages/installer.h"

#include "check/packages/catalog.h"
#include "core/base/quote.h"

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

static const char *pip_command(sc_arena *arena, sc_installing where, sc_action what)
{
    const char *prefix = where.prefix.path;
    const char *python = python_word(arena, where.prefix);
    /* An environment that uv made has no pip. */
    if (where.installer == SC_BY_UV) {
        static const char *const verbs[] = {"install", "install --force-reinstall --no-deps", "uninstall"};
        /* Outside a virtual environment, uv refuses unless it is told where to install. */
        bool is_system = prefix && sc_starts(prefix, "/usr");
        return sc_format(arena, "uv pip %s%s%s", verbs[what],
                         python      ? " --python "
                         : is_system ? " --system --break-system-packages"
                                     : "",
                         python ? python : "");
    }
    static const char *const verbs[] = {"install", "install --force-reinstall --no-deps", "uninstall -y"};
    if (python && lacks_pip(arena, where.prefix))
        return sc_format(arena, "pip --python %s %s", python, verbs[what]);
    return python
               ? sc_format(arena, "%s%s -m pip %s", sc_ends(python, ".exe'") ? "& " : "", python, verbs[what])
               : sc_format(arena, "pip %s", verbs[what]);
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
    for (size_t i = 3; i < words.count; i++) {
        bool is_channel =
            (sc_equal(words.at[i], "-c") || sc_equal(words.at[i], "--channel")) && i + 1 < words.count;
        if (is_channel || sc_equal(words.at[i], "--override-channels") ||
            sc_starts(words.at[i], "--channel="))
            SC_PUSH(arena, kept, words.at[i]);
        if (is_channel)
            SC_PUSH(arena, kept, words.at[++i]);
    }
    return kept;
}

static const char *conda_command(sc_arena *arena, sc_place prefix, sc_action what)
{
    static const char *const verbs[] = {"install -y", "install -y --force-reinstall", "remove -y"};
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
    return sc_format(arena, "symcheck fix %s  # it looks for %s", sc_shell_word(arena, prefix),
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
        const sc_package *old =
            beside->catalog && wanted.extras.count ? sc_installed(beside->catalog, wanted.name) : NULL;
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

typedef struct claim {
    const sc_package *user;
    const sc_requirement *requirement;
} claim;
typedef SC_VEC(claim) claims;

/* What the packages that stay require of that one. */
static claims claims_on(sc_arena *arena, const sc_package *beside, sc_strings requirements, const char *name)
{
    claims found = {0};
    if (!beside->catalog || beside->manager != SC_PIP)
        return found;
    sc_package_list users = sc_users_of(arena, beside->catalog, name);
    SC_EACH (each, users) {
        const sc_package *user = *each;
        SC_EACH (own, user->requirements)
            if (own->active && *own->specifier && sc_equal(own->name, name) &&
                !is_among(arena, requirements, user->name))
                SC_PUSH(arena, found, {user, own});
    }
    return found;
}

/* NULL, or an installed package's requirement that one of these would break, in words. */
static const char *obstacle_to(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    requirements = with_extras(arena, beside, requirements);
    SC_EACH (text, requirements) {
        sc_requirement wanted = sc_requirement_parse(arena, *text);
        claims others = claims_on(arena, beside, requirements, wanted.name);
        SC_EACH (other, others)
            if (!sc_specifiers_meet(arena, other->requirement->specifier, wanted.specifier))
                return sc_format(arena, "releases that fit: this needs %s, and %s requires %s%s", *text,
                                 sc_package_title(arena, other->user), wanted.name,
                                 other->requirement->specifier);
    }
    return NULL;
}

/* An installer takes the newest release of a range, and does not ask the other packages. */
static const char *narrowed(sc_arena *arena, const sc_package *beside, sc_strings requirements,
                            const char *text)
{
    sc_requirement wanted = sc_requirement_parse(arena, text);
    claims others = claims_on(arena, beside, requirements, wanted.name);
    sc_strings clauses = sc_words(arena, wanted.specifier, ", ");
    size_t own = clauses.count;
    SC_EACH (other, others) {
        sc_strings bounds = sc_words(arena, other->requirement->specifier, ", ");
        SC_EACH (bound, bounds)
            if (**bound != '>' && !sc_starts(wanted.specifier, "=="))
                sc_add_once(arena, &clauses, *bound);
    }
    return clauses.count == own
               ? text
               : sc_format(arena, "%s%s%s", text, own ? "," : "",
                           sc_join(arena, (sc_strings){clauses.at + own, clauses.count - own}, ","));
}

const char *sc_install_command(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    const char *obstacle = obstacle_to(arena, beside, requirements);
    sc_strings words = {0};
    SC_EACH (text, requirements)
        SC_PUSH(arena, words, narrowed(arena, beside, requirements, *text));
    return obstacle ? sc_search_command(arena, beside, obstacle) : command_for(arena, beside, SC_ADD, words);
}

const char *sc_index_command(sc_arena *arena, const sc_package *beside, sc_strings requirements,
                             const char *index)
{
    const char *command = command_for(arena, beside, SC_ADD, requirements);
    return index ? sc_format(arena, "%s --index-url %s", command, sc_shell_word(arena, index)) : command;
}

bool sc_breaks_nothing(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    return !obstacle_to(arena, beside, requirements);
}

const char *sc_uninstall_command(sc_arena *arena, const sc_package *beside, sc_strings names)
{
    return command_for(arena, beside, SC_UNINSTALL, names);
}

bool sc_is_only_tried(sc_arena *arena, const sc_package *package)
{
    return requirements_file(arena, package);
}

const char *sc_reinstall_command(sc_arena *arena, const sc_package *beside, sc_strings requirements)
{
    return command_for(arena, beside, SC_REINSTALL, requirements);
}

const char *sc_restore_command(sc_arena *arena, const sc_package *package)
{
    return sc_reinstall_command(arena, package,
                                sc_list_of(arena, sc_pinned(arena, package, package->version)));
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
