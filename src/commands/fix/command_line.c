#include "commands/fix/fix.h"

typedef struct difference {
    sc_strings removed, restored, from_index, installed;
    sc_strings asked; /* the pins of what a step has named, with its extras */
} difference;

static void add_change(sc_value *changes, const char *name, const sc_package *old, const char *version)
{
    sc_value *row = sc_set_new(changes, NULL, SC_OBJECT);
    sc_set_text(row, "package", name);
    sc_set_text(row, "from", old ? old->version : NULL);
    sc_set_text(row, "to", version);
}

/* Of several steps that name a package, the last knows best which extras it needs. */
static void add_if_asked(sc_arena *arena, const sc_variant *variant, sc_release release, bool has_changed,
                         sc_strings *pins)
{
    const char *name = release.name;
    bool is_asked = has_changed && sc_contains(variant->asked, name);
    SC_EACH (asked, variant->asked)
        if (sc_starts(*asked, sc_format(arena, "%s[", name))) {
            release.name = *asked;
            is_asked = true;
        }
    if (is_asked)
        SC_PUSH(arena, *pins, sc_exactly(arena, release));
}

static difference compare(sc_arena *arena, const sc_variant *from, const sc_variant *to, sc_manager manager,
                          sc_value *changes)
{
    const sc_catalog *before = sc_catalog_in(from, manager), *after = sc_catalog_in(to, manager);
    difference found = {0};
    sc_releases releases = manager == SC_CONDA ? to->noarch : (sc_releases){0};
    releases.capacity = releases.count;
    SC_EACH (package, after->packages)
        if (sc_map_get(&after->by_name, package->name) == package &&
            !(manager == SC_PIP && sc_is_from_conda(arena, package)))
            SC_PUSH(arena, releases, sc_installed_release(arena, package));
    SC_EACH (release, releases) {
        const sc_package *old = sc_map_get(&before->by_name, release->name);
        const char *pin = sc_exactly(arena, *release);
        bool is_same = old && sc_equal(pin, sc_exactly(arena, sc_installed_release(arena, old)));
        add_if_asked(arena, to, *release, !is_same, &found.asked);
        if (is_same && !sc_contains(to->restored, release->name))
            continue;
        add_change(changes, release->name, old, release->version);
        if (is_same)
            SC_PUSH(arena, found.restored, pin);
        else if (sc_contains(to->from_index, release->name))
            SC_PUSH(arena, found.from_index, pin);
        else
            SC_PUSH(arena, found.installed, pin);
    }
    SC_EACH (package, before->packages)
        if (!sc_map_get(&after->by_name, package->name) &&
            !(manager == SC_PIP && sc_is_from_conda(arena, package))) {
            add_change(changes, package->name, package, NULL);
            sc_add_once(arena, &found.removed, package->name);
        }
    return found;
}

/* Whether the installer, given only those that were asked for, comes to the same releases. */
static bool short_form_will_do(sc_session *session, const sc_variant *from, sc_manager manager,
                               const difference *found)
{
    sc_releases releases;
    if (!found->asked.count || found->from_index.count ||
        !sc_resolve_order(session, from, &(sc_order){manager, found->asked, .removed = found->removed},
                          &releases))
        return false;
    SC_EACH (release, releases)
        if (!sc_contains(found->installed, sc_exactly(session->arena, *release)))
            return false;
    return releases.count == found->installed.count;
}

/* The releases go into pyproject.toml one list at a time, and the last command locks them together. */
static void add_lock_commands(sc_session *session, sc_strings removed, sc_strings pins, sc_strings *commands)
{
    sc_arena *arena = session->arena;
    sc_strings all = sc_dup_all(arena, removed), last = sc_list_of(arena, "uv add --no-sync");
    SC_APPEND(arena, all, pins);
    SC_EACH (each, all) {
        const char *word = sc_shell_word(arena, *each),
                   *verb = sc_contains(removed, *each) ? "remove" : "add";
        sc_strings options = sc_get_strings(arena, sc_get(session->settings, "lists"),
                                            sc_requirement_parse(arena, *each).name);
        bool is_last = sc_contains(pins, *each) && (!options.count || sc_contains(options, ""));
        sc_add_words(arena, &last, is_last ? word : NULL, NULL);
        SC_EACH (option, options)
            if (**option || !is_last)
                SC_PUSH(arena, *commands,
                        sc_format(arena, "uv %s --frozen %s%s%s", verb, word, **option ? " " : "",
                                  **option ? sc_shell_word(arena, *option) : ""));
    }
    SC_PUSH(arena, *commands, last.count > 1 ? sc_join(arena, last, " ") : "uv lock");
}

/* An uninstall comes before an install, since it deletes the paths that it shares with others. */
static void add_commands(sc_session *session, const sc_variant *from, const sc_variant *to,
                         sc_installer installer, bool changes_lock, sc_value *changes, sc_strings *commands)
{
    sc_arena *arena = session->arena;
    sc_manager manager = installer == SC_BY_CONDA ? SC_CONDA : SC_PIP;
    difference found = compare(arena, from, to, manager, changes);
    sc_installing where = {installer, {from->tree, from->of->prefix}};
    bool is_short = found.installed.count && short_form_will_do(session, from, manager, &found);
    sc_strings pins = is_short ? found.asked : found.installed;
    if (changes_lock && pins.count + found.removed.count)
        add_lock_commands(session, found.removed, pins, commands);
    if (found.removed.count)
        SC_PUSH(arena, *commands, sc_command_in(arena, where, SC_UNINSTALL, found.removed));
    if (found.from_index.count)
        SC_PUSH(arena, *commands,
                sc_format(arena, "%s --index-url %s", sc_command_in(arena, where, SC_ADD, found.from_index),
                          to->index));
    /* Else the installer may go on to change what these require, which was not tried. */
    sc_strings words = is_short || manager == SC_CONDA ? (sc_strings){0} : sc_list_of(arena, "--no-deps");
    SC_APPEND(arena, words, pins);
    if (pins.count)
        SC_PUSH(arena, *commands, sc_command_in(arena, where, SC_ADD, words));
    if (found.restored.count)
        SC_PUSH(arena, *commands, sc_command_in(arena, where, SC_REINSTALL, found.restored));
}

const char *sc_command_line(sc_session *session, const sc_variant *from, const sc_variant *to,
                            bool changes_lock, sc_value *changes)
{
    sc_arena *arena = session->arena;
    sc_strings commands = {0};
    if (from->conda)
        add_commands(session, from, to, SC_BY_CONDA, false, changes, &commands);
    add_commands(session, from, to, from->installer, changes_lock, changes, &commands);
    const char *line = commands.count ? sc_join(arena, commands, " && ") : NULL;
    /* uv finds a project, and its indexes, from the working directory. */
    const char *project = sc_project_of(arena, from);
    return line && project ? sc_format(arena, "(cd %s && %s)", sc_shell_word(arena, project), line) : line;
}
