#include "commands/fix/installers.h"

#include "check/packages/releases.h"
#include "core/format/file_names.h"
#include "core/os/scratch.h"

sc_release sc_installed_release(sc_arena *arena, const sc_package *package)
{
    /* conda's record is NAME-VERSION-BUILD.json. */
    const char *build = package->manager == SC_CONDA ? strrchr(package->directory, '-') + 1 : NULL;
    return (sc_release){package->name, package->version,
                        build ? sc_replace(arena, build, ".json", "") : NULL};
}

const char *sc_exactly(sc_arena *arena, sc_release release)
{
    return release.build ? sc_format(arena, "%s=%s=%s", release.name, release.version, release.build)
                         : sc_format(arena, "%s==%s", release.name, release.version);
}

static void link_into(sc_arena *arena, sc_place file, const char *path)
{
    const char *on_disk =
        sc_exists(arena, file.tree, file.path) ? sc_disk_path(arena, file.tree, file.path) : NULL;
    if (on_disk)
        sc_scratch_link(arena, path, on_disk);
}

/* A directory with the packages' metadata and nothing else. */
static const char *site_stand_in(sc_session *session, const sc_variant *variant, const sc_order *order)
{
    sc_arena *arena = session->arena;
    const char *site = sc_new_place(session);
    /* uv does not see the system's packages through a virtual environment, and pip does. */
    SC_EACH (catalog, variant->python->path)
        SC_EACH (package, (*catalog)->packages) {
            if (sc_installed(variant->python, package->name) != package ||
                sc_contains(order->removed, package->name) ||
                (*catalog != variant->python && variant->installer == SC_BY_UV))
                continue;
            SC_EACH (name, SC_STRINGS("METADATA", "PKG-INFO", "requires.txt", "WHEEL", "direct_url.json"))
                link_into(arena, (sc_place){package->tree, sc_path(arena, package->directory, *name)},
                          sc_format(arena, "%s/%s/%s", site, sc_basename(package->directory), *name));
        }
    return site;
}

const char *sc_project_of(sc_arena *arena, const sc_variant *variant)
{
    const char *above = sc_dirname(arena, variant->of->prefix);
    bool has_lock = sc_exists(arena, variant->tree, sc_path(arena, above, "uv.lock"));
    return has_lock && sc_ends(variant->of->prefix, "/.venv") ? above : NULL;
}

void sc_begin_with_uv(sc_session *session, const sc_variant *variant)
{
    if (session->python)
        return;
    /* Windows's Python cannot be started here, and uv resolves for another system with any Python. */
    sc_choose_python(session, variant->of->is_windows ? NULL : variant->of->interpreter.place.path, "");
    const char *project = sc_project_of(session->arena, variant);
    sc_read_settings(session, project ? project : sc_absolute(session->arena, "."),
                     variant->installer == SC_BY_UV ? "uv" : "pip", variant->of->prefix,
                     project ? sc_path(session->arena, project, "uv.lock") : "");
}

/* With the order's index, and with its constraints and the user's if it `is_constrained`. */
static sc_strings uv_words(sc_session *session, const sc_variant *variant, const sc_order *order,
                           const char *command, bool is_constrained)
{
    sc_arena *arena = session->arena;
    sc_begin_with_uv(session, variant);
    sc_strings words = sc_uv_words(session, command);
    sc_add_words(arena, &words, variant->of->is_windows ? "--python-platform=windows" : NULL,
                 "--python-version", variant->of->interpreter.version, NULL);
    sc_add_words(arena, &words, order->index ? "--default-index" : NULL, order->index, NULL);
    if (is_constrained)
        SC_APPEND(arena, words, session->constraint_options);
    if (is_constrained && order->constraints.count)
        sc_add_words(arena, &words, "-c", sc_new_file(session, order->constraints), NULL);
    return words;
}

/* conda cannot be kept from running a package's scripts, so it only solves, and mamba does the rest. */
static sc_strings conda_words(sc_arena *arena, const sc_variant *variant, const char *verb, bool by_mamba)
{
    sc_strings made_by = sc_conda_words(arena, (sc_place){variant->tree, variant->of->prefix}), words = {0};
    sc_add_words(arena, &words, by_mamba && !sc_ends(made_by.at[0], "mamba") ? "micromamba" : made_by.at[0],
                 verb, "--yes", "--json", NULL);
    SC_APPEND(arena, words, ((sc_strings){made_by.at + 1, made_by.count - 1}));
    sc_add_words(arena, &words, variant->of->is_windows ? "--platform" : NULL, "win-64", NULL);
    return words;
}

