/* What examining a library's device code has shown, as bytes that stand in for the code itself. */
#pragma once

#include "core/format/device_code.h"

/* For any GPU, of a library that does not stand alone. Empty if the code has a fault of its own to tell. */
sc_bytes sc_store_device_code(sc_arena *arena, const sc_contents *library);
/* Adds the bundles, which have no payloads. */
void sc_restore_device_code(sc_arena *arena, sc_bytes stored, sc_device_code *code);
