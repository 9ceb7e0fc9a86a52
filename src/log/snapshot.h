/* A table at one version: immutable, counted, and shared freely between threads. */
#pragma once

#include "log/actions.h"
#include "store/store.h"

typedef struct silt_snapshot silt_snapshot;

typedef enum silt_as_of_kind {
    SILT_LATEST,
    SILT_AT_VERSION,
    SILT_AT_TIME,   /* As Spark: a time after the latest commit is an error. */
    SILT_UP_TO_TIME /* Such a time means the latest version. */
} silt_as_of_kind;

typedef struct silt_as_of {
    silt_as_of_kind kind;
    int64_t value; /* A version, or microseconds since 1970. */
} silt_as_of;

/* Reads protocol and metadata, and refuses a table that silt cannot read. The file list waits until
 * it is asked for. Where there is no table, gives SILT_NOT_FOUND with class
 * DELTA_MISSING_DELTA_TABLE. */
silt_status silt_snapshot_open(silt_store *store, const char *root, silt_as_of as_of,
                               silt_snapshot **out, silt_error *err);
/* The latest version, or NULL without an error where there is no table. */
silt_status silt_snapshot_find(silt_store *store, const char *root, silt_snapshot **out,
                               silt_error *err);
/* The latest version, reading only what came after `base`. */
silt_status silt_snapshot_refresh(silt_snapshot *base, silt_snapshot **out, silt_error *err);
/* A table that exists only in memory, and holds copies of these files. Nothing in it is checked. */
silt_status silt_snapshot_of_files(silt_store *store, const char *root,
                                   const silt_metadata *metadata, const silt_file_action *adds,
                                   size_t count, silt_snapshot **out, silt_error *err);
silt_snapshot *silt_snapshot_retain(silt_snapshot *snapshot);
void silt_snapshot_drop(silt_snapshot **snapshot);

silt_store *silt_snapshot_store(const silt_snapshot *snapshot);
const char *silt_snapshot_root(const silt_snapshot *snapshot);
int64_t silt_snapshot_version(const silt_snapshot *snapshot);
const silt_protocol *silt_snapshot_protocol(const silt_snapshot *snapshot);
const silt_metadata *silt_snapshot_metadata(const silt_snapshot *snapshot);
/* When this version was committed: its in-commit timestamp, else its file's time. */
silt_status silt_snapshot_time(silt_snapshot *snapshot, int64_t *millis, silt_error *err);
/* The version that an application last recorded in a txn action; `found` is false if none. */
silt_status silt_snapshot_app_version(silt_snapshot *snapshot, const char *app_id, bool *found,
                                      int64_t *version, silt_error *err);
/* The configuration of a metadata domain, such as `delta.clustering`; NULL if there is none. It
 * lives as long as the snapshot. */
silt_status silt_snapshot_domain(silt_snapshot *snapshot, const char *domain,
                                 const char **configuration, silt_error *err);

/* The live files, held as columns, oldest first. They live as long as the snapshot. */
typedef struct silt_file_list silt_file_list;

/* Statistics and tags are most of a checkpoint, so they are read only for callers that need them.
 */
typedef enum silt_file_detail { SILT_FILES_BARE, SILT_FILES_WHOLE } silt_file_detail;

/* Positions and partition numbers are the same at either detail. */
silt_status silt_snapshot_files(silt_snapshot *snapshot, silt_file_detail detail,
                                const silt_file_list **out, silt_error *err);

size_t silt_file_list_count(const silt_file_list *list);
const int64_t *silt_file_list_sizes(const silt_file_list *list);
int64_t silt_file_list_total_size(const silt_file_list *list);
/* For each file, the number of its partition. An unpartitioned table has the one partition 0. */
const uint32_t *silt_file_list_partitions(const silt_file_list *list);
size_t silt_file_list_partition_count(const silt_file_list *list);
/* As in silt_file_action. A partition may have no live file. */
const silt_bytes *silt_file_list_partition_values(const silt_file_list *list, size_t partition);
/* Cheap; borrows from the list. */
silt_file_action silt_file_list_get(const silt_file_list *list, size_t position);
