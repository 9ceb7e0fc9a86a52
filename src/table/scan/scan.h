/* The one scan path. Planning prunes a snapshot's files to a list of tasks; running them gives
 * rows. */
#pragma once

#include "column/stream.h"
#include "log/transaction.h"
#include "table/scan/spec.h"

typedef struct silt_scan_summary {
    uint64_t files_kept, files_total, bytes_kept, bytes_total;
    int64_t exact_rows; /* The number of rows in the result if the log alone tells it, else -1. */
} silt_scan_summary;

typedef struct silt_scan silt_scan;

/* Opens no data file. The plan keeps the snapshot alive. */
silt_status silt_scan_plan(silt_snapshot *snapshot, const silt_scan_request *request,
                           silt_scan **out, silt_error *err);
const silt_type *silt_scan_schema(const silt_scan *scan);
silt_status silt_scan_summarize(silt_scan *scan, silt_scan_summary *out, silt_error *err);
/* The positions, in the snapshot's file list, of the files that the plan keeps. */
const uint32_t *silt_scan_files(const silt_scan *scan, size_t *count);
const silt_scan_spec *silt_scan_get_spec(const silt_scan *scan);
size_t silt_scan_task_count(const silt_scan *scan);
/* Borrows from the plan. */
silt_scan_task silt_scan_get_task(const silt_scan *scan, size_t index);
/* Tells a transaction on the same snapshot what the scan reads. The plan must outlive the commit.
 */
silt_status silt_scan_note_read(const silt_scan *scan, silt_transaction *transaction,
                                silt_error *err);
silt_scan *silt_scan_retain(silt_scan *scan);
void silt_scan_drop(silt_scan **scan);

/* A plan of tasks that were made elsewhere: from commits, or on another machine. It takes over
 * `arena`, in which the spec and the tasks live, and keeps `snapshot` alive unless that is NULL. */
silt_status silt_scan_of_tasks(silt_store *store, silt_snapshot *snapshot,
                               const silt_scan_spec *spec, const silt_scan_task *tasks,
                               size_t count, silt_arena *arena, silt_scan **out, silt_error *err);
silt_store *silt_scan_store(const silt_scan *scan);

/* Runs the tasks on the thread pool, from the first read on; rows come in the order of the files.
 * Takes over one reference to `scan`, after a failure too. */
silt_status silt_scan_run(silt_scan *scan, silt_stream **out, silt_error *err);
