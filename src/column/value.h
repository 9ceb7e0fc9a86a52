/* One value of an atomic type, which the holder knows. */
#pragma once

#include "column/array.h"

typedef struct silt_value {
    bool is_null;
    union {
        int64_t integer; /* Booleans, integers, dates, timestamps and intervals. */
        double real;     /* Floats and doubles. */
        silt_int128 decimal;
        silt_bytes bytes; /* Borrowed. */
    };
} silt_value;

/* Also of a coded array. */
silt_value silt_array_value(const silt_array *array, size_t row);
/* Of two values that are not null, in Spark's order: NaN is greatest, and -0.0 equals 0.0. */
int silt_value_compare(const silt_type *type, const silt_value *a, const silt_value *b);
/* Copies a string or binary into `arena`; false when memory runs out. */
bool silt_value_keep(const silt_type *type, silt_value *value, silt_arena *arena);
