/* A leaf's values in their physical type, side by side, and the plain encoding. */
#pragma once

#include "base/cpu.h"
#include "parquet/write_levels.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* So many bytes past the end of each string of silt_dense_values may be read. */
enum { SILT_STRING_SLACK = 32 };

#define SILT_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Zero is ready for use, and reuse saves allocation. */
typedef struct silt_dense_values {
    size_t count;
    /* The bytes of strings; else numbers of 4 bytes (booleans too), 8, or 16 for wide decimals. */
    const void *data;
    const int32_t *starts, *ends; /* Of strings. */
    size_t string_bytes;          /* At least the sum of their sizes. */
    silt_buffer data_store, start_store, end_store;
} silt_dense_values;

/* The bytes of one of a leaf's dense values; 0 for strings. */
static inline size_t silt_dense_width(const silt_stored_leaf *leaf) {
    if (leaf->physical == SILT_PHYSICAL_BOOLEAN) return sizeof(int32_t);
    return leaf->physical == SILT_PHYSICAL_FIXED_BYTES ? sizeof(silt_int128) : leaf->width;
}

/* The results last until the next call, and may borrow the array. False when memory runs out. */
bool silt_dense_load(silt_dense_values *dense, const silt_stored_leaf *leaf,
                     const silt_leaf_values *values);
void silt_dense_release(silt_dense_values *dense);

/* Appends anything but booleans, which a page packs when it is whole. */
void silt_plain_write(silt_buffer *out, const silt_stored_leaf *leaf,
                      const silt_dense_values *dense);
/* One value as statistics hold it. `room` is for all but strings. */
silt_bytes silt_plain_value(const silt_stored_leaf *leaf, const silt_value *value,
                            char room[sizeof(silt_int128)]);

ALWAYS_INLINE uint64_t silt_load_word(const char *at, size_t width) {
    uint64_t word = 0;
    memcpy(&word, at, width);
    return word;
}

/* SILT_STRING_SLACK bytes, of which the first `size` have every bit set. Masking off the slack
 * spares a branch on a string's size, which is seldom predictable. */
ALWAYS_INLINE const char *silt_slack_mask(size_t size) {
    static const uint64_t ONES_THEN_ZEROS[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    return (const char *)ONES_THEN_ZEROS + SILT_STRING_SLACK - size;
}

/* Both may touch SILT_STRING_SLACK bytes past either end, and give the end of what they wrote. */
ALWAYS_INLINE char *silt_copy_with_slack(char *out, const char *from, size_t size) {
    size_t done = 0;
    do {
        memcpy(out + done, from + done, SILT_STRING_SLACK);
        done += SILT_STRING_SLACK;
    } while (done < size);
    return out + size;
}

ALWAYS_INLINE char *silt_plain_store_string(char *out, const char *text, uint32_t size) {
    memcpy(out, &size, sizeof size);
    return silt_copy_with_slack(out + sizeof size, text, size);
}

ALWAYS_INLINE silt_bytes silt_plain_string_at(const char *at) {
    uint32_t size;
    memcpy(&size, at, sizeof size);
    return (silt_bytes){at + sizeof size, size};
}

/* Where the next `size` bytes first differ, or `size`, which is 16 or 32. */
ALWAYS_INLINE size_t silt_block_difference(const char *a, const char *b, size_t size) {
#ifdef __SSE2__
    uint64_t equal = 0;
    for (size_t i = 0; i < size; i += sizeof(__m128i)) {
        __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(a + i)),
                                      _mm_loadu_si128((const void *)(b + i)));
        equal |= (uint64_t)(uint32_t)_mm_movemask_epi8(same) << i;
    }
    return (size_t)__builtin_ctzll(~equal);
#else
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t differing = silt_load_word(a + i, 8) ^ silt_load_word(b + i, 8);
        if (differing) return i + (size_t)__builtin_ctzll(differing) / 8;
    }
    return size;
#endif
}

/* Where two strings with slack first differ; at least `size` if they agree so far. */
ALWAYS_INLINE size_t silt_first_difference(const char *a, const char *b, size_t size) {
    for (size_t done = 0;; done += SILT_STRING_SLACK) {
        size_t at = silt_block_difference(a + done, b + done, SILT_STRING_SLACK);
        if (at < SILT_STRING_SLACK || done + at >= size) return done + at;
    }
}
