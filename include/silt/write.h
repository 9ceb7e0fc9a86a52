/** Creating Delta tables and adding rows. Each call is one atomic, durable commit, and any number
 *  of threads and processes may write to a table at once. */
#ifndef SILT_WRITE_H
#define SILT_WRITE_H

#include <silt/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What to do if the table exists. The values are ABI: append, never renumber. */
typedef enum silt_write_mode {
    SILT_MODE_ERROR,
    SILT_MODE_APPEND,
    SILT_MODE_OVERWRITE,
    SILT_MODE_IGNORE
} silt_write_mode;

/** The values are ABI: append, never renumber. */
typedef enum silt_write_codec {
    SILT_WRITE_SNAPPY,
    SILT_WRITE_ZSTD,
    SILT_WRITE_UNCOMPRESSED
} silt_write_codec;

typedef struct silt_write_options {
    size_t struct_size;
    /** Column names, then NULL. For a table that exists, NULL or the table's own. */
    const char *const *partition_by;
    /** Key, value, key, value and so on, then NULL. A table that exists must already have these,
     *  and likewise the name and description. */
    const char *const *properties;
    const char *name, *description;
    const char *user_metadata; /**< Shown in the table's history. */
    const char *commit_info;   /**< A JSON object, whose members join the commit's own. */
    const char *time_zone;     /**< For casts and expressions; NULL is UTC. */
    int64_t target_file_size;  /**< In bytes; 0 is the default. */
    silt_progress progress;
    silt_write_mode mode;
    silt_write_codec codec;
    int codec_level; /**< Of zstd, from 1 to 22; 0 is the default. */
    /** Drops nanoseconds, rather than refusing a value that has some. */
    bool truncate_timestamps;
    bool skip_checkpoint; /**< Even if one is due. */
    /** For a table that exists: adds the rows' new columns, and widens types where it allows. */
    bool merge_schema;
    /** With SILT_MODE_OVERWRITE: takes the rows' schema, and `partition_by` if that is given. */
    bool overwrite_schema;
    silt_storage_options storage; /**< Unused by calls that take an open table. */
    /** With SILT_MODE_OVERWRITE, replaces only the rows that satisfy this SQL condition, as every
     *  new row must. */
    const char *replace_where;
    /** With SILT_MODE_OVERWRITE, replaces only the partitions that get rows. */
    bool replace_partitions;
    bool deltalake_dialect; /**< Of conditions and values, as in silt_scan_options. */
    bool null_if_unfit;     /**< An update stores null for a value that its column cannot hold. */
    /** Set at most one. Otherwise expired log files go after a checkpoint, if
     *  `delta.enableExpiredLogCleanup` allows. */
    bool always_clean_log, never_clean_log;
    bool reserved[3];
    /** An application's id, its version in digits, and so on, then NULL. The commit records them,
     *  and a call whose versions the table has all reached does nothing. */
    const char *const *app_transactions;
} silt_write_options;
#define SILT_WRITE_OPTIONS_INIT                                                                    \
    { .struct_size = sizeof(silt_write_options) }

/** Writes `rows` to the table at `path`, creating it if need be. Columns are matched by name. The
 *  stream is read on the calling thread, but its batches may be released on others. `version` may
 *  be NULL; it gets the table's version after the call. */
SILT_API silt_status silt_write(const char *path, struct ArrowArrayStream *rows,
                                const silt_write_options *options, int64_t *version,
                                silt_error *err);
/** The same, as a writer that has read `table`: a later commit that conflicts with this one gives
 *  SILT_CONFLICT. The handle stays at its version. */
SILT_API silt_status silt_table_write(silt_table *table, struct ArrowArrayStream *rows,
                                      const silt_write_options *options, int64_t *version,
                                      silt_error *err);

/** As silt_write and silt_table_write, for Parquet files that another program has written and made
 *  durable. `actions` is a JSON array of the protocol's add actions, `[{"add": {...}}]`. `schema`
 *  is text as in silt/schema.h; a table that exists must have it. The files must exist at their
 *  stated sizes; their contents and statistics are taken on trust. */
SILT_API silt_status silt_commit_files(const char *path, const char *schema, const char *actions,
                                       const silt_write_options *options, int64_t *version,
                                       silt_error *err);
SILT_API silt_status silt_table_commit_files(silt_table *table, const char *schema,
                                             const char *actions, const silt_write_options *options,
                                             int64_t *version, silt_error *err);

/** Writes `rows` as plain Parquet files in the folder `path`, as Spark does: `name=value` folders,
 *  part files and `_SUCCESS`, which is absent while the folder is changing. A failure to read or
 *  write the rows leaves the folder as it was. SILT_MODE_OVERWRITE removes all else in the folder
 *  last, so `rows` may come from there. Options about tables and commits are refused, and so is a
 *  folder that holds a table. */
SILT_API silt_status silt_write_parquet(const char *path, struct ArrowArrayStream *rows,
                                        const silt_write_options *options, silt_error *err);

/** Creates an empty table; `schema` is text as in silt/schema.h. SILT_MODE_OVERWRITE replaces a
 *  table that exists and keeps its history; SILT_MODE_APPEND is refused. */
SILT_API silt_status silt_create(const char *path, const char *schema,
                                 const silt_write_options *options, silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
