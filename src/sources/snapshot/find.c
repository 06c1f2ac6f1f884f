#include "sources/snapshot/snapshot.h"

#include "core/base/limits.h"
#include "sources/archive/compressed.h"

#include <errno.h>

static bool is_snapshot(sc_arena *scratch, const char *path)
{
    enum { START_SIZE = 4096 };
    sc_bytes bytes;
    int error = sc_file_read(scratch, path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &bytes, NULL);
    sc_bytes start = sc_decompress(scratch, bytes, START_SIZE);
    if ((error && error != ESPIPE && error != EFBIG) ||
        sc_holds(sc_decode_text(scratch, sc_slice(start, 0, SC_MIN(start.size, START_SIZE))), "\"snapshot\""))
        return true;
    const char *name = sc_basename(path), *problem;
    if (*name == '.' || !strcasestr(name, ".json"))
        return false;
    /* One that is named as a snapshot is one, however damaged, unless it is whole JSON of another kind. */
    const sc_value *other =
        error ? NULL : sc_json_parse(scratch, sc_decompress(scratch, bytes, SC_MAX_TEXT_SIZE), &problem);
    return !other || sc_get(other, "snapshot");
}

typedef struct search {
    symcheck_report *report;
    sc_map visited;
    sc_strings found, others;
} search;

static void search_directory(search *job, const char *directory)
{
    sc_arena *arena = job->report->arena;
    const char *real = directory;
    (void)sc_resolve_in_root(arena, "", directory, &real);
    if (!sc_map_add(arena, &job->visited, real, real))
        return;
    sc_directory entries = {0};
    int error = sc_directory_read(arena, directory, &entries);
    if (error)
        sc_report_unreadable(job->report, directory, error);
    sc_strings names = {0};
    SC_EACH (entry, entries)
        SC_PUSH(arena, names, entry->name);
    sc_sort(names);
    SC_EACH (name, names) {
        /* Git's files, the second names of a Kubernetes volume's, and a snapshot that is being written. */
        if (sc_equal(*name, ".git") || sc_starts(*name, "..") || sc_starts(*name, ".symcheck-"))
            continue;
        const char *path = sc_path(arena, directory, *name);
        sc_arena *scratch = sc_scratch(arena);
        if (sc_is_local_directory(path))
            search_directory(job, path);
        else if (is_snapshot(scratch, path))
            SC_PUSH(arena, job->found, path);
        else if (**name != '.')
            SC_PUSH(arena, job->others, path);
        sc_arena_release(scratch);
    }
}

/* The last parts of the path, without .json and what follows it. */
static const char *machine_name(sc_arena *arena, const char *path, size_t parts)
{
    const char *ending = strcasestr(sc_basename(path) + 1, ".json");
    sc_strings all = sc_words(arena, ending ? sc_between(arena, path, ending) : path, "/");
    parts = SC_MIN(parts, all.count);
    return sc_join(arena, (sc_strings){all.at + all.count - parts, parts}, "/");
}

static void name_machines(sc_arena *arena, sc_snapshot_files files)
{
    enum { MOST_PARTS = 8 };
    SC_EACH (file, files)
        file->machine = machine_name(arena, file->path, 1);
    for (size_t parts = 2; parts <= MOST_PARTS; parts++) {
        sc_map used = {0}, shared = {0};
        SC_EACH (file, files)
            if (!sc_map_add(arena, &used, file->machine, file))
                sc_map_add(arena, &shared, file->machine, file);
        if (!shared.count)
            return;
        SC_EACH (file, files)
            if (sc_map_get(&shared, file->machine))
                file->machine = parts < MOST_PARTS ? machine_name(arena, file->path, parts) : file->path;
    }
}

sc_snapshot_files sc_find_snapshots(symcheck_report *report, sc_strings paths)
{
    sc_arena *arena = report->arena;
    sc_snapshot_files files = {0};
    SC_EACH (path, paths) {
        search job = {report};
        if (sc_is_local_directory(*path))
            search_directory(&job, *path);
        else
            SC_PUSH(arena, job.found, *path);
        if (!job.found.count)
            sc_report_bad_input(report, *path, "the directory holds no snapshot");
        else if (job.others.count)
            sc_report_add(report, &sc_cause_not_a_snapshot, SC_MAY_FAIL, *path,
                          SC_FACTS({"files", .list = job.others}));
        SC_EACH (found, job.found)
            SC_PUSH(arena, files, {*found});
    }
    name_machines(arena, files);
    return files;
}
