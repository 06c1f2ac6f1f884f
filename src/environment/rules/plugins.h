/* A library that does not load by itself may load where it is meant to: in a process that has more. */
#pragma once

#include "environment/model/model.h"

/* Sets `is_needed` throughout, and `host` for each failing file that the selection holds a host for. */
void sc_find_hosts(sc_arena *arena, sc_native_files files);
