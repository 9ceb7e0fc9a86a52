#include "column/rebase.h"

#include "base/datetime.h"

enum {
    FIRST_GREGORIAN_DAY = -141427,    /* 1582-10-15 */
    FIRST_DAY_OF_1900 = -25567,       /* java.util.TimeZone knows no earlier change of offset. */
    JULIAN_MARCH_OF_YEAR_0 = -719470, /* The day that starts a cycle of four Julian years. */
    DAYS_IN_4_YEARS = 1461,
};

/* A leap day that only the Julian calendar has becomes 1 March, as in Spark. */
static int64_t rebase_day(int64_t days) {
    if (days >= FIRST_GREGORIAN_DAY) return days;
    days -= JULIAN_MARCH_OF_YEAR_0;
    /* The four years from March 2000 have the shape of every Julian cycle. */
    int64_t model_cycle = silt_days_from_civil((silt_civil){2000, 3, 1});
    silt_civil date = silt_civil_from_days(model_cycle + silt_floor_mod(days, DAYS_IN_4_YEARS));
    date.year += 4 * silt_floor_div(days, DAYS_IN_4_YEARS) - 2000;
    return silt_days_from_civil(date);
}

void silt_rebase_dates(int32_t *days, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (days[i] < FIRST_GREGORIAN_DAY) days[i] = (int32_t)rebase_day(days[i]);
}

void silt_rebase_timestamps(int64_t *micros, size_t count, const silt_zone *zone) {
    int64_t offset = silt_zone_standard_offset(zone) * SILT_MICROS_PER_SECOND;
    for (size_t i = 0; i < count; i++) {
        int64_t local, rebased;
        if (micros[i] >= FIRST_DAY_OF_1900 * SILT_MICROS_PER_DAY) continue;
        if (__builtin_add_overflow(micros[i], offset, &local)) continue;
        int64_t days = rebase_day(silt_floor_div(local, SILT_MICROS_PER_DAY));
        if (silt_timestamp_make(days, silt_floor_mod(local, SILT_MICROS_PER_DAY), zone, &rebased))
            micros[i] = rebased;
    }
}
