/* What a file's name says that it should be. */
#pragma once

#include "core/base/text.h"

/* x.dll, X.DLL, x.cp312-win_amd64.pyd */
bool sc_is_dll_name(const char *name);
/* Those, and programs. */
bool sc_is_named_for_windows(const char *name);
/* Of a name from its first dot on: whether some Python would import it. */
bool sc_is_extension_suffix(const char *suffix);
/* Where "cpython-311-..." or "cp311-..." starts in an extension's name; NULL if it is for any Python. */
const char *sc_python_tag(const char *name);
/* One of Python's own. */
bool sc_is_standard_extension(const char *path);
/* A DLL, or libx.so, libx.so.1.2, x.cpython-311-x86_64-linux-gnu.so */
bool sc_is_library_name(const char *name);
/* A library, an object, an archive, LLVM IR, device code, a wheel or a model package. */
bool sc_is_named_as_module(const char *name);
/* A static library or bitcode. */
bool sc_is_named_as_link_input(const char *name);
/* A tar or zip file, a package or an image, which may hold any of those. */
bool sc_is_named_as_archive(const char *name);
/* Source, text, pictures and the like, which need not be opened to know that they hold no native code. */
bool sc_is_named_as_data(const char *name);
/* "12.4" for libx.so.12.4; NULL if it has no version. */
const char *sc_soname_version(const char *path);
/* "libcudnn" for libcudnn.so.9, and for the libcudnn-1a2b3c4d.so.9 that auditwheel makes of it. */
const char *sc_library_stem(sc_arena *arena, const char *name);
