/** Reading Delta tables. */
#ifndef SILT_TABLE_H
#define SILT_TABLE_H

#include <silt/arrow_abi.h>
#include <silt/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A table at one version. It never changes, so threads may share it, and a forked child may go on
 *  using it. Streams that it gave may outlive it, and serve one thread at a time. */
typedef struct silt_table silt_table;

/** A place in a table's history. Set at most one of `has_version` and `timestamp`. */
typedef struct silt_point {
    const char *timestamp; /**< Such as "2024-03-01 10:00:00"; in UTC unless it names a zone. */
    int64_t version;
    bool has_version;
    bool reserved[7];
} silt_point;

typedef struct silt_open_options {
    size_t struct_size;
    silt_point as_of; /**< Zero is the latest version. */
    /** A timestamp after the last commit means the latest version, rather than an error. */
    bool allow_later_timestamp;
    bool reserved[7];
    silt_storage_options storage;
} silt_open_options;
#define SILT_OPEN_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(silt_open_options) }

/** Reads protocol and metadata; the list of files waits until it is needed. Where there is no
 *  table, gives SILT_NOT_FOUND with the class `DELTA_MISSING_DELTA_TABLE`. */
SILT_API silt_status silt_table_open(const char *path, const silt_open_options *options,
                                     silt_table **out, silt_error *err);
/** Opens the latest version, reading only what came after `table`, which stays as it is. */
SILT_API silt_status silt_table_refresh(silt_table *table, silt_table **out, silt_error *err);
/** Accepts NULL. */
SILT_API void silt_table_free(silt_table *table);
/** Whether there is a table at `path`, be it one that silt cannot read. */
SILT_API silt_status silt_table_exists(const char *path, silt_storage_options storage, bool *out,
                                       silt_error *err);

/** The library allocates it, so it can grow at the end. Its lists end with NULL. */
typedef struct silt_table_info {
    const char *location; /**< An absolute path or a URL, not percent-encoded. */
    int64_t version;
    const char *id;
    const char *name, *description; /**< May be NULL. */
    const char *schema;             /**< As JSON; see silt/schema.h. */
    const char *const *partition_columns;
    const char *const *properties; /**< Key, value, key, value and so on. */
    int64_t created_millis;        /**< -1 if the log does not say. */
    int reader_version, writer_version;
    const char *const *reader_features, *const *writer_features; /**< As the protocol lists them. */
} silt_table_info;

/** Lives as long as `table`. */
SILT_API const silt_table_info *silt_table_describe(const silt_table *table);
/** The caller releases `*out`. */
SILT_API silt_status silt_table_schema(const silt_table *table, struct ArrowSchema *out,
                                       silt_error *err);
/** When this version was committed, in milliseconds since 1970. */
SILT_API silt_status silt_table_commit_time(silt_table *table, int64_t *out, silt_error *err);
/** The version that an application last recorded in the table; `*found` is false if none. */
SILT_API silt_status silt_table_app_version(silt_table *table, const char *app_id, bool *found,
                                            int64_t *version, silt_error *err);

/** The last `limit` commits up to this version, newest first, as a JSON array of objects with
 *  `version`, `timestamp` (as time travel sees it) and `commitInfo` (which may be null). Free
 *  `*out` with silt_free. */
SILT_API silt_status silt_table_history(silt_table *table, uint64_t limit, char **out,
                                        silt_error *err);

/** Writes a checkpoint of this version. */
SILT_API silt_status silt_table_checkpoint(silt_table *table, silt_error *err);

typedef struct silt_scan_options {
    size_t struct_size;
    /** Top-level columns in the order wanted, then NULL. NULL is all columns, and an empty list
     *  gives batches that only count rows. */
    const char *const *columns;
    const char *where;     /**< A Spark SQL condition; NULL keeps every row. */
    const char *time_zone; /**< For `where`; NULL is UTC. */
    /** Reads only these files: ascending values of `file_number`, from silt_table_files on the same
     *  handle. NULL is all. */
    const uint32_t *files;
    size_t file_count;
    uint64_t limit;         /**< The most rows to give, if `has_limit`. */
    silt_progress progress; /**< Must stay valid until the stream is released. */
    bool has_limit;
    /** Reads `where` as the `deltalake` package would: double quotes name a column, backslashes in
     *  strings are literal, and dividing two integers is refused. */
    bool deltalake_dialect;
    bool reserved[6];
} silt_scan_options;
#define SILT_SCAN_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(silt_scan_options) }

/** Streams the table's rows, in the order of its files. No data file is opened before the first
 *  batch is asked for. The caller releases `*out`. */
SILT_API silt_status silt_table_scan(silt_table *table, const silt_scan_options *options,
                                     struct ArrowArrayStream *out, silt_error *err);

/** The library allocates it, so it can grow at the end. */
typedef struct silt_scan_estimate {
    uint64_t files_kept, files_total, bytes_kept, bytes_total;
    int64_t exact_rows; /**< The number of rows in the result if the log alone tells it, else -1. */
} silt_scan_estimate;

/** What a scan would read, from the log alone. Free `*out` with silt_free. */
SILT_API silt_status silt_table_estimate(silt_table *table, const silt_scan_options *options,
                                         silt_scan_estimate **out, silt_error *err);

/** The values are ABI: append, never renumber. */
typedef enum silt_file_report {
    /** `location` and `file_number`. Without a condition, no statistics are loaded. */
    SILT_REPORT_LOCATIONS,
    /** `path` (as logged), `size_bytes`, `modification_time` and `num_records`; then, where they
     *  have fields, the structs `null_count`, `min`, `max`, `partition` and `deletion_vector`. */
    SILT_REPORT_ACTIONS,
    /** A row for each partition, with a string column for each of its values as logged. */
    SILT_REPORT_PARTITIONS,
    /** For each file with a deletion vector, `location`, and `selection_vector`: a list that is
     *  false at each deleted row. */
    SILT_REPORT_DELETED_ROWS
} silt_file_report;

/** Describes the files that a scan would read. The caller releases `*out`. */
SILT_API silt_status silt_table_files(silt_table *table, silt_file_report report,
                                      const silt_scan_options *options,
                                      struct ArrowArrayStream *out, silt_error *err);

typedef struct silt_changes_options {
    size_t struct_size;
    /** Both inclusive. Zero starts at version 0, and ends at the newest commit in the log. */
    silt_point start, end;
    bool allow_out_of_range; /**< A range past the newest commit is cut short, not refused. */
    bool reserved[7];
} silt_changes_options;
#define SILT_CHANGES_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(silt_changes_options) }

/** Streams the change data feed: the table's columns, then `_change_type`, `_commit_version` and
 *  `_commit_timestamp`. `scan->files` must be NULL. The caller releases `*out`. */
SILT_API silt_status silt_table_changes(silt_table *table, const silt_changes_options *range,
                                        const silt_scan_options *scan, struct ArrowArrayStream *out,
                                        silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
