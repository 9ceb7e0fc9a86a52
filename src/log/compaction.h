/* Log compaction: one file that readers take in place of a run of commits. */
#pragma once

#include "log/snapshot.h"

/* Writes the file for the versions from `first` to `last`, unless it exists. */
silt_status silt_log_compact(silt_snapshot *latest, int64_t first, int64_t last, silt_error *err);
