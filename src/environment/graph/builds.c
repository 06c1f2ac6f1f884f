/* The source may name builds by a pattern. Or their names show them, and how one is picked: MPI.openmpi.so,
 * libquant_cuda128.so, addon_FRAMEWORK29.so, sm90/ops.so. */
#include "environment/graph/graph.h"

#include "core/knowledge/tables.h"

#include <ctype.h>
#include <stdlib.h>

enum { FINDS_NO_LIBRARY, BINDS_NO_SYMBOL, LOADS };

static unsigned progress_of(const sc_load_node *node)
{
    if (!node->fault)
        return LOADS;
    return node->file->file && !node->file->missing_libraries.count ? BINDS_NO_SYMBOL : FINDS_NO_LIBRARY;
}

void sc_choose_among(sc_load_nodes builds)
{
    unsigned furthest = FINDS_NO_LIBRARY;
    bool has_pick = false;
    SC_EACH (node, builds) {
        furthest = SC_MAX(furthest, progress_of(*node));
        has_pick |= (*node)->file->use.is_picked;
    }
    for (size_t i = 0; builds.count > 1 && i < builds.count; i++) {
        sc_load_node *node = builds.at[i];
        node->file->use.builds = builds.at[0]->file->item->place.path;
        node->is_passed_over |= has_pick ? !node->file->use.is_picked : progress_of(node) < furthest;
    }
}

enum { BY_FRAMEWORK, BY_CUDA, BY_GPU, CRITERIA };

/* Each mark is a version as "12.8" or "12", or the number of an architecture; NULL if the name has none. */
typedef struct build {
    sc_load_node *node;
    const char *marks[CRITERIA];
} build;
typedef SC_VEC(build) family;

/* A package whose version the builds of others follow. */
static const sc_value *framework_row(const char *name)
{
    SC_EACH (row, sc_known_python_packages.members)
        if (sc_get(row->value, "cuda_version_in") &&
            (!name || sc_equal(sc_get_text(row->value, "package"), name)))
            return row->value;
    return NULL;
}

/* `major` is how many of the digits are the major version. */
static const char *dotted(sc_arena *arena, const char *digits, int major)
{
    const char *minor = digits + major + (digits[major] == '_' || digits[major] == '.');
    int size = (int)strspn(minor, "0123456789");
    return sc_format(arena, "%.*s%s%.*s", major, digits, size ? "." : "", size, minor);
}

/* Returns the length of the mark that starts here, or 0. */
static size_t read_mark(sc_arena *arena, const char *at, const char **marks)
{
    size_t letters = strspn(at, "abcdefghijklmnopqrstuvwxyz"), start = letters + (at[letters] == '_'),
           digits = strspn(at + start, "0123456789");
    const char *word = digits ? sc_dup_n(arena, at, letters) : "", *number = at + start;
    if ((sc_equal(word, "cu") || sc_equal(word, "cuda")) && (digits == 2 || digits == 3)) {
        marks[BY_CUDA] = dotted(arena, sc_dup_n(arena, number, digits), 2);
    } else if (sc_equal(word, "sm")) {
        marks[BY_GPU] = sc_dup_n(arena, number, digits);
    } else if (*word && framework_row(word)) {
        marks[BY_FRAMEWORK] = dotted(arena, number, 1);
        digits = digits > 1 ? digits : strlen(marks[BY_FRAMEWORK]);
    } else {
        return 0;
    }
    return start + digits;
}

/* What the builds of one library have in common: the path without its marks, up to the first dot of the name.
 */
static const char *read_name(sc_arena *arena, const char *path, const char **marks)
{
    sc_buffer rest = {.arena = arena};
    for (const char *at = path, *name = sc_basename(path); *at && (at <= name || *at != '.');) {
        size_t size = at == path || !isalpha((unsigned char)at[-1]) ? read_mark(arena, at, marks) : 0;
        sc_append(&rest, size ? "*" : at, 1);
        at += size ? size : 1;
    }
    return sc_buffer_text(&rest);
}

