/* The finding codes. They are part of the contract, and each has a page in docs/findings.md. */
#pragma once

#include "core/base/bytes.h"

#define SC_CODES(X)                                                                                          \
    X(SC_UNRESOLVED_SYMBOL, "unresolved-symbol")                                                             \
    X(SC_ENTRY_NOT_FOUND, "entry-not-found")                                                                 \
    X(SC_LINK_FAILED, "link-failed")                                                                         \
    X(SC_LINK_FRAGILE, "link-fragile")                                                                       \
    X(SC_LIBRARY_NOT_FOUND, "library-not-found")                                                             \
    X(SC_LIBRARY_UNUSABLE, "library-unusable")                                                               \
    X(SC_LIBRARY_IS_STUB, "library-is-stub")                                                                 \
    X(SC_DEPENDENCY_NOT_FOUND, "dependency-not-found")                                                       \
    X(SC_VERSION_NOT_FOUND, "version-not-found")                                                             \
    X(SC_DUPLICATE_DEFINITION, "duplicate-definition")                                                       \
    X(SC_SHADOWED_SYMBOL, "shadowed-symbol")                                                                 \
    X(SC_VARIABLE_MISTYPED, "variable-mistyped")                                                             \
    X(SC_DRIVER_MISSING, "driver-missing")                                                                   \
    X(SC_DRIVER_TOO_OLD, "driver-too-old")                                                                   \
    X(SC_DRIVER_IS_STUB, "driver-is-stub")                                                                   \
    X(SC_DRIVER_MISMATCH, "driver-mismatch")                                                                 \
    X(SC_DRIVER_CRASHED, "driver-crashed")                                                                   \
    X(SC_NO_DEVICE, "no-device")                                                                             \
    X(SC_NO_KERNEL_IMAGE, "no-kernel-image")                                                                 \
    X(SC_PTX_TOO_NEW, "ptx-too-new")                                                                         \
    X(SC_IMAGE_REJECTED, "image-rejected")                                                                   \
    X(SC_LAUNCH_REJECTED, "launch-rejected")                                                                 \
    X(SC_CALL_AFTER_REGISTER_RELEASE, "call-after-register-release")                                         \
    X(SC_TOOLKIT_INCOMPLETE, "toolkit-incomplete")                                                           \
    X(SC_TOOLKIT_MISMATCH, "toolkit-mismatch")                                                               \
    X(SC_PACKAGE_MISMATCH, "package-mismatch")                                                               \
    X(SC_PACKAGE_DAMAGED, "package-damaged")                                                                 \
    X(SC_LIBRARY_LOADED_TWICE, "library-loaded-twice")                                                       \
    X(SC_LIBRARY_DELETED, "library-deleted")                                                                 \
    X(SC_TRIAL_FAILED, "trial-failed")                                                                       \
    X(SC_KNOWN_ISSUE, "known-issue")                                                                         \
    X(SC_REGRESSION, "regression")                                                                           \
    X(SC_LIMIT_EXCEEDED, "limit-exceeded")                                                                   \
    X(SC_NOT_CHECKED, "not-checked")                                                                         \
    X(SC_BAD_INPUT, "bad-input")

#define SC_CODE_CONSTANT(constant, name) constant,
typedef enum sc_code { SC_CODES(SC_CODE_CONSTANT) SC_CODE_COUNT } sc_code;

const char *sc_code_name(sc_code code);
/* SC_CODE_COUNT for a name that is no code. */
sc_code sc_code_named(const char *name);
/* The code's section of docs/findings.md; no data for a name that is no code. */
sc_bytes sc_code_page(const char *name);
