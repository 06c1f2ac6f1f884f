/* run --record: makes a usage file of the journal. An entry is kept in the first form in which a scan would
 * find the same file again, so what a job has built for itself is left out. */
#include "commands/commands.h"
#include "observe/logs/journal.h"

typedef struct recorder {
    sc_command *command;
    const sc_environment *environment; /* may be NULL */
    sc_map asked_by;                   /* a file's name, to the Python source that asked for it */
    sc_map closed;
    sc_map entries[SC_KINDS_OF_USE]; /* by their text */
} recorder;

/* A process of the job. */
typedef struct process {
    const char *name;
    const sc_package *package; /* that has started it, or its parent; may be NULL */
} process;

static const char *real(const recorder *job, const char *path)
{
    return path ? sc_real_path(job->command->arena, job->command->target.tree, path) : NULL;
}

/* The path from the first place of that kind that holds it; or NULL. */
static const char *path_in(const recorder *job, const char *in, const char *asker, const char *path)
{
    sc_arena *arena = job->command->arena;
    /* Its own name may be a link to that of one release. */
    path = sc_path(arena, real(job, sc_dirname(arena, path)), sc_basename(path));
    const char *inside = NULL;
    SC_EACH (place, sc_usage_places(arena, &job->command->target, job->environment, in, asker)) {
        const char *below = sc_path_below(path, real(job, *place));
        inside = below && (!inside || strlen(below) < strlen(inside)) ? below : inside;
    }
    return inside;
}

static bool add_entry(recorder *job, sc_used_kind kind, const char *path, const sc_value *entry)
{
    sc_arena *arena = job->command->arena;
    const char *found = sc_find_used(arena, &job->command->target, job->environment, kind, entry);
    sc_buffer text = {.arena = arena};
    sc_put_json(&text, entry);
    bool is_same = !path || sc_equal(real(job, found), real(job, path));
    if (is_same)
        sc_map_add(arena, &job->entries[kind], text.data, entry);
    return is_same;
}

static sc_value *entry_for(const recorder *job, const char *name, const char *asker,
                           const sc_package *package)
{
    sc_value *entry = sc_value_new(job->command->arena, SC_OBJECT);
    sc_set_text(entry, "name", name);
    sc_set_text(entry, "asker", asker);
    sc_set_text(entry, "package", package ? package->name : NULL);
    sc_set_text(entry, "version", package ? package->version : NULL);
    return entry;
}

static bool add_in(recorder *job, sc_used_kind kind, const char *path, const sc_value *bare, const char *in)
{
    sc_arena *arena = job->command->arena;
    sc_strings parts = sc_words(arena, path_in(job, in, sc_get_text(bare, "asker"), path), "/");
    /* gcc keeps its parts in a directory for each release. */
    SC_EACH (part, parts)
        *part = (*part)[strspn(*part, "0123456789.")] ? *part : "*";
    sc_value *entry = sc_value_copy(arena, bare);
    sc_set_text(entry, "in", in);
    sc_set_text(entry, "path", sc_join(arena, parts, "/"));
    return parts.count && add_entry(job, kind, path, entry);
}

static const sc_package *package_at(const recorder *job, const char *path)
{
    return path && *path ? sc_package_holding(job->command, sc_normalize(job->command->arena, path)) : NULL;
}

static bool add_module(recorder *job, const char *path)
{
    sc_arena *arena = job->command->arena;
    const char *inside = path_in(job, "site", NULL, path), *name = sc_basename(path);
    const sc_dso *dso = inside ? sc_open(arena, job->command->target.tree, path)->is.dso : NULL;
    sc_name start = sc_name_of(sc_format(arena, "PyInit_%.*s", (int)strcspn(name, "."), name), NULL, true);
    if (!dso || !sc_dso_defines(dso, &start))
        return false;
    name = sc_replace(arena, sc_until(arena, inside, "."), "/", ".");
    return add_entry(job, SC_USED_MODULE, path, entry_for(job, name, NULL, package_at(job, path)));
}

