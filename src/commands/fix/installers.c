#include "commands/fix/installers.h"

#include "core/base/json.h"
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

static void link_metadata(sc_arena *arena, const sc_package *package, const char *site)
{
    static const char *const names[] = {"METADATA", "PKG-INFO",  "requires.txt",
                                        "WHEEL",    "INSTALLER", "direct_url.json"};
    const char *directory = sc_path(arena, site, sc_basename(package->directory));
    for (size_t i = 0; i < SC_COUNT(names); i++)
        link_into(arena, (sc_place){package->tree, sc_path(arena, package->directory, names[i])},
                  sc_path(arena, directory, names[i]));
}

/* A virtual environment that has the packages' metadata and nothing else. An installer starts the Python of
 * its environment, and that would run the lines of each .pth file. Returns its Python. */
static const char *python_stand_in(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                                   bool is_empty)
{
    sc_arena *arena = shop->arena;
    const sc_interpreter *interpreter = &variant->of->interpreter;
    const char *prefix = sc_new_place(shop), *python = sc_path(arena, prefix, "bin/python"),
               *library = sc_basename(sc_dirname(arena, variant->of->site.path)),
               *site = sc_format(arena, "%s/lib/%s/site-packages", prefix,
                                 strchr(library, '.') ? library
                                                      : sc_format(arena, "python%s", interpreter->version));
    sc_scratch_write(arena, sc_path(arena, prefix, "pyvenv.cfg"),
                     sc_format(arena, "home = %s\ninclude-system-site-packages = false\n",
                               sc_dirname(arena, interpreter->place.path)));
    sc_scratch_link(arena, python, interpreter->place.path);
    link_into(arena, (sc_place){variant->tree, sc_path(arena, variant->of->prefix, "pip.conf")},
              sc_path(arena, prefix, "pip.conf"));
    /* uv does not see the system's packages through a virtual environment, and pip does. */
    SC_EACH (catalog, variant->python->path)
        SC_EACH (package, (*catalog)->packages)
            if (!is_empty && sc_installed(variant->python, package->name) == package &&
                !sc_contains(order->removed, package->name) &&
                (*catalog == variant->python || order->installer == SC_BY_PIP))
                link_metadata(arena, package, site);
    return python;
}

/* Windows's Python cannot be started here, and uv resolves for another system with any Python. */
static sc_strings uv_for_windows(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                                 bool is_empty)
{
    sc_arena *arena = shop->arena;
    const char *site = sc_new_place(shop);
    SC_EACH (package, variant->python->packages)
        if (!is_empty && !sc_contains(order->removed, package->name))
            link_metadata(arena, package, site);
    sc_strings words = {0};
    sc_add_words(arena, &words, "uv", "pip", "install", "--python-platform", "windows", "--python-version",
                 variant->of->interpreter.version, "--no-compile-bytecode", is_empty ? NULL : "--target",
                 site, NULL);
    sc_add_words(arena, &words, "--only-binary", ":all:", order->index ? "--index-url" : NULL, order->index,
                 NULL);
    return words;
}

static sc_strings pip_install(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                              bool is_empty)
{
    sc_arena *arena = shop->arena;
    if (variant->of->is_windows)
        return uv_for_windows(shop, variant, order, is_empty);
    const char *python = python_stand_in(shop, variant, order, is_empty);
    const sc_package *pip = sc_installed(variant->python, "pip");
    sc_strings words = {0};
    /* That script makes pip importable, and none of its neighbours. */
    const char *runner = pip ? sc_path(arena, pip->site, "pip/__pip-runner__.py") : NULL;
    if (order->installer == SC_BY_UV)
        sc_add_words(arena, &words, "uv", "pip", "install", "--python", python, "--no-compile-bytecode",
                     NULL);
    else if (runner && sc_exists(arena, variant->tree, runner))
        sc_add_words(arena, &words, python, "-I", "-B", sc_disk_path(arena, variant->tree, runner), "install",
                     "--no-compile", NULL);
    else
        sc_add_words(arena, &words, "pip", "--python", python, "install", "--no-compile", NULL);
    sc_add_words(arena, &words, "--only-binary", ":all:", order->index ? "--index-url" : NULL, order->index,
                 NULL);
    return words;
}

