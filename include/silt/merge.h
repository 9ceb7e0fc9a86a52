/** MERGE: updating, deleting and inserting rows by a join with a source, in one commit. */
#ifndef SILT_MERGE_H
#define SILT_MERGE_H

#include <silt/write.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Which rows a clause takes, and what it does. The values are ABI: append, never renumber. */
typedef enum silt_merge_action {
    SILT_MATCHED_UPDATE,
    SILT_MATCHED_DELETE,
    SILT_NOT_MATCHED_INSERT,
    SILT_NOT_MATCHED_BY_SOURCE_UPDATE,
    SILT_NOT_MATCHED_BY_SOURCE_DELETE
} silt_merge_action;

/** All text is SQL, but for the names in `except`. */
typedef struct silt_merge_clause {
    silt_merge_action action;
    const char *condition; /**< NULL takes every row that no earlier clause took. */
    /** A column or field, its value, the next column and so on, then NULL. A NULL list is `SET *`
     *  or `INSERT *`. A clause that deletes has none. */
    const char *const *set;
    const char *const *except; /**< Columns that `*` leaves out, then NULL; may be NULL. */
} silt_merge_clause;

typedef struct silt_merge_spec {
    size_t struct_size;
    const char *on;
    const char *source_alias, *target_alias; /**< May be NULL. */
    const silt_merge_clause *clauses;
    size_t clause_count;
} silt_merge_spec;
#define SILT_MERGE_SPEC_INIT                                                                       \
    { .struct_size = sizeof(silt_merge_spec) }

/** The library allocates it, so it can grow at the end. */
typedef struct silt_merge_result {
    int64_t version; /**< The table's, after the call. */
    int64_t source_rows, inserted_rows, updated_rows, deleted_rows;
    int64_t copied_rows; /**< Unchanged, in files that were rewritten. */
    int64_t scanned_files, skipped_files, added_files, removed_files;
    int64_t scan_millis, rewrite_millis, total_millis;
} silt_merge_result;

/** Merges `source` into the version that `table` holds, which stays as it is; a later commit that
 *  conflicts gives SILT_CONFLICT. The stream is read once, and released after a failure too. Of
 *  `options`, those that define a table or say what a write replaces are not used. Under
 *  `deltalake_dialect`, `*` passes over columns that the source lacks. `out` may be NULL; free
 *  `*out` with silt_free. */
SILT_API silt_status silt_table_merge(silt_table *table, struct ArrowArrayStream *source,
                                      const silt_merge_spec *spec,
                                      const silt_write_options *options, silt_merge_result **out,
                                      silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
