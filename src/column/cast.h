/* Changes a column's type. */
#pragma once

#include "base/zone.h"
#include "column/value.h"

typedef enum silt_cast_mode {
    SILT_CAST_ANSI,  /* Spark's CAST: overflow and malformed text are SILT_BAD_VALUE. */
    SILT_CAST_TRY,   /* Spark's TRY_CAST: they are null. */
    SILT_CAST_STORE, /* As ANSI, between the types that Spark's store assignment allows. */
    SILT_CAST_EXACT  /* Within one family of types; a value that would change is SILT_BAD_VALUE. */
} silt_cast_mode;

/* Struct fields are matched by position, and nullability is not looked at. The families are the
 * numbers; string and binary; and date and the timestamps. */
bool silt_can_cast(const silt_type *from, const silt_type *to, silt_cast_mode mode);

/* Errors name the value and both types; the caller adds the column. */
silt_status silt_cast(const silt_array *array, const silt_type *to, silt_cast_mode mode,
                      const silt_zone *zone, silt_array **out, silt_error *err);

/* Reads text as a value of an atomic type, as leniently as Spark's cast; false if it is none. A
 * string or binary borrows `text`. */
bool silt_value_parse(const silt_type *type, silt_bytes text, const silt_zone *zone,
                      silt_value *out);
