/* A partition column that is generated from another column says what that one can hold. */
#pragma once

#include "table/scan/spec.h"

/* Clears the bit of each partition whose values leave no room for a matching row. The arguments
 * are those of silt_prune_partitions. */
silt_status silt_prune_generated(const silt_scan_spec *spec, const silt_bytes *const *values,
                                 size_t count, uint8_t *keep, silt_error *err);
