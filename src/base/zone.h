/* Time zones. A zone lives as long as the process, threads may share it, and NULL is UTC. */
#pragma once

#include "base/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct silt_zone silt_zone;

/* By region (`Europe/Paris`), by offset (`+01:00`, `-8`, `UTC+1`, `Z`), or by one of Java's short
 * names (`PST`). Any other name is SILT_INVALID. */
silt_status silt_zone_find(silt_bytes name, const silt_zone **out, silt_error *err);
const char *silt_zone_name(const silt_zone *zone);

/* Seconds east of UTC at an instant, which is in microseconds since 1970. */
int32_t silt_zone_offset(const silt_zone *zone, int64_t instant);
/* The same for a time on the wall clock, in seconds since 1970; see silt_zone_to_utc. */
int32_t silt_zone_local_offset(const silt_zone *zone, int64_t local_seconds);
/* The offset without daylight saving that the zone has in our time. */
int32_t silt_zone_standard_offset(const silt_zone *zone);

/* Between an instant and the zone's wall clock; false on overflow. As in Java, a wall time that a
 * change of offset skips moves later by the length of the gap, and one that it repeats is the
 * earlier instant. */
bool silt_zone_to_local(const silt_zone *zone, int64_t instant, int64_t *local);
bool silt_zone_to_utc(const silt_zone *zone, int64_t local, int64_t *instant);

#ifdef __cplusplus
}
#endif
