/* Row ids. A row's id is its file's base row id plus its position, and its commit version is its
 * file's default, unless the file's hidden columns say otherwise. */
#pragma once

#include "log/transaction.h"

/* The physical names of the hidden columns, nullable longs without field ids. A row that is copied
 * to a new file keeps both values there; one that is updated keeps its id, with a null version. */
typedef struct silt_row_columns {
    const char *id, *commit_version;
} silt_row_columns;

/* False unless row tracking is enabled: only then must rewrites keep these values. */
bool silt_row_tracking_columns(const silt_metadata *metadata, silt_row_columns *out);
/* The struct with those two columns after its own; NULL when memory runs out. */
const silt_type *silt_with_row_columns(const silt_type *stored, silt_row_columns names,
                                       silt_arena *arena);
/* Replaces a hidden column by one without nulls, where each is `start`, plus the row's position if
 * those are given. */
silt_status silt_row_column_complete(silt_array **column, int64_t start, const int64_t *positions,
                                     silt_error *err);

/* Names the hidden columns, unless they have names. */
silt_status silt_row_tracking_name_columns(silt_metadata *metadata, silt_arena *arena,
                                           silt_error *err);
/* Writes to `lines` the transaction's file actions, with row ids for a commit that follows
 * `previous` (NULL for a new table), and to `header` the new high-water mark. */
silt_status silt_row_ids_assign(const silt_transaction *transaction, silt_snapshot *previous,
                                silt_buffer *lines, silt_buffer *header, silt_error *err);
