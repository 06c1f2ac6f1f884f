/* A hash map from strings to pointers. Keys are borrowed, and a zeroed map is empty. */
#pragma once

#include "core/base/text.h"

typedef struct sc_map {
    struct sc_map_slot *slots;
    size_t count, capacity;
} sc_map;

uint64_t sc_hash_bytes(const void *data, size_t size, uint64_t seed);
/* Makes room for that many keys at once. An arena keeps each table that a growing map has left. */
void sc_map_reserve(sc_arena *arena, sc_map *map, size_t count);
void *sc_map_get(const sc_map *map, const char *key);
void sc_map_set(sc_arena *arena, sc_map *map, const char *key, const void *value);
/* Leaves an earlier value in place, and returns whether the key was new. */
bool sc_map_add(sc_arena *arena, sc_map *map, const char *key, const void *value);
/* Sorted. */
sc_strings sc_map_keys(sc_arena *arena, const sc_map *map);
/* A key that stands for this very object. */
const char *sc_address_key(sc_arena *arena, const void *object);
