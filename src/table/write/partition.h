/* Sorts the rows of a batch by partition. */
#pragma once

#include "column/array.h"

/* Rows fall into runs, in order of first sight, whose partition columns have the same bits. Runs
 * that differ may still be one partition, as a null and an empty string are. */
typedef struct silt_partition_runs {
    size_t count;
    int32_t *ends;  /* Of each run in `order`. */
    int32_t *order; /* Rows, ascending within a run; NULL if they are in order as they are. */
} silt_partition_runs;

/* `columns` are positions in a batch of at least one row. One of several rows must be small, as the
 * slices of a write are: below a million rows and 256 MB. Release `out` after a failure too. */
silt_status silt_partition_rows(const silt_array *batch, const size_t *columns, size_t count,
                                silt_partition_runs *out, silt_error *err);
void silt_partition_runs_release(silt_partition_runs *runs);
