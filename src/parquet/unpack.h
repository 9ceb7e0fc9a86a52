/* Bit-packed integers, and Parquet's hybrid of them with runs. All input must be followed by
 * SILT_BLOCK_PADDING readable bytes, as any part of a block is. */
#pragma once

#include "base/cursor.h"

/* Decoders may write so many values more than they were asked for. */
enum { SILT_UNPACK_SLACK = 8 };

/* Values `first` to `first + count - 1`, of 0 to 32 bits each. */
void silt_unpack(const uint8_t *packed, unsigned width, size_t first, size_t count, uint32_t *out);

/* Appends bits to whole words. */
typedef struct silt_bit_writer {
    uint64_t *next;
    uint64_t word;
    unsigned used;
} silt_bit_writer;

/* `bits` has nothing set from bit `count` on, and `count` is at most 64. */
static inline void silt_bit_writer_put(silt_bit_writer *writer, uint64_t bits, unsigned count) {
    writer->word |= bits << writer->used;
    writer->used += count;
    if (writer->used < 64) return;
    *writer->next++ = writer->word;
    writer->used -= 64;
    writer->word = writer->used ? bits >> (count - writer->used) : 0;
}

/* Writes the last word, also if it is empty. */
static inline void silt_bit_writer_flush(silt_bit_writer *writer) { *writer->next = writer->word; }

/* A decoder of the hybrid encoding. Start with `in` and `width`, and the rest zero. */
typedef struct silt_hybrid {
    silt_cursor in;
    unsigned width;
    size_t left;           /* In the current run. */
    const uint8_t *packed; /* NULL if the run repeats `value`. */
    size_t position;       /* In `packed`. */
    uint32_t value;
} silt_hybrid;

/* These give false if the input is malformed or ends early. */
bool silt_hybrid_read(silt_hybrid *decoder, size_t count, uint32_t *out);
/* For a width of at most 8. */
bool silt_hybrid_read_bytes(silt_hybrid *decoder, size_t count, uint8_t *out);
/* For a width of 1. Writes `count / 64 + 1` words, with zeros from bit `count` on. */
bool silt_hybrid_read_bits(silt_hybrid *decoder, size_t count, uint64_t *out);
bool silt_hybrid_skip(silt_hybrid *decoder, size_t count);
/* Skips the next `count` values only if one run shows them all to be `value`. */
bool silt_hybrid_skip_repeats(silt_hybrid *decoder, size_t count, uint32_t value);
