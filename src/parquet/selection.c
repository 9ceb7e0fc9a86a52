#include "parquet/selection.h"

#include "base/cpu.h"
#include "column/bitmap.h"
#include "parquet/unpack.h"

/* From so many set bits in a word on, moving whole runs beats moving values. */
enum { MOSTLY_SET = 59 };

static inline uint64_t low_bits(unsigned count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* Takes the fewer of the bits to keep and the bits to drop one at a time. */
ALWAYS_INLINE uint64_t extract_word(uint64_t bits, uint64_t mask, unsigned kept) {
    if (kept < 32) {
        uint64_t result = 0;
        for (unsigned i = 0; mask; mask &= mask - 1, i++)
            result |= (bits >> __builtin_ctzll(mask) & 1) << i;
        return result;
    }
    bits &= mask;
    for (uint64_t dropped = ~mask; dropped;) {
        uint64_t below = (dropped & -dropped) - 1;
        bits = (bits & below) | (bits >> 1 & ~below);
        dropped = (dropped & (dropped - 1)) >> 1;
    }
    return bits;
}

KERNEL(extract, (const uint64_t *from, const uint64_t *mask, size_t count, uint64_t *out),
       (from, mask, count, out)) {
    silt_bit_writer writer = {.next = out};
    for (size_t i = 0; i * 64 < count; i++) {
        unsigned kept = (unsigned)__builtin_popcountll(mask[i]);
        silt_bit_writer_put(&writer, extract_word(from[i], mask[i], kept), kept);
    }
    silt_bit_writer_flush(&writer);
}

void silt_bits_extract(const silt_step_bits *from, const silt_step_bits *mask, size_t count,
                       silt_step_bits *out) {
    extract(from->words, mask->words, count, out->words);
}

ALWAYS_INLINE void compact_sparse(const char *items, size_t width, const silt_selection *selection,
                                  char *out) {
    for (size_t first = 0; first < selection->count; first += 64)
        for (uint64_t word = selection->bits.words[first / 64]; word; word &= word - 1) {
            memmove(out, items + (first + (size_t)__builtin_ctzll(word)) * width, width);
            out += width;
        }
}

ALWAYS_INLINE void compact_dense(const char *items, size_t width, const silt_selection *selection,
                                 char *out) {
    size_t start = 0, count = selection->count;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t gaps = ~selection->bits.words[first / 64] & low_bits(MIN(count - first, 64));
        for (; gaps; gaps &= gaps - 1) {
            size_t gap = first + (size_t)__builtin_ctzll(gaps);
            memmove(out, items + start * width, (gap - start) * width);
            out += (gap - start) * width;
            start = gap + 1;
        }
    }
    memmove(out, items + start * width, (count - start) * width);
}

KERNEL(compact, (const void *items, size_t width, const silt_selection *selection, void *out),
       (items, width, selection, out)) {
    if (selection->kept * 64 >= selection->count * MOSTLY_SET) {
        compact_dense(items, width, selection, out);
        return;
    }
    switch (width) {
    case 1: compact_sparse(items, 1, selection, out); break;
    case 4: compact_sparse(items, 4, selection, out); break;
    case 8: compact_sparse(items, 8, selection, out); break;
    default: compact_sparse(items, width, selection, out);
    }
}

void silt_compact(const void *items, size_t width, const silt_selection *selection, void *out) {
    if (selection->kept == selection->count) {
        if (out != items) memmove(out, items, selection->count * width);
    } else if (selection->kept > 0) {
        compact(items, width, selection, out);
    }
}

/* Both work from the end, so that no value is overwritten before it has moved, and stop where the
 * rest are in place. */
#define DEFINE_SPREAD(name, T)                                                                     \
    KERNEL(name, (T * values, size_t present, const uint8_t *validity, size_t slots),              \
           (values, present, validity, slots)) {                                                   \
        for (size_t end = slots, first; end > present; end = first) {                              \
            first = (end - 1) / 64 * 64;                                                           \
            uint64_t word = silt_bitmap_word(validity, first, end);                                \
            T moved[64] = {0};                                                                     \
            present -= (size_t)__builtin_popcountll(word);                                         \
            for (const T *next = values + present; word; word &= word - 1)                         \
                moved[__builtin_ctzll(word)] = *next++;                                            \
            if (end - first == 64)                                                                 \
                memcpy(values + first, moved, sizeof moved);                                       \
            else                                                                                   \
                memcpy(values + first, moved, (end - first) * sizeof(T));                          \
        }                                                                                          \
    }
DEFINE_SPREAD(spread_8, uint8_t)
DEFINE_SPREAD(spread_16, uint16_t)
DEFINE_SPREAD(spread_32, uint32_t)
DEFINE_SPREAD(spread_64, uint64_t)
DEFINE_SPREAD(spread_128, silt_uint128)

void silt_spread(void *values, size_t width, size_t present, const uint8_t *validity,
                 size_t slots) {
    switch (width) {
    case 1: spread_8(values, present, validity, slots); break;
    case 2: spread_16(values, present, validity, slots); break;
    case 4: spread_32(values, present, validity, slots); break;
    case 8: spread_64(values, present, validity, slots); break;
    default: spread_128(values, present, validity, slots);
    }
}

void silt_spread_offsets(int32_t *offsets, size_t present, const uint8_t *validity, size_t slots) {
    for (size_t end = slots, first; end > present; end = first) {
        first = (end - 1) / 64 * 64;
        uint64_t word = silt_bitmap_word(validity, first, end);
        if (word == 0) {
            int32_t offset = offsets[present];
            for (size_t slot = first; slot < end; slot++) offsets[slot + 1] = offset;
            continue;
        }
        word <<= 64 - (end - first);
        for (size_t slot = end; slot > first; slot--, word <<= 1) {
            offsets[slot] = offsets[present];
            present -= word >> 63;
        }
    }
}
