#include "commands/fix/command_line.h"

#include "commands/fix/steps.h"

typedef struct difference {
    sc_strings removed, restored, from_index;
    sc_strings installed, asked; /* the second are those of the first that a step has named */
} difference;

static void add_change(sc_value *changes, const char *name, const sc_package *old, const sc_package *new)
{
    sc_value *row = sc_set_new(changes, NULL, SC_OBJECT);
    sc_set_text(row, "package", name);
    sc_set_text(row, "from", old ? old->version : NULL);
    sc_set_text(row, "to", new ? new->version : NULL);
}

static difference compare(sc_arena *arena, const sc_variant *from, const sc_variant *to, sc_manager manager,
                          sc_value *changes)
{
    const sc_catalog *before = sc_catalog_in(from, manager), *after = sc_catalog_in(to, manager);
    difference found = {0};
    SC_EACH (package, after->packages) {
        const sc_package *old = sc_map_get(&before->by_name, package->name);
        const char *pin = sc_exactly(arena, sc_installed_release(arena, package));
        bool is_same = old && sc_equal(pin, sc_exactly(arena, sc_installed_release(arena, old)));
        if ((is_same && !sc_contains(to->restored, package->name)) ||
            (manager == SC_PIP && sc_is_from_conda(arena, package)) ||
            sc_map_get(&after->by_name, package->name) != package)
            continue;
        add_change(changes, package->name, old, package);
        if (is_same) {
            SC_PUSH(arena, found.restored, pin);
        } else if (sc_contains(to->from_index, package->name)) {
            SC_PUSH(arena, found.from_index, pin);
        } else {
            SC_PUSH(arena, found.installed, pin);
            if (sc_contains(to->asked, package->name))
                SC_PUSH(arena, found.asked, pin);
        }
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
static bool short_form_will_do(sc_workshop *shop, const sc_variant *from, sc_installer installer,
                               const difference *found)
{
    /* The search has resolved it, and nothing else had to change. */
    if (installer != SC_BY_CONDA && found->installed.count == 1 && found->asked.count == 1 &&
        !found->removed.count && !found->restored.count && !found->from_index.count)
        return true;
    sc_releases releases;
    if (!found->asked.count || found->from_index.count ||
        !sc_resolve_order(shop, from, &(sc_order){installer, found->asked, .removed = found->removed},
                          &releases))
        return false;
    SC_EACH (release, releases)
        if (!sc_contains(found->installed, sc_exactly(shop->arena, *release)))
            return false;
    return releases.count == found->installed.count;
}

/* An uninstall comes first, since it deletes the paths that it shares with others. */
static void add_commands(sc_workshop *shop, const sc_variant *from, const sc_variant *to,
                         sc_installer installer, sc_value *changes, sc_strings *commands)
{
    sc_arena *arena = shop->arena;
    bool is_conda = installer == SC_BY_CONDA;
    difference found = compare(arena, from, to, is_conda ? SC_CONDA : SC_PIP, changes);
    sc_installing where = {installer, {from->tree, from->of->prefix}};
    if (found.removed.count)
        SC_PUSH(arena, *commands, sc_command_in(arena, where, SC_UNINSTALL, found.removed));
    if (found.from_index.count)
        SC_PUSH(arena, *commands,
                sc_format(arena, "%s --index-url %s", sc_command_in(arena, where, SC_ADD, found.from_index),
                          to->index));
    if (found.installed.count) {
        bool is_short = short_form_will_do(shop, from, installer, &found);
        /* Else the installer may go on to change what these require, which was not tried. */
        sc_strings words = is_short || is_conda ? (sc_strings){0} : sc_list_of(arena, "--no-deps");
        sc_add_all(arena, &words, is_short ? found.asked : found.installed);
        SC_PUSH(arena, *commands, sc_command_in(arena, where, SC_ADD, words));
    }
    if (found.restored.count)
        SC_PUSH(arena, *commands, sc_command_in(arena, where, SC_REINSTALL, found.restored));
}

const char *sc_command_line(sc_workshop *shop, const sc_variant *from, const sc_variant *to,
                            sc_value *changes)
{
    sc_strings commands = {0};
    if (from->conda)
        add_commands(shop, from, to, SC_BY_CONDA, changes, &commands);
    add_commands(shop, from, to, sc_wheel_installer(shop->arena, from), changes, &commands);
    return commands.count ? sc_join(shop->arena, commands, " && ") : NULL;
}
