/* The finding codes. They are part of the contract, and each has a page in docs/findings.md. The build makes
 * sc_code of those that the causes have: "link-failed" is SC_LINK_FAILED. */
#pragma once

#include "causes.h"
#include "core/base/bytes.h"

const char *sc_code_name(sc_code code);
/* SC_CODE_COUNT for a name that is no code. */
sc_code sc_code_named(const char *name);
/* Whether it says that the machine's driver or GPU is absent or unusable. */
bool sc_is_of_driver(sc_code code);
/* The code's section of docs/findings.md; no data for a name that is no code. */
sc_bytes sc_code_page(const char *name);
