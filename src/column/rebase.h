/* Old Spark and Hive count days in a calendar that is Julian before 15 October 1582, and take
 * offsets before 1900 from java.util.TimeZone. These change such values in place, so that they show
 * the same date and time in the proleptic Gregorian calendar. Later values stay as they are, and
 * any bits are safe, so nulls need no care. */
#pragma once

#include "base/zone.h"

void silt_rebase_dates(int32_t *days, size_t count);
/* `zone` is the writer's, from the footer's `org.apache.spark.timeZone`. */
void silt_rebase_timestamps(int64_t *micros, size_t count, const silt_zone *zone);
