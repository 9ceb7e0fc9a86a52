/* Applies changes to single rows: the layer that DELETE, UPDATE, MERGE and replaceWhere share.
 *
 * The caller names rows by file and position, as a scan `with_positions` gives them. Each file then
 * gets a deletion vector, is rewritten or is just removed, and the change feed is written where it
 * is on. Only the last step needs a transaction, so any machine can run the others. */
#pragma once

#include "table/write.h"

typedef struct silt_modify_metrics {
    int64_t deleted_rows, updated_rows, copied_rows;
    silt_write_totals inserted; /* By silt_modify_insert. Its files count as added too. */
    int64_t added_files, added_bytes, removed_files, removed_bytes;
    int64_t added_vectors, removed_vectors, updated_vectors;
    int64_t change_files;
    int64_t rewrite_millis;
} silt_modify_metrics;

/* Plain data: what is to be committed. */
typedef struct silt_modify_result {
    const silt_file_action *written; /* New data and change files. */
    size_t written_count;
    const silt_file_action *removed; /* As they were added. */
    size_t removed_count;
    const silt_file_action *kept; /* Removed files that come back with a new vector. */
    size_t kept_count;
    silt_modify_metrics metrics;
} silt_modify_result;

typedef struct silt_modify silt_modify;

/* `changed` has a flag for each of the table's columns that any update gives values for; it is NULL
 * if no row will be updated. Borrows all that it is given. `options->matching` is not used. */
silt_status silt_modify_new(silt_store *store, const char *root, const silt_metadata *metadata,
                            const bool *changed, const silt_file_options *options,
                            silt_modify **out, silt_error *err);
/* Removes the files that it wrote, unless silt_modify_finish succeeded. */
void silt_modify_drop(silt_modify **modify);

/* Sets `used[i]` for each unchanged column that the table's constraints need to see in an update.
 */
void silt_modify_mark_inputs(const silt_modify *modify, bool *used);

/* In these two, `file` has its statistics (SILT_FILES_WHOLE), and what it points to outlives the
 * result. A row is updated at most once, and then not deleted. Threads may call them together. */

/* Positions may come in any order, and more than once. */
silt_status silt_modify_delete(silt_modify *modify, const silt_file_action *file,
                               const int64_t *positions, size_t count, silt_error *err);
/* `rows` has the table's schema and a row for each position. Children that are neither changed nor
 * marked as inputs may be NULL. A file's positions ascend, from call to call too. The values are
 * checked against the table's rules at once, and wait on disk past the memory budget. */
silt_status silt_modify_update(silt_modify *modify, const silt_file_action *file,
                               const int64_t *positions, const silt_array *rows, silt_error *err);

/* Writes new rows through the write path, now, on the calling thread. */
silt_status silt_modify_insert(silt_modify *modify, silt_stream *rows,
                               silt_column_matching matching, silt_error *err);

/* Does the work, files in parallel. The result lives in `arena`. */
silt_status silt_modify_finish(silt_modify *modify, silt_arena *arena, silt_modify_result *out,
                               silt_error *err);

/* Gives a result to the transaction, which takes responsibility for its files after a failure too.
 * The caller tells the transaction what it read, and commits. */
silt_status silt_modify_stage(silt_transaction *transaction, const silt_modify_result *result,
                              silt_error *err);
