/* The change data feed. */
#pragma once

#include "table/scan/scan.h"

typedef struct silt_changes_request {
    silt_as_of start, end; /* Both inclusive. A start time means the first commit not before it. */
    bool allow_out_of_range; /* A range past the newest commit is cut short, not refused. */
} silt_changes_request;

/* Plans a scan of the table's columns, then `_change_type`, `_commit_version` and
 * `_commit_timestamp`. */
silt_status silt_changes_plan(silt_store *store, const char *root,
                              const silt_changes_request *range, const silt_scan_request *request,
                              silt_scan **out, silt_error *err);
