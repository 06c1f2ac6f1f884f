/* How the library talks to the helper program, which the build embeds in it.
 *
 *   symcheck-helper probe            asks the driver; see helper/probe.c
 *   symcheck-helper llvm LIBRARY     opens that libsymcheck, and has it answer requests to LLVM */
#pragma once

/* The descriptors on which the helper reads its request and writes its answer. */
enum { SC_HELPER_INPUT = 3, SC_HELPER_OUTPUT = 4 };

/* An answer ends with this, so that an early exit(0) cannot pass for success. */
#define SC_HELPER_DONE "\n-- done --\n"
/* The status with which the helper says that it could not open the library. */
#define SC_HELPER_NO_LIBRARY 125

/* helper/probe.c: It runs in the helper, since a driver may crash or hang, and CUDA does not survive a fork.
 */
void probe_driver(void);
