/* Gives rows that are in memory in another order. Picking each from anywhere would miss the cache
 * every time. So each part of a few megabytes is first put in order by itself; the next rows are
 * then a stretch of every part, which are joined and shuffled while they are in the cache. */
#pragma once

#include "query/held_rows.h"

/* Zero has no rows. */
typedef struct silt_sorted_rows {
    size_t next, count;
    size_t row_size;          /* In bytes, on average. */
    silt_array *dictionaries; /* Of the held rows. */
    struct silt_sorted_part *parts;
    size_t part_count;
    int32_t *sources; /* For each row to give, its part. */
} silt_sorted_rows;

/* Empties `held`, which is sealed and has rows, batch by batch as they are copied. `positions` are
 * `count` different rows of it. After a failure, release both. */
silt_status silt_sorted_rows_make(silt_sorted_rows *sorted, silt_held_rows *held,
                                  const int32_t *positions, size_t count, silt_error *err);
/* How many rows to take at once for a batch of about `size` bytes, or fewer to suit the cache. */
size_t silt_sorted_rows_fitting(const silt_sorted_rows *sorted, size_t size);
/* The next rows, of which there must be some. Giving the last one releases `sorted`. */
silt_status silt_sorted_rows_take(silt_sorted_rows *sorted, size_t most, silt_array **out,
                                  silt_error *err);
void silt_sorted_rows_release(silt_sorted_rows *sorted);
