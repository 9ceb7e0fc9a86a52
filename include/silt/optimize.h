/** Changing how a table's rows lie in files. No call changes a row. Each acts on the version that
 *  `table` holds, which stays as it is, and makes one commit, or none if there is nothing to do. Of
 *  silt_write_options they use the codec, the target file size, the time zone, the dialect, the
 *  progress callback and what describes a commit. */
#ifndef SILT_OPTIMIZE_H
#define SILT_OPTIMIZE_H

#include <silt/write.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct silt_optimize_options {
    size_t struct_size;
    const char *where;            /**< A SQL condition on partition columns; NULL is all files. */
    const char *const *zorder_by; /**< Columns or fields as SQL, then NULL. */
    /** A file with a greater share of deleted rows is rewritten whatever its size; 0 is 0.05. */
    double deleted_share;
    bool full;  /**< Also reclusters files that were clustered by other columns. */
    bool purge; /**< Rewrites just the files that hold deleted rows or dropped columns. */
    bool reserved[6];
} silt_optimize_options;
#define SILT_OPTIMIZE_OPTIONS_INIT                                                                 \
    { .struct_size = sizeof(silt_optimize_options) }

typedef struct silt_file_sizes {
    int64_t files, bytes, smallest, largest;
} silt_file_sizes;

/** The library allocates it, so it can grow at the end. */
typedef struct silt_optimize_result {
    int64_t version; /**< The table's, after the call. */
    silt_file_sizes added, removed;
    int64_t considered_files; /**< Those that `where` chose. */
    int64_t partitions, bins; /**< That were rewritten; a bin is files that are merged. */
    int64_t removed_vectors, purged_rows;
} silt_optimize_result;

/** Merges small files, or sorts rows by `zorder_by` or the table's clustering columns. Others may
 *  append meanwhile; a commit that changes one of its files gives SILT_CONFLICT. `out` may be NULL;
 *  free `*out` with silt_free. */
SILT_API silt_status silt_table_optimize(silt_table *table, const silt_optimize_options *what,
                                         const silt_write_options *options,
                                         silt_optimize_result **out, silt_error *err);
/** Rewrites the table, partitioned by `columns`, which end with NULL; none removes partitioning. */
SILT_API silt_status silt_table_repartition(silt_table *table, const char *const *columns,
                                            const silt_write_options *options, silt_error *err);
/** Computes the statistics that the log lacks. */
SILT_API silt_status silt_table_analyze(silt_table *table, const silt_write_options *options,
                                        silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
