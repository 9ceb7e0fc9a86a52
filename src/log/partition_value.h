/* Partition values as the log spells them. */
#pragma once

#include "column/cast.h"

/* NULL or empty text is null. A timestamp without a zone is read in `zone`. A string or
 * binary borrows `text`. */
silt_status silt_partition_value_read(const silt_field *column, silt_bytes text,
                                      const silt_zone *zone, silt_value *out, silt_error *err);
/* The protocol's form, in `arena`; `data` is NULL for a null or empty value. */
silt_status silt_partition_value_write(const silt_field *column, const silt_value *value,
                                       silt_arena *arena, silt_bytes *out, silt_error *err);
