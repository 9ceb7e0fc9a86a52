#include "base/interner.h"
#include "base/block.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct silt_interner_slot {
    uint32_t hash;
    uint32_t successor; /* The key's number plus one; 0 in an empty slot. */
} slot;

silt_bytes silt_interner_key(const silt_interner *interner, size_t number) {
    return ((const silt_bytes *)interner->keys.data)[number];
}

static uint32_t hash_of(silt_bytes key) { return (uint32_t)XXH3_64bits(key.data, key.size); }

static slot *find_slot(const silt_interner *interner, silt_bytes key, uint32_t hash) {
    for (size_t i = hash;; i++) {
        slot *at = &interner->slots[i & (interner->slot_count - 1)];
        if (at->successor == 0) return at;
        if (at->hash == hash &&
            silt_bytes_equal(silt_interner_key(interner, at->successor - 1), key))
            return at;
    }
}

static bool grow(silt_interner *interner) {
    size_t slot_count = MAX(interner->slot_count * 4, 16);
    slot *slots = slot_count <= UINT32_MAX ? silt_block_zeroed(slot_count * sizeof(slot)) : NULL;
    if (!slots) return false;
    for (size_t i = 0; i < interner->slot_count; i++) {
        slot old = interner->slots[i];
        if (old.successor == 0) continue;
        size_t at = old.hash;
        while (slots[at & (slot_count - 1)].successor) at++;
        slots[at & (slot_count - 1)] = old;
    }
    silt_block_free(interner->slots);
    interner->slots = slots;
    interner->slot_count = slot_count;
    return true;
}

static int64_t add(silt_interner *interner, silt_bytes key, bool copies) {
    if (interner->count * 2 >= interner->slot_count && !grow(interner)) return -1;
    uint32_t hash = hash_of(key);
    slot *at = find_slot(interner, key, hash);
    if (at->successor == 0) {
        silt_bytes kept = key;
        if (copies && !(kept.data = silt_arena_copy(&interner->arena, key.data, key.size)))
            return -1;
        silt_buffer_append(&interner->keys, &kept, sizeof kept);
        if (interner->keys.failed) return -1;
        *at = (slot){hash, (uint32_t)++interner->count};
    }
    return at->successor - 1;
}

int64_t silt_interner_add(silt_interner *interner, silt_bytes key) {
    return add(interner, key, true);
}

int64_t silt_interner_borrow(silt_interner *interner, silt_bytes key) {
    return add(interner, key, false);
}

int64_t silt_interner_find(const silt_interner *interner, silt_bytes key) {
    return interner->count ? (int64_t)find_slot(interner, key, hash_of(key))->successor - 1 : -1;
}

void silt_interner_release(silt_interner *interner) {
    silt_block_free(interner->slots);
    silt_buffer_release(&interner->keys);
    silt_arena_release(&interner->arena);
    *interner = (silt_interner){0};
}
