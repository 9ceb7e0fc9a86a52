/* Deleting the log files that `delta.logRetentionDuration` no longer keeps. */
#pragma once

#include "log/snapshot.h"

/* Keeps all from the newest checkpoint that has itself expired, so every version that was the
 * latest within the retention can still be rebuilt. `by_whole_days` moves the cutoff back to
 * midnight in UTC, which spares most runs any work. `latest` gives the table's settings. */
silt_status silt_log_cleanup(silt_snapshot *latest, bool by_whole_days, silt_error *err);
