/* A file of requirements, installed into a scratch environment so that it can be scanned. */
#pragma once

#include "check/target/target.h"
#include "core/report/report.h"

/* requirements.txt and its kin, pylock.toml or uv.lock, by its name. */
bool sc_is_requirements_file(sc_arena *arena, const sc_target *target, const char *path);
/* The environment's prefix, which goes away with the report's arena. NULL after a report of bad input. */
const char *sc_install_requirements(symcheck_report *report, const sc_target *target, const char *path);

typedef struct sc_requirement_lines {
    const char *built;   /* the first line that an installer would build whatever it is told; or NULL */
    sc_strings included; /* with -r */
} sc_requirement_lines;
sc_requirement_lines sc_read_requirement_lines(sc_arena *arena, const char *text);
