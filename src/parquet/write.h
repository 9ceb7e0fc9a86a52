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
    int compression_level;  /* Of zstd. */
    bool skips_null_counts; /* Nobody reads the summary's, so a copy need not find them. */
    bool copies_no_pages;   /* They would keep the level that they have. */
} silt_parquet_options;

typedef struct silt_parquet_writer silt_parquet_writer;

typedef struct silt_parquet_summary {
    int64_t size, modified_millis, row_count;
    /* Exact (but strings of copied pages may only enclose), for each leaf of the schema in order.
     * Only structs are entered: an array, map or variant is one leaf, with a null count alone. A
     * leaf is null wherever a struct above it is.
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

/* The exact bounds that a summary would give a plain array of an atomic type other than void.
 * Strings live in `arena`. */
silt_status silt_array_bounds(const silt_array *array, silt_arena *arena, silt_bounds *out,
                              silt_error *err);

/* Writing in steps, for a caller that encodes many row groups at once. */

/* How a schema is stored. Files and threads may share it. */
typedef struct silt_parquet_layout silt_parquet_layout;
/* A row group in memory, encoded and compressed, but not yet part of a file. */
typedef struct silt_parquet_group silt_parquet_group;

typedef struct silt_stored_page silt_stored_page;

/* Some rows of a column. */
typedef struct silt_parquet_part {
    const silt_array *array;
    size_t first, count;
    const silt_stored_page *page; /* Mostly NULL; see parquet/stored_pages.h. */
} silt_parquet_part;

/* Refuses a schema that Parquet cannot hold. Borrows `schema`; `options` may be NULL. */
silt_status silt_parquet_layout_new(const silt_type *schema, const silt_parquet_options *options,
                                    silt_arena *arena, const silt_parquet_layout **out,
                                    silt_error *err);
/* What Spark puts before `.parquet` in a file's name: ".snappy", or "" without compression. */
const char *silt_compression_extension(silt_compression compression);

/* NULL when memory runs out. Borrows `layout`. */
silt_parquet_group *silt_parquet_group_new(const silt_parquet_layout *layout, size_t row_count);
/* Encodes the group's rows of one top-level column. Threads may each do another column. */
silt_status silt_parquet_group_encode(silt_parquet_group *group, size_t column,
                                      const silt_parquet_part *parts, size_t count,
                                      silt_error *err);
void silt_parquet_group_drop(silt_parquet_group **group);

/* Borrows `layout` and `store`. */
silt_status silt_parquet_writer_start(silt_store *store, const char *path, silt_put_mode mode,
                                      const silt_parquet_layout *layout, silt_parquet_writer **out,
                                      silt_error *err);
/* Takes over a group whose every column is encoded, after a failure too. */
silt_status silt_parquet_writer_append(silt_parquet_writer *writer, silt_parquet_group **group,
                                       silt_error *err);
/* Hands the store what is held back to save calls, for a writer that may now wait long. */
silt_status silt_parquet_writer_rest(silt_parquet_writer *writer, silt_error *err);
/* The bytes of the row groups so far. */
int64_t silt_parquet_writer_size(const silt_parquet_writer *writer);
