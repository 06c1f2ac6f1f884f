/* The templates that a cause's prose is made from.
 *
 *   {name}           a fact; of a list, the first four items. {subject} is the finding's subject
 *   {name:base}      its file name            {name:sh}     shell words
 *   {name:path}      one shell word, a:b:c    {name:chain}  a -> b -> c
 *   {name:arrows}    a → b → c                {name:ps}     one word for PowerShell, a;b;c
 *   {name:all}       every item               {name:lines}  the first eight items, a line each, indented
 *   {name:each}      every item, a line each  {name#symbol} "3 symbols"
 *   {name|it|them}   by the list's length     {?name}       nothing, but the fact must be there
 *   {--prefix}       that option, as the reader sets it: --prefix, SYMCHECK_PREFIX or prefix=
 *   a||b             the first whose facts are all there
 *   [[a||b]]         the same, or else nothing */
#pragma once

#include "core/report/finding.h"

/* A line break in the result is a new line of ours: those in facts are escaped. NULL if a fact is lacking, or
 * the template is NULL. */
const char *sc_fill_template(sc_arena *arena, const char *template, const sc_finding *finding);
