/* Casts between atomic types, for cast.c. */
#pragma once

#include "column/cast.h"

typedef struct silt_cast_plan {
    const silt_type *from, *to;
    silt_cast_mode mode;
    const silt_zone *zone;
} silt_cast_plan;

/* Casts a value that is not null, to any type but a string, unless it is from a binary. */
silt_status silt_cast_value(const silt_cast_plan *plan, const silt_value *value, silt_value *out,
                            silt_error *err);

/* Casts every slot of `array`, null or not, in one typed loop. Gives false if there is no loop for
 * these types, or if some slot is in doubt; silt_cast_value then decides, row by row. */
bool silt_cast_numbers(const silt_cast_plan *plan, const silt_array *array, void *out);
