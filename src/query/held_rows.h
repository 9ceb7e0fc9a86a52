/* Batches that wait in memory for a sort. Strings that repeat are held as codes, which take less
 * room and are quicker to move: such a column has integers in every batch, and -1 is its null. */
#pragma once

#include "base/buffer.h"
#include "column/array.h"

/* Zero is empty. */
typedef struct silt_held_rows {
    bool stays_plain; /* For rows that are held too briefly to be worth coding. */
    size_t row_count;
    size_t size; /* Of the rows as they came, since codes may yet be given up. */
    silt_buffer batches;
    struct silt_column_coder *coders;
    size_t coder_count, coded_batches, coded_size;
    /* Once sealed, a child for each coded column and NULL for the others; NULL if none is coded. */
    silt_array *dictionaries;
} silt_held_rows;

silt_status silt_held_rows_add(silt_held_rows *held, const silt_array *batch, silt_error *err);
/* Ends the adding, and comes before any reading. */
silt_status silt_held_rows_seal(silt_held_rows *held, silt_error *err);
/* Leaves it empty. */
void silt_held_rows_release(silt_held_rows *held);

static inline silt_array **silt_held_batches(const silt_held_rows *held) {
    return (silt_array **)held->batches.data;
}
static inline size_t silt_held_batch_count(const silt_held_rows *held) {
    return held->batches.size / sizeof(silt_array *);
}

/* Makes `*values`, which are some of a held column, plain. `dictionaries` may be NULL. */
silt_status silt_held_decode(const silt_array *dictionaries, size_t column, silt_array **values,
                             silt_error *err);
