/* Batches that are kept to be read again, in order: in memory up to an allowance, and the rest in a
 * temporary file, which several piles may share. */
#pragma once

#include "base/buffer.h"
#include "column/spill.h"
#include "column/stream.h"

/* Set the first four, and leave the rest zero. */
typedef struct silt_pile {
    const silt_type *schema;
    silt_spill *spill;
    size_t allowance;
    size_t row_overhead; /* Bytes to count for each row, beside its values. */

    uint64_t size, row_count;
    silt_buffer entries;
} silt_pile;

silt_status silt_pile_add(silt_pile *pile, const silt_array *batch, silt_error *err);
/* Empties the pile, but not its file. */
void silt_pile_release(silt_pile *pile);

/* A stream that needs no closing, and ends before its pile does. */
typedef struct silt_pile_reader {
    silt_stream stream;
    const silt_pile *pile;
    size_t batch_size, next_entry;
} silt_pile_reader;

/* Joins the pile's batches for as long as they stay within `batch_size` bytes together. */
silt_pile_reader silt_pile_read(const silt_pile *pile, size_t batch_size);
bool silt_pile_reader_is_done(const silt_pile_reader *reader);
