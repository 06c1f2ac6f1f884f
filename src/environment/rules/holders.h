/* Which package has a library, a header or a tool that a job did not find, or should have it. */
#pragma once

#include "check/target/target.h"
#include "core/report/finding.h"

/* Gives the finding that cause and its fix, if the site's packages or a table tell. `site` may be NULL. */
bool sc_name_holder(sc_finding *finding, sc_target *target, const char *site, const char *name);
