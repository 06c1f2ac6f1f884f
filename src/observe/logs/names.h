/* Takes the names out of a message, and finds the row of tables/log_messages.json that is about them. */
#pragma once

#include "observe/logs/messages.h"

/* Where a row's text stands, by its offsets in the window's `squashed`. */
typedef struct sc_match {
    const sc_log *log;
    const sc_log_line *line;
    size_t at, end;
    bool is_in_exception;
} sc_match;

/* The row that the match means, or NULL. That is the row itself unless it is a form. */
const sc_value *sc_row_meant(sc_arena *arena, const sc_match *match, const sc_value *row, sc_strings *names);
/* For a match inside "CUDA_ERROR_NO_DEVICE" or "CUDA error 100": the row of that status, or NULL. */
const sc_value *sc_row_of_status(const sc_match *match);
/* Fills in the message's file, frame and site. */
void sc_find_places(sc_arena *arena, const sc_log *log, sc_message *message);
