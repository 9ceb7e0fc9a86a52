/* Deleting the files that no retained version needs. */
#pragma once

#include "log/transaction.h"

typedef struct silt_vacuum_request {
    bool has_retention; /* Otherwise it is `delta.deletedFileRetentionDuration`. */
    double retention_hours;
    bool skips_retention_check;
    bool is_lite; /* Takes only files that the log names, and lists only their folders. */
    bool is_dry_run;
    bool logs_idle_run; /* Commits VACUUM START and VACUUM END even with nothing to delete. */
    const int64_t *kept_versions;
    size_t kept_version_count;
    silt_commit_extras extras;
    silt_progress progress;
} silt_vacuum_request;

/* Acts on the table's latest version, whichever `table` is. `out` gets the files, sorted and
 * relative to the table, in `arena`. */
silt_status silt_vacuum(silt_snapshot *table, const silt_vacuum_request *request, silt_arena *arena,
                        silt_names *out, silt_error *err);
