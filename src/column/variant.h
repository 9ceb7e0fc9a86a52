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

/* From JSON text, as Spark's parse_json. Malformed text is SILT_BAD_VALUE, or null if `tries`. */
silt_status silt_variant_parse(const silt_array *texts, bool tries, silt_array **out,
                               silt_error *err);
/* Whether variants can hold values of a type. Structs, and maps with text keys, become objects. */
bool silt_variant_can_hold(const silt_type *type, bool allows_objects);
silt_status silt_variant_of(const silt_array *values, silt_array **out, silt_error *err);

/* A step into a variant: to an object's field, or, if `name.data` is NULL, to an element. */
typedef struct silt_variant_step {
    silt_bytes name;
    size_t index;
} silt_variant_step;
/* What lies at the end of a path; null where there is nothing. */
silt_status silt_variant_extract(const silt_array *variants, const silt_variant_step *steps,
                                 size_t count, silt_array **out, silt_error *err);