static bool varies(family builds, unsigned which)
{
    SC_EACH (each, builds)
        if (!sc_equal(each->marks[which], builds.at[0].marks[which]))
            return true;
    return false;
}

static bool fits(const char *mark, const char *wanted)
{
    return !wanted || (mark && sc_starts(wanted, mark) && !isdigit((unsigned char)wanted[strlen(mark)]));
}

/* The latest at or below the version, or else the earliest above it, of the same major version. */
static const char *nearest(family builds, const char *wanted)
{
    const char *below = NULL, *above = NULL;
    SC_EACH (each, builds) {
        const char *own = each->marks[BY_CUDA];
        if (!own || strtoul(own, NULL, 10) != strtoul(wanted, NULL, 10))
            continue;
        if (sc_version_compare(own, wanted) <= 0)
            below = !below || sc_version_compare(own, below) > 0 ? own : below;
        else
            above = !above || sc_version_compare(own, above) < 0 ? own : above;
    }
    above = above ? above : wanted;
    return below ? below : above;
}

/* `own` is the package's row of tables/gpu_parts.json, and may be NULL. */
static const char *wanted_cuda(const sc_model *model, family builds, const sc_package *framework,
                               const sc_value *own)
{
    sc_arena *arena = model->arena;
    const char *variable = sc_get_text(own, "variable"),
               *value = variable ? sc_target_variable(model->target, variable) : NULL;
    if (value && strspn(value, "0123456789") == 3)
        return dotted(arena, value, 2);
    const char *path = sc_get_text(framework_row(framework->name), "cuda_version_in"),
               *text = sc_read_entry(arena, (sc_place){framework->tree, framework->site}, path),
               *line = text ? strstr(text, "\ncuda") : NULL,
               *quote = line ? line + 1 + strcspn(line + 1, "'\"\n") : "";
    if (!*quote || *quote == '\n' || strspn(quote + 1, "0123456789") < 2)
        return NULL;
    const char *cuda = dotted(arena, quote + 1, 2);
    return sc_get_number(own, "take_nearest") ? nearest(builds, cuda) : cuda;
}

static const char *title_of(sc_arena *arena, const sc_package *framework, const char *const *marks)
{
    sc_strings parts = {0};
    if (marks[BY_FRAMEWORK])
        SC_PUSH(arena, parts, sc_format(arena, "%s %s", framework->name, marks[BY_FRAMEWORK]));
    if (marks[BY_CUDA])
        SC_PUSH(arena, parts, sc_format(arena, "CUDA %s", marks[BY_CUDA]));
    return sc_join(arena, parts, " with ");
}

static void report_none(const sc_model *model, family builds, const sc_package *framework,
                        const char *const *wanted, const sc_value *own)
{
    sc_arena *arena = model->arena;
    const sc_package *package = builds.at[0].node->file->package;
    sc_strings titles = {0};
    SC_EACH (each, builds)
        sc_add_once(arena, &titles, title_of(arena, framework, each->marks));
    /* A dependency may have another way, such as a compiler, unless its row says that it has none. */
    bool is_sure = own || sc_is_root(model, package);
    sc_finding *finding = sc_report_add(
        model->report, &sc_cause_no_build_for_installed, is_sure ? SC_FAILS : SC_HARMLESS, package->name,
        SC_FACTS(SC_PACKAGE_FACTS(package), {"wanted", title_of(arena, framework, wanted)},
                 {"picked_by",
                  sc_format(arena, "%s's %sversion", framework->name, wanted[BY_FRAMEWORK] ? "" : "CUDA ")},
                 {"builds", .list = titles}, {"variable", sc_get_text(own, "variable")}));
    finding->fault = SC_OF_GPU_PART;
    finding->origin = package->name;
    finding->evidence = own ? SC_READ : SC_GUESSED;
}

/* A wheel meets the target's packages. */
static const sc_package *framework_beside(const sc_model *model, const sc_package *package)
{
    const char *name = sc_get_text(framework_row(NULL), "package");
    const sc_package *found = sc_installed(package->catalog, name);
    SC_EACH (site, model->target->sites)
        if (!found && package->tree != model->target->tree)
            found = sc_installed(sc_catalog_of(model, (sc_place){model->target->tree, *site}), name);
    return found;
}

