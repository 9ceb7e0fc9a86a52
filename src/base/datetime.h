/* Dates, timestamps and intervals in the proleptic Gregorian calendar, which has a year 0. Dates
 * count days, and timestamps microseconds, since 1970. */
#pragma once

#include "base/buffer.h"
#include "base/zone.h"

#define SILT_MICROS_PER_SECOND INT64_C(1000000)
#define SILT_MICROS_PER_MINUTE (60 * SILT_MICROS_PER_SECOND)
#define SILT_MICROS_PER_HOUR (60 * SILT_MICROS_PER_MINUTE)
#define SILT_MICROS_PER_DAY (24 * SILT_MICROS_PER_HOUR)

/* For a positive divisor; they round down, as times before 1970 need. */
static inline int64_t silt_floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}
static inline int64_t silt_floor_mod(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

typedef struct silt_civil {
    int64_t year;
    int month, day; /* From 1. */
} silt_civil;

silt_civil silt_civil_from_days(int64_t days);
/* The month must be from 1 to 12; a day past its end runs on into the next. */
int64_t silt_days_from_civil(silt_civil date);
int silt_days_in_month(int64_t year, int month);
bool silt_civil_is_valid(silt_civil date);

/* The instant of a wall time, which is `micros` into a day; false on overflow. */
bool silt_timestamp_make(int64_t days, int64_t micros, const silt_zone *zone, int64_t *out);
/* The instant at which a date starts in `zone`; false on overflow. */
bool silt_date_to_timestamp(int64_t days, const silt_zone *zone, int64_t *out);
int32_t silt_timestamp_to_date(int64_t instant, const silt_zone *zone);
/* silt_zone_to_local for a column, with few look-ups. False if one is too near the limits. */
bool silt_zone_to_local_all(const silt_zone *zone, const int64_t *instants, size_t count,
                            int64_t *local);

/* These read what Spark's casts read, from `2024` to `2024-03-01T10:00:00.123456+01:00`. */
bool silt_date_parse(silt_bytes text, int32_t *out);
/* `zone` is for text that names none. */
bool silt_timestamp_parse(silt_bytes text, const silt_zone *zone, int64_t *out);
/* Ignores a zone in the text. */
bool silt_timestamp_ntz_parse(silt_bytes text, int64_t *out);

/* `2024-03-01`; years outside 0 to 9999 have a sign. */
void silt_date_write(silt_buffer *out, int64_t days);
/* As Spark's cast: `2024-03-01 10:00:00.5`. For a timestamp_ntz, `zone` is NULL. */
void silt_timestamp_write(silt_buffer *out, int64_t micros, const silt_zone *zone);
/* `2024-03-01T10:00:00.500`, with 0 to 6 `digits` of the second, the rest cut off, and no zone. */
void silt_timestamp_write_iso_ntz(silt_buffer *out, int64_t micros, int digits);
/* The same on the clock of `zone`, followed by `Z` or the offset. */
void silt_timestamp_write_iso(silt_buffer *out, int64_t instant, int digits, const silt_zone *zone);

/* `+01:00` */
void silt_offset_write(silt_buffer *out, int32_t seconds);
/* `10:00:00.5` */
void silt_time_write(silt_buffer *out, int64_t micros_of_day);

/* `INTERVAL '1-2' YEAR TO MONTH` and `INTERVAL '1 02:03:04.5' DAY TO SECOND`. */
void silt_year_month_write(silt_buffer *out, int32_t months);
void silt_day_time_write(silt_buffer *out, int64_t micros);
/* These read the same, or only the part in quotes. */
bool silt_year_month_parse(silt_bytes text, int32_t *out);
bool silt_day_time_parse(silt_bytes text, int64_t *out);
