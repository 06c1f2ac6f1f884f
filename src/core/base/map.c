#include "core/base/map.h"

struct sc_map_slot {
    const char *key;
    const void *value;
    uint64_t hash;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

uint64_t sc_hash_bytes(const void *data, size_t size, uint64_t seed)
{
    const char *bytes = data;
    uint64_t hash = mix(seed, size), word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)*bytes++;
    return mix(mix(hash, word), 0);
}

static struct sc_map_slot *slot_for(const sc_map *map, const char *key, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct sc_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
            return slot;
    }
}

void *sc_map_get(const sc_map *map, const char *key)
{
    return map->count ? (void *)slot_for(map, key, sc_hash_bytes(key, strlen(key), 0))->value : NULL;
}

static void grow(sc_arena *arena, sc_map *map)
{
    sc_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.slots = sc_alloc(arena, larger.capacity, sizeof *larger.slots);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *slot_for(&larger, map->slots[i].key, map->slots[i].hash) = map->slots[i];
    *map = larger;
}

static struct sc_map_slot *claim(sc_arena *arena, sc_map *map, const char *key)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(arena, map);
    uint64_t hash = sc_hash_bytes(key, strlen(key), 0);
    struct sc_map_slot *slot = slot_for(map, key, hash);
    if (!slot->key) {
        *slot = (struct sc_map_slot){.key = key, .hash = hash};
        map->count++;
    }
    return slot;
}

void sc_map_set(sc_arena *arena, sc_map *map, const char *key, const void *value)
{
    claim(arena, map, key)->value = value;
}

bool sc_map_add(sc_arena *arena, sc_map *map, const char *key, const void *value)
{
    struct sc_map_slot *slot = claim(arena, map, key);
    if (slot->value)
        return false;
    slot->value = value;
    return true;
}

void *sc_map_entry(sc_arena *arena, sc_map *map, const char *key, size_t size)
{
    struct sc_map_slot *slot = claim(arena, map, key);
    return (void *)(slot->value = slot->value ? slot->value : sc_alloc(arena, 1, size));
}

sc_strings sc_map_keys(sc_arena *arena, const sc_map *map)
{
    sc_strings keys = {map->count ? (const char **)sc_alloc(arena, map->count, sizeof *keys.at) : NULL, 0,
                       map->count};
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            SC_PUSH(arena, keys, map->slots[i].key);
    sc_sort(keys);
    return keys;
}

const char *sc_address_key(sc_arena *arena, const void *object)
{
    char *key = sc_alloc(arena, 2 * sizeof(uintptr_t) + 1, 1), *digit = key;
    for (uintptr_t address = (uintptr_t)object; address; address >>= 4)
        *digit++ = (char)('a' + (address & 15));
    return key;
}