static sc_strings conda_words(sc_arena *arena, const sc_variant *variant, const char *verb,
                              const char *prefix)
{
    sc_strings made_by = sc_conda_words(arena, (sc_place){variant->tree, variant->of->prefix}), words = {0};
    sc_add_words(arena, &words, made_by.at[0], verb, "--yes", "--json", "--prefix", prefix, NULL);
    sc_add_all(arena, &words, (sc_strings){made_by.at + 1, made_by.count - 1});
    sc_add_words(arena, &words, variant->of->is_windows ? "--platform" : NULL, "win-64", NULL);
    return words;
}

static const char *conda_stand_in(sc_workshop *shop, const sc_variant *variant, const sc_order *order)
{
    sc_arena *arena = shop->arena;
    const char *prefix = sc_new_place(shop);
    /* The history says what the user asked for, and the other two what is pinned. Each is a copy, as conda
     * writes them. */
    static const char *const names[] = {"conda-meta/history", "conda-meta/pinned", ".condarc"};
    for (size_t i = 0; i < SC_COUNT(names); i++) {
        const char *text = sc_read_text(arena, variant->tree, sc_path(arena, variant->of->prefix, names[i]));
        if (text || i == 0)
            sc_scratch_write(arena, sc_path(arena, prefix, names[i]), text ? text : "");
    }
    /* Where there is a pip, mamba runs it to list its packages. */
    SC_EACH (package, variant->conda->packages)
        if (!sc_contains(order->removed, package->name) && !sc_equal(package->name, "pip"))
            link_into(arena, (sc_place){package->tree, package->directory},
                      sc_format(arena, "%s/conda-meta/%s", prefix, sc_basename(package->directory)));
    return prefix;
}

sc_releases sc_read_uv_plan(sc_arena *arena, const char *text)
{
    sc_releases releases = {0};
    sc_strings lines = sc_words(arena, text, "\n");
    SC_EACH (line, lines) {
        sc_strings words = sc_words(arena, *line, " =");
        if (words.count >= 3 && sc_equal(words.at[0], "+") && strstr(*line, "=="))
            SC_PUSH(arena, releases, {words.at[1], words.at[2]});
    }
    return releases;
}

static const sc_value *json_of(sc_arena *arena, const char *text)
{
    const char *problem;
    return text ? sc_json_parse(arena, (sc_bytes){(const uint8_t *)text, strlen(text)}, &problem) : NULL;
}

static sc_program_result solve(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                               const char *option)
{
    sc_arena *arena = shop->arena;
    sc_strings words = conda_words(arena, variant, "install", conda_stand_in(shop, variant, order));
    sc_add_words(arena, &words, "--dry-run", option, NULL);
    sc_add_all(arena, &words, order->wanted);
    return sc_run_installer(shop, words, NULL);
}

static bool resolve_with_conda(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                               sc_releases *releases)
{
    sc_arena *arena = shop->arena;
    /* For the newest build in a range the solver moves all else, so it is first asked with all else frozen.
     * mamba would freeze that package too, were it there. */
    sc_order alone = {order->installer, order->wanted};
    sc_add_all(arena, &alone.removed, order->removed);
    SC_EACH (text, order->wanted)
        if (strpbrk(*text, "<>"))
            SC_PUSH(arena, alone.removed, sc_dup_n(arena, *text, strcspn(*text, "=<>")));
    sc_program_result result = {0};
    if (alone.removed.count > order->removed.count)
        result = solve(shop, variant, &alone, "--freeze-installed");
    if (!result.succeeded && !shop->unreachable)
        result = solve(shop, variant, order, NULL);
    sc_members linked = sc_get_members(sc_get(json_of(arena, result.output), "actions"), "LINK");
    SC_EACH (each, linked) {
        sc_release release = {sc_get_text(each->value, "name"), sc_get_text(each->value, "version"),
                              sc_get_text(each->value, "build_string")};
        /* A package for every platform holds no native code, and cannot be laid out without a Python. */
        bool is_noarch = sc_equal(sc_get_text(each->value, "subdir"), "noarch") ||
                         sc_equal(sc_get_text(each->value, "platform"), "noarch");
        if (release.name && release.version && release.build && !is_noarch)
            SC_PUSH(arena, *releases, release);
    }
    return result.succeeded;
}

