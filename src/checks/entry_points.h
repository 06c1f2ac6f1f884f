/* Do the modules define the entry functions that will be looked up? */
#pragma once

#include "knowledge/profile.h"
#include "report/report.h"
#include "resolve/resolution.h"

/* `entries` ends with NULL, and may be NULL. */
void sc_check_entry_points(symcheck_report *report, sc_profiles profiles, sc_modules modules,
                           const char *const *entries);
