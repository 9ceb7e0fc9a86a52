/* Values as text. */
#pragma once

#include "column/cast.h"

/* As Spark's cast to string; `null` for a null. */
void silt_value_write_text(silt_buffer *out, const silt_type *type, const silt_value *value,
                           const silt_zone *zone);
/* The same for a row of any type. A variant is JSON; a damaged one is SILT_CORRUPT. */
silt_status silt_row_write_text(silt_buffer *out, const silt_array *array, size_t row,
                                const silt_zone *zone, silt_error *err);
/* As JSON, without loss. */
silt_status silt_row_write_json(silt_buffer *out, const silt_array *array, size_t row,
                                const silt_zone *zone, silt_error *err);
/* As a SQL literal that gives the same value and type. */
void silt_value_write_sql(silt_buffer *out, const silt_type *type, const silt_value *value);