bool sc_resolve_order(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                      sc_releases *releases)
{
    sc_arena *arena = shop->arena;
    *releases = (sc_releases){0};
    if (order->installer == SC_BY_CONDA)
        return resolve_with_conda(shop, variant, order, releases);
    sc_strings words = pip_install(shop, variant, order, false);
    const char *constraints = sc_new_place(shop), *report = sc_new_place(shop);
    sc_scratch_write(arena, constraints, sc_join(arena, order->constraints, "\n"));
    sc_add_words(arena, &words, "--dry-run", order->constraints.count ? "--constraint" : NULL, constraints,
                 NULL);
    bool is_by_uv = order->installer == SC_BY_UV || variant->of->is_windows;
    sc_add_words(arena, &words, !is_by_uv ? "--report" : NULL, report, NULL);
    SC_PUSH(arena, words, "--");
    sc_add_all(arena, &words, order->wanted);
    sc_program_result result = sc_run_installer(shop, words, NULL);
    if (is_by_uv)
        *releases = sc_read_uv_plan(arena, result.errors);
    sc_members installed =
        sc_get_members(json_of(arena, sc_read_text(arena, shop->target->local, report)), "install");
    SC_EACH (each, installed) {
        const sc_value *metadata = sc_get(each->value, "metadata");
        const char *name = sc_get_text(metadata, "name"), *version = sc_get_text(metadata, "version");
        if (name && version)
            SC_PUSH(arena, *releases, {sc_normal_name(arena, name, strlen(name)), version});
    }
    return result.succeeded;
}

/* pip marks what it is asked for by name, and the verdict counts such a package as chosen. */
static void unmark_dependencies(sc_workshop *shop, const sc_order *order, const char *layer)
{
    sc_arena *arena = shop->arena;
    sc_strings directories =
        sc_expand(arena, shop->target->local, layer, "lib/python*/site-packages/*.dist-info");
    SC_EACH (path, directories) {
        const char *directory = sc_basename(*path);
        bool is_wanted = false;
        SC_EACH (wanted, order->wanted)
            is_wanted |= sc_equal(sc_requirement_parse(arena, *wanted).name,
                                  sc_normal_name(arena, directory, strcspn(directory, "-")));
        if (!is_wanted)
            sc_scratch_remove(sc_path(arena, *path, "REQUESTED"));
    }
}

const char *sc_lay_out(sc_workshop *shop, const sc_variant *variant, const sc_order *order,
                       sc_releases releases)
{
    sc_arena *arena = shop->arena;
    /* mamba lists each environment that it makes in the user's home, unless its path holds that word. */
    const char *layer = sc_format(arena, "%sskeleton_", sc_new_place(shop));
    bool is_conda = order->installer == SC_BY_CONDA;
    sc_strings words =
        is_conda ? conda_words(arena, variant, "create", layer) : pip_install(shop, variant, order, true);
    /* uv links an environment's files into its cache, so damage to one is damage there too. */
    if (order->reinstalls && order->installer == SC_BY_UV)
        SC_PUSH(arena, words, "--force-reinstall");
    /* conda cannot be kept from running a package's scripts, so mamba lays out what conda has resolved. */
    if (is_conda && !sc_ends(words.at[0], "mamba"))
        words.at[0] = "micromamba";
    if (is_conda)
        sc_add_words(arena, &words, "--no-deps", "--skip-run-link-scripts", "--no-pyc", NULL);
    else if (variant->of->is_windows)
        sc_add_words(arena, &words, "--no-deps", "--target",
                     sc_path(arena, layer, "lib/python3/site-packages"), "--", NULL);
    else
        sc_add_words(arena, &words, "--no-deps", "--prefix", layer, "--", NULL);
    SC_EACH (release, releases)
        SC_PUSH(arena, words, sc_exactly(arena, *release));
    if (!sc_run_installer(shop, words, NULL).succeeded)
        return NULL;
    sc_scratch_remove(sc_path(arena, layer, "conda-meta/history"));
    if (order->installer == SC_BY_PIP)
        unmark_dependencies(shop, order, layer);
    return layer;
}