static const char *conda_stand_in(sc_session *session, const sc_variant *variant, const sc_order *order)
{
    sc_arena *arena = session->arena;
    const char *prefix = sc_new_place(session);
    /* The history says what the user asked for, and the other two what is pinned. Each is a copy, as conda
     * writes them. */
    SC_EACH (name, SC_STRINGS("conda-meta/history", "conda-meta/pinned", ".condarc")) {
        const char *text = sc_read_text(arena, variant->tree, sc_path(arena, variant->of->prefix, *name));
        if (text || sc_ends(*name, "history"))
            sc_scratch_write(arena, sc_path(arena, prefix, *name), text ? text : "");
    }
    /* Where there is a pip, mamba runs it to list its packages. */
    SC_EACH (package, variant->conda->packages)
        if (!sc_contains(order->removed, package->name) && !sc_equal(package->name, "pip"))
            link_into(arena, (sc_place){package->tree, package->directory},
                      sc_format(arena, "%s/conda-meta/%s", prefix, sc_basename(package->directory)));
    return prefix;
}

static const sc_value *solve(sc_session *session, const sc_variant *variant, const sc_order *order,
                             const char *option)
{
    sc_strings words = conda_words(session->arena, variant, "install", false);
    sc_add_words(session->arena, &words, "--prefix", conda_stand_in(session, variant, order), "--dry-run",
                 option, NULL);
    SC_APPEND(session->arena, words, order->wanted);
    return sc_ask_installer(session, words);
}

static bool has_libraries(const sc_package *package)
{
    for (size_t i = 0; package && i < package->files.count; i++)
        if (sc_is_library_name(sc_basename(package->files.at[i].path)))
            return true;
    return false;
}

static bool resolve_with_conda(sc_session *session, const sc_variant *variant, const sc_order *order,
                               sc_releases *releases)
{
    sc_arena *arena = session->arena;
    /* For the newest build of a version the solver moves all else, so it is first asked with all else frozen.
     * mamba would freeze that package too, were it there. */
    sc_order alone = {SC_CONDA, order->wanted};
    SC_APPEND(arena, alone.removed, order->removed);
    SC_EACH (text, order->wanted)
        if (strpbrk(*text, "<>") || strstr(*text, "=="))
            SC_PUSH(arena, alone.removed, sc_until(arena, *text, "=<>"));
    const sc_value *plan = alone.removed.count > order->removed.count
                               ? solve(session, variant, &alone, "--freeze-installed")
                               : NULL;
    plan = plan ? plan : solve(session, variant, order, NULL);
    sc_strings kept = {0};
    SC_EACH (each, sc_get_members(sc_get(plan, "actions"), "LINK")) {
        sc_release release = {sc_get_text(each->value, "name"), sc_get_text(each->value, "version"),
                              sc_get_text(each->value, "build_string"),
                              sc_equal(sc_get_text(each->value, "subdir"), "noarch") ||
                                  sc_equal(sc_get_text(each->value, "platform"), "noarch")};
        if (!release.name || !release.version || !release.build)
            return false;
        SC_PUSH(arena, *releases, release);
        if (!release.is_noarch || !has_libraries(sc_map_get(&variant->conda->by_name, release.name)))
            SC_PUSH(arena, kept, release.name);
    }
    /* To make room, the solver may remove a package, or take a build of it without its native code. */
    SC_EACH (each, sc_get_members(sc_get(plan, "actions"), "UNLINK"))
        if (!sc_contains(kept, sc_get_text(each->value, "name")))
            return false;
    return plan;
}

bool sc_resolve_order(sc_session *session, const sc_variant *variant, const sc_order *order,
                      sc_releases *releases)
{
    sc_arena *arena = session->arena;
    *releases = (sc_releases){0};
    if (order->manager == SC_CONDA)
        return resolve_with_conda(session, variant, order, releases);
    sc_strings words = uv_words(session, variant, order, "pip install --dry-run", true);
    sc_add_words(arena, &words, "--target", site_stand_in(session, variant, order), "--", NULL);
    SC_APPEND(arena, words, order->wanted);
    sc_program_result result = sc_run_installer(session, words);
    *releases = sc_read_uv_plan(arena, result.errors);
    return result.succeeded;
}

/* Without its dependencies, uv picks a release from the index's list of files alone. */
static const char *pick_version(sc_session *session, sc_strings words, const char *requirement)
{
    sc_arena *arena = session->arena;
    sc_add_words(arena, &words, "--no-deps", "--no-header", "--no-annotate",
                 sc_new_file(session, sc_list_of(arena, requirement)), NULL);
    sc_strings pin = sc_words(arena, sc_run_installer(session, words).output, "= \n");
    return pin.count == 2 ? pin.at[1] : NULL;
}

