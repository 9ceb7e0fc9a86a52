/* Parquet's variant encoding. Damaged bytes are SILT_CORRUPT. */
#pragma once

#include "base/zone.h"
#include "column/array.h"

/* As Spark's to_json, with timestamps on the clock of `zone`. */
silt_status silt_variant_write_json(silt_buffer *out, silt_bytes metadata, silt_bytes value,
                                    const silt_zone *zone, silt_error *err);

/* Rebuilds variants from a struct array read as it is stored: the fields `metadata`, and `value` or
 * `typed_value` or both, in any order. Without `typed_value` nothing is copied. */
silt_status silt_variant_unshred(const silt_array *stored, silt_array **out, silt_error *err);
