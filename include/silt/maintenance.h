/** Vacuuming, restoring, cloning and repairing tables, and keeping their logs short. `table` stays
 *  as it is. Of `silt_write_options`, these calls use what concerns the commit. */
#ifndef SILT_MAINTENANCE_H
#define SILT_MAINTENANCE_H

#include <silt/table.h>
#include <silt/write.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct silt_vacuum_options {
    size_t struct_size;
    double retention_hours;       /**< With `has_retention`; otherwise the table's own is used. */
    const int64_t *keep_versions; /**< Their files stay, however old. */
    size_t keep_version_count;
    bool has_retention;
    /** Allows a retention below the table's, which can delete files that others read or write. */
    bool skip_retention_check;
    bool lite;    /**< Deletes only files that the log names. */
    bool dry_run; /**< Deletes nothing. */
    bool reserved[4];
} silt_vacuum_options;
#define SILT_VACUUM_OPTIONS_INIT                                                                   \
    { .struct_size = sizeof(silt_vacuum_options) }

/** Deletes the files in the table's folder that no version within the retention needs, by the
 *  latest version, whichever `table` holds. `files` may be NULL; `*files` has their paths relative
 *  to the table, then NULL, and one silt_free frees it all. */
SILT_API silt_status silt_table_vacuum(silt_table *table, const silt_vacuum_options *options,
                                       const silt_write_options *commit, char ***files,
                                       silt_error *err);

/** The library allocates it, so it can grow at the end. */
typedef struct silt_restore_result {
    int64_t version; /**< The new one. */
    int64_t table_bytes, table_files;
    int64_t removed_files, restored_files;
    int64_t removed_bytes, restored_bytes;
} silt_restore_result;

/** Commits a version with the rows and metadata of an older one. A file that is gone is
 *  SILT_NOT_FOUND, unless `ignore_missing_files` leaves it out. `out` may be NULL; free `*out` with
 *  silt_free. */
SILT_API silt_status silt_table_restore(silt_table *table, silt_point to, bool ignore_missing_files,
                                        const silt_write_options *commit, silt_restore_result **out,
                                        silt_error *err);

/** Creates at `path` a table that shares the files of the version that `source` holds. The
 *  properties, name, description and storage of `options` are the clone's; SILT_MODE_OVERWRITE
 *  replaces an empty table, and SILT_MODE_IGNORE leaves any table as it is. */
SILT_API silt_status silt_table_clone(silt_table *source, const char *path,
                                      const silt_write_options *options, silt_error *err);

/** Removes from the table the data files that storage has lost. `files` is as for vacuuming, with
 *  paths as the log has them. */
SILT_API silt_status silt_table_repair(silt_table *table, bool dry_run,
                                       const silt_write_options *commit, char ***files,
                                       silt_error *err);

/** Writes `_symlink_format_manifest`, for engines that do not read the log. */
SILT_API silt_status silt_table_generate_manifest(silt_table *table, silt_error *err);
/** Deletes the log files that `delta.logRetentionDuration` no longer keeps. */
SILT_API silt_status silt_table_clean_log(silt_table *table, silt_error *err);
/** Writes one file that readers take in place of the commits from `first` to `last`. */
SILT_API silt_status silt_table_compact_log(silt_table *table, int64_t first, int64_t last,
                                            silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
