/* For `symcheck run` alone, as the journal's format is no part of the contract. */
#pragma once

#include <symcheck/symcheck.h>

/* The text that explains the end of a job, to free; NULL if nothing does. `status` is as waitpid gives it. */
char *sc_explain_job(symcheck_target *target, const char *journal, const char *const *words, int status);
