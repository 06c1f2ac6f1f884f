/* The modules of a request, read, with their device code. */
#pragma once

#include "commands/command.h"

/* NULL if the report has gained the reason. */
sc_module *sc_read_module(symcheck_report *report, sc_compiler compiler, sc_module draft);
/* Returns whether all could be read. */
bool sc_read_modules(sc_command *command, const symcheck_request *request, sc_modules *modules);
sc_device_code sc_device_code_of(sc_arena *arena, const sc_module *module);
/* Judges it for the target's driver and GPUs. Returns whether a GPU will need PTX compiled. */
bool sc_check_device_code(symcheck_report *report, const sc_target *target, const sc_device_code *code,
                          size_t first_bundle);
/* A fleet's GPUs are not known yet, so there it looks at every image. */
void sc_examine_device_code(sc_arena *arena, const sc_target *target, sc_device_code *code);
