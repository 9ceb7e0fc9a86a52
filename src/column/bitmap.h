/* Bits as Arrow packs them: the lowest bit of the first byte is bit 0. Bits past a bitmap's length
 * may hold anything. No function here touches a byte that holds none of the bits it is given. */
#pragma once

#include "base/common.h"

static inline size_t silt_bitmap_size(size_t bits) { return (bits + 7) / 8; }
static inline bool silt_bit_get(const uint8_t *bits, size_t i) {
    return bits[i / 8] >> (i % 8) & 1;
}
static inline void silt_bit_set(uint8_t *bits, size_t i) {
    bits[i / 8] |= (uint8_t)(1U << (i % 8));
}
static inline void silt_bit_clear(uint8_t *bits, size_t i) {
    bits[i / 8] &= (uint8_t) ~(1U << (i % 8));
}
static inline void silt_bit_put(uint8_t *bits, size_t i, bool value) {
    bits[i / 8] = (uint8_t)((bits[i / 8] & ~(1U << (i % 8))) | (unsigned)value << (i % 8));
}

/* Bits `first` to `first + 63`, with zeros from `length` on. `first` is a multiple of 8. */
static inline uint64_t silt_bitmap_word(const uint8_t *bits, size_t first, size_t length) {
    uint64_t word = 0;
    if (length - first >= 64) {
        memcpy(&word, bits + first / 8, 8);
        return word;
    }
    memcpy(&word, bits + first / 8, silt_bitmap_size(length - first));
    return word & ((UINT64_C(1) << (length - first)) - 1);
}

/* A block (base/block.h) with every bit as `value`; NULL when memory runs out. */
uint8_t *silt_bitmap_new(size_t length, bool value);
size_t silt_bitmap_count(const uint8_t *bits, size_t first, size_t count);
void silt_bitmap_fill(uint8_t *bits, size_t first, size_t count, bool value);
void silt_bitmap_copy(uint8_t *to, size_t to_first, const uint8_t *from, size_t from_first,
                      size_t count);
void silt_bitmap_and(uint8_t *into, const uint8_t *other, size_t length);
/* Keeps the n-th set bit of `bits` only if bit n of `chosen` is set. */
void silt_bitmap_narrow(uint8_t *bits, size_t length, const uint8_t *chosen);
/* The first position from `first` on whose bit is `value`, or `length`. */
size_t silt_bitmap_find(const uint8_t *bits, size_t first, size_t length, bool value);
/* Packs bytes that are each 0 or 1. */
void silt_bitmap_pack(uint8_t *bits, const uint8_t *bytes, size_t length);
/* Writes the positions of the set bits, and gives their number. */
size_t silt_bitmap_positions(const uint8_t *bits, size_t length, int32_t *out);
/* The same, with `first` added to each. */
size_t silt_bitmap_positions_from(const uint8_t *bits, size_t length, int64_t first, int64_t *out);
