/* What a file's name says that it should be. */
#pragma once

#include "base/arena.h"

/* libx.so, libx.so.1.2, x.cpython-311-x86_64-linux-gnu.so */
bool sc_is_library_name(const char *name);
/* A library, an object, an archive, LLVM IR, device code, a wheel or a model package. */
bool sc_is_named_as_module(const char *name);
/* A static library or bitcode. */
bool sc_is_named_as_link_input(const char *name);
/* A tar or zip file, a package or an image, which may hold any of those. */
bool sc_is_named_as_archive(const char *name);
/* Source, text, pictures and the like, which need not be opened to know that they hold no native code. */
bool sc_is_named_as_data(const char *name);
/* "libcudnn" for libcudnn.so.9, and for the libcudnn-1a2b3c4d.so.9 that auditwheel makes of it. */
const char *sc_library_stem(sc_arena *arena, const char *name);
