/* Decides from the log alone which files a scan must open. */
#pragma once

#include "table/scan/spec.h"

/* Gives a bitmap (a block) of the partitions that satisfy the spec's partition condition, which is
 * evaluated once for each. `values` has a row of logged values for each of `count` partitions. */
silt_status silt_prune_partitions(const silt_scan_spec *spec, const silt_bytes *const *values,
                                  size_t count, uint8_t **keep, silt_error *err);

/* Whether the file's statistics leave room for a matching row. Resets `scratch`. */
silt_status silt_prune_may_match(const silt_scan_spec *spec, const silt_scan_task *task,
                                 silt_arena *scratch, bool *out, silt_error *err);
