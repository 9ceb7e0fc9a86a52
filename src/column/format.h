/* Values as text. */
#pragma once

#include "column/cast.h"

/* As Spark's cast to string; `null` for a null. */
void silt_value_write_text(silt_buffer *out, const silt_type *type, const silt_value *value,
                           const silt_zone *zone);
/* The same for a row of any type. A variant is JSON; a damaged one is SILT_CORRUPT. */
silt_status silt_row_write_text(silt_buffer *out, const silt_array *array, size_t row,
                                const silt_zone *zone, silt_error *err);
/* As Spark's `show`, which differs in `NULL`, and in binaries such as `[00 FF]`. */
silt_status silt_row_write_shown(silt_buffer *out, const silt_array *array, size_t row,
                                 const silt_zone *zone, silt_error *err);
/* As JSON, without loss: timestamps are ISO 8601, binaries are Base64, NaN and the infinities are
 * strings, and a map is an object. */
void silt_value_write_json(silt_buffer *out, const silt_type *type, const silt_value *value,
                           const silt_zone *zone);
silt_status silt_row_write_json(silt_buffer *out, const silt_array *array, size_t row,
                                const silt_zone *zone, silt_error *err);
/* As a SQL literal that gives the same value and type. */
void silt_value_write_sql(silt_buffer *out, const silt_type *type, const silt_value *value);
/* The same, cut short if need be, for a message. */
silt_short_text silt_value_name(const silt_type *type, const silt_value *value);

/* What silt_value_write_json writes, with no quotes or escapes. */
void silt_value_write_lossless(silt_buffer *out, const silt_type *type, const silt_value *value,
                               const silt_zone *zone);

/* A column of strings: each row that is not null, as one of the functions above writes it. */
typedef silt_status (*silt_row_writer)(silt_buffer *out, const silt_array *array, size_t row,
                                       const silt_zone *zone, silt_error *err);
silt_status silt_array_format(const silt_array *array, silt_row_writer write, const silt_zone *zone,
                              silt_array **out, silt_error *err);
