/* Makes a finding of the first real failure in a log, behind the misleading one at its end. */
#pragma once

#include "core/knowledge/profile.h"
#include "core/report/report.h"
#include "observe/logs/messages.h"

/* From the most telling to the least. */
typedef enum {
    SC_OUR_FAILURE,
    SC_FOREIGN_FAILURE,
    SC_UNKNOWN_ERROR,
    SC_POSSIBLE_FAILURE, /* one of ours, and the log does not show that it ended the job */
    SC_ONLY_FOLLOWERS,
    SC_NOTHING_SEEN
} sc_outcome_of_log;
sc_outcome_of_log sc_outcome_in(const sc_messages *seen);
/* Of the line that tells of it. */
sc_origin sc_origin_in(const sc_messages *seen);
/* For a log whose outcome is no failure of ours: what ended the job, as a note. */
void sc_explain_other_ending(symcheck_report *report, const sc_messages *seen);
/* From the log alone. `seen` must hold a failure or a symptom. */
sc_finding *sc_explain_message(symcheck_report *report, sc_profiles profiles, const sc_messages *seen);
/* With the words of a row of tables/log_messages.json. */
sc_finding *sc_add_row_finding(symcheck_report *report, const sc_value *row, sc_effect effect,
                               const char *subject);
/* Has the finding quote the log's lines. */
void sc_quote_log(const symcheck_report *report, sc_finding *finding, const sc_messages *seen);
/* The failure, or else the symptom. */
const sc_message *sc_main_message(const sc_messages *seen);
