/* The statistics of a Parquet file that silt did not write. */
#pragma once

#include "log/actions.h"
#include "parquet/read.h"

typedef struct silt_stats_request {
    silt_metadata metadata; /* Without partition columns. */
    const silt_field_path *columns;
    size_t column_count;
    bool may_decode; /* Reads a column for which the footer has no bounds at all. */
} silt_stats_request;

/* Sets the statistics and tags of `action`, in `arena`. */
silt_status silt_convert_file_stats(const silt_parquet_file *file, int64_t row_count,
                                    const silt_stats_request *request, silt_arena *scratch,
                                    silt_arena *arena, silt_file_action *action, silt_error *err);
