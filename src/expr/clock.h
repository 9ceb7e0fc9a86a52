/* Wall clocks and calendars, for the functions of dates and timestamps. */
#pragma once

#include "base/datetime.h"
#include "expr/function.h"

/* A timestamp as its zone's clock shows it. */
typedef struct silt_clock {
    int64_t days, time; /* Since 1970, and microseconds since midnight. */
    int64_t offset;     /* Microseconds east of UTC. */
    const silt_zone *zone;
} silt_clock;

static inline silt_clock silt_clock_at(int64_t instant, const silt_zone *zone) {
    int64_t offset = zone ? silt_zone_offset(zone, instant) * SILT_MICROS_PER_SECOND : 0;
    int64_t time = silt_floor_mod(instant, SILT_MICROS_PER_DAY) + offset;
    return (silt_clock){silt_floor_div(instant, SILT_MICROS_PER_DAY) +
                            silt_floor_div(time, SILT_MICROS_PER_DAY),
                        silt_floor_mod(time, SILT_MICROS_PER_DAY), offset, zone};
}

/* Of an argument of either timestamp type. */
static inline silt_clock silt_row_clock(const silt_row *row, size_t index) {
    bool is_zoned = silt_row_type(row, index)->id == SILT_TYPE_TIMESTAMP;
    return silt_clock_at(row->in[index].integer, is_zoned ? row->node->zone : NULL);
}

static inline silt_int128 silt_clock_local(silt_clock clock) {
    return (silt_int128)clock.days * SILT_MICROS_PER_DAY + clock.time;
}

/* Sets the result to the instant at which the clock shows its time. Where it shows that time twice,
 * the clock's own offset decides if `keeps_offset`, and otherwise the earlier wins. */
silt_status silt_row_instant(silt_row *row, silt_clock clock, bool keeps_offset);

/* Kernels, which may give no array. */

/* The hour, minute or second, by the function's variant: its unit in seconds. */
silt_status silt_time_parts(const silt_call *call, silt_array **out, silt_error *err);
/* For a call whose result is the same throughout each `period` of the clock, which is a day or
 * divides one: computes one row for each. Of its two arguments, `index` is the time. */
silt_status silt_call_by_period(const silt_call *call, size_t index, int64_t period,
                                silt_array **out, silt_error *err);

/* The same day of another month, or that month's last. */
int64_t silt_add_months(int64_t days, int64_t months);

/* As trunc and date_trunc name it; NULL for a unit that is not known. */
const silt_time_unit *silt_truncation_unit(silt_bytes name);

/* 0 is Monday. */
static inline int silt_weekday(int64_t days) { return (int)silt_floor_mod(days + 3, 7); }

static inline int64_t silt_day_of_year(int64_t days) {
    return days - silt_days_from_civil((silt_civil){silt_civil_from_days(days).year, 1, 1}) + 1;
}
