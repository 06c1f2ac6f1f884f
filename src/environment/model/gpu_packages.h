/* Which packages hold or compile device code. */
#pragma once

#include "check/target/target.h"

/* Whether it is a CUDA library, or links with one. */
bool sc_links_with_gpu(const sc_dso *dso);
/* The same, or whether it holds device code. */
bool sc_file_uses_gpu(sc_arena *arena, const sc_file *file);
/* A package that has a library which cannot be read may be one, and counts. */
bool sc_package_uses_gpu(sc_arena *arena, const sc_target *target, const sc_package *package);
/* By its files alone. */
bool sc_has_gpu_file(sc_arena *arena, const sc_package *package);
/* The JIT that it is a part of, or NULL. */
const sc_profile *sc_profile_of(const sc_target *target, const sc_package *package);
/* Such a name tells it from a build for the CPU, so whoever installs it means the GPU. NVIDIA's own libraries
 * are judged through what loads them. */
bool sc_is_named_for_gpu(const char *name);
