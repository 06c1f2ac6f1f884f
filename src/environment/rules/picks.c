#include "environment/rules/picks.h"

#include "core/format/cuda_names.h"
#include "core/knowledge/tables.h"

#include <ctype.h>
#include <stdlib.h>

typedef enum { BY_CUDA, BY_CUDA_MAJOR, BY_TORCH, BY_GPU, CRITERIA } criterion;

/* A value is a CUDA version as a number, torch's minor version plus one, or an architecture; 0 for none. */
typedef struct build {
    sc_native_file *file;
    unsigned values[CRITERIA];
} build;

typedef struct family {
    const sc_package *package;
    SC_VEC(build) builds;
} family;

static unsigned number_at(const char *text, size_t digits)
{
    unsigned number = 0;
    for (size_t i = 0; i < digits; i++)
        number = number * 10 + (unsigned)(text[i] - '0');
    return number;
}

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

/* Returns the length of the mark that starts here, or 0. */
static size_t read_mark(const char *at, unsigned *values)
{
    size_t word = strspn(at, "abcdefghijklmnopqrstuvwxyz"), start = word + (at[word] == '_'),
           digits = digits_at(at + start);
    const char *number = at + start;
    bool is_cuda = (word == 2 || word == 4) && strncmp(at, "cuda", word) == 0 && *number == '1';
    if (is_cuda && digits == 3) {
        values[BY_CUDA] = number_at(number, 2) * 1000 + number_at(number + 2, 1) * 10;
    } else if (is_cuda && digits == 2) {
        values[BY_CUDA_MAJOR] = number_at(number, 2) * 1000;
    } else if (word == 2 && sc_starts(at, "sm") && (digits == 2 || digits == 3)) {
        values[BY_GPU] = number_at(number, digits);
    } else if (word == strlen("torch") && sc_starts(at, "torch") && *number == '2') {
        size_t minor = digits == 1 && (number[1] == '_' || number[1] == '.') ? 2 : 1,
               size = digits_at(number + minor);
        if (!size || size > 2)
            return 0;
        values[BY_TORCH] = number_at(number + minor, size) + 1;
        digits = minor + size;
    } else {
        return 0;
    }
    return start + digits;
}

/* The name without its marks; NULL if it has none. */
static const char *read_name(sc_arena *arena, const char *name, unsigned *values)
{
    sc_buffer rest = {.arena = arena};
    const char *plain = name;
    for (const char *at = name; *at;) {
        size_t size = at == name || !isalpha((unsigned char)at[-1]) ? read_mark(at, values) : 0;
        if (size) {
            sc_putf(&rest, "%.*s*", (int)(at - plain), plain);
            plain = at + size;
        }
        at += size ? size : 1;
    }
    return rest.data ? sc_format(arena, "%s%s", rest.data, plain) : NULL;
}

static bool varies(const family *builds, criterion which)
{
    SC_EACH (each, builds->builds)
        if (each->values[which] != builds->builds.at[0].values[which])
            return true;
    return false;
}

static bool requires_torch(const sc_package *package)
{
    SC_EACH (requirement, package->requirements)
        if (sc_equal(requirement->name, "torch"))
            return true;
    return false;
}

static const sc_value *row_of(sc_arena *arena, const sc_package *package)
{
    SC_EACH (row, sc_known_gpu_parts.members)
        if (sc_get(row->value, "variable") &&
            sc_package_for(arena, (sc_packages){(sc_package *)package, 1}, row->value))
            return row->value;
    return NULL;
}

/* The latest at or below the version, or else the earliest above it, of the same major version. */
static unsigned nearest(const family *builds, unsigned cuda)
{
    unsigned below = 0, above = 0;
    SC_EACH (each, builds->builds) {
        unsigned own = each->values[BY_CUDA];
        if (own / 1000 == cuda / 1000 && own <= cuda && own > below)
            below = own;
        if (own / 1000 == cuda / 1000 && own > cuda && (!above || own < above))
            above = own;
    }
    if (below)
        return below;
    return above ? above : cuda;
}

static unsigned wanted_cuda(const sc_model *model, const family *builds, const sc_package *torch,
                            const sc_value *row)
{
    const char *variable = sc_get_text(row, "variable"),
               *value = variable ? sc_target_variable(model->target, variable) : NULL;
    if (value && digits_at(value) == 3)
        return number_at(value, 2) * 1000 + number_at(value + 2, 1) * 10;
    const char *text = sc_read_text(model->arena, torch->tree,
                                    sc_path(model->arena, torch->site, "torch/version.py")),
               *line = text ? strstr(text, "\ncuda") : NULL,
               *quote = line ? line + 1 + strcspn(line + 1, "'\"\n") : NULL;
    unsigned cuda = quote && *quote && *quote != '\n' ? sc_cuda_parse(quote + 1) : 0;
    return cuda && sc_get_number(row, "take_nearest") ? nearest(builds, cuda) : cuda;
}

