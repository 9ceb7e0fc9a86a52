/* Applies changes to single rows: the layer that DELETE, UPDATE, MERGE and replaceWhere share.
 *
 * The caller names rows by file and position, as a scan `with_positions` gives them. Each file then
 * gets a deletion vector, is rewritten or is just removed, and the change feed is written where it
 * is on. Only the last step needs a transaction, so any machine can run the others. */
#pragma once

#include "table/write/write.h"

/* The table as the changes are to leave it. */
typedef struct silt_modify_setup {
    silt_store *store;
    const char *root;
    const silt_metadata *metadata;
    bool writes_vectors;
    silt_file_options files; /* `matching` is not used. */
    bool is_shared;          /* Others change other files for the same commit. */
} silt_modify_setup;

/* Borrows from the transaction, so call it after any change of schema. */
silt_modify_setup silt_modify_setup_of(const silt_transaction *transaction,
                                       const silt_file_options *files);

/* As Spark counts: a file that only gets a vector is neither added nor removed, and an updated
 * vector is also one added and one removed. */
typedef struct silt_modify_metrics {
    int64_t deleted_rows, updated_rows, copied_rows;
    int64_t added_files, added_bytes, removed_files, removed_bytes;
    int64_t added_vectors, removed_vectors, updated_vectors;
    int64_t change_files;
    int64_t rewrite_millis;
} silt_modify_metrics;

typedef struct silt_retired_file {
    silt_file_action file; /* As it was added. */
    /* If this is not empty, the file comes back with it, as in silt_transaction_set_vector. */
    silt_bytes vector;
    int64_t row_count, cardinality;
} silt_retired_file;

/* Plain data: what is to be committed. */
typedef struct silt_modify_result {
    const silt_file_action *written; /* New data and change files. */
    size_t written_count;
    const silt_retired_file *retired;
    size_t retired_count;
    silt_modify_metrics metrics;
} silt_modify_result;

typedef struct silt_modify silt_modify;

/* `changed` has a flag for each of the table's columns that any update gives values for; it is NULL
 * if no row will be updated. It and what `setup` points to are borrowed. */
silt_status silt_modify_new(const silt_modify_setup *setup, const bool *changed, silt_modify **out,
                            silt_error *err);
/* Removes the files that it wrote, unless silt_modify_finish succeeded. */
void silt_modify_drop(silt_modify **modify);

/* Borrows a flag for each column whose new values are known to be its old ones. A rewrite copies
 * these without comparing. */
void silt_modify_note_same(silt_modify *modify, const bool *same);
/* Sets `used[i]` for each column that the table's constraints need to see in an update. */
void silt_modify_mark_inputs(const silt_modify *modify, bool *used);

/* In these two, `file` has its statistics (SILT_FILES_WHOLE), and what it points to outlives the
 * result. A row is updated at most once, and then not deleted. Threads may call them together. */

/* Positions ascend within a call. Calls may come in any order, and name a row again. */
silt_status silt_modify_delete(silt_modify *modify, const silt_file_action *file,
                               const int64_t *positions, size_t count, silt_error *err);
/* `rows` has the table's schema and a row for each position. Children that are neither changed nor
 * marked as inputs may be NULL. A file's positions ascend, from call to call too. The values are
 * checked against the table's rules at once, and wait on disk past the memory budget. */
silt_status silt_modify_update(silt_modify *modify, const silt_file_action *file,
                               const int64_t *positions, const silt_array *rows, silt_error *err);

/* Does the work, files in parallel. The result lives in `arena`. */
silt_status silt_modify_finish(silt_modify *modify, silt_arena *arena, silt_modify_result *out,
                               silt_error *err);

/* Gives a result to the transaction, which takes responsibility for its files after a failure too.
 * Write inserted rows first, with silt_write_files: change files stand for their whole commit, so
 * if the result has any, this adds those of the inserts and counts them in the result's metrics.
 * The caller tells the transaction what it read (silt_scan_note_read), and commits. */
silt_status silt_modify_stage(silt_transaction *transaction, const silt_file_options *options,
                              silt_modify_result *result, silt_error *err);
/* Its last step, for a result whose new files the transaction has. */
silt_status silt_modify_retire(silt_transaction *transaction, const silt_modify_result *result,
                               silt_error *err);

/* Appends the actions of new files to `kept`, or removes the files when memory runs out. */
silt_status silt_keep_written(const silt_modify_setup *setup, silt_buffer *kept,
                              const silt_file_action *files, size_t count, silt_error *err);

/* Whether deleting some rows of a file calls for change files. */
bool silt_modify_feeds_deletes(const silt_modify_setup *setup);
/* Writes the change files for new data files. Their actions live in `arena`. */
silt_status silt_modify_feed_inserts(const silt_modify_setup *setup, const silt_file_action *adds,
                                     size_t count, silt_arena *arena, silt_written_files *out,
                                     silt_error *err);
