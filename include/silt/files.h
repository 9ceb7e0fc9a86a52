/** CSV, JSON Lines and Parquet files, into tables and out of them. */
#ifndef SILT_FILES_H
#define SILT_FILES_H

#include <silt/session.h>
#include <silt/write.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Loads files or folders of one format into the table that SQL calls `table`, in one commit. A
 *  table that exists gives the columns their types; for a new one they are inferred.
 *
 *  `paths` ends with NULL. `reading` is NULL, or key, value, key, value and so on, then NULL; the
 *  keys are `format`, `schema`, `header`, `sep`, `encoding`, `nullValue`, `dateFormat`,
 *  `inferSchema` and `skipRows`. Storage options and the time zone are the session's. `notes` may
 *  be NULL; it gets lines for the user, such as a new table's columns, to free with silt_free. */
SILT_API silt_status silt_session_load(silt_session *session, const char *table,
                                       const char *const *paths, const char *const *reading,
                                       const silt_write_options *options, char **notes,
                                       silt_error *err);

/** Writes `rows` as one file, which appears whole or not at all, in place of any of that name. The
 *  name ends with `.csv`, `.jsonl` or `.parquet`; silt/text.h describes the first two. */
SILT_API silt_status silt_export(struct ArrowArrayStream *rows, const char *path,
                                 silt_storage_options storage, silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