static const char *next_in_conda(sc_session *session, const sc_variant *variant, sc_release from, int sign)
{
    const char *key = sc_format(session->arena, "conda %s", from.name), *nearest = NULL;
    if (!sc_map_get(&session->answers, key)) {
        sc_strings words = conda_words(session->arena, variant, "search", true);
        SC_PUSH(session->arena, words, from.name);
        sc_map_set(session->arena, &session->answers, key, sc_ask_installer(session, words));
    }
    SC_EACH (build, sc_get_members(sc_get(sc_map_get(&session->answers, key), "result"), "pkgs")) {
        const char *version = sc_get_text(build->value, "version");
        if (version && sign * sc_version_compare(version, from.version) > 0 &&
            (!nearest || sign * sc_version_compare(version, nearest) < 0))
            nearest = version;
    }
    return nearest;
}

const char *sc_next_version(sc_session *session, const sc_variant *variant, const sc_order *order,
                            sc_release from, bool is_up)
{
    if (order->manager == SC_CONDA)
        return next_in_conda(session, variant, from, is_up ? 1 : -1);
    sc_strings words = uv_words(session, variant, order, "pip compile --prerelease=disallow", true);
    SC_PUSH(session->arena, words, is_up ? "--resolution=lowest" : "--resolution=highest");
    return pick_version(session, words,
                        sc_format(session->arena, "%s%s%.*s", from.name, is_up ? ">" : "<",
                                  (int)strcspn(from.version, "+"), from.version));
}

const char *sc_other_origin(sc_session *session, const sc_variant *variant, const sc_package *package)
{
    sc_arena *arena = session->arena;
    if (package->manager != SC_PIP)
        return NULL;
    if (sc_direct_url(arena, package))
        return "it was installed from a file or a URL";
    sc_strings words = uv_words(session, variant, &(sc_order){0}, "pip compile", false);
    if (sc_contains(sc_get_strings(arena, session->settings, "sources"), package->name))
        return "the project gives it a source of its own";
    /* No installer records the index. One that lacks the installed release is not where that came from. */
    const char *pin = sc_pinned(arena, package, package->version);
    if (!sc_has_known_releases(package->name) && !sc_map_get(&session->answers, pin)) {
        if (!pick_version(session, words, pin))
            return "the index has no wheel of the installed release";
        sc_map_set(arena, &session->answers, pin, pin);
    }
    return NULL;
}

/* pip marks only what it is asked for by name, and the verdict counts such a package as chosen. */
static void mark_as_pip_would(sc_arena *arena, const sc_order *order, const sc_variant *variant,
                              const sc_package *package)
{
    const sc_package *old = sc_installed(variant->python, package->name);
    bool is_wanted = old && old->is_requested;
    SC_EACH (wanted, order->wanted)
        is_wanted |= sc_equal(sc_requirement_parse(arena, *wanted).name, package->name);
    if (!is_wanted)
        sc_scratch_remove(sc_path(arena, package->directory, "REQUESTED"));
    sc_scratch_remove(sc_path(arena, package->directory, "INSTALLER"));
}

const char *sc_lay_out(sc_session *session, const sc_variant *variant, const sc_order *order,
                       sc_releases releases)
{
    sc_arena *arena = session->arena;
    /* mamba lists each environment that it makes in the user's home, unless its path holds that word. */
    const char *layer = sc_format(arena, "%sskeleton_", sc_new_place(session));
    sc_strings pins = {0};
    SC_EACH (release, releases)
        if (!release->is_noarch)
            SC_PUSH(arena, pins, sc_exactly(arena, *release));
    if (!pins.count)
        return layer;
    if (order->manager == SC_CONDA) {
        sc_strings words = conda_words(arena, variant, "create", true);
        sc_add_words(arena, &words, "--prefix", layer, "--no-deps", "--skip-run-link-scripts", "--no-pyc",
                     NULL);
        SC_APPEND(arena, words, pins);
        bool is_made = sc_run_installer(session, words).succeeded;
        sc_scratch_remove(sc_path(arena, layer, "conda-meta/history"));
        return is_made ? layer : NULL;
    }
    /* uv links an environment's files into its cache, so damage to one is damage there too. */
    sc_strings words = uv_words(session, variant, order,
                                order->reinstalls ? "pip install --reinstall" : "pip install", false);
    sc_add_words(arena, &words, "--no-deps", variant->of->is_windows ? "--target" : "--prefix",
                 variant->of->is_windows ? sc_path(arena, layer, "lib/python3/site-packages") : layer, "--",
                 NULL);
    SC_APPEND(arena, words, pins);
    const sc_catalog *installed = sc_uv_install(session, words, layer);
    if (installed && variant->installer == SC_BY_PIP)
        SC_EACH (package, installed->packages)
            mark_as_pip_would(arena, order, variant, package);
    return installed ? layer : NULL;
}
