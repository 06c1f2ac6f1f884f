/* A wheel as a tree of files, laid out as pip would install it. Its native code, its Python source and its
 * metadata are unpacked. */
#pragma once

#include "check/supplied.h"

typedef struct sc_wheel {
    sc_place site;          /* stands for site-packages */
    sc_strings files;       /* the paths of its native files */
    sc_strings stray_names; /* members whose path leads out of the wheel, which are left alone */
    sc_strings archives;    /* the members that are archives themselves, unless it is a wheel */
    const char *problem;    /* NULL, or why it cannot be read */
} sc_wheel;

/* Wheels are laid into one site, as if installed together. Another wheel of a project that is there already,
 * and one that would replace a native file, goes into the next site. */
typedef struct sc_wheel_sites sc_wheel_sites;
sc_wheel_sites *sc_wheel_sites_new(sc_arena *arena);
/* A zip file that torch loads from wherever it lies. It is read as a wheel is, into a directory that is no
 * site. */
bool sc_is_model_package(const char *path);
/* `path` is absolute. The site is named after its first wheel. */
sc_wheel sc_wheel_read(sc_arena *arena, const char *path, sc_place file, sc_wheel_sites *sites);
