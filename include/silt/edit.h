/** Deleting and updating rows. Each call acts on the version that `table` holds, which stays as it
 *  is, and makes one commit, or none if no row matches. A later commit that conflicts with it gives
 *  SILT_CONFLICT. */
#ifndef SILT_EDIT_H
#define SILT_EDIT_H

#include <silt/write.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The library allocates it, so it can grow at the end. */
typedef struct silt_edit_result {
    int64_t version; /**< The table's, after the call. */
    /** Deleted or updated. -1 if files were removed unread whose statistics do not count them. */
    int64_t affected_rows;
    int64_t copied_rows; /**< Unchanged, in files that were rewritten. */
    int64_t added_files, removed_files;
    int64_t added_vectors;
    int64_t scan_millis, rewrite_millis, total_millis;
} silt_edit_result;

/** Deletes the rows for which the SQL condition `where` is true; NULL is every row. Of `options`,
 *  those that define a table or say what a write replaces are not used. `out` may be NULL; free
 *  `*out` with silt_free. */
SILT_API silt_status silt_table_delete(silt_table *table, const char *where,
                                       const silt_write_options *options, silt_edit_result **out,
                                       silt_error *err);
/** The same for an update. `set` is SQL: a column or field, its value, the next column and so on,
 *  then NULL. Values are computed from the row as it was. */
SILT_API silt_status silt_table_update(silt_table *table, const char *const *set, const char *where,
                                       const silt_write_options *options, silt_edit_result **out,
                                       silt_error *err);
/** Removes every row. The history calls it TRUNCATE. */
SILT_API silt_status silt_table_truncate(silt_table *table, const silt_write_options *options,
                                         silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