static const char *name_of(sc_arena *arena, const unsigned *values)
{
    sc_strings parts = {0};
    if (values[BY_TORCH])
        SC_PUSH(arena, parts, sc_format(arena, "torch 2.%u", values[BY_TORCH] - 1));
    if (values[BY_CUDA])
        SC_PUSH(arena, parts, sc_format(arena, "CUDA %s", sc_cuda_name(arena, values[BY_CUDA])));
    if (values[BY_CUDA_MAJOR])
        SC_PUSH(arena, parts, sc_format(arena, "CUDA %u", values[BY_CUDA_MAJOR] / 1000));
    return sc_join(arena, parts, " with ");
}

static void report_none(symcheck_report *report, const sc_model *model, const family *builds,
                        const unsigned *wanted, const sc_value *row)
{
    sc_arena *arena = report->arena;
    const sc_package *package = builds->package;
    sc_strings names = {0};
    SC_EACH (each, builds->builds)
        sc_add_once(arena, &names, name_of(arena, each->values));
    /* Of a dependency, only one that is known to have no other way is worth a warning. */
    sc_effect effect = model->target->driver.gpus.count ? SC_FAILS : SC_MAY_FAIL;
    sc_finding *finding =
        sc_report_add(report, &sc_cause_no_build_for_installed,
                      sc_is_root(model, package) || row ? effect : SC_HARMLESS, package->name,
                      SC_FACTS({"package", package->name}, {"package_version", package->version},
                               {"wanted", name_of(arena, wanted)},
                               {"picked_by", wanted[BY_TORCH] ? "torch's version" : "torch's CUDA version"},
                               {"builds", .list = names}, {"variable", sc_get_text(row, "variable")}));
    finding->fault = SC_OF_GPU_PART;
    finding->origin = package->name;
}

/* A package may take a build for an earlier GPU as well, so only one that is named for the very GPU is sure.
 */
static void pick_by_gpu(const sc_model *model, const family *builds)
{
    SC_EACH (each, builds->builds)
        SC_EACH (gpu, model->target->driver.gpus)
            if (each->values[BY_GPU] == gpu->arch)
                each->file->pick = SC_PICKED;
}

/* A wheel meets the target's torch. */
static const sc_package *torch_beside(const sc_model *model, const sc_package *package)
{
    const sc_package *torch = sc_installed(package->catalog, "torch");
    SC_EACH (site, model->target->sites)
        if (!torch && package->tree != model->target->tree)
            torch = sc_installed(sc_catalog_at(model->arena, model->target->catalogs,
                                               (sc_place){model->target->tree, *site}, SC_PIP),
                                 "torch");
    return torch;
}

static void pick(symcheck_report *report, const sc_model *model, const family *builds)
{
    const sc_package *package = builds->package, *torch = torch_beside(model, package);
    const sc_value *row = row_of(report->arena, package);
    unsigned wanted[CRITERIA] = {0};
    bool follows_torch = torch && torch != package && (row || requires_torch(package));
    if (torch && varies(builds, BY_TORCH) && sc_starts(torch->version, "2."))
        wanted[BY_TORCH] = (unsigned)strtoul(torch->version + 2, NULL, 10) + 1;
    if (follows_torch && varies(builds, BY_CUDA))
        wanted[BY_CUDA] = wanted_cuda(model, builds, torch, row);
    else if (follows_torch && varies(builds, BY_CUDA_MAJOR))
        wanted[BY_CUDA_MAJOR] = wanted_cuda(model, builds, torch, row) / 1000 * 1000;
    if (!wanted[BY_TORCH] && !wanted[BY_CUDA] && !wanted[BY_CUDA_MAJOR]) {
        if (varies(builds, BY_GPU) && !varies(builds, BY_CUDA) && !varies(builds, BY_CUDA_MAJOR) &&
            !varies(builds, BY_TORCH))
            pick_by_gpu(model, builds);
        return;
    }
    bool any = false;
    SC_EACH (each, builds->builds) {
        bool fits = true;
        for (criterion which = BY_CUDA; which < BY_GPU; which++)
            fits &= !wanted[which] || each->values[which] == wanted[which];
        each->file->pick = fits ? SC_PICKED : SC_PASSED_OVER;
        if (fits && varies(builds, BY_GPU))
            each->file->pick = SC_PICK_UNKNOWN;
        any |= fits;
    }
    if (!any)
        report_none(report, model, builds, wanted, row);
}

void sc_find_picks(symcheck_report *report, sc_model *model)
{
    sc_arena *arena = report->arena;
    sc_map families = {0};
    SC_EACH (file, model->files) {
        build own = {file};
        const char *rest = file->package && file->package->manager == SC_PIP && file->report &&
                                   (!file->file || file->file->is.dso)
                               ? read_name(arena, sc_short_name(file), own.values)
                               : NULL;
        if (!rest)
            continue;
        const char *key = sc_format(arena, "%s\n%s", file->package->directory, rest);
        sc_map_add(arena, &families, key, sc_copy(arena, &(family){file->package}, sizeof(family)));
        family *builds = sc_map_get(&families, key);
        SC_PUSH(arena, builds->builds, own);
    }
    sc_strings keys = sc_map_keys(arena, &families);
    SC_EACH (key, keys)
        pick(report, model, sc_map_get(&families, *key));
}
