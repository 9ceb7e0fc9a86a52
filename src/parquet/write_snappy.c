/* A stream is its plain size as a varint, and then elements. These point only backwards, by
 * distance, so the elements of several streams can follow one another. */
#include "parquet/write_snappy.h"

#include "parquet/write_thrift.h"

#include <snappy-c.h>

enum {
    BLOCK = 64 << 10,      /* The library starts afresh after so many bytes anyway. */
    LITERAL_TAG = 61 << 2, /* Followed by two bytes: the size less one. */
    SPARE_SHARE = 25,      /* Of the compressed size, what may be given up for speed. */
    GREATEST_GAIN =
        BLOCK * 3 / 8, /* Data that shrinks more would cost size and save little time. */
    SMALL_GAIN = BLOCK / 8,
    KEPT_FOR_SMALL_GAINS = 1 << 20, /* Of the allowance: these save the most time for each byte. */
    LARGEST_RESERVE = 2 << 20,      /* Spares a usual page the copies of growing. */
    SMALLEST_TRIAL = BLOCK / 8,
    MOST_CONFIRMATIONS = 3,
    SAMPLE_PIECES = 8,
    SAMPLE_PIECE = 256,
    SAMPLE = SAMPLE_PIECES * SAMPLE_PIECE,
    SAMPLE_MARGIN = BLOCK / 32,
};

static silt_bytes elements_of(silt_bytes stream) {
    size_t start = 0;
    while (stream.data[start++] & 0x80) {
    }
    return (silt_bytes){stream.data + start, stream.size - start};
}

/* Of 1 to BLOCK bytes. */
static void store_block(silt_buffer *out, silt_bytes block) {
    uint16_t last = (uint16_t)(block.size - 1);
    silt_buffer_byte(out, LITERAL_TAG);
    silt_buffer_append(out, &last, sizeof last);
    silt_buffer_append(out, block.data, block.size);
}

/* Gives the bytes that it took. */
static size_t compress_block(silt_buffer *out, silt_bytes block) {
    size_t size = snappy_max_compressed_length(block.size);
    char *into = silt_buffer_reserve(out, size);
    if (!into) return 0;
    snappy_compress(block.data, block.size, into, &size);
    silt_bytes elements = elements_of((silt_bytes){into, size});
    memmove(into, elements.data, elements.size);
    out->size += elements.size;
    return elements.size;
}

/* Whether pieces from all over the block shrink no better than a block that shrinks by `gain`. A
 * column may hold text between its images, or a placeholder between its hashes. */
static bool shrinks_as_little(silt_bytes block, size_t gain) {
    if (block.size < SAMPLE) return false;
    char sample[SAMPLE], packed[2 * SAMPLE];
    size_t step = (block.size - SAMPLE_PIECE) / (SAMPLE_PIECES - 1), size = sizeof packed;
    for (size_t i = 0; i < SAMPLE_PIECES; i++)
        memcpy(sample + i * SAMPLE_PIECE, block.data + i * step, SAMPLE_PIECE);
    snappy_compress(sample, sizeof sample, packed, &size);
    return size * (BLOCK / SAMPLE) + gain + SAMPLE_MARGIN >= BLOCK;
}

/* The library gives up on some blocks by chance, so the last one alone would mislead. */
static size_t expected_gain(const silt_snappy_history *history) {
    return MAX(history->last_gain, history->total_gain / MAX(history->trial_count, 1));
}

/* After 3, then 7, then 15 stored blocks, a trial shows whether the data has changed. */
static bool needs_trial(const silt_snappy_history *history) {
    return expected_gain(history) > GREATEST_GAIN ||
           history->stored_in_row + 1 >=
               (history->confirmations ? 2U << history->confirmations : 0);
}

/* Gives what the blocks stored since the last trial may have lost beyond what was expected. */
static size_t note_trial(silt_snappy_history *history, size_t size, size_t packed) {
    size_t gain = (size - MIN(packed, size)) * BLOCK / size, expected = expected_gain(history);
    size_t unforeseen = (gain - MIN(expected, gain)) * history->stored_in_row;
    history->last_gain = gain;
    history->total_gain += gain;
    history->trial_count++;
    history->confirmations =
        gain > GREATEST_GAIN ? 0 : MIN(history->confirmations + 1, (size_t)MOST_CONFIRMATIONS);
    history->stored_in_row = 0;
    return unforeseen;
}

void silt_snappy_write(silt_buffer *out, silt_bytes plain, silt_snappy_history *history,
                       silt_size_allowance *allowance) {
    silt_buffer_reserve(out,
                        MIN(snappy_max_compressed_length(plain.size), (size_t)LARGEST_RESERVE));
    silt_emit_varint(out, plain.size);
    for (size_t done = 0; done < plain.size; done += BLOCK) {
        silt_bytes block = {plain.data + done, MIN(plain.size - done, (size_t)BLOCK)};
        size_t gain = expected_gain(history), loss = gain * block.size / BLOCK;
        size_t packed = block.size - loss;
        /* Repeats escape the sample and show only at the next trial. A small file has no later
         * blocks to make up for them, so the allowance must cover that risk beforehand. */
        size_t risk = history->stored_in_row * GREATEST_GAIN;
        int64_t needed = (int64_t)(loss + (gain > SMALL_GAIN ? KEPT_FOR_SMALL_GAINS : risk));
        if (!needs_trial(history) && needed <= *allowance && shrinks_as_little(block, gain)) {
            store_block(out, block);
            history->stored_in_row++;
        } else {
            packed = compress_block(out, block);
            loss = block.size < SMALLEST_TRIAL ? 0 : note_trial(history, block.size, packed);
        }
        *allowance += (int64_t)(packed / SPARE_SHARE) - (int64_t)loss;
    }
}

void silt_snappy_write_prefixed(silt_buffer *out, silt_bytes prefix, silt_bytes stream,
                                size_t size) {
    silt_bytes elements = elements_of(stream);
    silt_emit_varint(out, prefix.size + size);
    for (size_t done = 0; done < prefix.size; done += BLOCK)
        store_block(out, (silt_bytes){prefix.data + done, MIN(prefix.size - done, (size_t)BLOCK)});
    silt_buffer_append(out, elements.data, elements.size);
}
