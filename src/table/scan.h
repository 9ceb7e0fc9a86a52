/* The one scan path. Planning prunes a snapshot's files to a list of tasks; running them gives
 * rows. */
#pragma once

#include "column/stream.h"
#include "expr/expr.h"
#include "log/snapshot.h"

typedef struct silt_scan_request {
    /* Top-level columns in the order wanted; NULL is all, and an empty list gives row counts alone.
     */
    const silt_names *columns;
    const silt_expr *where; /* Parsed but not bound; NULL keeps every row. Copied by the plan. */
    silt_names qualifiers;  /* Names for the table that `where` may put before a column. */
    const silt_zone *zone;
    bool has_limit; /* The reader wants only `limit` rows, so little is read ahead. */
    uint64_t limit;
    silt_progress progress;
} silt_scan_request;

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
void silt_scan_drop(silt_scan **scan);

/* Runs the tasks on the thread pool; rows come in the order of the files. Takes over `scan`, after
 * a failure too. */
silt_status silt_scan_run(silt_scan *scan, silt_stream **out, silt_error *err);
