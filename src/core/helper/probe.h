/* The driver probe. It runs in the helper, since a driver may crash or hang, and CUDA does not survive a
 * fork. */
#pragma once

void probe_driver(void);
