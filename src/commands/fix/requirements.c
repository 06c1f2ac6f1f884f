#include "commands/fix/requirements.h"

#include "check/packages/installer.h"
#include "commands/fix/workshop.h"
#include "core/base/encoding.h"
#include "core/base/limits.h"
#include "core/os/scratch.h"

static bool is_pylock(const char *path)
{
    return sc_glob("pylock*.toml", sc_basename(path));
}

static bool is_uv_lock(const char *path)
{
    return sc_equal(sc_basename(path), "uv.lock");
}

bool sc_is_requirements_file(sc_arena *arena, const sc_target *target, const char *path)
{
    bool is_named = is_pylock(path) || is_uv_lock(path) || sc_ends(path, ".txt") || sc_ends(path, ".in");
    path = sc_absolute(arena, path);
    return is_named && !target->root && sc_exists(arena, target->local, path) &&
           !sc_is_directory(arena, target->local, path);
}

/* --only-binary does not hold for an editable project, a directory, a checkout or a named archive. */
static bool is_built(sc_arena *arena, const char *line)
{
    static const char *archives[] = {"*.tar", "*.tar.*", "*.tgz", "*.tbz", "*.txz", "*.zip"};
    if (sc_starts(line, "-"))
        return sc_starts(line, "-e") || sc_starts(line, "--ed") || strstr(line, "--no-b");
    const char *what = sc_trim(arena, sc_dup_n(arena, line, strcspn(line, ";#?")));
    const char *option = strstr(what, " --");
    what = option ? sc_trim(arena, sc_dup_n(arena, what, (size_t)(option - what))) : what;
    return !sc_ends(what, ".whl") && !strstr(what, ".whl[") &&
           (strpbrk(what, "/@$") || sc_starts(what, ".") ||
            sc_glob_any((sc_strings){archives, SC_COUNT(archives)}, what));
}

sc_requirement_lines sc_read_requirement_lines(sc_arena *arena, const char *text)
{
    sc_requirement_lines found = {0};
    sc_strings lines =
        sc_words(arena, sc_replace(arena, sc_replace(arena, text, "\r\n", "\n"), "\\\n", ""), "\r\n");
    SC_EACH (at, lines) {
        const char *line = sc_trim(arena, *at);
        sc_strings words = sc_words(arena, line, " \t=\"'");
        if (!words.count || *line == '#')
            continue;
        if (sc_starts(line, "-r") && words.at[0][2])
            SC_PUSH(arena, found.included, words.at[0] + 2);
        else if ((sc_starts(line, "-r") || sc_starts(line, "--requirem")) && words.count > 1)
            SC_PUSH(arena, found.included, words.at[1]);
        else if (!found.built && is_built(arena, line))
            found.built = line;
    }
    return found;
}

/* NULL, or why the file is not given to an installer. */
static const char *obstacle_in(sc_arena *arena, const char *path)
{
    enum { MOST_FILES = 100 };
    sc_strings files = sc_list_of(arena, path);
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.at[i];
        sc_bytes bytes;
        int error = sc_file_read(arena, file, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &bytes, NULL);
        if (error || i == MOST_FILES)
            return error ? sc_format(arena, "%s: %s", file, sc_file_error_text(arena, error))
                         : "it includes more than 100 files";
        const char *text = (const char *)sc_decode_text(arena, bytes).data;
        if (is_pylock(path))
            return strstr(sc_replace(arena, text, " ", ""), "editable=true")
                       ? "it has an editable project, and symcheck builds nothing; export it again with "
                         "--no-emit-project"
                       : NULL;
        sc_requirement_lines lines = sc_read_requirement_lines(arena, text);
        if (lines.built)
            return sc_format(arena,
                             "\"%s\" would be built from source, and symcheck builds nothing; leave that "
                             "line out, or name a wheel",
                             lines.built);
        SC_EACH (name, lines.included)
            sc_add_once(arena, &files, sc_normalize(arena, sc_path(arena, sc_dirname(arena, file), *name)));
    }
    return NULL;
}

static bool install_with_uv(sc_workshop *shop, const char *path, const char *python, const char *prefix)
{
    sc_arena *arena = shop->arena;
    sc_strings make = {0}, install = {0};
    if (is_uv_lock(path)) {
        sc_add_words(arena, &install, "uv", "sync", "--frozen", "--no-build", "--no-editable",
                     "--no-install-workspace", "--no-active", "--no-compile-bytecode", "--project",
                     sc_dirname(arena, path), python ? "--python" : NULL, python, NULL);
        return sc_run_installer(shop, install, sc_format(arena, "UV_PROJECT_ENVIRONMENT=%s", prefix))
            .succeeded;
    }
    sc_add_words(arena, &make, "uv", "venv", prefix, python ? "--python" : NULL, python, NULL);
    sc_add_words(arena, &install, "uv", "pip", "install", "--python", prefix, "--only-binary",
                 ":all:", "--no-compile-bytecode", "-r", path, NULL);
    return sc_run_installer(shop, make, NULL).succeeded && sc_run_installer(shop, install, NULL).succeeded;
}

static bool install_with_pip(sc_workshop *shop, const char *path, const char *python, const char *prefix)
{
    sc_arena *arena = shop->arena;
    sc_strings make = {0}, install = {0};
    sc_add_words(arena, &make, python ? python : "python3", "-I", "-S", "-m", "venv", "--without-pip", prefix,
                 NULL);
    sc_add_words(arena, &install, "pip", "--python", prefix, "install", "--only-binary",
                 ":all:", "--no-compile", "-r", path, NULL);
    return sc_run_installer(shop, make, NULL).succeeded && sc_run_installer(shop, install, NULL).succeeded;
}

const char *sc_install_requirements(symcheck_report *report, const sc_target *target, const char *path)
{
    sc_arena *arena = report->arena;
    sc_workshop shop = {arena, target};
    const char *file = sc_absolute(arena, path),
               *problem = is_uv_lock(file) ? NULL : obstacle_in(arena, file);
    /* --prefix says which Python it is for. */
    const char *python =
        target->prefixes.count
            ? sc_real_path(arena, target->local, sc_path(arena, target->prefixes.at[0], "bin/python"))
            : NULL;
    if (!problem) {
        const char *prefix = sc_new_place(&shop);
        bool takes_uv = is_uv_lock(file) || is_pylock(file) || sc_which(arena, target, "uv");
        if ((takes_uv ? install_with_uv : install_with_pip)(&shop, file, python, prefix)) {
            const char *project =
                sc_read_text(arena, target->local, sc_path(arena, sc_dirname(arena, file), "pyproject.toml"));
            if (is_uv_lock(file) && project && strstr(project, "optional-dependencies"))
                sc_report_add(report, &sc_cause_extras_not_installed, SC_MAY_FAIL, path, NULL);
            sc_scratch_write(arena, sc_path(arena, prefix, SC_MADE_FROM),
                             is_uv_lock(file) || is_pylock(file)
                                 ? sc_format(arena, "the requirements that %s is made from", path)
                                 : path);
            return prefix;
        }
        problem = shop.absent_installer
                      ? sc_format(arena, "it takes %s to install it, and that is not on PATH",
                                  shop.absent_installer)
                      : sc_format(arena, "%s says: %s", takes_uv ? "uv" : "pip",
                                  shop.unreachable ? shop.unreachable : shop.refusal);
    }
    sc_report_bad_input(report, path, problem);
    return NULL;
}
