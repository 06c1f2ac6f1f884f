#pragma once

/* Appends a record of two parts to the job's journal; see observe/logs/journal.h. */
void note(char kind, const char *first, const char *rest);
