/* Plain Parquet files as a table that the one scan path can read. */
#pragma once

#include "column/cast.h"
#include "log/snapshot.h"

typedef struct silt_parquet_folder_options {
    const silt_zone *zone; /* Of timestamps in folder names. */
    bool truncate_timestamps;
    silt_progress progress;
} silt_parquet_folder_options;

/* A snapshot, in memory alone, of one file or of a folder as converting would see it, with inferred
 * partitions. Reads every footer. */
silt_status silt_parquet_folder_open(silt_store *store, const char *location,
                                     const silt_parquet_folder_options *options,
                                     silt_snapshot **out, silt_error *err);
