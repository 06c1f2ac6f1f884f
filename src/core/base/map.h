/* A hash map from strings to pointers. Keys are borrowed, and a zeroed map is empty. */
#pragma once

#include "core/base/text.h"

typedef struct sc_map {
    struct sc_map_slot *slots;
    size_t count, capacity;
} sc_map;

uint64_t sc_hash_bytes(const void *data, size_t size, uint64_t seed);
void *sc_map_get(const sc_map *map, const char *key);
void sc_map_set(sc_arena *arena, sc_map *map, const char *key, const void *value);
/* Leaves an earlier value in place, and returns whether the key was new. */
bool sc_map_add(sc_arena *arena, sc_map *map, const char *key, const void *value);
/* The key's value. One that is new is zeroed. */
void *sc_map_entry(sc_arena *arena, sc_map *map, const char *key, size_t size);
#define SC_MAP_ENTRY(arena, map, key, type) ((type *)sc_map_entry(arena, map, key, sizeof(type)))
/* For a map of lists: the key's, or an empty one. */
#define SC_MAP_LIST(map, key, type) (*(type *)(sc_map_get(map, key) ?: &(type){0}))
/* Sorted. */
sc_strings sc_map_keys(sc_arena *arena, const sc_map *map);
/* A key that stands for this very object. */
const char *sc_address_key(sc_arena *arena, const void *object);
