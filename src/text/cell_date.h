/* Dates and times as files spell them: 2024-03-01, 2024/3/1, 01.03.2024 or 1 Mar 2024, then perhaps
 * `T10:30:00.5+01:00` or ` 10:30 PM`. */
#pragma once

#include "base/zone.h"
#include "text/options.h"

typedef struct silt_moment {
    int numbers[3]; /* Of the date, as written. */
    bool year_is_first, has_time, has_zone;
    int64_t micros_of_day;
    int64_t offset_micros; /* East of `zone`, which is then UTC. */
    const silt_zone *zone;
} silt_moment;

/* False if `text` has another shape, or a time that microseconds cannot hold. */
bool silt_moment_scan(silt_bytes text, silt_moment *out);
/* False if there is no such day in that order. A year that comes first needs no order, nor does a
 * day that equals its month. */
bool silt_moment_days(const silt_moment *moment, silt_date_order order, int64_t *out);
