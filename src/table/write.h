/* The one write path. */
#pragma once

#include "column/cast.h"
#include "column/stream.h"
#include "log/transaction.h"
#include "parquet/write.h"

typedef enum silt_column_matching {
    SILT_BY_NAME_EXACT, /* Appending data: by name at all depths, with casts that keep values. */
    SILT_BY_POSITION_STORE, /* INSERT: by position, with Spark's store assignment. */
    SILT_BY_NAME_STORE      /* INSERT with a column list or BY NAME. */
} silt_column_matching;

/* How rows become data files. Zero is every default. */
typedef struct silt_file_options {
    silt_column_matching matching;
    const silt_zone *zone;
    silt_parquet_options parquet;
    int64_t target_file_size;
    silt_progress progress;
} silt_file_options;

typedef struct silt_write_totals {
    int64_t files, rows, bytes;
} silt_write_totals;

/* Reads `rows` to its end, fits them to the transaction's metadata, and adds the files it writes.
 */
silt_status silt_write_files(silt_transaction *transaction, silt_stream *rows,
                             const silt_file_options *options, silt_write_totals *out,
                             silt_error *err);

typedef enum silt_save_mode {
    SILT_SAVE_ERROR,
    SILT_SAVE_APPEND,
    SILT_SAVE_OVERWRITE,
    SILT_SAVE_IGNORE
} silt_save_mode;

typedef struct silt_write_request {
    silt_save_mode mode;
    /* NULL means the table's own, or none for a new table; otherwise it must equal the table's. */
    const silt_names *partition_by;
    silt_properties properties; /* These three are for a new table. */
    const char *name, *description;
    silt_file_options files;
    silt_commit_extras extras;
} silt_write_request;

/* Writes `rows` in one commit. `base` is the table as the caller found it; NULL creates it.
 * `version` may be NULL. */
silt_status silt_write_table(silt_store *store, const char *root, silt_snapshot *base,
                             silt_stream *rows, const silt_write_request *request, int64_t *version,
                             silt_error *err);
