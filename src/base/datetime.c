/* The calendar, and dates and times as text. Reading them is in datetime_parse.c. */
#include "base/datetime.h"

/* Counting years from 1 March puts each leap day last, and months then repeat in runs of five that
 * take 153 days. */
enum {
    DAYS_IN_400_YEARS = 146097,
    DAYS_IN_100_YEARS = 36524,
    DAYS_IN_4_YEARS = 1461,
    DAYS_FROM_MARCH_OF_YEAR_0 = 719468,
    SECONDS_PER_DAY = 86400,
    TRIMMED = -1, /* As many digits of the second as it needs. */
};

silt_civil silt_civil_from_days(int64_t days) {
    days += DAYS_FROM_MARCH_OF_YEAR_0;
    int day = (int)silt_floor_mod(days, DAYS_IN_400_YEARS);
    int centuries = MIN(day / DAYS_IN_100_YEARS, 3);
    day -= centuries * DAYS_IN_100_YEARS;
    int leap_cycles = day / DAYS_IN_4_YEARS;
    day %= DAYS_IN_4_YEARS;
    int years = MIN(day / 365, 3);
    day -= years * 365;
    int month = (5 * day + 2) / 153;
    int64_t year = silt_floor_div(days, DAYS_IN_400_YEARS) * 400 + centuries * 100 +
                   leap_cycles * 4 + years + (month >= 10);
    return (silt_civil){year, (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1};
}

int64_t silt_days_from_civil(silt_civil date) {
    int64_t year = date.year - (date.month <= 2);
    int64_t leap_days =
        silt_floor_div(year, 4) - silt_floor_div(year, 100) + silt_floor_div(year, 400);
    int days_before_month = (153 * ((date.month + 9) % 12) + 2) / 5;
    return year * 365 + leap_days + days_before_month + date.day - 1 - DAYS_FROM_MARCH_OF_YEAR_0;
}

int silt_days_in_month(int64_t year, int month) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

bool silt_civil_is_valid(silt_civil date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= silt_days_in_month(date.year, date.month);
}

bool silt_timestamp_make(int64_t days, int64_t micros, const silt_zone *zone, int64_t *out) {
    if (days != (int32_t)days) return false;
    int64_t seconds = days * SECONDS_PER_DAY + silt_floor_div(micros, SILT_MICROS_PER_SECOND);
    int64_t offset = silt_zone_local_offset(zone, seconds) * SILT_MICROS_PER_SECOND;
    silt_int128 instant = (silt_int128)days * SILT_MICROS_PER_DAY + micros - offset;
    *out = (int64_t)instant;
    return *out == instant;
}

bool silt_date_to_timestamp(int64_t days, const silt_zone *zone, int64_t *out) {
    return silt_timestamp_make(days, 0, zone, out);
}

/* Kept in two parts, since the wall time of an extreme instant does not fit in 64 bits. */
typedef struct wall_time {
    int64_t days, micros;
} wall_time;

static wall_time wall_time_at(int64_t instant, int32_t offset) {
    int64_t micros = instant % SILT_MICROS_PER_DAY + offset * SILT_MICROS_PER_SECOND;
    return (wall_time){instant / SILT_MICROS_PER_DAY + silt_floor_div(micros, SILT_MICROS_PER_DAY),
                       silt_floor_mod(micros, SILT_MICROS_PER_DAY)};
}

/* No zone changes its offset and changes it back within a day, so a day that ends with the offset
 * that it starts with has only that one. */
bool silt_zone_to_local_all(const silt_zone *zone, const int64_t *instants, size_t count,
                            int64_t *local) {
    enum { KNOWN_DAYS = 512 };
    struct {
        int32_t day, offset;
        bool is_known, is_steady;
    } known[KNOWN_DAYS] = {0}, *entry;
    for (size_t i = 0; i < count; i++) {
        int32_t day = (int32_t)silt_floor_div(instants[i], SILT_MICROS_PER_DAY);
        if (abs(day) >= INT64_MAX / SILT_MICROS_PER_DAY - 1) return false;
        entry = &known[(uint32_t)day % KNOWN_DAYS];
        if (!entry->is_known || entry->day != day) {
            int64_t start = day * SILT_MICROS_PER_DAY;
            entry->day = day;
            entry->is_known = true;
            entry->offset = silt_zone_offset(zone, start);
            entry->is_steady = entry->offset == silt_zone_offset(zone, start + SILT_MICROS_PER_DAY);
        }
        int32_t offset = entry->is_steady ? entry->offset : silt_zone_offset(zone, instants[i]);
        local[i] = instants[i] + offset * SILT_MICROS_PER_SECOND;
    }
    return true;
}

int32_t silt_timestamp_to_date(int64_t instant, const silt_zone *zone) {
    return (int32_t)wall_time_at(instant, silt_zone_offset(zone, instant)).days;
}

/* Writes `lead`, unless it is NUL, and then `value` in exactly `width` digits. */
static void write_part(silt_buffer *out, char lead, int64_t value, int width) {
    char text[8] = {lead};
    for (int i = width; i > 0; i--, value /= 10) text[i] = (char)('0' + value % 10);
    silt_buffer_append(out, text + !lead, (size_t)width + !!lead);
}

void silt_date_write(silt_buffer *out, int64_t days) {
    silt_civil date = silt_civil_from_days(days);
    if (date.year >= 0 && date.year <= 9999)
        write_part(out, 0, date.year, 4);
    else
        silt_buffer_format(out, "%+05" PRId64, date.year);
    write_part(out, '-', date.month, 2);
    write_part(out, '-', date.day, 2);
}

static void write_time(silt_buffer *out, int64_t micros, int digits) {
    write_part(out, 0, micros / SILT_MICROS_PER_HOUR, 2);
    write_part(out, ':', micros / SILT_MICROS_PER_MINUTE % 60, 2);
    write_part(out, ':', micros / SILT_MICROS_PER_SECOND % 60, 2);
    int64_t fraction = micros % SILT_MICROS_PER_SECOND;
    int width = 6;
    for (; width > 0 && (digits == TRIMMED ? fraction % 10 == 0 : width > digits); width--)
        fraction /= 10;
    if (width) write_part(out, '.', fraction, width);
}

void silt_time_write(silt_buffer *out, int64_t micros_of_day) {
    write_time(out, micros_of_day, TRIMMED);
}

static void write_wall_time(silt_buffer *out, wall_time time, char separator, int digits) {
    silt_date_write(out, time.days);
    silt_buffer_byte(out, separator);
    write_time(out, time.micros, digits);
}

void silt_timestamp_write(silt_buffer *out, int64_t micros, const silt_zone *zone) {
    write_wall_time(out, wall_time_at(micros, silt_zone_offset(zone, micros)), ' ', TRIMMED);
}

void silt_timestamp_write_iso_ntz(silt_buffer *out, int64_t micros, int digits) {
    write_wall_time(out, wall_time_at(micros, 0), 'T', digits);
}

void silt_offset_write(silt_buffer *out, int32_t seconds) {
    int size = abs(seconds);
    write_part(out, seconds < 0 ? '-' : '+', size / 3600, 2);
    write_part(out, ':', size / 60 % 60, 2);
    if (size % 60) write_part(out, ':', size % 60, 2);
}

void silt_timestamp_write_iso(silt_buffer *out, int64_t instant, int digits,
                              const silt_zone *zone) {
    int32_t offset = silt_zone_offset(zone, instant);
    write_wall_time(out, wall_time_at(instant, offset), 'T', digits);
    if (offset)
        silt_offset_write(out, offset);
    else
        silt_buffer_byte(out, 'Z');
}

void silt_year_month_write(silt_buffer *out, int32_t months) {
    silt_buffer_format(out, "INTERVAL '%s%d-%d' YEAR TO MONTH", months < 0 ? "-" : "",
                       abs(months / 12), abs(months % 12));
}

void silt_day_time_write(silt_buffer *out, int64_t micros) {
    silt_buffer_format(out, "INTERVAL '%s%lld ", micros < 0 ? "-" : "",
                       llabs(micros / SILT_MICROS_PER_DAY));
    silt_time_write(out, llabs(micros % SILT_MICROS_PER_DAY));
    silt_buffer_text(out, "' DAY TO SECOND");
}
