/* The one write path. */
#pragma once

#include "column/stream.h"
#include "log/transaction.h"
#include "parquet/write.h"
#include "table/write/conform.h"

/* How rows become data files. Zero is every default. */
typedef struct silt_file_options {
    silt_column_matching matching;
    const silt_zone *zone;
    silt_parquet_options parquet;
    int64_t target_file_size; /* A file ends with the row group that takes it past this. */
    silt_progress progress;
    /* The rows come from the table, or have passed its rules: no value is computed or refused. */
    bool rows_are_checked;
    bool stores_partitions; /* Files hold the partition columns too. */
    size_t hidden_count;    /* So many last columns are for row ids, and get no statistics. */
    /* Writers that share a commit take turns at identity values: this is one, from 0, of so many.
     */
    int64_t writer, writer_count;
} silt_file_options;

/* `options`, which may be NULL, with what the transaction's table asks of its files. */
silt_file_options silt_file_options_for(const silt_transaction *transaction,
                                        const silt_file_options *options);

typedef struct silt_write_totals {
    int64_t files, rows, bytes;
} silt_write_totals;

typedef struct silt_written_files {
    const silt_file_action *adds;
    size_t count;
    silt_write_totals totals;
    /* For each column, what silt_identity_advance needs; among writers, the greatest counts. */
    const int64_t *identity_counts;
} silt_written_files;

/* Reads `rows` to its end on the calling thread, fits them to `metadata`, and writes them as data
 * files under `root`. It needs no transaction, so any machine can run it; whoever commits the
 * actions, which live in `arena`, syncs the files' names. A failure leaves nothing behind. */
silt_status silt_write_data(silt_store *store, const char *root, const silt_metadata *metadata,
                            silt_stream *rows, const silt_file_options *options, silt_arena *arena,
                            silt_written_files *out, silt_error *err);

/* Adds new files to a transaction, which takes responsibility for all after a failure too. */
silt_status silt_write_stage(silt_transaction *transaction, const silt_file_action *files,
                             size_t count, silt_error *err);

/* silt_write_data for the transaction's table, adding the files to it and moving its identity
 * marks. `out` may be NULL. */
silt_status silt_write_files(silt_transaction *transaction, silt_stream *rows,
                             const silt_file_options *options, silt_write_totals *out,
                             silt_error *err);

typedef enum silt_save_mode {
    SILT_SAVE_ERROR,
    SILT_SAVE_APPEND,
    SILT_SAVE_OVERWRITE,
    SILT_SAVE_IGNORE
} silt_save_mode;

/* What becomes of the schema of a table that exists. See table/define/evolve.h. */
typedef enum silt_schema_action {
    SILT_KEEP_SCHEMA,
    SILT_MERGE_SCHEMA,
    SILT_OVERWRITE_SCHEMA /* The partitioning may change too. */
} silt_schema_action;

typedef struct silt_write_request {
    silt_save_mode mode;
    silt_schema_action schema_action;
    /* NULL means the table's own, or none for a new table; otherwise it must equal the table's. */
    const silt_names *partition_by;
    silt_properties properties; /* These three define a new table; one that exists must agree. */
    const char *name, *description;
    silt_file_options files;
    silt_commit_extras extras;
    /* An overwrite replaces only the rows that satisfy this parsed condition, as the new ones must,
     * or only the partitions that get rows. */
    const silt_expr *replace_where;
    bool replaces_partitions;
    bool has_read_table; /* The rows depend on what the table holds, so the append is not blind. */
} silt_write_request;

/* Writes `rows`, which stays the caller's, in one commit. `base` is the table as the caller found
 * it; NULL creates it. `version` may be NULL. */
silt_status silt_write_table(silt_store *store, const char *root, silt_snapshot *base,
                             silt_stream *rows, const silt_write_request *request, int64_t *version,
                             silt_error *err);

/* Adds the files of a write to its transaction, whose table is defined. */
typedef silt_status (*silt_file_adder)(void *context, silt_transaction *transaction,
                                       const silt_write_request *request, silt_write_totals *out,
                                       silt_error *err);

/* silt_write_table for files that come from elsewhere. `schema` is that of their rows. */
silt_status silt_write_commit(silt_store *store, const char *root, silt_snapshot *base,
                              const silt_type *schema, silt_file_adder add_files, void *context,
                              const silt_write_request *request, int64_t *version, silt_error *err);
