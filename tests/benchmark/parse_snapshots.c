/* parse-snapshots FILE...: reads each snapshot and does no more, which is the least that a fleet can cost. */
#include "sources/snapshot/snapshot.h"

typedef struct work {
    sc_arena arena;
    char **paths;
} work;

static void parse_all(void *context)
{
    work *job = context;
    sc_arena *scratch = sc_scratch(&job->arena);
    for (char **path = job->paths; *path; path++) {
        if (!sc_snapshot_read(sc_report_in(scratch), *path))
            sc_fail(scratch, "no snapshot");
        sc_arena_release(scratch);
    }
}

int main(int count, char **words)
{
    work job = {.paths = words + 1};
    return count < 2 || sc_guard(&job.arena, parse_all, &job);
}