static void add_library(recorder *job, const char *path, const char *asked, const char *caller)
{
    const char *name = sc_basename(asked), *source = sc_map_get(&job->asked_by, name);
    bool has_failed =
        sc_map_get(&job->closed, path) && sc_problems_of_file(job->command, path, SYMCHECK_ERROR).count;
    /* The driver's parts differ from node to node, and have rules of their own. */
    if (has_failed || sc_is_driver_library(sc_basename(caller)) || sc_starts(name, "libsymcheck") ||
        (!source && add_module(job, path)))
        return;
    const char *asker = source ? source : caller, *inside = *asker ? path_in(job, "site", NULL, asker) : NULL;
    const sc_package *package = package_at(job, asker);
    const sc_value *entry = entry_for(job, name, inside || source || !*asker ? inside : sc_basename(asker),
                                      package ? package : package_at(job, path));
    bool is_bare = name == asked;
    if (!(is_bare && add_entry(job, SC_USED_LIBRARY, path, entry)) &&
        !add_in(job, SC_USED_LIBRARY, path, entry, "site") &&
        !add_in(job, SC_USED_LIBRARY, path, entry, "toolkit"))
        add_entry(job, SC_USED_LIBRARY, is_bare ? NULL : path, entry);
}

static process *add_tool(recorder *job, const char *path, const process *parent)
{
    const char *name = sc_basename(path), *source = sc_map_get(&job->asked_by, name);
    process own = {name, source || !parent ? package_at(job, source) : parent->package};
    const char *asker = source ? path_in(job, "site", NULL, source) : NULL;
    const sc_value *entry = entry_for(job, name, source || !parent ? asker : parent->name,
                                      own.package ? own.package : package_at(job, path));
    if (*path == '/' && !sc_starts(name, "python") && !add_in(job, SC_USED_TOOL, path, entry, "site") &&
        !add_in(job, SC_USED_TOOL, path, entry, "toolkit") && !add_entry(job, SC_USED_TOOL, path, entry))
        add_in(job, SC_USED_TOOL, path, entry, "asker");
    return SC_COPY(job->command->arena, own);
}

/* That of the first library which a site holds, or else of the job's Python. */
static const sc_environment *environment_of_job(sc_command *command, const sc_journal *journal)
{
    sc_arena *arena = command->arena;
    const char *site = NULL;
    SC_EACH (use, journal->uses)
        if (!site && (use->kind == 'L' || use->kind == 'A'))
            site = sc_site_holding(command, use->parts.at[use->kind == 'A']);
    if (!site && sc_sites(arena, &command->target).count)
        site = command->target.sites.at[0];
    return site ? sc_environment_of(arena, &command->target, (sc_place){command->target.tree, site}) : NULL;
}

void sc_record_command(sc_command *command, const sc_job_request *request)
{
    sc_arena *arena = command->arena;
    sc_journal journal = sc_journal_read_file(arena, request->journal);
    recorder job = {command, environment_of_job(command, &journal)};
    sc_map processes = {0};
    SC_EACH (use, journal.uses)
        if (use->kind == 'A' || use->kind == 'C')
            sc_map_set(arena, use->kind == 'A' ? &job.asked_by : &job.closed,
                       use->kind == 'A' ? sc_basename(use->parts.at[0]) : use->parts.at[0], use->parts.at[1]);
    SC_EACH (use, journal.uses) {
        const char **parts = use->parts.at;
        if (use->kind == 'L')
            add_library(&job, parts[0], parts[1], parts[2]);
        else if (use->kind == 'X')
            sc_map_set(arena, &processes, parts[1],
                       add_tool(&job, parts[0], sc_map_get(&processes, parts[2])));
        /* No loader starts a program that is linked statically. */
        const char *tool = use->kind == 'A' && !strchr(parts[0], '/')
                               ? sc_which(arena, &command->target, parts[0])
                               : parts[0];
        if (use->kind == 'A' && tool && sc_open(arena, command->target.tree, tool)->is.kind == SC_PROGRAM)
            add_tool(&job, tool, NULL);
    }
    sc_value *usage = sc_value_new(arena, SC_OBJECT);
    sc_set_number(usage, "usage", 1);
    for (sc_used_kind kind = 0; kind < SC_KINDS_OF_USE; kind++) {
        sc_value *list = sc_set_new(usage, sc_usage_lists[kind], SC_ARRAY);
        SC_EACH (text, sc_map_keys(arena, &job.entries[kind]))
            sc_set(list, NULL, sc_map_get(&job.entries[kind], *text));
    }
    sc_buffer text = {.arena = arena};
    sc_put_json(&text, usage);
    int error = sc_file_replace(request->record, sc_buffer_bytes(&text));
    if (error)
        sc_report_unreadable(command->report, request->record, error);
}