static void pick(sc_graph_builder *builder, family builds)
{
    const sc_graph_package *owner =
        sc_map_get(&builder->by_directory, builds.at[0].node->file->package->directory);
    const sc_model *model = builder->model;
    const sc_package *package = owner->is, *framework = framework_beside(model, package);
    if (!framework || framework == package)
        return;
    const sc_value *own = NULL;
    SC_EACH (row, sc_known_gpu_parts.members)
        if (sc_get(row->value, "variable") &&
            sc_package_for(model->arena, (sc_packages){(sc_package *)package, 1}, row->value))
            own = row->value;
    bool follows_framework = own;
    SC_EACH (requirement, package->requirements)
        follows_framework |= sc_equal(requirement->name, framework->name);
    const char *wanted[CRITERIA] = {
        varies(builds, BY_FRAMEWORK) ? dotted(model->arena, framework->version, 1) : NULL,
        varies(builds, BY_CUDA) && follows_framework ? wanted_cuda(model, builds, framework, own) : NULL};
    if (!wanted[BY_FRAMEWORK] && !wanted[BY_CUDA])
        return;
    bool any = false;
    SC_EACH (each, builds) {
        bool is_meant = fits(each->marks[BY_FRAMEWORK], wanted[BY_FRAMEWORK]) &&
                        fits(each->marks[BY_CUDA], wanted[BY_CUDA]);
        any |= is_meant;
        each->node->is_passed_over = !is_meant;
        /* Where they also differ in the GPU, the last choice is the judge's. */
        each->node->file->use.is_picked = is_meant && !varies(builds, BY_GPU);
        if (each->node->file->use.is_picked)
            sc_guess_edge(builder->graph, owner->node, each->node, SC_POSSIBLY);
    }
    if (!any)
        report_none(model, builds, framework, wanted, own);
}

/* The build that a job has used stands for the choice: another GPU or framework takes another. */
static void add_recorded_choice(sc_graph_builder *builder, family builds, sc_load_nodes left)
{
    bool is_used = false;
    SC_EACH (each, builds)
        if (each->node->file->used) {
            is_used = true;
            each->node->root = SC_UNREACHED;
        }
    if (!is_used)
        return;
    sc_load_node *choice =
        sc_add_node(builder->graph, (sc_load_node){.ways = (unsigned)left.count, .root = SC_BY_ROOT});
    SC_EACH (node, left)
        sc_add_edge(builder->graph, choice, *node, left.count == 1 ? SC_ALWAYS : SC_FOR_OTHER_SETUP)
            ->is_one_of = true;
}

void sc_choose_by_names(sc_graph_builder *builder)
{
    sc_arena *arena = builder->arena;
    sc_map families = {0};
    /* Each build may come in a wheel of its own. */
    SC_EACH (package, builder->packages)
        SC_EACH (node, (*package)->files) {
            if ((*node)->file->file && !(*node)->file->file->is.dso)
                continue;
            build own = {*node};
            const char *key = read_name(arena, (*node)->name, own.marks);
            family *builds = SC_MAP_ENTRY(arena, &families, key, family);
            SC_PUSH(arena, *builds, own);
        }
    SC_EACH (key, sc_map_keys(arena, &families)) {
        const family *builds = sc_map_get(&families, *key);
        if (builds->count < 2)
            continue;
        pick(builder, *builds);
        sc_load_nodes left = {0};
        SC_EACH (each, *builds) {
            if (each->node->is_passed_over)
                continue;
            SC_PUSH(arena, left, each->node);
            if (each->marks[BY_GPU] && varies(*builds, BY_GPU))
                each->node->file->use.gpu = sc_format(arena, "sm_%s", each->marks[BY_GPU]);
        }
        sc_choose_among(left);
        add_recorded_choice(builder, *builds, left);
    }
}
