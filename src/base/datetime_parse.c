/* Reads dates, timestamps and intervals as Spark's casts do. */
#include "base/datetime.h"

#include "base/number_text.h"
#include "base/system.h"

static void skip(silt_bytes *text, size_t count) {
    text->data += count;
    text->size -= count;
}

static bool take(silt_bytes *text, char expected) {
    if (text->size == 0 || *text->data != expected) return false;
    skip(text, 1);
    return true;
}

static size_t count_digits(silt_bytes text) {
    size_t count = 0;
    while (count < text.size && text.data[count] >= '0' && text.data[count] <= '9') count++;
    return count;
}

/* A number of `fewest` to `most` digits, which is at most 9. */
static bool take_number(silt_bytes *text, size_t fewest, size_t most, int *out) {
    size_t count = count_digits(*text);
    if (count < fewest || count > most) return false;
    *out = 0;
    for (size_t i = 0; i < count; i++) *out = *out * 10 + (text->data[i] - '0');
    skip(text, count);
    return true;
}

static int take_sign(silt_bytes *text) {
    if (take(text, '-')) return -1;
    take(text, '+');
    return 1;
}

/* Succeeds where the text ends, or where a time may start after a whole date. */
static bool take_date(silt_bytes *text, size_t most_year_digits, int64_t *days) {
    int sign = take_sign(text), year;
    if (!take_number(text, 4, most_year_digits, &year)) return false;
    silt_civil date = {(int64_t)sign * year, 1, 1};
    if (text->size && !(take(text, '-') && take_number(text, 1, 2, &date.month))) return false;
    if (text->size && !(take(text, '-') && take_number(text, 1, 2, &date.day))) return false;
    if (!silt_civil_is_valid(date)) return false;
    *days = silt_days_from_civil(date);
    return text->size == 0 || *text->data == ' ' || *text->data == 'T';
}

/* Digits past the microsecond are dropped. */
static int64_t take_fraction(silt_bytes *text) {
    if (!take(text, '.')) return 0;
    size_t count = count_digits(*text);
    int64_t micros = 0;
    for (size_t i = 0; i < 6; i++) micros = micros * 10 + (i < count ? text->data[i] - '0' : 0);
    skip(text, count);
    return micros;
}

/* Text can be left over only after the seconds. */
static bool take_time(silt_bytes *text, int64_t *micros) {
    int hour, minute = 0, second = 0;
    if (!take_number(text, 1, 2, &hour)) return false;
    if (text->size && !(take(text, ':') && take_number(text, 1, 2, &minute))) return false;
    if (text->size && !(take(text, ':') && take_number(text, 1, 2, &second))) return false;
    *micros = ((hour * 60 + minute) * 60 + second) * SILT_MICROS_PER_SECOND + take_fraction(text);
    return hour < 24 && minute < 60 && second < 60;
}

/* Leaves `zone` as it is if the text is empty. */
static bool parse_zone(silt_bytes text, const silt_zone **zone) {
    if (text.size == 0) return true;
    if (!silt_bytes_is(text, "Z"))
        return silt_zone_find(silt_bytes_trim(text), zone, NULL) == SILT_OK;
    *zone = NULL;
    return true;
}

static bool parse_wall_time(silt_bytes text, int64_t *days, int64_t *micros,
                            const silt_zone **zone) {
    *micros = 0;
    if (!take_date(&text, 6, days)) return false;
    if (text.size == 0) return true;
    skip(&text, 1);
    return take_time(&text, micros) && parse_zone(text, zone);
}

bool silt_date_parse(silt_bytes text, int32_t *out) {
    int64_t days;
    text = silt_bytes_trim(text);
    if (!take_date(&text, 7, &days) || days != (int32_t)days) return false;
    *out = (int32_t)days;
    return true;
}

bool silt_timestamp_parse(silt_bytes text, const silt_zone *zone, int64_t *out) {
    int64_t days, micros;
    text = silt_bytes_trim(text);
    size_t digits = count_digits(text);
    if (take(&text, 'T') || (digits < text.size && text.data[digits] == ':')) {
        /* A time alone means today. */
        if (!take_time(&text, &micros) || !parse_zone(text, &zone)) return false;
        days = silt_timestamp_to_date(silt_now_micros(), zone);
    } else if (!parse_wall_time(text, &days, &micros, &zone)) {
        return false;
    }
    return silt_timestamp_make(days, micros, zone, out);
}

bool silt_timestamp_ntz_parse(silt_bytes text, int64_t *out) {
    int64_t days, micros;
    const silt_zone *ignored;
    return parse_wall_time(silt_bytes_trim(text), &days, &micros, &ignored) &&
           silt_timestamp_make(days, micros, NULL, out);
}

static bool take_word(silt_bytes *text, const char *word) {
    size_t size = strlen(word);
    if (size > text->size || !silt_bytes_is_word((silt_bytes){text->data, size}, word))
        return false;
    skip(text, size);
    *text = silt_bytes_trim(*text);
    return true;
}

/* Narrows `INTERVAL -'-1-2' first TO last`, or `-1-2`, to `1-2`. Gives the sign, or 0 for neither.
 */
static int open_interval(silt_bytes *text, const char *first, const char *last) {
    *text = silt_bytes_trim(*text);
    if (!take_word(text, "interval")) return take_sign(text);
    int sign = take_sign(text);
    const char *quote = take(text, '\'') ? memchr(text->data, '\'', text->size) : NULL;
    if (!quote) return 0;
    silt_bytes units = *text;
    text->size = (size_t)(quote - text->data);
    skip(&units, text->size + 1);
    units = silt_bytes_trim(units);
    bool named = take_word(&units, first) && take_word(&units, "to") && take_word(&units, last);
    return named && units.size == 0 ? sign * take_sign(text) : 0;
}

bool silt_year_month_parse(silt_bytes text, int32_t *out) {
    int sign = open_interval(&text, "year", "month"), years, months;
    return sign && take_number(&text, 1, 9, &years) && take(&text, '-') &&
           take_number(&text, 1, 2, &months) && months < 12 && text.size == 0 &&
           !__builtin_mul_overflow((int64_t)years * 12 + months, sign, out);
}

bool silt_day_time_parse(silt_bytes text, int64_t *out) {
    int sign = open_interval(&text, "day", "second"), days;
    if (!sign || !take_number(&text, 1, 9, &days) || !take(&text, ' ')) return false;
    bool has_seconds = memchr(text.data, ':', text.size) != memrchr(text.data, ':', text.size);
    int64_t micros;
    return has_seconds && take_time(&text, &micros) && text.size == 0 &&
           silt_timestamp_make(sign * days, sign * micros, NULL, out);
}
