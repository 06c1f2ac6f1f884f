/* What a usage file records, looked up as its asker would. docs/jobs.md describes the file. */
#pragma once

#include "check/target/environment.h"

typedef enum { SC_USED_MODULE, SC_USED_LIBRARY, SC_USED_TOOL, SC_KINDS_OF_USE } sc_used_kind;
/* The file's list for each kind. */
extern const char *const sc_usage_lists[SC_KINDS_OF_USE];

typedef struct sc_used {
    sc_used_kind kind;
    const sc_value *entry;
    const char *path;          /* where it is now; NULL if it is not found */
    const sc_package *package; /* that is installed in the place of its asker; may be NULL */
    bool is_outdated;          /* it is not found, and its asker has changed */
} sc_used;
typedef SC_VEC(sc_used) sc_used_list;

/* NULL if it is not found. `environment` may be NULL, here and below. */
const char *sc_find_used(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                         sc_used_kind kind, const sc_value *entry);
/* What the path of an entry that lies "in" that kind of place may start from. */
sc_strings sc_usage_places(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                           const char *in, const char *asker);
/* Each entry of the files that the target can be asked about. */
sc_used_list sc_look_up_usage(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                              sc_members files);
