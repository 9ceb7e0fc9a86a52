/* Writes Parquet files, under the fields' physical names and with their ids. */
#pragma once

#include "column/bounds.h"
#include "store/store.h"

typedef enum silt_compression {
    SILT_COMPRESSION_SNAPPY,
    SILT_COMPRESSION_ZSTD,
    SILT_COMPRESSION_NONE
} silt_compression;

/* Zero is every default. */
typedef struct silt_parquet_options {
    silt_compression compression;
    int compression_level;
} silt_parquet_options;

typedef struct silt_parquet_writer silt_parquet_writer;

typedef struct silt_parquet_summary {
    int64_t size, modified_millis, row_count;
    /* Exact, for each leaf of the schema in order. Only structs are entered: an array, map or
     * variant is one leaf, with a null count alone. A leaf is null wherever a struct above it is.
     */
    const silt_bounds *leaves;
    size_t leaf_count;
} silt_parquet_summary;

/* Borrows `schema` and `store`. `options` may be NULL. */
silt_status silt_parquet_writer_open(silt_store *store, const char *path, silt_put_mode mode,
                                     const silt_type *schema, const silt_parquet_options *options,
                                     silt_parquet_writer **out, silt_error *err);
/* Writes the batches as one row group, its columns in parallel. */
silt_status silt_parquet_write_group(silt_parquet_writer *writer, const silt_array *const *batches,
                                     size_t count, silt_error *err);
/* Writes the footer and finishes the upload. `out` may be NULL, and lives in `arena`. */
silt_status silt_parquet_writer_finish(silt_parquet_writer *writer, silt_arena *arena,
                                       silt_parquet_summary *out, silt_error *err);
/* Removes the file unless it was finished. */
void silt_parquet_writer_drop(silt_parquet_writer **writer);
