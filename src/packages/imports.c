#include "packages/imports.h"

#include "base/parallel.h"
#include "packages/catalog.h"

typedef struct walk {
    sc_arena *arena;
    sc_place site;
    const char *top;        /* the package's directory */
    sc_map *modules;        /* that are imported, as paths without a suffix */
    sc_strings pending;     /* Python files */
    sc_map listed, present; /* directories, and the paths in those */
} walk;

/* Most imported names are no modules, and one listing answers for all of a directory's. */
static bool exists(walk *job, const char *path)
{
    const char *directory = sc_dirname(job->arena, path);
    if (sc_map_add(job->arena, &job->listed, directory, job) &&
        (sc_equal(directory, job->top) || exists(job, directory))) {
        sc_strings names = sc_list(job->arena, job->site.tree, directory);
        SC_EACH (name, names)
            sc_map_add(job->arena, &job->present, sc_path(job->arena, directory, *name), job);
    }
    return sc_map_get(&job->present, path);
}

/* `module` is a path without a suffix. Importing it runs the __init__.py of each package above it first. */
static void reach(walk *job, const char *module)
{
    sc_arena *arena = job->arena;
    size_t size = strlen(job->top);
    if (!sc_starts(module, job->top) || (module[size] && module[size] != '/') ||
        !sc_map_add(arena, job->modules, module, module))
        return;
    const char *parent = sc_dirname(arena, module);
    reach(job, parent);
    const char *sources[] = {sc_path(arena, module, "__init__.py"), sc_format(arena, "%s.py", module)};
    for (size_t i = 0; i < SC_COUNT(sources); i++)
        if (strlen(sc_dirname(arena, sources[i])) >= size && exists(job, sources[i]))
            SC_PUSH(arena, job->pending, sources[i]);
}

static const char *module_path(const walk *job, const char *file, const char *dotted)
{
    size_t dots = strspn(dotted, ".");
    const char *base = dots ? file : job->site.path;
    for (size_t i = 0; i < dots; i++)
        base = sc_dirname(job->arena, base);
    return dotted[dots] ? sc_path(job->arena, base, sc_replace(job->arena, dotted + dots, ".", "/")) : base;
}

static void follow_statement(walk *job, const char *file, const char *statement)
{
    sc_strings words = sc_words(job->arena, statement, " \t\r\n,()\\");
    bool from = words.count > 2 && sc_equal(words.at[0], "from");
    const char *package = from ? module_path(job, file, words.at[1]) : NULL;
    if (package)
        reach(job, package);
    /* After `from a import`, a name may be a module of a; after `as`, it is only a new name. */
    for (size_t i = from ? 3 : 1; i < words.count && words.at[i][0] != '#'; i++)
        if (!sc_equal(words.at[i - 1], "as"))
            reach(job,
                  from ? sc_path(job->arena, package, words.at[i]) : module_path(job, file, words.at[i]));
}

/* Whether the line has an odd number of triple quotes. */
static bool toggles_string(const char *line, size_t size)
{
    bool toggles = false;
    for (const char *quote = "\"'"; *quote; quote++)
        for (const char *at = line; (at = memchr(at, *quote, size - (size_t)(at - line)));) {
            bool is_triple = at[1] == *quote && at[2] == *quote;
            toggles ^= is_triple;
            at += is_triple ? 3 : 1;
        }
    return toggles;
}

/* Only imports at the top level are sure to run, and those under the `else` of a top-level `if`, where
 * packages put their normal start-up. What stands in a function, a `try` or an `if` may never run, or be
 * allowed to fail. */
static void follow_imports(walk *job, const char *file, const char *text)
{
    size_t running_indent = 0;
    bool in_string = false, after_if = false, opens_else = false;
    for (const char *line = text; line && *line;) {
        size_t size = (size_t)(strchrnul(line, '\n') - line), indent = 0;
        while (line[indent] == ' ' || line[indent] == '\t')
            indent++;
        const char *code = line + indent;
        if (!in_string && indent < size && *code != '#' && *code != '\r' && *code != ')') {
            if (opens_else || !indent)
                running_indent = indent;
            opens_else = !indent && after_if && sc_starts(code, "else:");
            if (!indent)
                after_if = sc_starts(code, "if ") || sc_starts(code, "elif ");
            if (indent == running_indent && (sc_starts(code, "import ") || sc_starts(code, "from "))) {
                size = memchr(line, '(', size) ? strcspn(line, ")") : size;
                follow_statement(job, file, sc_dup_n(job->arena, line, size));
            }
        }
        in_string ^= toggles_string(line, size);
        line += size + (line[size] != '\0');
    }
}

bool sc_is_imported_at_start(sc_arena *arena, sc_map *walked, sc_place site, const char *file)
{
    const char *top = NULL;
    for (const char *directory = sc_dirname(arena, file); strlen(directory) > strlen(site.path);
         directory = sc_dirname(arena, directory))
        if (sc_exists(arena, site.tree, sc_path(arena, directory, "__init__.py")))
            top = directory;
    /* A module directly in the site is itself what is imported. */
    if (!top)
        return sc_equal(sc_dirname(arena, file), site.path);
    if (sc_map_add(arena, walked, top, SC_NEW(arena, sc_map))) {
        walk job = {arena, site, top, sc_map_get(walked, top)};
        reach(&job, top);
        while (job.pending.count) {
            const char *source = job.pending.at[--job.pending.count];
            follow_imports(&job, source, sc_read_text(arena, site.tree, source));
        }
    }
    const char *name = sc_basename(file);
    return sc_map_get(sc_map_get(walked, top),
                      sc_dup_n(arena, file, (size_t)(name - file) + strcspn(name, ".")));
}

typedef struct search {
    sc_place file;
    const char *text;
    bool found;
} search;

static void search_file(sc_arena *scratch, void *context)
{
    search *job = context;
    const char *source = sc_read_text(scratch, job->file.tree, job->file.path);
    job->found = source && strstr(source, job->text);
}

bool sc_source_mentions(sc_arena *arena, const sc_package *package, const char *text)
{
    search job = {.text = text};
    SC_EACH (row, package->files)
        if (!job.found && sc_ends(row->path, ".py")) {
            job.file = sc_place_of_row(arena, package, row);
            sc_with_scratch(arena, search_file, &job);
        }
    return job.found;
}
