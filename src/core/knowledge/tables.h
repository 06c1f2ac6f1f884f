/* What symcheck knows about CUDA and about packages. Each is a list of the rows of the file of that name in
 * tables/, which says what its columns mean; compile.py makes them constants when the library is built. */
#pragma once

#include "core/base/value.h"

extern const sc_value sc_known_c_interfaces;
extern const sc_value sc_known_cuda_libraries;
extern const sc_value sc_known_cuda_wheels;
extern const sc_value sc_known_device_functions;
extern const sc_value sc_known_driver_symbols;
extern const sc_value sc_known_drivers;
extern const sc_value sc_known_dsl_releases;
extern const sc_value sc_known_fatbin_features;
extern const sc_value sc_known_gpu_brands;
extern const sc_value sc_known_gpu_parts;
extern const sc_value sc_known_gpus;
extern const sc_value sc_known_log_messages;
extern const sc_value sc_known_opened_libraries;
extern const sc_value sc_known_ordinary_lines;
extern const sc_value sc_known_outside_libraries;
extern const sc_value sc_known_package_kinds;
extern const sc_value sc_known_python_packages;
extern const sc_value sc_known_symbol_hints;
extern const sc_value sc_known_system_libraries;
extern const sc_value sc_known_toolkits;
extern const sc_value sc_known_torch_releases;
extern const sc_value sc_known_windows_libraries;
/* The files of profiles/. */
extern const sc_value sc_known_profiles;

/* windows.c: The DLLs that come with Windows or with its compilers. */
/* The row of tables/windows_libraries.json, or NULL. */
const sc_value *sc_windows_row(sc_arena *arena, const char *name);
/* A part of Windows itself, which is never looked for. */
bool sc_is_system_dll(sc_arena *arena, const char *name);
