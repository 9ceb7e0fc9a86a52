/* Bringing back an older version, as a new one. */
#pragma once

#include "log/transaction.h"

#include <silt/maintenance.h>

typedef struct silt_restore_request {
    silt_as_of as_of;
    bool ignores_missing_files; /* Leaves them out, rather than failing. */
    silt_commit_extras extras;
} silt_restore_request;

/* Commits the difference from `table` to the older version, with that one's metadata. */
silt_status silt_restore(silt_snapshot *table, const silt_restore_request *request,
                         silt_restore_result *out, silt_error *err);
